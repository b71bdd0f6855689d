#include "lib/record/validator.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/row_index.h"
#include "lib/record/fields.h"

struct known_task {
    uint32_t process; /* of a thread */
    bool ended;
};

struct known_function {
    uint64_t module;
    uint64_t bytes;
};

struct validator {
    uint64_t counts[RECORD_TYPE_LIMIT]; /* of the records so far; each task counts once */
    uint64_t sums[SUM_LIMIT];
    uint64_t live_threads;
    GArray *processes, *threads, *functions, *stack_depths; /* each by number */
    GError **error;                                         /* of the call in progress */
};

struct validator *validator_create(void)
{
    struct validator validator = {
        .processes = rows_create(sizeof(struct known_task)),
        .threads = rows_create(sizeof(struct known_task)),
        .functions = rows_create(sizeof(struct known_function)),
        .stack_depths = rows_create(sizeof(uint16_t)),
    };
    return g_memdup2(&validator, sizeof validator);
}

void validator_destroy(struct validator *validator)
{
    g_array_unref(validator->processes);
    g_array_unref(validator->threads);
    g_array_unref(validator->functions);
    g_array_unref(validator->stack_depths);
    g_free(validator);
}

static struct known_task *task_at(const struct validator *validator, enum record_type type,
                                  uint64_t number)
{
    GArray *tasks = type == RECORD_PROCESS ? validator->processes : validator->threads;
    return &g_array_index(tasks, struct known_task, number);
}

static bool check_range(struct validator *validator, const char *title, uint64_t value,
                        uint64_t max)
{
    return value <= max || fail(validator->error, "%" PRIu64 " is not a valid %s", value, title);
}

static bool check_live(struct validator *validator, enum record_type type, uint64_t number)
{
    return !task_at(validator, type, number)->ended ||
           fail(validator->error, "%s %" PRIu64 " is used after its end", numbered_type_name(type),
                number);
}

static bool add_to_sum(struct validator *validator, enum field_sum sum, uint64_t amount,
                       uint64_t times)
{
    uint64_t product;
    if (__builtin_mul_overflow(amount, times, &product) ||
        product > RECORDING_MAX_TOTAL - validator->sums[sum])
        return fail(validator->error, "its times or counts are impossibly large");
    validator->sums[sum] += product;
    return true;
}

static bool check_reference(struct validator *validator, const struct field_layout *field,
                            uint64_t number)
{
    enum record_type type = field->refers_to;
    if ((field->rule == REFERENCE_OPTIONAL && number == 0) ||
        (field->rule == REFERENCE_SELF && number == validator->counts[type] + 1))
        return true;
    if (number == 0 || number > validator->counts[type])
        return fail(validator->error, "%s %" PRIu64 " is not defined", numbered_type_name(type),
                    number);
    return field->rule == REFERENCE_OPTIONAL || field->rule == REFERENCE_REQUIRED ||
           check_live(validator, type, number);
}

static bool check_field(struct validator *validator, const struct record *record,
                        const struct field_layout *field)
{
    switch (field->rule) {
    case NUMBER_ANY:
        return true;
    case NUMBER_BOUNDED:
        return check_range(validator, field->title, *field_number(record, field), field->max);
    case NUMBER_SUMMED:
        return add_to_sum(validator, field->sum, *field_number(record, field), 1);
    default:
        return check_reference(validator, field, *field_number(record, field));
    }
}

static bool add_thread(struct validator *validator, const struct record_thread *thread)
{
    if (thread->thread == validator->threads->len) {
        validator->counts[RECORD_THREAD] =
            rows_append(validator->threads, &(struct known_task){.process = thread->process});
        validator->live_threads++;
    }
    return task_at(validator, RECORD_THREAD, thread->thread)->process == thread->process ||
           fail(validator->error, "thread %" PRIu64 " changes its process", thread->thread);
}

static bool add_function(struct validator *validator, const struct record_function *function)
{
    rows_append(validator->functions, &(struct known_function){function->module, function->bytes});
    return check_range(validator, "size of a function", function->bytes,
                       UINT64_MAX - function->address);
}

static bool add_stack(struct validator *validator, const struct record_stack *stack)
{
    GArray *depths = validator->stack_depths;
    if (!check_range(validator, "distance to a caller", stack->caller_distance, depths->len - 1))
        return false;
    uint16_t depth = 1;
    if (stack->caller_distance)
        depth += g_array_index(depths, uint16_t, depths->len - stack->caller_distance);
    rows_append(depths, &depth);
    return depth <= RECORD_MAX_STACK_DEPTH ||
           fail(validator->error, "a stack is deeper than %d frames", RECORD_MAX_STACK_DEPTH);
}

static bool check_location(struct validator *validator, const struct record_location *location)
{
    const struct known_function *function =
        &g_array_index(validator->functions, struct known_function, location->function);
    return location->function == 0 ||
           (function->module == location->module && location->address < function->bytes) ||
           fail(validator->error, "a location lies outside its function");
}

static bool check_quota(struct validator *validator, const struct record_quota *quota)
{
    if (!quota->quota_us || !quota->period_us)
        return fail(validator->error, "a quota or its period is 0");
    return check_range(validator, "count of throttled periods", quota->throttled_periods,
                       quota->periods);
}

/* Checks the rules that relate several fields, and remembers what later records are checked
 * against. Each field is known to be valid by itself. */
static bool apply_record(struct validator *validator, const struct record *record)
{
    switch (record->type) {
    case RECORD_TICK:
        return add_to_sum(validator, SUM_THREAD_ELAPSED, record->tick.elapsed_us,
                          validator->live_threads) &&
               add_to_sum(validator, SUM_THREAD_TICKS, record->tick.taken, validator->live_threads);
    case RECORD_PROCESS:
        if (record->process.process == validator->processes->len)
            validator->counts[RECORD_PROCESS] =
                rows_append(validator->processes, &(struct known_task){0});
        return true;
    case RECORD_PROCESS_END:
        task_at(validator, RECORD_PROCESS, record->process_end.process)->ended = true;
        return true;
    case RECORD_THREAD:
        return add_thread(validator, &record->thread);
    case RECORD_THREAD_END:
        task_at(validator, RECORD_THREAD, record->thread_end.thread)->ended = true;
        validator->live_threads--;
        return true;
    case RECORD_MODULE:
        return !record->module.build_id[strspn(record->module.build_id, "0123456789abcdef")] ||
               fail(validator->error, "a build ID is not hexadecimal");
    case RECORD_MAPPING:
        return check_range(validator, "size of a mapping", record->mapping.bytes,
                           UINT64_MAX - record->mapping.start);
    case RECORD_FUNCTION:
        return add_function(validator, &record->function);
    case RECORD_LOCATION:
        return check_location(validator, &record->location);
    case RECORD_STACK:
        return add_stack(validator, &record->stack);
    case RECORD_SAMPLE:
        return check_live(validator, RECORD_PROCESS,
                          task_at(validator, RECORD_THREAD, record->sample.thread)->process);
    case RECORD_LOCK:
        return check_range(validator, "offset in a lock", record->lock.offset,
                           MIN(record->lock.address, UINT16_MAX));
    case RECORD_QUOTA:
        return check_quota(validator, &record->quota);
    default:
        return true;
    }
}

bool validator_check(struct validator *validator, const struct record *record, GError **error)
{
    bool started = validator->counts[RECORD_START] > 0;
    if (validator->counts[RECORD_END] > 0)
        return fail(error, "records follow its end");
    if (started == (record->type == RECORD_START))
        return fail(error, started ? "it starts a second time" : "it lacks a start record");
    validator->error = error;
    for (const struct field_layout *field = record_layouts[record->type]; field->kind; field++)
        if (!check_field(validator, record, field))
            return false;
    if (!is_task(record->type))
        validator->counts[record->type]++;
    return apply_record(validator, record);
}

uint64_t validator_live_process_of(const struct validator *validator, uint64_t thread)
{
    if (thread == 0 || thread > validator->counts[RECORD_THREAD])
        return 0;
    const struct known_task *known = task_at(validator, RECORD_THREAD, thread);
    return known->ended || task_at(validator, RECORD_PROCESS, known->process)->ended
               ? 0
               : known->process;
}
