#include "sampler/unwind/frame_pointer.h"

/* A frame pointer points at the caller's, and the return address lies in the word above. */
static bool read_return_address(const struct snapshot *snapshot, uint64_t fp, uint64_t *address)
{
    return snapshot_read_word(snapshot, fp + snapshot->architecture->word_bytes, address);
}

/* A frame of unknown size may hold stale return addresses from earlier calls. So the only one to
 * be believed follows a call to this very function, and has no rival on the whole stack. */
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

uint64_t frame_pointer_infer(const struct snapshot *snapshot, const struct code *code,
                             uint64_t address, uint64_t sp)
{
    struct function_frame frame = code->frame(code->context, address);
    if (!frame.entry)
        return 0;
    uint64_t fp = sp + frame.shape.bytes, return_address;
    /* If the copy ends before the frame does, the next step says so. */
    if (frame.shape.exact && (!read_return_address(snapshot, fp, &return_address) ||
                              code_can_be_returned_to(code, return_address)))
        return fp;
    return find_only_caller(snapshot, code, frame.entry, sp);
}
