#include "sampler/doctor/self_test.h"

#include "doctor.h"
#include "lib/base/clock.h"
#include "sampler.h"
#include "sampler/doctor/self_test_target.h"

#define INTERVAL_NS (2 * NS_PER_MS)
#define WAKE_PERIOD_NS (100 * NS_PER_MS)
#define TIMEOUT_NS (5 * NS_PER_S)

/* What the test wants of a stack. A stack gets STACK_IS_NAMED from any of its functions. */
enum stack_flag {
    STACK_IS_PRESENT = 1,
    STACK_IS_WHOLE = 2,
    STACK_IS_NAMED = 4,
};

struct observations {
    GByteArray *functions, *locations, *stacks; /* flags, by number less one */
    uint8_t running, sleeping;                  /* the flags of the best stack of each kind */
};

static uint8_t flags_of(const GByteArray *table, uint64_t number)
{
    return number ? table->data[number - 1] : 0;
}

static void define(GByteArray *table, uint8_t flags)
{
    g_byte_array_append(table, &flags, 1);
}

static uint8_t stack_flags(const struct observations *seen, const struct record_stack *stack)
{
    uint8_t own = STACK_IS_PRESENT | flags_of(seen->locations, stack->location);
    if (stack->caller_distance == 0)
        return own | (stack->end == STACK_WHOLE ? STACK_IS_WHOLE : 0);
    return own | flags_of(seen->stacks, seen->stacks->len + 1 - stack->caller_distance);
}

static void add_sample(struct observations *seen, const struct record_sample *sample)
{
    uint8_t flags = flags_of(seen->stacks, sample->stack);
    if (sample->state == THREAD_RUNNING)
        seen->running = MAX(seen->running, flags);
    else if (sample->state == THREAD_SLEEPING)
        seen->sleeping = MAX(seen->sleeping, flags);
}

static void accept_record(void *context, const struct record *record)
{
    struct observations *seen = context;
    if (record->type == RECORD_FUNCTION)
        define(seen->functions,
               g_str_equal(record->function.name, SELF_TEST_FUNCTION) ? STACK_IS_NAMED : 0);
    else if (record->type == RECORD_LOCATION)
        define(seen->locations, flags_of(seen->functions, record->location.function));
    else if (record->type == RECORD_STACK)
        define(seen->stacks, stack_flags(seen, &record->stack));
    else if (record->type == RECORD_SAMPLE)
        add_sample(seen, &record->sample);
}

static bool check_stack(const char *kind, uint8_t flags, GError **error)
{
    if (!(flags & STACK_IS_PRESENT))
        return fail(error, "a %s thread gave no stack", kind);
    if (!(flags & STACK_IS_WHOLE))
        return fail(error, "the stack of a %s thread was cut short", kind);
    if (!(flags & STACK_IS_NAMED))
        return fail(error, "the stack of a %s thread lacked the name " SELF_TEST_FUNCTION, kind);
    return true;
}

static bool check_stacks(const struct observations *seen, GError **error)
{
    return check_stack("running", seen->running, error) &&
           (!doctor_can_read_sleepers() || check_stack("sleeping", seen->sleeping, error));
}

static bool sample_until_passed(struct sampler *sampler, const struct observations *seen,
                                GError **error)
{
    const struct sampler_status *status = sampler_status(sampler);
    while (!status->finished) {
        sampler_pump(sampler, WAKE_PERIOD_NS / NS_PER_US);
        if (check_stacks(seen, NULL) || status->lost_access)
            sampler_request_end(sampler);
    }
    if (status->failure || status->lost_access)
        return fail(error, "%s", status->lost_access ?: status->failure->message);
    return check_stacks(seen, error);
}

static bool sample_target(pid_t pid, GError **error)
{
    struct sampler_options options = {
        .pids = &pid, .pid_count = 1, .interval_ns = INTERVAL_NS, .duration_ns = TIMEOUT_NS};
    if (!sampler_check(&options, error))
        return false;
    g_autoptr(GByteArray) functions = g_byte_array_new();
    g_autoptr(GByteArray) locations = g_byte_array_new();
    g_autoptr(GByteArray) stacks = g_byte_array_new();
    struct observations seen = {.functions = functions, .locations = locations, .stacks = stacks};
    struct sampler *sampler =
        sampler_start(&options, (struct record_sink){accept_record, &seen}, error);
    bool passed = sampler && sample_until_passed(sampler, &seen, error);
    g_clear_pointer(&sampler, sampler_destroy);
    return passed;
}

bool self_test_run(GError **error)
{
    pid_t pid = self_test_target_start(error);
    if (!pid)
        return false;
    bool passed = sample_target(pid, error);
    self_test_target_end(pid);
    return passed;
}
