#include "sampler/core/stack_copy.h"

#include "sampler/unwind/other_stacks.h"

enum {
    FIRST_WINDOW_BYTES = 32 << 10,
    WINDOW_GROWTH = 16,
    MAX_SNAPSHOT_BYTES = 64 << 20,
    CALLER_FRAME_BYTES = 1024, /* copied below where a link points */
    /* How far below its stack the frame that has overflowed it may reach. */
    MAX_OVERFLOW_BYTES = 16 << 20,
    /* True threads have a stack each. In a hostile core all could share a deep one, so the copies
     * together may be only so many times as large as the core, and then a little. */
    COPIES_OF_CORE = 4,
    SPARE_BYTES = 256 << 20,
    LAST_WINDOW_BYTES = 256,
};

void stack_copier_init(struct stack_copier *copier, const struct core *core, bool switches_stacks)
{
    *copier = (struct stack_copier){
        core, switches_stacks,
        MIN(core->held_bytes, UINT64_MAX / 2 / COPIES_OF_CORE) * COPIES_OF_CORE + SPARE_BYTES,
        .buffers = g_ptr_array_new_with_free_func(g_free)};
}

void stack_copier_deinit(struct stack_copier *copier)
{
    g_ptr_array_unref(copier->buffers);
}

/* The first address from this one on that can be read, or 0. After an overflow, the stack pointer
 * lies in the guard page or below all that is mapped. */
static uint64_t skip_gap(const struct core *core, uint64_t address)
{
    for (uint64_t at = address; at - address < MAX_OVERFLOW_BYTES;) {
        const GElf_Phdr *load = core_file_next_load(&core->file, at);
        if (!load)
            break;
        at = MAX(at, load->p_vaddr);
        if (at - load->p_vaddr < load->p_filesz)
            return at - address < MAX_OVERFLOW_BYTES ? at : 0;
        at = load->p_vaddr + load->p_memsz;
    }
    return 0;
}

static void copy_from(void *context, uint64_t address, size_t below)
{
    struct stack_copier *copier = context;
    struct snapshot *snapshot = copier->snapshot;
    unsigned count = snapshot_count_ranges(snapshot);
    uint64_t start = skip_gap(copier->core, address);
    if (!start || count == SNAPSHOT_MAX_RANGES)
        return;
    start -= MIN(below, start - core_file_find_load(&copier->core->file, start)->p_vaddr);
    size_t room = MAX_SNAPSHOT_BYTES;
    for (unsigned index = 0; index < count; index++)
        room -= snapshot->ranges[index].length;
    size_t wanted =
        MIN(MIN(copier->window_bytes, room), MAX(copier->unspent_bytes, LAST_WINDOW_BYTES));
    uint8_t *bytes = g_malloc(wanted);
    size_t length = memory_read(core_memory(copier->core), start, bytes, wanted);
    g_ptr_array_add(copier->buffers, bytes);
    snapshot->ranges[count] = (struct memory_range){start, bytes, length};
    copier->was_limited |= length == copier->window_bytes;
    copier->unspent_bytes -= MIN(length, copier->unspent_bytes);
}

static bool is_copied(const struct stack_copier *copier, uint64_t address)
{
    return snapshot_read(copier->snapshot, address, 1, &(uint64_t){0});
}

/* A C library keeps a thread's descriptor at the top of its stack, in the same mapping. */
static void find_own_stack(const struct stack_copier *copier)
{
    const struct core *core = copier->core;
    uint64_t top = copier->thread->tid == core->notes.pid ? core->arguments.initial_sp
                                                          : copier->thread->thread_pointer;
    const GElf_Phdr *load = core_file_find_load(&core->file, top);
    if (!load)
        return;
    copier->snapshot->own_bottom = load->p_vaddr;
    copier->snapshot->own_top = top;
}

static void copy_all(struct stack_copier *copier)
{
    static const struct known_links no_links;
    const struct architecture *architecture = copier->core->file.architecture;
    struct snapshot *snapshot = copier->snapshot;
    g_ptr_array_set_size(copier->buffers, 0);
    copier->was_limited = false;
    *snapshot =
        (struct snapshot){architecture, register_set_for_unwinding(&copier->thread->registers),
                          .signature_mask = copier->thread->signature_mask,
                          .initial_sp = copier->core->arguments.initial_sp, .knows_all_code = true};
    find_own_stack(copier);
    copy_from(copier, snapshot->registers.value[architecture->sp], architecture->red_zone_bytes);
    for (unsigned index = 0; index < copier->link_count; index++)
        if (!is_copied(copier, copier->links[index]))
            copy_from(copier, copier->links[index], CALLER_FRAME_BYTES);
    other_stacks_copy(&(struct other_stacks){snapshot,
                                             &no_links,
                                             0,
                                             copier->switches_stacks,
                                             copy_from,
                                             copier,
                                             {.dead = &copier->core->process}});
}

void stack_copier_begin(struct stack_copier *copier, const struct core_thread *thread,
                        struct snapshot *snapshot)
{
    copier->thread = thread;
    copier->snapshot = snapshot;
    copier->window_bytes = FIRST_WINDOW_BYTES;
    copier->link_count = 0;
    copy_all(copier);
}

static bool add_link(struct stack_copier *copier, uint64_t target)
{
    for (unsigned index = 0; index < copier->link_count; index++)
        if (copier->links[index] == target)
            return false;
    if (!target || copier->link_count == G_N_ELEMENTS(copier->links) || is_copied(copier, target) ||
        skip_gap(copier->core, target) != target)
        return false;
    copier->links[copier->link_count++] = target;
    return true;
}

bool stack_copier_improve(struct stack_copier *copier, const struct feedback *feedback)
{
    if (copier->unspent_bytes == 0)
        return false;
    bool grows =
        feedback->lacks_bytes && copier->was_limited && copier->window_bytes < MAX_SNAPSHOT_BYTES;
    bool switches = feedback->switches_stacks && !copier->switches_stacks;
    if (!grows && !switches && !add_link(copier, feedback->missed_link.target))
        return false;
    copier->window_bytes *= grows ? WINDOW_GROWTH : 1;
    copier->switches_stacks |= switches;
    copy_all(copier);
    return true;
}
