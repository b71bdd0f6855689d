#include "core_sampler.h"

#include "lib/base/clock.h"
#include "lib/base/printable.h"
#include "lib/base/version.h"
#include "lib/record/ending.h"
#include "rank.h"
#include "sampler/core/binary_search.h"
#include "sampler/core/stack_copy.h"
#include "sampler/core/waits.h"
#include "sampler/goroutines/monitor.h"
#include "sampler/target/procfs/program.h"

enum {
    PROCESS = 1, /* the number of the only one */
    INTERVAL_US = 1000,
    /* As in the dump of a live process, where a deadlock must last until a second look. */
    DURATION_US = 2 * INTERVAL_US + 2,
    MAX_BINARY_WARNINGS = 10,
};

struct core_sampler {
    struct core *core;
    GPtrArray *warnings;
    char *command, *program;
};

/* One pass over the threads. A thread's number is its index plus one. */
struct pass {
    const struct core *core;
    struct record_sink sink;
    struct sample_builder *builder;
    struct stack_copier copier;
    struct core_scripts scripts;
    struct core_wait *waits; /* by thread */
    bool *was_running;
    GHashTable *numbers; /* of the threads, by their own ids */
    GHashTable *owners;  /* for core_wait_read_lock */
    bool *is_on_stack;   /* by the number of a mapped file */
};

static char *join_arguments(const struct core *core)
{
    char *const *words = core->arguments.words;
    if (!words[0] || !words[1])
        return g_strdup(words[0] ?: core->notes.command);
    GString *line = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted = shell_word(*words);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, false);
}

struct core_sampler *core_sampler_open(const char *path, const struct file_search *search,
                                       GPtrArray *warnings, GError **error)
{
    struct core *core = core_open(path, search, warnings, error);
    if (!core)
        return NULL;
    struct process_names names = {core->notes.name, core->program ? core->program->path : "",
                                  core->arguments.words, .loaded = ""};
    struct core_sampler sampler = {core, warnings, join_arguments(core), process_program(&names)};
    return g_memdup2(&sampler, sizeof sampler);
}

void core_sampler_close(struct core_sampler *sampler)
{
    if (!sampler)
        return;
    core_close(sampler->core);
    g_free(sampler->command);
    g_free(sampler->program);
    g_free(sampler);
}

struct record_process core_sampler_process(const struct core_sampler *sampler)
{
    const struct core *core = sampler->core;
    return (struct record_process){
        .process = PROCESS,
        .pid = core->notes.pid,
        .architecture = core->file.architecture->id,
        .name = core->notes.name,
        .command = sampler->command,
        .rank_plus_one = rank_in_environment(core->arguments.environment) + 1,
        .program = sampler->program,
    };
}

#define emit(sink, type, ...) (sink).accept((sink).context, &(struct record){type, __VA_ARGS__})

/* A core does not say which machine it is from. */
static void begin_recording(const struct core_sampler *sampler, struct record_sink sink)
{
    const struct core *core = sampler->core;
    uint64_t unix_ns =
        core_input_unix_ns(core->file.input) ?: (uint64_t)clock_read_ns(CLOCK_REALTIME);
    emit(sink, RECORD_START,
         .start = {.unix_time_us = unix_ns / NS_PER_US,
                   .interval_ns = INTERVAL_US * NS_PER_US,
                   .host = "",
                   .version = STOPFRAME_VERSION,
                   .has_accounts = true});
    emit(sink, RECORD_PROCESS, .process = core_sampler_process(sampler));
    struct record_core_file file = core->notes.signal;
    file.process = PROCESS;
    file.bytes = core->file.bytes;
    file.missing_bytes = core->file.bytes - core->held_bytes;
    emit(sink, RECORD_CORE_FILE, .core_file = file);
    emit(sink, RECORD_TICK, .tick = {.taken = 1});
}

/* Returns the thread's state, as core_scripts_read. */
static uint64_t take_stack(struct pass *pass, const struct core_thread *thread,
                           struct raw_sample *raw)
{
    uint64_t state = 0;
    struct feedback feedback;
    stack_copier_begin(&pass->copier, thread, &raw->snapshot);
    do {
        raw->script = core_scripts_read(&pass->scripts, thread, &raw->snapshot, &state);
        feedback = sample_builder_try(pass->builder, raw);
    } while (stack_copier_improve(&pass->copier, &feedback));
    return state;
}

static void note_files(struct pass *pass, const struct call_stack *stack)
{
    for (unsigned index = 0; index < stack->depth; index++) {
        const struct mapped_file *file =
            mapped_files_at(&pass->core->files, stack->addresses[index]);
        pass->is_on_stack[file ? file->number : 0] = true;
    }
}

/* A core has only the name of the process, which most threads have too. */
static void sample_thread(struct pass *pass, unsigned index)
{
    const struct core_thread *thread = core_thread(pass->core, index);
    struct raw_sample raw = {.record = {.thread = index + 1, .period_us = INTERVAL_US},
                             .process = PROCESS,
                             .tid = thread->tid,
                             .object_name = "",
                             .wchan = "",
                             .kernel_stack = ""};
    uint64_t state = take_stack(pass, thread, &raw);
    g_autofree char *name = core_scripts_name_thread(&pass->scripts, thread, state);
    emit(
        pass->sink, RECORD_THREAD,
        .thread = {index + 1, PROCESS, thread->tid, name && *name ? name : pass->core->notes.name});
    pass->waits[index] = core_wait_find(&pass->scripts, thread, state, &raw);
    pass->was_running[index] = raw.record.state == THREAD_RUNNING;
    note_files(pass, sample_builder_add_sample(pass->builder, &raw, &(struct feedback){0}));
    g_clear_pointer(&pass->waits[index].name, g_free);
    g_hash_table_insert(pass->numbers, GINT_TO_POINTER(thread->own_id),
                        GUINT_TO_POINTER(index + 1));
    if (state)
        g_hash_table_insert(pass->owners, (void *)state, GINT_TO_POINTER(thread->own_id));
}

/* An id that names none of the threads is not believed. A monitor can be entered again, so its
 * owner has only just stopped waiting for it. */
static void record_lock(const struct pass *pass, const struct core_wait *wait)
{
    struct lock_reading reading = core_wait_read_lock(
        &pass->scripts, wait, pass->core->file.architecture->word_bytes, pass->owners);
    uint64_t address = wait->futex.address;
    unsigned holder =
        GPOINTER_TO_UINT(g_hash_table_lookup(pass->numbers, GUINT_TO_POINTER(reading.owner)));
    if (holder && reading.kind == LOCK_MONITOR && pass->waits[holder - 1].futex.address == address)
        holder = 0;
    if (reading.offset <= address && (holder || lock_is_known_without_holder(reading.kind)))
        emit(pass->sink, RECORD_LOCK,
             .lock = {PROCESS, address, reading.kind, reading.offset, holder});
}

static void record_locks(const struct pass *pass)
{
    g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; index < pass->core->notes.threads->len; index++) {
        const struct core_wait *wait = &pass->waits[index];
        if (wait->futex.address && g_hash_table_add(recorded, (void *)wait->futex.address))
            record_lock(pass, wait);
    }
}

static void record_goroutines(const struct pass *pass)
{
    struct goroutine_monitor *monitor = goroutine_monitor_create(
        pass->builder, &(struct sampler_options){.single_moment = true}, pass->sink);
    goroutine_monitor_add_program(monitor, PROCESS);
    goroutine_monitor_add_record(monitor, &(struct record){.type = RECORD_END});
    goroutine_monitor_destroy(monitor);
}

/* Each thread spends the same time as it was found, so that a report's times count threads. */
static void pass_time(const struct pass *pass)
{
    emit(pass->sink, RECORD_TICK, .tick = {DURATION_US, .taken = 1});
    uint64_t cpu_us = 0;
    for (unsigned index = 0; index < pass->core->notes.threads->len; index++) {
        bool ran = pass->was_running[index];
        emit(pass->sink, RECORD_THREAD_END,
             .thread_end = {index + 1, ran ? DURATION_US : 0, .stayed_awake = ran});
        cpu_us += ran ? DURATION_US : 0;
    }
    emit(pass->sink, RECORD_PROCESS_CPU, .process_cpu = {PROCESS, .cpu_us = cpu_us});
}

/* A debugger may also write a core at a signal that the process would have survived. */
static void end_recording(const struct pass *pass)
{
    struct ending ending = {ENDING_SIGNAL, pass->core->notes.signal.signal};
    bool has_died =
        ending.code && (ending.code == SIGQUIT || ending_classify(ending) == ENDED_IN_CRASH);
    if (has_died)
        emit(pass->sink, RECORD_PROCESS_END, .process_end = {PROCESS, ending, .is_target = true});
    emit(pass->sink, RECORD_END, .end = {has_died ? END_TARGET_EXITED : END_REQUESTED});
}

/* Only those matter that a stack leads through. */
static void warn_of_binaries(const struct pass *pass, GPtrArray *warnings)
{
    const GPtrArray *files = pass->core->files.files;
    unsigned count = 0;
    for (unsigned index = 0; index < files->len; index++) {
        const struct mapped_file *file = files->pdata[index];
        bool is_program = file == pass->core->program;
        g_autofree char *text = is_program || pass->is_on_stack[file->number]
                                    ? binary_search_explain(file, is_program)
                                    : NULL;
        if (text && ++count <= MAX_BINARY_WARNINGS)
            g_ptr_array_add(warnings, g_steal_pointer(&text));
    }
    if (count > MAX_BINARY_WARNINGS)
        g_ptr_array_add(warnings, g_strdup_printf("the same goes for %u more files",
                                                  count - MAX_BINARY_WARNINGS));
}

static void pass_init(struct pass *pass, const struct core *core, struct record_sink sink)
{
    *pass = (struct pass){
        .core = core,
        .sink = sink,
        .builder = sample_builder_create(sink),
        .waits = g_new0(struct core_wait, core->notes.threads->len),
        .was_running = g_new0(bool, core->notes.threads->len),
        .numbers = g_hash_table_new(NULL, NULL),
        .owners = g_hash_table_new(NULL, NULL),
        .is_on_stack = g_new0(bool, core->files.files->len + 1),
    };
    struct program program = {PROCESS, core->notes.pid, core->file.architecture,
                              core->arguments.initial_sp, .dead = &core->process};
    stack_copier_init(&pass->copier, core,
                      sample_builder_add_program(pass->builder, &program).switches_stacks);
    core_scripts_init(&pass->scripts, core);
}

static void pass_deinit(struct pass *pass)
{
    core_scripts_deinit(&pass->scripts);
    stack_copier_deinit(&pass->copier);
    sample_builder_destroy(pass->builder);
    g_free(pass->waits);
    g_free(pass->was_running);
    g_hash_table_unref(pass->numbers);
    g_hash_table_unref(pass->owners);
    g_free(pass->is_on_stack);
}

bool core_sampler_run(struct core_sampler *sampler, struct record_sink sink, bool saves_lines,
                      GError **error)
{
    begin_recording(sampler, sink);
    struct pass pass;
    pass_init(&pass, sampler->core, sink);
    for (unsigned index = 0; index < sampler->core->notes.threads->len; index++)
        sample_thread(&pass, index);
    record_locks(&pass);
    record_goroutines(&pass);
    if (saves_lines)
        sample_builder_save_all_lines(pass.builder);
    pass_time(&pass);
    end_recording(&pass);
    warn_of_binaries(&pass, sampler->warnings);
    pass_deinit(&pass);
    if (core_input_check(sampler->core->file.input, error))
        return true;
    g_prefix_error(error, "cannot read all of the core: ");
    return false;
}

char **core_sampler_moved_binaries(const struct core_sampler *sampler)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    const GPtrArray *files = sampler->core->files.files;
    for (unsigned index = 0; index < files->len; index++) {
        const struct mapped_file *file = files->pdata[index];
        if (file->found_path && !g_str_equal(file->found_path, file->path))
            g_strv_builder_add(paths, file->found_path);
    }
    return g_strv_builder_end(paths);
}
