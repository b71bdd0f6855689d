#include "lib/arch/frame_search.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    DISTANT_BYTES = 1024, /* read at a time */
    MAX_DISTANT_READS = 64,
    MAX_ENTRY_DISTANCE = 4096,
    MAX_ENTRY_TRIALS = 4,
};

struct path {
    uint64_t address;
    bool after_call;
    struct symbolic_state state;
};

/* If a call never returns, the instructions after it belong to unrelated code. So the search tries
 * the paths with fewer calls first. */
struct search {
    const struct architecture *architecture;
    const struct emulator *emulator;
    const struct frame_query *query;
    bool from_entry; /* it runs from the entry to the pc, or else from the pc to a return */
    GQueue paths;
    GHashTable *visited;
    struct frame_layout *frame;
    bool has_returned; /* some path has reached a return or a tail call */
    bool has_host_frame;
    bool is_frameless;        /* a path from the entry has reached the pc, and made no frame */
    struct memory_range code; /* that holds the last instruction: the query's, or distant code */
    unsigned distant_reads;
    uint8_t distant_bytes[DISTANT_BYTES];
};

static bool holds_instruction(const struct search *search, struct memory_range code,
                              uint64_t address)
{
    return memory_range_from(code, address).length >= search->emulator->longest_instruction_bytes;
}

static bool fetch(struct search *search, uint64_t address)
{
    const struct distant_code *distant = search->query->distant;
    if (g_hash_table_size(search->visited) >= MAX_INSTRUCTIONS ||
        !g_hash_table_add(search->visited, (void *)address))
        return false;
    if (!distant || holds_instruction(search, search->query->code, address))
        search->code = search->query->code;
    else if (!holds_instruction(search, search->code, address) &&
             search->distant_reads++ < MAX_DISTANT_READS)
        search->code =
            distant->read(distant->context, address, search->distant_bytes, DISTANT_BYTES);
    return true;
}

/* Whether the path has jumped into code that has a table, as when generated code hands over to the
 * interpreter in whose frame it runs. */
static bool reaches_table(const struct search *search, const struct path *path,
                          struct frame_layout *there)
{
    const struct distant_code *distant = search->query->distant;
    return distant && !search->from_entry &&
           !holds_instruction(search, search->query->code, path->address) &&
           distant->find_layout(distant->context, path->address, there);
}

static bool ends_path(const struct search *search, const struct path *path,
                      const struct emulated_step *step)
{
    uint64_t end = search->query->function_end;
    return step->kind == STEP_FAILS ||
           (path->after_call && (end ? path->address == end : step->is_outside_body));
}

/* A call that never returns may be followed by code that has another frame. */
static bool has_arrived(const struct search *search, const struct path *path)
{
    const struct frame_query *query = search->query;
    if (!search->from_entry || path->address != query->pc)
        return false;
    struct memory_range before = query->code;
    before.length = MIN(before.length, query->pc - before.address);
    return path->after_call || !query->follows_call ||
           search->architecture->call_before(before).kind == CALL_NONE;
}

static void branch(struct search *search, const struct path *path, uint64_t address)
{
    if (address != search->query->pc && g_hash_table_contains(search->visited, (void *)address))
        return;
    struct path *other = g_memdup2(path, sizeof *path);
    other->address = address;
    if (path->after_call)
        g_queue_push_tail(&search->paths, other);
    else
        g_queue_push_head(&search->paths, other);
}

/* Returns true if the path determines the layout. The paths that branch off it are queued. */
static bool follow(struct search *search, struct path *path)
{
    const struct emulator *emulator = search->emulator;
    while (!has_arrived(search, path)) {
        struct frame_layout there;
        if (reaches_table(search, path, &there))
            return layout_from_later(&path->state, &there, search->frame);
        if (!fetch(search, path->address))
            return false;
        struct emulated_step step =
            emulator->run(emulator->context, search->code, path->address, &path->state);
        if (ends_path(search, path, &step))
            return false;
        if (step.kind == STEP_EXIT) {
            search->has_returned = true;
            return !search->from_entry && layout_from_exit(&path->state, step.exit, search->frame);
        }
        if (search->query->is_for_host && !search->has_host_frame && step.goes_to_argument)
            search->has_host_frame = layout_of_host(&path->state, search->frame);
        path->address += step.bytes;
        path->after_call = step.kind == STEP_CALL;
        if (path->after_call || step.target)
            branch(search, path, path->after_call ? path->address : step.target);
        if (step.kind != STEP_NEXT)
            return false;
    }
    unsigned sp = search->architecture->sp;
    search->is_frameless |= symbolic_is_original(path->state.registers[sp], sp);
    return layout_from_entry(&path->state, search->frame);
}

/* Runs from the entry to the pc, or for 0 from the pc to a return. */
static bool explore(struct search *search, uint64_t entry)
{
    const struct frame_query *query = search->query;
    unsigned link = search->architecture->link_register;
    bool from_entry = entry != 0;
    struct path first = {.address = entry ?: query->pc,
                         .after_call = !from_entry && query->follows_call};
    symbolic_init(&first.state, search->architecture);
    if (link && first.after_call)
        first.state.registers[link] = SYMBOLIC_NONE;
    search->from_entry = from_entry;
    bool found = follow(search, &first);
    for (struct path *path; (path = g_queue_pop_head(&search->paths)); g_free(path))
        found = found || (!(query->is_for_host && search->has_returned) && follow(search, path));
    g_hash_table_remove_all(search->visited);
    return found;
}

/* A whole frame has saved the link register. Without one, it has a frame pointer in the usual
 * place, or leaves the stack aligned for the call: room that is made later for arguments has the
 * wrong size for that. */
static bool is_whole(const struct architecture *architecture, const struct frame_layout *frame,
                     enum entry_sign sign)
{
    if (architecture->link_register)
        return !frame->return_register;
    if (frame->cfa_register == architecture->fp)
        return frame->cfa_offset == architecture->fp_to_cfa;
    return sign == ENTRY_LIKELY && frame->cfa_register == architecture->sp &&
           frame->cfa_offset % architecture->stack_alignment_bytes == 0;
}

/* A function that never returns, such as a main loop, can be read only from its entry. A place
 * before the pc is taken for that if it leads there, and builds a whole frame on the way. */
static bool explore_from_unknown_entry(struct search *search)
{
    const struct frame_query *query = search->query;
    unsigned trials = 0;
    if (!query->follows_call || !search->emulator->judge_entry)
        return false;
    uint64_t lowest = query->pc - MIN(MAX_ENTRY_DISTANCE, query->pc - query->code.address);
    for (uint64_t entry = query->pc - 1; entry >= MAX(lowest, 1) && trials < MAX_ENTRY_TRIALS;
         entry--) {
        enum entry_sign sign = search->emulator->judge_entry(query->code, entry);
        if (sign == ENTRY_UNLIKELY)
            continue;
        trials++;
        if (explore(search, entry) && is_whole(search->architecture, search->frame, sign))
            return search->frame->entry_is_inferred = true;
    }
    return false;
}

/* A stub that makes a call without saving the link register has no way back. Its layout is that of
 * any function's first instruction, which a frame in a call cannot use. */
static bool describe_stub(const struct search *search)
{
    const struct architecture *architecture = search->architecture;
    *search->frame = (struct frame_layout){.cfa_register = architecture->sp,
                                           .return_register = architecture->link_register};
    return architecture->link_register && search->query->follows_call && search->is_frameless &&
           !search->has_returned;
}

bool frame_search(const struct architecture *architecture, const struct emulator *emulator,
                  const struct frame_query *query, struct frame_layout *frame)
{
    struct search search = {architecture, emulator, query, .frame = frame};
    search.visited = g_hash_table_new(NULL, NULL);
    bool found = query->entry && explore(&search, query->entry);
    if (query->is_for_host)
        found = search.has_host_frame && !search.has_returned;
    else
        found = found || explore(&search, 0) ||
                (query->entry ? describe_stub(&search) : explore_from_unknown_entry(&search));
    g_hash_table_unref(search.visited);
    return found;
}
