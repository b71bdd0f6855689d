#include "sampler/assembler.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "sampler/definitions.h"
#include "sampler/target/modules/mapping_update.h"
#include "sampler/target/modules/unmapped_files.h"
#include "sampler/unwind/libunwind_frames.h"
#include "sampler/unwind/process_code.h"

/* Longer than a source keeps a sample back. */
#define UNMAPPING_CHECK_NS (200 * NS_PER_MS)

enum {
    /* Above the highest frame, for a signal frame's saved registers. */
    TOP_SLACK_BYTES = 4096,
    /* With many large modules, checks come less often, to take one part in this many of the time.
     */
    CHECK_SPACING = 400,
};

struct assembler {
    struct record_sink sink;
    struct module_cache *modules;
    struct definitions *definitions;
    struct rule_cache *rules;
    GHashTable *spaces;     /* process number to struct address_space */
    bool has_lost_mappings; /* since files were last released */
    bool needs_second_look;
    int64_t next_check_ns;
    struct call_stack stack;
    struct kernel_stack kernel_stack;
};

struct assembler *assembler_create(struct record_sink sink)
{
    struct assembler *assembler = g_new0(struct assembler, 1);
    assembler->sink = sink;
    assembler->modules = module_cache_create();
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
    module_cache_destroy(assembler->modules);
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
    if (!module_cache_needs_sweep(assembler->modules))
        return;
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(assembler->spaces, note_modules, mapped);
    module_cache_sweep(assembler->modules, mapped);
}

struct feedback assembler_add_program(struct assembler *assembler, const struct program *program)
{
    sweep_modules(assembler);
    struct address_space *space = address_space_create(assembler->modules, program->pid,
                                                       program->architecture, program->initial_sp);
    const struct address_space *old = find_space(assembler, program->process) ?: space;
    g_autoptr(GArray) before = g_array_ref(old->mappings);
    address_space_refresh(space);
    define_mappings(assembler->definitions, program->process, before, space->mappings);
    assembler->has_lost_mappings |=
        !g_hash_table_insert(assembler->spaces, (void *)program->process, space);
    return (struct feedback){.switches_stacks = process_switches_stacks(space)};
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

/* A dlclose, or an exit during a pause, may be followed by no sample, so the mappings are checked
 * too. They are pruned only at the second check, when the samples from before have arrived. */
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
    release_unmapped_files(assembler->modules, assembler->spaces);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    int64_t pause_ns = assembler->needs_second_look ? 0 : cost_ns * CHECK_SPACING;
    assembler->next_check_ns = monotonic_ns() + CLAMP(pause_ns, UNMAPPING_CHECK_NS, NS_PER_S);
}

void assembler_release_files(struct assembler *assembler, bool is_late)
{
    if (!is_late && monotonic_ns() >= assembler->next_check_ns)
        check_for_unmappings(assembler);
    else if (assembler->has_lost_mappings)
        release_unmapped_files(assembler->modules, assembler->spaces);
    assembler->has_lost_mappings = false;
}

static void find_stack(struct assembler *assembler, const struct address_space *space,
                       const struct raw_sample *raw)
{
    struct code code = process_code(space);
    /* In clone libunwind has no table, and the copy is not needed to place a newborn thread. */
    if (raw->frame_count > 0 && raw->snapshot.clone_side != CLONE_CHILD_SIDE)
        libunwind_frames_to_stack(raw->frames, raw->frame_count, &code, &assembler->stack);
    else
        unwind(&raw->snapshot, &code, assembler->rules, &assembler->stack);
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

static struct feedback feedback_on(const struct call_stack *stack, const struct raw_sample *raw)
{
    if (stack->outermost_in_doubt)
        return (struct feedback){.lacks_module = true};
    struct feedback feedback = {
        .lacks_bytes = stack->end == STACK_COPY_ENDED,
        .lacks_registers = stack->end == STACK_UNKNOWN_REGISTER ||
                           (stack->end != STACK_WHOLE && raw->record.state == THREAD_STOPPED),
        .switches_stacks = stack->met_stack_switch,
        .missed_frame = stack->missed_frame,
    };
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        if (stack->highest_sp[index])
            feedback.extents[index] = (struct stack_extent){
                raw->snapshot.ranges[index].address, stack->highest_sp[index] + TOP_SLACK_BYTES};
    return feedback;
}

static enum kernel_entry entry_of(const struct raw_sample *raw)
{
    if (raw->in_page_fault)
        return ENTRY_PAGE_FAULT;
    return raw->call_number >= 0 || raw->record.state != THREAD_RUNNING ? ENTRY_OTHER : ENTRY_NONE;
}

static uint64_t assemble_stack(struct assembler *assembler, const struct raw_sample *raw,
                               struct feedback *feedback)
{
    struct address_space *space = find_space(assembler, raw->process);
    assembler->stack.depth = 0;
    if (!raw->snapshot.architecture || raw->snapshot.architecture != space->architecture)
        return 0;
    space->tid = raw->tid;
    find_stack(assembler, space, raw);
    g_autoptr(GArray) before = g_array_ref(space->mappings);
    bool mappings_changed = false;
    while (!confirm_stack(&assembler->stack, space, &raw->testimony)) {
        define_mappings(assembler->definitions, raw->process, before, space->mappings);
        mappings_changed = true;
        find_stack(assembler, space, raw);
    }
    *feedback = feedback_on(&assembler->stack, raw);
    feedback->mappings_changed = mappings_changed;
    kernel_stack_build(&assembler->kernel_stack, raw->kernel_stack, entry_of(raw));
    return define_stack(assembler->definitions, space, &assembler->stack, &assembler->kernel_stack);
}

static uint64_t assemble_wchan(struct assembler *assembler, const char *text)
{
    char name[KERNEL_NAME_BYTES];
    return parse_kernel_name(text, name) ? define_kernel_location(assembler->definitions, name) : 0;
}

static uint64_t assemble_call(struct assembler *assembler, const struct raw_sample *raw)
{
    if (raw->call_number < 0)
        return 0;
    g_autofree char *numbered =
        raw->call_name ? NULL : g_strdup_printf("syscall_%" PRId64, raw->call_number);
    return define_call(assembler->definitions, raw->call_name ?: numbered);
}

const struct call_stack *assembler_add_capture(struct assembler *assembler,
                                               const struct raw_sample *raw,
                                               struct feedback *feedback)
{
    *feedback = (struct feedback){0};
    struct record record = {RECORD_SAMPLE, .sample = raw->record};
    sweep_modules(assembler);
    record.sample.stack = assemble_stack(assembler, raw, feedback);
    record.sample.call = assemble_call(assembler, raw);
    record.sample.wchan = assemble_wchan(assembler, raw->wchan);
    struct record_object object = {raw->object_kind, raw->process, raw->object_value,
                                   .name = raw->object_name};
    const struct address_space *space = find_space(assembler, raw->process);
    record.sample.object =
        raw->has_object ? define_object(assembler->definitions, space, raw->tid, &object) : 0;
    assembler->sink.accept(assembler->sink.context, &record);
    return &assembler->stack;
}
