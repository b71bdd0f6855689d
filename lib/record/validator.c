#include "lib/record/validator.h"

#include <inttypes.h>
#include <string.h>

#include "lib/record/reader.h"

struct known_thread {
    uint32_t process;
    bool ended;
};

struct known_function {
    uint64_t module;
    uint64_t bytes;
};

struct validator {
    uint64_t counts[RECORD_TYPE_LIMIT]; /* of the records admitted so far */
    /* Each by number, less one. */
    GArray *process_ended;
    GArray *threads;
    GArray *functions;
    GArray *stack_depths;

    uint64_t live_threads;
    uint64_t clock_us, thread_time_us, ticks, thread_ticks, cpu_us, core_wait_us, pause_ns, costs;
    uint64_t paused_us, period_us, kernel_counts;
    GError **error; /* of the call in progress */
};

struct validator *validator_create(void)
{
    struct validator *validator = g_new0(struct validator, 1);
    validator->process_ended = g_array_new(false, true, sizeof(bool));
    validator->threads = g_array_new(false, false, sizeof(struct known_thread));
    validator->functions = g_array_new(false, false, sizeof(struct known_function));
    validator->stack_depths = g_array_new(false, false, sizeof(uint16_t));
    return validator;
}

void validator_destroy(struct validator *validator)
{
    g_array_unref(validator->process_ended);
    g_array_unref(validator->threads);
    g_array_unref(validator->functions);
    g_array_unref(validator->stack_depths);
    g_free(validator);
}

static bool in_range(struct validator *validator, const char *what, uint64_t value, uint64_t last)
{
    return value <= last || fail(validator->error, "%" PRIu64 " is not a valid %s", value, what);
}

static bool defined(struct validator *validator, const char *what, uint64_t number, uint64_t count)
{
    return (number >= 1 && number <= count) ||
           fail(validator->error, "%s %" PRIu64 " is not defined", what, number);
}

static bool defined_or_none(struct validator *validator, const char *what, uint64_t number,
                            enum record_type type)
{
    return number == 0 || defined(validator, what, number, validator->counts[type]);
}

static bool add_product(struct validator *validator, uint64_t *total, uint64_t amount,
                        uint64_t times)
{
    uint64_t product;
    if (__builtin_mul_overflow(amount, times, &product) || product > RECORDING_MAX_TOTAL - *total)
        return fail(validator->error, "its times or counts are impossibly large");
    *total += product;
    return true;
}

static bool add(struct validator *validator, uint64_t *total, uint64_t amount)
{
    return add_product(validator, total, amount, 1);
}

static bool known_process(struct validator *validator, uint64_t number)
{
    return defined(validator, "process", number, validator->process_ended->len);
}

static bool live_process(struct validator *validator, uint64_t number)
{
    return known_process(validator, number) &&
           (!g_array_index(validator->process_ended, bool, number - 1) ||
            fail(validator->error, "process %" PRIu64 " is used after its end", number));
}

static struct known_thread *thread_at(struct validator *validator, uint64_t number)
{
    return &g_array_index(validator->threads, struct known_thread, number - 1);
}

static bool live_thread(struct validator *validator, uint64_t number)
{
    return defined(validator, "thread", number, validator->threads->len) &&
           (!thread_at(validator, number)->ended ||
            fail(validator->error, "thread %" PRIu64 " is used after its end", number));
}

static bool admit_start(struct validator *validator, const struct record_start *start)
{
    return in_range(validator, "date", start->unix_time_us, RECORDING_MAX_TOTAL) &&
           in_range(validator, "stop policy", start->stop_policy, STOP_ALL) &&
           in_range(validator, "unwinder", start->unwinder, UNWINDER_LIBUNWIND) &&
           in_range(validator, "launch flag", start->launched, 1) &&
           in_range(validator, "flag for accounts", start->has_accounts, 1);
}

static bool admit_tick(struct validator *validator, const struct record_tick *tick)
{
    uint64_t threads = validator->live_threads;
    return add(validator, &validator->clock_us, tick->elapsed_us) &&
           add(validator, &validator->ticks, tick->taken) &&
           add(validator, &validator->ticks, tick->dropped) &&
           add_product(validator, &validator->thread_time_us, tick->elapsed_us, threads) &&
           add_product(validator, &validator->thread_ticks, tick->taken, threads);
}

static bool admit_process(struct validator *validator, const struct record_process *process)
{
    if (process->parent && !known_process(validator, process->parent))
        return false;
    if (process->process == validator->process_ended->len + 1)
        g_array_set_size(validator->process_ended, process->process);
    return live_process(validator, process->process) &&
           in_range(validator, "process id", process->pid, INT32_MAX) &&
           in_range(validator, "architecture", process->architecture, ARCHITECTURE_AARCH64) &&
           in_range(validator, "rank", process->rank_plus_one, INT32_MAX) &&
           in_range(validator, "number of cores", process->cores, INT32_MAX);
}

static bool admit_process_cpu(struct validator *validator, const struct record_process_cpu *gain)
{
    return known_process(validator, gain->process) &&
           add(validator, &validator->cpu_us, gain->cpu_us) &&
           add(validator, &validator->kernel_counts, gain->user_us) &&
           add(validator, &validator->kernel_counts, gain->kernel_us) &&
           add(validator, &validator->kernel_counts, gain->minor_faults) &&
           add(validator, &validator->kernel_counts, gain->major_faults);
}

static bool admit_process_end(struct validator *validator, const struct record_process_end *end)
{
    if (!live_process(validator, end->process))
        return false;
    g_array_index(validator->process_ended, bool, end->process - 1) = true;
    return true;
}

static bool admit_thread(struct validator *validator, const struct record_thread *thread)
{
    if (!live_process(validator, thread->process))
        return false;
    if (thread->thread == validator->threads->len + 1) {
        struct known_thread known = {.process = thread->process};
        g_array_append_val(validator->threads, known);
        validator->live_threads++;
    }
    return live_thread(validator, thread->thread) &&
           in_range(validator, "thread id", thread->tid, INT32_MAX) &&
           (thread_at(validator, thread->thread)->process == thread->process ||
            fail(validator->error, "thread %" PRIu64 " changes its process", thread->thread));
}

static bool admit_thread_end(struct validator *validator, const struct record_thread_end *end)
{
    if (!live_thread(validator, end->thread))
        return false;
    thread_at(validator, end->thread)->ended = true;
    validator->live_threads--;
    return in_range(validator, "flag", end->stayed_awake, 1) &&
           add(validator, &validator->cpu_us, end->cpu_us) &&
           add(validator, &validator->core_wait_us, end->core_wait_us);
}

static bool admit_module(struct validator *validator, const struct record_module *module)
{
    return in_range(validator, "kind of module", module->kind, MODULE_KERNEL) &&
           (module->build_id[strspn(module->build_id, "0123456789abcdef")] == 0 ||
            fail(validator->error, "a build ID is not hexadecimal"));
}

static bool admit_mapping(struct validator *validator, const struct record_mapping *mapping)
{
    return known_process(validator, mapping->process) &&
           defined_or_none(validator, "module", mapping->module, RECORD_MODULE) &&
           in_range(validator, "size of a mapping", mapping->bytes, UINT64_MAX - mapping->start);
}

static bool admit_function(struct validator *validator, const struct record_function *function)
{
    struct known_function known = {function->module, function->bytes};
    g_array_append_val(validator->functions, known);
    return defined(validator, "module", function->module, validator->counts[RECORD_MODULE]) &&
           in_range(validator, "size of a function", function->bytes,
                    UINT64_MAX - function->address);
}

static bool admit_location(struct validator *validator, const struct record_location *location)
{
    if (!defined_or_none(validator, "module", location->module, RECORD_MODULE) ||
        !defined_or_none(validator, "function", location->function, RECORD_FUNCTION))
        return false;
    if (location->function == 0)
        return true;
    const struct known_function *function =
        &g_array_index(validator->functions, struct known_function, location->function - 1);
    return (function->module == location->module && location->address < function->bytes) ||
           fail(validator->error, "a location lies outside its function");
}

static bool admit_stack(struct validator *validator, const struct record_stack *stack)
{
    GArray *depths = validator->stack_depths;
    if (!defined(validator, "location", stack->location, validator->counts[RECORD_LOCATION]) ||
        !in_range(validator, "distance to a caller", stack->caller_distance, depths->len) ||
        !in_range(validator, "end of a stack", stack->end, STACK_END_LIMIT - 1))
        return false;
    uint16_t depth = 1;
    if (stack->caller_distance)
        depth += g_array_index(depths, uint16_t, depths->len - stack->caller_distance);
    g_array_append_val(depths, depth);
    return depth <= RECORD_MAX_STACK_DEPTH ||
           fail(validator->error, "a stack is deeper than %d frames", RECORD_MAX_STACK_DEPTH);
}

static bool admit_object(struct validator *validator, const struct record_object *object)
{
    return in_range(validator, "kind of object", object->kind, OBJECT_KIND_LIMIT - 1) &&
           known_process(validator, object->process) &&
           defined_or_none(validator, "module", object->module, RECORD_MODULE);
}

static bool admit_lock(struct validator *validator, const struct record_lock *lock)
{
    return known_process(validator, lock->process) &&
           in_range(validator, "kind of lock", lock->kind, LOCK_KIND_LIMIT - 1) &&
           in_range(validator, "offset in a lock", lock->offset, MIN(lock->address, UINT16_MAX)) &&
           (!lock->holder || defined(validator, "thread", lock->holder, validator->threads->len));
}

static bool admit_sample(struct validator *validator, const struct record_sample *sample)
{
    return live_thread(validator, sample->thread) &&
           live_process(validator, thread_at(validator, sample->thread)->process) &&
           in_range(validator, "thread state", sample->state, THREAD_STATE_LIMIT - 1) &&
           defined_or_none(validator, "stack", sample->stack, RECORD_STACK) &&
           defined_or_none(validator, "call", sample->call, RECORD_CALL) &&
           defined_or_none(validator, "object", sample->object, RECORD_OBJECT) &&
           defined_or_none(validator, "location", sample->wchan, RECORD_LOCATION) &&
           in_range(validator, "age of a sample", sample->age_us, RECORDING_MAX_TOTAL) &&
           in_range(validator, "flag", sample->from_afar | sample->stayed_awake | sample->backs_off,
                    1) &&
           add(validator, &validator->period_us, sample->period_us) &&
           add(validator, &validator->cpu_us, sample->cpu_us) &&
           add(validator, &validator->core_wait_us, sample->core_wait_us) &&
           add(validator, &validator->pause_ns, sample->pause_ns);
}

static bool admit_cgroup(struct validator *validator, const struct record_cgroup *cgroup)
{
    return known_process(validator, cgroup->process) &&
           in_range(validator, "number of cores", cgroup->cpuset_cores, INT32_MAX);
}

static bool admit_quota(struct validator *validator, const struct record_quota *quota)
{
    if (!quota->quota_us || !quota->period_us)
        return fail(validator->error, "a quota or its period is 0");
    return in_range(validator, "span of time", quota->span_us, RECORDING_MAX_TOTAL) &&
           in_range(validator, "quota", quota->quota_us, RECORDING_MAX_TOTAL) &&
           in_range(validator, "period of a quota", quota->period_us, RECORDING_MAX_TOTAL) &&
           in_range(validator, "count of throttled periods", quota->throttled_periods,
                    quota->periods) &&
           add(validator, &validator->kernel_counts, quota->periods) &&
           add(validator, &validator->kernel_counts, quota->throttled_us);
}

static bool admit_steal(struct validator *validator, const struct record_steal *steal)
{
    return in_range(validator, "span of time", steal->span_us, RECORDING_MAX_TOTAL) &&
           add(validator, &validator->kernel_counts, steal->steal_us) &&
           add(validator, &validator->kernel_counts, steal->busy_us);
}

static bool admit_fields(struct validator *validator, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        return admit_start(validator, &record->start);
    case RECORD_TICK:
        return admit_tick(validator, &record->tick);
    case RECORD_PROCESS:
        return admit_process(validator, &record->process);
    case RECORD_PROCESS_CPU:
        return admit_process_cpu(validator, &record->process_cpu);
    case RECORD_PROCESS_END:
        return admit_process_end(validator, &record->process_end);
    case RECORD_THREAD:
        return admit_thread(validator, &record->thread);
    case RECORD_THREAD_END:
        return admit_thread_end(validator, &record->thread_end);
    case RECORD_MODULE:
        return admit_module(validator, &record->module);
    case RECORD_MAPPING:
        return admit_mapping(validator, &record->mapping);
    case RECORD_UNMAPPING:
        return known_process(validator, record->unmapping.process);
    case RECORD_FUNCTION:
        return admit_function(validator, &record->function);
    case RECORD_LOCATION:
        return admit_location(validator, &record->location);
    case RECORD_STACK:
        return admit_stack(validator, &record->stack);
    case RECORD_OBJECT:
        return admit_object(validator, &record->object);
    case RECORD_LOCK:
        return admit_lock(validator, &record->lock);
    case RECORD_SAMPLE:
        return admit_sample(validator, &record->sample);
    case RECORD_COST:
        return add(validator, &validator->costs, record->cost.profiler_cpu_us) &&
               add(validator, &validator->costs, record->cost.repaired_calls) &&
               add(validator, &validator->costs, record->cost.unrepaired_calls);
    case RECORD_RESUME:
        return add(validator, &validator->paused_us, record->resume.paused_us);
    case RECORD_CGROUP:
        return admit_cgroup(validator, &record->cgroup);
    case RECORD_QUOTA:
        return admit_quota(validator, &record->quota);
    case RECORD_STEAL:
        return admit_steal(validator, &record->steal);
    case RECORD_END:
        return in_range(validator, "reason to end", record->end.reason, END_REASON_LIMIT - 1);
    default:
        return true;
    }
}

bool validator_admit(struct validator *validator, const struct record *record, GError **error)
{
    bool started = validator->counts[RECORD_START] > 0;
    if (validator->counts[RECORD_END] > 0)
        return fail(error, "records follow its end");
    if (started == (record->type == RECORD_START))
        return fail(error, started ? "it starts a second time" : "it lacks a start record");
    validator->error = error;
    if (!admit_fields(validator, record))
        return false;
    validator->counts[record->type]++;
    return true;
}

uint64_t validator_live_process_of(const struct validator *validator, uint64_t thread)
{
    if (thread == 0 || thread > validator->threads->len)
        return 0;
    struct known_thread known = g_array_index(validator->threads, struct known_thread, thread - 1);
    bool has_ended =
        known.ended || g_array_index(validator->process_ended, bool, known.process - 1);
    return has_ended ? 0 : known.process;
}
