#include "sampler/assembler.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "sampler/definitions.h"
#include "sampler/target/modules/mapping_update.h"
#include "sampler/target/modules/unmapped_files.h"
#include "sampler/unwind/libunwind_frames.h"
#include "sampler/unwind/process_code.h"

/* Longer than the tracer keeps a capture back. */
#define UNMAPPING_CHECK_NS (100 * NS_PER_MS)

enum {
    /* Above the highest frame, for a signal frame's saved registers. */
    TOP_SLACK_BYTES = 4096,
    /* With many large modules, checks come less often, to take one part in this many of the time.
     */
    CHECK_SPACING = 400,
};

struct assembler {
    struct tracer_link *link;
    struct record_sink sink;
    struct catalog *catalog;
    struct definitions *definitions;
    struct rule_cache *rules;
    GHashTable *spaces;     /* process number to struct address_space */
    bool has_lost_mappings; /* since files were last released */
    bool needs_second_look;
    int64_t next_check_ns;
    struct call_stack stack;
    struct kernel_stack kernel_stack;
};

struct assembler *assembler_create(struct tracer_link *link, struct record_sink sink)
{
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->link = link;
    assembler->sink = sink;
    assembler->catalog = catalog_create();
    assembler->definitions = definitions_create(sink);
    assembler->rules = rule_cache_create();
    assembler->spaces =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)address_space_destroy);
    return assembler;
}

void assembler_destroy(struct assembler *assembler)
{
    g_hash_table_unref(assembler->spaces);
    rule_cache_destroy(assembler->rules);
    definitions_destroy(assembler->definitions);
    catalog_destroy(assembler->catalog);
    g_free(assembler);
}

static struct address_space *find_space(const struct assembler *assembler, uint64_t process)
{
    return g_hash_table_lookup(assembler->spaces, (void *)process);
}

static void note_modules(void *process G_GNUC_UNUSED, void *space, void *mapped)
{
    const GArray *mappings = ((const struct address_space *)space)->mappings;
    for (unsigned index = 0; index < mappings->len; index++)
        g_hash_table_add(mapped, g_array_index(mappings, struct mapping, index).module);
}

static void sweep_modules(struct assembler *assembler)
{
    if (!catalog_needs_sweep(assembler->catalog))
        return;
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(assembler->spaces, note_modules, mapped);
    catalog_sweep(assembler->catalog, mapped);
}

void assembler_add_program(struct assembler *assembler, const struct program *program)
{
    sweep_modules(assembler);
    struct address_space *space = address_space_create(assembler->catalog, program->pid,
                                                       program->architecture, program->initial_sp);
    const struct address_space *old = find_space(assembler, program->process) ?: space;
    g_autoptr(GArray) before = g_array_ref(old->mappings);
    address_space_refresh(space);
    define_mappings(assembler->definitions, program->process, before, space->mappings);
    if (process_switches_stacks(space))
        link_request(assembler->link, REQUEST_BOTH_STACKS, program->pid);
    assembler->has_lost_mappings |=
        !g_hash_table_insert(assembler->spaces, (void *)program->process, space);
}

void assembler_end_process(struct assembler *assembler, uint64_t process)
{
    assembler->has_lost_mappings |= g_hash_table_remove(assembler->spaces, (void *)process);
}

void assembler_end_all(struct assembler *assembler)
{
    g_hash_table_remove_all(assembler->spaces);
    assembler->has_lost_mappings = true;
}

/* No sample need come after a dlclose, nor any word of an exit during a pause. By the second look,
 * the stacks from before either have arrived. */
static void prune_if_outdated(void *process, void *element, void *context)
{
    struct assembler *assembler = context;
    struct address_space *space = element;
    bool seemed_outdated = space->seemed_outdated;
    space->seemed_outdated = has_unmapped_files(space);
    assembler->needs_second_look |= space->seemed_outdated && !seemed_outdated;
    if (!seemed_outdated || !space->seemed_outdated)
        return;
    g_autoptr(GArray) before = g_array_ref(space->mappings);
    address_space_prune(space);
    space->seemed_outdated = false;
    define_mappings(assembler->definitions, (uint64_t)process, before, space->mappings);
}

static void check_for_unmappings(struct assembler *assembler)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    assembler->needs_second_look = false;
    g_hash_table_foreach(assembler->spaces, prune_if_outdated, assembler);
    release_unmapped_files(assembler->catalog, assembler->spaces);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    int64_t pause_ns = assembler->needs_second_look ? 0 : cost_ns * CHECK_SPACING;
    assembler->next_check_ns = monotonic_ns() + CLAMP(pause_ns, UNMAPPING_CHECK_NS, NS_PER_S);
}

void assembler_release_files(struct assembler *assembler, bool is_late)
{
    if (!is_late && monotonic_ns() >= assembler->next_check_ns)
        check_for_unmappings(assembler);
    else if (assembler->has_lost_mappings)
        release_unmapped_files(assembler->catalog, assembler->spaces);
    assembler->has_lost_mappings = false;
}

static void find_stack(struct assembler *assembler, const struct address_space *space,
                       const struct delivery *delivery)
{
    const struct capture *capture = &delivery->capture;
    struct code code = process_code(space);
    /* In clone libunwind has no table, and the copy is not needed to place a newborn thread. */
    if (capture->frame_count > 0 && capture->snapshot.clone_side != CLONE_CHILD_SIDE)
        libunwind_frames_to_stack(delivery->frames, capture->frame_count, &code, &assembler->stack);
    else
        unwind(&capture->snapshot, &code, assembler->rules, &assembler->stack);
}

/* Returns false if the stack has shown that the mappings were out of date, and must be unwound
 * again. Otherwise it cuts the stack after the first frame whose module is not confirmed. */
static bool confirm_stack(struct call_stack *stack, struct address_space *space,
                          const struct testimony *testimony)
{
    struct unwound_stack unwound = {stack->addresses, stack->depth, stack->left_known_code,
                                    .lacked_rule = stack->end == STACK_NO_RULE};
    unsigned confirmed_depth;
    if (mappings_update(space, testimony, &unwound, &confirmed_depth))
        return false;
    if (confirmed_depth < stack->depth) {
        stack->depth = confirmed_depth + 1;
        stack->end = STACK_NO_RULE;
        stack->outermost_in_doubt = true;
    }
    return true;
}

static void report_extents(struct assembler *assembler, const struct capture *capture)
{
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++) {
        uint64_t highest_sp = assembler->stack.highest_sp[index];
        struct stack_extent extent = {capture->snapshot.ranges[index].address,
                                      highest_sp + TOP_SLACK_BYTES};
        if (highest_sp)
            link_send_request(assembler->link, (struct request){REQUEST_STACK_EXTENT, capture->tid,
                                                                .extent = extent});
    }
}

static void ask_for_better(struct assembler *assembler, const struct capture *capture)
{
    enum stack_end end = assembler->stack.end;
    if (assembler->stack.outermost_in_doubt) {
        link_send_request(assembler->link,
                          (struct request){REQUEST_FIND_MODULES, capture->tid,
                                           .taken_ns = capture->testimony.taken_ns});
        return;
    }
    if (end == STACK_COPY_ENDED && capture->copy_was_limited)
        link_send_request(assembler->link, (struct request){REQUEST_LARGER_COPY, capture->tid,
                                                            .copy_growth = capture->copy_growth});
    else if (capture->copy_growth > 0)
        report_extents(assembler, capture);
    if (assembler->stack.met_stack_switch && !capture->follows_switches)
        link_request(assembler->link, REQUEST_BOTH_STACKS, capture->tid);
    if (assembler->stack.missed_frame)
        link_send_request(assembler->link,
                          (struct request){REQUEST_OTHER_STACK, capture->tid,
                                           .frame_address = assembler->stack.missed_frame});
    bool lacks_registers = end == STACK_UNKNOWN_REGISTER ||
                           (end != STACK_WHOLE && capture->sample.state == THREAD_STOPPED);
    if (lacks_registers && capture->sample.pause_ns == 0)
        link_request(assembler->link, REQUEST_REGISTERS, capture->tid);
}

static enum kernel_entry entry_of(const struct capture *capture)
{
    if (capture->in_page_fault)
        return ENTRY_PAGE_FAULT;
    return capture->call_number >= 0 || capture->sample.state != THREAD_RUNNING ? ENTRY_OTHER
                                                                                : ENTRY_NONE;
}

static uint64_t assemble_stack(struct assembler *assembler, const struct delivery *delivery)
{
    const struct capture *capture = &delivery->capture;
    struct address_space *space = find_space(assembler, capture->process);
    assembler->stack.depth = 0;
    if (!capture->snapshot.architecture || capture->snapshot.architecture != space->architecture)
        return 0;
    space->tid = capture->tid;
    find_stack(assembler, space, delivery);
    g_autoptr(GArray) before = g_array_ref(space->mappings);
    while (!confirm_stack(&assembler->stack, space, &capture->testimony)) {
        define_mappings(assembler->definitions, capture->process, before, space->mappings);
        link_request(assembler->link, REQUEST_FORGET_CODE, capture->tid);
        find_stack(assembler, space, delivery);
    }
    ask_for_better(assembler, capture);
    kernel_stack_build(&assembler->kernel_stack, delivery->kernel_stack, entry_of(capture));
    return define_stack(assembler->definitions, space, &assembler->stack, &assembler->kernel_stack);
}

static uint64_t assemble_wchan(struct assembler *assembler, const char *text)
{
    char name[KERNEL_NAME_BYTES];
    return parse_kernel_name(text, name) ? define_kernel_location(assembler->definitions, name) : 0;
}

static uint64_t assemble_call(struct assembler *assembler, const struct capture *capture)
{
    if (capture->call_number < 0)
        return 0;
    g_autofree char *numbered =
        capture->call_name ? NULL : g_strdup_printf("syscall_%" PRId64, capture->call_number);
    return define_call(assembler->definitions, capture->call_name ?: numbered);
}

const struct call_stack *assembler_add_capture(struct assembler *assembler,
                                               const struct delivery *delivery)
{
    const struct capture *capture = &delivery->capture;
    struct record record = {RECORD_SAMPLE, .sample = capture->sample};
    sweep_modules(assembler);
    record.sample.stack = assemble_stack(assembler, delivery);
    record.sample.call = assemble_call(assembler, capture);
    record.sample.wchan = assemble_wchan(assembler, delivery->wchan);
    struct record_object object = {capture->object_kind, capture->process, capture->object_value,
                                   .name = delivery->object_name};
    const struct address_space *space = find_space(assembler, capture->process);
    record.sample.object = capture->has_object
                               ? define_object(assembler->definitions, space, capture->tid, &object)
                               : 0;
    assembler->sink.accept(assembler->sink.context, &record);
    return &assembler->stack;
}
