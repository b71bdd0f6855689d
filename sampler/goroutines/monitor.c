#include "sampler/goroutines/monitor.h"

#include "lib/base/clock.h"
#include "lib/base/time_slice.h"
#include "sampler/goroutines/records.h"
#include "sampler/unwind/module_rules.h"

/* Of one core, unless the limit on the overhead is lower. The looks hold no thread, but they may
 * take its core. */
static const double MAX_CPU_SHARE = 0.02;

enum {
    ROUND_US = 70000, /* a little under the time between two batches of samples */
    RECOVERY_US = 4000,
    RECORD_INTERVAL_US = 950000,
    MAX_SAVINGS_US = 1000000,
    STARTUP_US = 1000000, /* a runtime that cannot be read by then counts as unknown */
    MAX_RETRY_US = 10000000,
};

struct watched {
    uint64_t process;
    uint64_t generation; /* of the mappings that `code` was sought in */
    struct mapping code; /* of the runtime; it has no module in any other process */
    uint64_t sought_us;  /* when that was last tried */
    uint64_t found_us, next_attempt_us, recorded_us;
    bool is_unknown;
    struct goroutine_scan *scan;
};

struct goroutine_monitor {
    struct sample_builder *builder;
    struct goroutine_records *records;
    bool is_dump;
    double cpu_share;
    GHashTable *processes; /* struct watched, by number */
    uint64_t clock_us, round_us, recorded_us;
    int64_t savings_ns; /* of CPU time; negative after a round that took too much */
};

static void destroy_watched(void *pointer)
{
    struct watched *watched = pointer;
    g_clear_pointer(&watched->scan, goroutine_scan_destroy);
    g_free(watched);
}

struct goroutine_monitor *goroutine_monitor_create(struct sample_builder *builder,
                                                   const struct sampler_options *options,
                                                   struct record_sink sink)
{
    struct goroutine_monitor monitor = {
        .builder = builder,
        .records = goroutine_records_create(builder, sink),
        .is_dump = options->single_moment,
        .cpu_share = MIN(options->max_overhead ?: 1, MAX_CPU_SHARE),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_watched),
    };
    return g_memdup2(&monitor, sizeof monitor);
}

void goroutine_monitor_destroy(struct goroutine_monitor *monitor)
{
    g_hash_table_unref(monitor->processes);
    goroutine_records_destroy(monitor->records);
    g_free(monitor);
}

static struct mapping find_runtime(const struct address_space *space)
{
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (mapping->module->file && module_switches_stacks(mapping->module) &&
            !module_file_has_changed(mapping->module) && is_go_file(mapping->module->file))
            return *mapping;
    }
    return (struct mapping){0};
}

/* A C program may load a runtime later. Returns whether it has one whose file can be read. */
static bool has_runtime(const struct goroutine_monitor *monitor, struct watched *watched)
{
    const struct address_space *space = sample_builder_space(monitor->builder, watched->process);
    if (space->generation != watched->generation) {
        watched->generation = space->generation;
        if (!watched->code.module || !mappings_contain(space->mappings, &watched->code)) {
            g_clear_pointer(&watched->scan, goroutine_scan_destroy);
            watched->code = find_runtime(space);
            watched->found_us = watched->next_attempt_us = watched->sought_us;
        }
    }
    watched->sought_us = monitor->clock_us;
    return watched->code.module && !module_file_has_changed(watched->code.module);
}

static struct memory find_memory(const struct goroutine_monitor *monitor,
                                 const struct watched *watched)
{
    const struct address_space *space = sample_builder_space(monitor->builder, watched->process);
    return memory_of_process(space->memory, space->pid);
}

/* A runtime that has not started yet looks like one that is not known, so it is tried again. */
static void start_scan(struct goroutine_monitor *monitor, struct watched *watched)
{
    uint64_t waited_us = monitor->clock_us - watched->found_us;
    watched->next_attempt_us = monitor->clock_us + MIN(waited_us / 2, MAX_RETRY_US);
    struct memory memory = find_memory(monitor, watched);
    bool is_there = memory.tid || memory.dead;
    struct go_program *program =
        is_there ? go_program_create(watched->code.module->file, memory, watched->code.bias) : NULL;
    if (program) {
        watched->scan = goroutine_scan_create(program, monitor->is_dump, watched->found_us);
        watched->recorded_us = watched->found_us;
    } else if (is_there && !watched->is_unknown && (monitor->is_dump || waited_us >= STARTUP_US)) {
        watched->is_unknown = true;
        goroutine_records_add_unknown(monitor->records, watched->process);
    }
}

static bool begin_round(struct goroutine_monitor *monitor, struct watched *watched)
{
    if (!has_runtime(monitor, watched))
        return false;
    if (!watched->scan && monitor->clock_us >= watched->next_attempt_us)
        start_scan(monitor, watched);
    if (!watched->scan)
        return false;
    if (goroutine_scan_begin_round(watched->scan, monitor->clock_us))
        return true;
    watched->scan->program->memory = find_memory(monitor, watched);
    return false;
}

/* The first look at a slot is not charged. It happens once, and costs about what the target paid to
 * make the goroutine. */
void goroutine_monitor_poll(struct goroutine_monitor *monitor)
{
    uint64_t elapsed_us = monitor->clock_us - monitor->round_us;
    if (monitor->is_dump || elapsed_us < ROUND_US)
        return;
    monitor->round_us = monitor->clock_us;
    double ns_a_us = monitor->cpu_share * NS_PER_US;
    monitor->savings_ns = (int64_t)MIN((double)monitor->savings_ns + ns_a_us * (double)elapsed_us,
                                       ns_a_us * MAX_SAVINGS_US);
    if (monitor->savings_ns <= 0)
        return;
    g_autoptr(GPtrArray) scans = g_ptr_array_new();
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, monitor->processes);
    for (void *watched; g_hash_table_iter_next(&processes, NULL, &watched);)
        if (begin_round(monitor, watched))
            g_ptr_array_add(scans, ((struct watched *)watched)->scan);
    if (scans->len == 0)
        return;
    /* The tick and the batch have just kept some of the target's threads from their cores, and
     * goroutines have queued up behind those. That is not typical of the time that a look counts
     * for. Nor is the moment at which a thread with a long slice would get a busy core. */
    time_slice_shorten();
    g_usleep(g_random_int_range(RECOVERY_US, 2 * RECOVERY_US));
    for (unsigned index = 0; index < scans->len; index++) {
        int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        goroutine_scan_finish_round(scans->pdata[index],
                                    monitor->savings_ns / (scans->len - index));
        monitor->savings_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    time_slice_reset();
}

static void record_waits(void *process G_GNUC_UNUSED, void *element, void *context)
{
    struct watched *watched = element;
    struct goroutine_monitor *monitor = context;
    if (!watched->scan)
        return;
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    goroutine_scan_settle(watched->scan, monitor->clock_us);
    goroutine_records_add_waits(monitor->records, watched->process, watched->scan,
                                monitor->clock_us - watched->recorded_us);
    monitor->savings_ns -= clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    watched->recorded_us = monitor->clock_us;
}

static void list(void *process G_GNUC_UNUSED, void *element, void *context)
{
    struct watched *watched = element;
    struct goroutine_monitor *monitor = context;
    if (begin_round(monitor, watched))
        goroutine_records_add_list(monitor->records, watched->process, watched->scan);
}

static void end_program(struct goroutine_monitor *monitor, uint64_t process)
{
    struct watched *watched = g_hash_table_lookup(monitor->processes, (void *)process);
    if (watched)
        record_waits(NULL, watched, monitor);
    g_hash_table_remove(monitor->processes, (void *)process);
}

void goroutine_monitor_add_program(struct goroutine_monitor *monitor, uint64_t process)
{
    end_program(monitor, process);
    struct watched watched = {.process = process, .sought_us = monitor->clock_us};
    g_hash_table_insert(monitor->processes, (void *)process, g_memdup2(&watched, sizeof watched));
}

/* A file of a series ends just after a RECORD_COST, so the sums go before that. */
void goroutine_monitor_add_record(struct goroutine_monitor *monitor, const struct record *record)
{
    enum record_type type = record->type;
    if (type == RECORD_TICK) {
        monitor->clock_us += record->tick.elapsed_us;
    } else if (type == RECORD_PROCESS_END) {
        end_program(monitor, record->process_end.process);
    } else if (type == RECORD_END) {
        g_hash_table_foreach(monitor->processes, monitor->is_dump ? list : record_waits, monitor);
        g_hash_table_remove_all(monitor->processes);
    } else if (type == RECORD_PAUSE ||
               (type == RECORD_COST &&
                monitor->clock_us - monitor->recorded_us >= RECORD_INTERVAL_US)) {
        g_hash_table_foreach(monitor->processes, record_waits, monitor);
        monitor->recorded_us = monitor->clock_us;
    }
}
