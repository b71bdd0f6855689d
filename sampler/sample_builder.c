#include "sampler/sample_builder.h"

#include <inttypes.h>

#include "lib/base/clock.h"
#include "sampler/line_saver.h"
#include "sampler/target/modules/mapping_update.h"
#include "sampler/target/modules/unmapped_files.h"
#include "sampler/unwind/libunwind_frames.h"
#include "sampler/unwind/process_code.h"
#include "sampler/unwind/vm_frames.h"

/* Longer than a source keeps a sample back. */
#define UNMAPPING_CHECK_NS (200 * NS_PER_MS)

enum {
    /* Above the highest frame, for a signal frame's saved registers. */
    TOP_SLACK_BYTES = 4096,
    /* With many large modules, checks come less often, to take one part in this many of the time.
     */
    CHECK_SPACING = 400,
};

struct sample_builder {
    struct record_sink sink;
    struct module_cache *modules;
    struct definitions *definitions;
    struct line_saver *line_saver;
    struct rule_cache *rules;
    GHashTable *spaces;     /* process number to struct address_space */
    bool has_lost_mappings; /* since files were last released */
    bool needs_second_check;
    int64_t next_check_ns;
    struct call_stack stack;
    const struct script_calls *script; /* that lie on that stack, or NULL */
    unsigned script_callers[MAX_SCRIPT_FRAMES];
    struct vm_unwinder vm_unwinder;
    struct kernel_stack kernel_stack;
};

struct sample_builder *sample_builder_create(struct record_sink sink)
{
    struct sample_builder *builder = g_new0(struct sample_builder, 1);
    builder->sink = sink;
    builder->modules = module_cache_create();
    builder->definitions = definitions_create(sink);
    builder->line_saver = line_saver_create(builder->modules, builder->definitions);
    builder->rules = rule_cache_create();
    builder->spaces =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)address_space_destroy);
    return builder;
}

void sample_builder_destroy(struct sample_builder *builder)
{
    g_hash_table_unref(builder->spaces);
    rule_cache_destroy(builder->rules);
    vm_unwinder_deinit(&builder->vm_unwinder);
    line_saver_destroy(builder->line_saver);
    definitions_destroy(builder->definitions);
    module_cache_destroy(builder->modules);
    g_free(builder);
}

static struct address_space *find_space(const struct sample_builder *builder, uint64_t process)
{
    return g_hash_table_lookup(builder->spaces, (void *)process);
}

const struct address_space *sample_builder_space(const struct sample_builder *builder,
                                                 uint64_t process)
{
    return find_space(builder, process);
}

struct definitions *sample_builder_definitions(const struct sample_builder *builder)
{
    return builder->definitions;
}

static void note_modules(void *process G_GNUC_UNUSED, void *space, void *mapped)
{
    const GArray *mappings = ((const struct address_space *)space)->mappings;
    for (unsigned index = 0; index < mappings->len; index++)
        g_hash_table_add(mapped, g_array_index(mappings, struct mapping, index).module);
}

static void sweep_modules(struct sample_builder *builder)
{
    if (!module_cache_needs_sweep(builder->modules))
        return;
    g_autoptr(GHashTable) mapped = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(builder->spaces, note_modules, mapped);
    module_cache_sweep(builder->modules, mapped);
}

static void send_late_names(void *process G_GNUC_UNUSED, void *element, void *context)
{
    const struct sample_builder *builder = context;
    const struct address_space *space = element;
    if (space)
        jit_names_send_late(space->jit_names, space->pid, builder->sink);
}

struct feedback sample_builder_add_program(struct sample_builder *builder,
                                           const struct program *program)
{
    send_late_names(NULL, find_space(builder, program->process), builder);
    sweep_modules(builder);
    struct address_space *space = address_space_create(
        builder->modules, program->pid, program->dead, program->architecture, program->initial_sp);
    const struct address_space *old = find_space(builder, program->process) ?: space;
    g_autoptr(GArray) before = g_array_ref(old->mappings);
    address_space_refresh(space);
    define_mappings(builder->definitions, program->process, before, space->mappings);
    builder->has_lost_mappings |=
        !g_hash_table_insert(builder->spaces, (void *)program->process, space);
    return (struct feedback){.switches_stacks = process_switches_stacks(space)};
}

void sample_builder_end_process(struct sample_builder *builder, uint64_t process)
{
    send_late_names(NULL, find_space(builder, process), builder);
    builder->has_lost_mappings |= g_hash_table_remove(builder->spaces, (void *)process);
}

void sample_builder_end_all(struct sample_builder *builder)
{
    g_hash_table_foreach(builder->spaces, send_late_names, builder);
    line_saver_finish(builder->line_saver);
    g_hash_table_remove_all(builder->spaces);
    builder->has_lost_mappings = true;
}

void sample_builder_save_all_lines(struct sample_builder *builder)
{
    line_saver_save_all(builder->line_saver);
}

uint64_t sample_builder_take_child_cpu_us(struct sample_builder *builder)
{
    return line_saver_take_cpu_us(builder->line_saver);
}

/* A dlclose, or an exit during a pause, may be followed by no sample, so the mappings are checked
 * too. They are pruned only at the second check, when the samples from before have arrived. */
static void prune_if_outdated(void *process, void *element, void *context)
{
    struct sample_builder *builder = context;
    struct address_space *space = element;
    bool seemed_outdated = space->seemed_outdated;
    space->seemed_outdated = has_unmapped_files(space);
    builder->needs_second_check |= space->seemed_outdated && !seemed_outdated;
    if (!seemed_outdated || !space->seemed_outdated)
        return;
    g_autoptr(GArray) before = g_array_ref(space->mappings);
    address_space_prune(space);
    space->seemed_outdated = false;
    define_mappings(builder->definitions, (uint64_t)process, before, space->mappings);
}

static void release_unmapped_files(struct sample_builder *builder)
{
    g_autoptr(GHashTable) kept = find_mapped_files(builder->spaces);
    line_saver_secure_deleted(builder->line_saver, kept);
    module_cache_release(builder->modules, kept);
}

static void check_for_unmappings(struct sample_builder *builder)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    builder->needs_second_check = false;
    g_hash_table_foreach(builder->spaces, send_late_names, builder);
    g_hash_table_foreach(builder->spaces, prune_if_outdated, builder);
    release_unmapped_files(builder);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    int64_t pause_ns = builder->needs_second_check ? 0 : cost_ns * CHECK_SPACING;
    builder->next_check_ns = monotonic_ns() + CLAMP(pause_ns, UNMAPPING_CHECK_NS, NS_PER_S);
}

void sample_builder_release_files(struct sample_builder *builder, bool is_late)
{
    if (!is_late && monotonic_ns() >= builder->next_check_ns)
        check_for_unmappings(builder);
    else if (builder->has_lost_mappings)
        release_unmapped_files(builder);
    builder->has_lost_mappings = false;
    line_saver_poll(builder->line_saver);
}

static bool has_vm_frames(const struct raw_sample *raw)
{
    return raw->script && raw->script->vm.frame_count > 0;
}

static void find_vm_stack(struct sample_builder *builder, struct address_space *space,
                          const struct raw_sample *raw)
{
    space->vm_code_start = raw->script->vm.code.start;
    space->vm_code_end = raw->script->vm.code.end;
    struct code code = process_native_code(space);
    builder->script = vm_frames_unwind(&builder->vm_unwinder, &raw->snapshot, raw->script, &code,
                                       builder->rules, &builder->stack, builder->script_callers);
}

static void find_stack(struct sample_builder *builder, struct address_space *space,
                       const struct raw_sample *raw)
{
    if (has_vm_frames(raw)) {
        find_vm_stack(builder, space, raw);
        return;
    }
    builder->script = raw->script;
    struct code code = process_code(space);
    /* In clone libunwind has no table, and the copy is not needed to place a newborn thread. */
    if (raw->frame_count > 0 && raw->snapshot.clone_side != CLONE_CHILD_SIDE)
        libunwind_frames_to_stack(raw->snapshot.architecture, raw->frames, raw->frame_count, &code,
                                  &builder->stack);
    else
        unwind(&raw->snapshot, &code, builder->rules, &builder->stack);
}

/* Returns false if the stack has shown that the mappings were out of date, and must be unwound
 * again. Otherwise it cuts the stack after the first frame whose module is not confirmed. */
static bool confirm_stack(struct call_stack *stack, struct address_space *space,
                          const struct observed_modules *observed)
{
    struct unwound_stack unwound = {stack->addresses, stack->depth, stack->left_known_code,
                                    .lacked_rule = stack->end == STACK_NO_RULE};
    unsigned confirmed_depth;
    if (mappings_update(space, observed, &unwound, &confirmed_depth))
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
        .lacks_bytes = stack->end == STACK_COPY_ENDED &&
                       stack_link_needs_more_bytes(&raw->snapshot, stack->missed_link),
        .lacks_registers = stack->end == STACK_UNKNOWN_REGISTER ||
                           (stack->end != STACK_WHOLE && raw->record.state == THREAD_STOPPED),
        .switches_stacks = stack->met_stack_switch,
        .missed_link = stack->missed_link,
    };
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        if (stack->highest_sp[index])
            feedback.extents[index] = (struct stack_extent){
                raw->snapshot.ranges[index].address, stack->highest_sp[index] + TOP_SLACK_BYTES};
    return feedback;
}

struct feedback sample_builder_try(struct sample_builder *builder, const struct raw_sample *raw)
{
    find_stack(builder, find_space(builder, raw->process), raw);
    return feedback_on(&builder->stack, raw);
}

static enum kernel_entry entry_of(const struct raw_sample *raw)
{
    if (raw->in_page_fault)
        return ENTRY_PAGE_FAULT;
    return raw->call_number >= 0 || raw->record.state != THREAD_RUNNING ? ENTRY_OTHER : ENTRY_NONE;
}

static uint64_t build_stack(struct sample_builder *builder, const struct raw_sample *raw,
                            struct feedback *feedback)
{
    struct address_space *space = find_space(builder, raw->process);
    builder->stack.depth = 0;
    if (!raw->snapshot.architecture || raw->snapshot.architecture != space->architecture)
        return 0;
    if (!space->memory.dead)
        space->memory.tid = raw->tid;
    find_stack(builder, space, raw);
    g_autoptr(GArray) before = g_array_ref(space->mappings);
    bool mappings_changed = false;
    while (!space->memory.dead && !confirm_stack(&builder->stack, space, &raw->observed)) {
        define_mappings(builder->definitions, raw->process, before, space->mappings);
        mappings_changed = true;
        find_stack(builder, space, raw);
    }
    *feedback = feedback_on(&builder->stack, raw);
    feedback->mappings_changed = mappings_changed;
    kernel_stack_build(&builder->kernel_stack, raw->kernel_stack, entry_of(raw));
    if (raw->script && !has_vm_frames(raw))
        script_calls_place(raw->script, &builder->stack, builder->script_callers);
    struct stack_parts parts = {&builder->stack, builder->script, builder->script_callers,
                                &builder->kernel_stack};
    return define_stack(builder->definitions, space, parts);
}

static uint64_t build_wchan(struct sample_builder *builder, const char *text)
{
    char name[KERNEL_NAME_BYTES];
    return parse_kernel_name(text, name) ? define_kernel_location(builder->definitions, name) : 0;
}

static uint64_t build_call(struct sample_builder *builder, const struct raw_sample *raw)
{
    if (raw->call_number < 0)
        return 0;
    g_autofree char *numbered =
        raw->call_name ? NULL : g_strdup_printf("syscall_%" PRId64, raw->call_number);
    return define_call(builder->definitions, raw->call_name ?: numbered);
}

const struct call_stack *sample_builder_add_sample(struct sample_builder *builder,
                                                   const struct raw_sample *raw,
                                                   struct feedback *feedback)
{
    *feedback = (struct feedback){0};
    struct record record = {RECORD_SAMPLE, .sample = raw->record};
    sweep_modules(builder);
    record.sample.stack = build_stack(builder, raw, feedback);
    record.sample.call = build_call(builder, raw);
    record.sample.wchan = build_wchan(builder, raw->wchan);
    struct record_object object = {raw->object_kind, raw->process, raw->object_value,
                                   .name = raw->object_name, .offset = raw->object_offset};
    const struct address_space *space = find_space(builder, raw->process);
    record.sample.object = raw->has_object ? define_object(builder->definitions, space, raw->tid,
                                                           &object, raw->object_may_be_shared)
                                           : 0;
    builder->sink.accept(builder->sink.context, &record);
    return &builder->stack;
}
