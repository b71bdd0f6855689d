#include "sampler/unwind/frame_pointer.h"

static bool read_return_address(const struct snapshot *snapshot, uint64_t fp, uint64_t *address)
{
    return snapshot_read_return_address(snapshot, fp + snapshot->architecture->fp_to_return_address,
                                        address);
}

/* A frame of unknown size may hold stale return addresses from earlier calls. So an address counts
 * only if it follows a direct call to this function, and no other on the stack does. */
static uint64_t find_only_caller(const struct snapshot *snapshot, const struct code *code,
                                 uint64_t entry, uint64_t sp)
{
    uint64_t found = 0, address;
    for (uint64_t fp = sp; read_return_address(snapshot, fp, &address);
         fp += snapshot->architecture->word_bytes) {
        struct call_site call = code->call_before(code->context, address);
        if (call.kind != CALL_DIRECT || call.target != entry)
            continue;
        if (found)
            return 0;
        found = fp;
    }
    return found;
}

struct inferred_fp frame_pointer_infer(const struct snapshot *snapshot, const struct code *code,
                                       uint64_t address, uint64_t sp)
{
    struct function_frame frame = code->frame(code->context, address);
    if (!frame.entry)
        return (struct inferred_fp){0};
    uint64_t fp = sp + frame.size.bytes, return_address;
    /* If the copy ends before the frame does, the next step reports that. */
    if (frame.size.exact && (!read_return_address(snapshot, fp, &return_address) ||
                             code_can_be_returned_to(code, return_address)))
        return (struct inferred_fp){fp, false};
    return (struct inferred_fp){find_only_caller(snapshot, code, frame.entry, sp), true};
}

bool frame_pointer_is_ambiguous(const struct snapshot *snapshot, const struct code *code,
                                uint64_t guess, uint64_t end_sp, const uint64_t *addresses,
                                unsigned depth)
{
    uint64_t address;
    for (uint64_t fp = guess; fp + snapshot->architecture->fp_to_return_address < end_sp &&
                              read_return_address(snapshot, fp, &address);
         fp += snapshot->architecture->word_bytes) {
        bool was_skipped = code->call_before(code->context, address).kind == CALL_INDIRECT;
        for (unsigned index = 0; was_skipped && index < depth; index++)
            was_skipped = addresses[index] != address - 1;
        if (was_skipped)
            return true;
    }
    return false;
}
