#include "sampler/doctor/self_test.h"

#include "doctor.h"
#include "lib/base/clock.h"
#include "sampler.h"
#include "sampler/doctor/subject.h"

#define INTERVAL_NS (2 * NS_PER_MS)
#define WAKE_PERIOD_NS (100 * NS_PER_MS)
#define PATIENCE_NS (5 * NS_PER_S)

/* What is known of a function, a location or a stack. */
enum trait {
    TRAIT_SEEN = 1,
    TRAIT_WHOLE = 2,
    TRAIT_LANDMARK = 4,
};

struct evidence {
    GByteArray *functions, *locations, *stacks; /* traits, by number less one */
    uint8_t running, sleeping;                  /* the traits of the best stack of each kind */
};

static uint8_t traits_of(const GByteArray *table, uint64_t number)
{
    return number ? table->data[number - 1] : 0;
}

static void define(GByteArray *table, uint8_t traits)
{
    g_byte_array_append(table, &traits, 1);
}

static uint8_t stack_traits(const struct evidence *evidence, const struct record_stack *stack)
{
    uint8_t own = TRAIT_SEEN | traits_of(evidence->locations, stack->location);
    if (stack->caller_distance == 0)
        return own | (stack->end == STACK_WHOLE ? TRAIT_WHOLE : 0);
    return own | traits_of(evidence->stacks, evidence->stacks->len + 1 - stack->caller_distance);
}

static void weigh_sample(struct evidence *evidence, const struct record_sample *sample)
{
    uint8_t traits = traits_of(evidence->stacks, sample->stack);
    if (sample->state == THREAD_RUNNING)
        evidence->running = MAX(evidence->running, traits);
    else if (sample->state == THREAD_SLEEPING)
        evidence->sleeping = MAX(evidence->sleeping, traits);
}

static void accept_record(void *context, const struct record *record)
{
    struct evidence *evidence = context;
    if (record->type == RECORD_FUNCTION)
        define(evidence->functions,
               g_str_equal(record->function.name, SUBJECT_LANDMARK) ? TRAIT_LANDMARK : 0);
    else if (record->type == RECORD_LOCATION)
        define(evidence->locations, traits_of(evidence->functions, record->location.function));
    else if (record->type == RECORD_STACK)
        define(evidence->stacks, stack_traits(evidence, &record->stack));
    else if (record->type == RECORD_SAMPLE)
        weigh_sample(evidence, &record->sample);
}

static bool judge(const char *kind, uint8_t traits, GError **error)
{
    if (!(traits & TRAIT_SEEN))
        return fail(error, "a %s thread gave no stack", kind);
    if (!(traits & TRAIT_WHOLE))
        return fail(error, "the stack of a %s thread was cut short", kind);
    if (!(traits & TRAIT_LANDMARK))
        return fail(error, "the stack of a %s thread lacked the name " SUBJECT_LANDMARK, kind);
    return true;
}

static bool judge_all(const struct evidence *evidence, GError **error)
{
    return judge("running", evidence->running, error) &&
           (!doctor_can_read_sleepers() || judge("sleeping", evidence->sleeping, error));
}

static bool sample_until_convinced(struct sampler *sampler, const struct evidence *evidence,
                                   GError **error)
{
    const struct sampler_status *status = sampler_status(sampler);
    while (!status->finished) {
        sampler_pump(sampler, WAKE_PERIOD_NS / NS_PER_US);
        if (judge_all(evidence, NULL) || status->lost_access)
            sampler_request_end(sampler);
    }
    if (status->failure || status->lost_access)
        return fail(error, "%s", status->lost_access ?: status->failure->message);
    return judge_all(evidence, error);
}

static bool sample_subject(pid_t pid, GError **error)
{
    struct sampler_options options = {
        .pids = &pid, .pid_count = 1, .interval_ns = INTERVAL_NS, .duration_ns = PATIENCE_NS};
    if (!sampler_check(&options, error))
        return false;
    g_autoptr(GByteArray) functions = g_byte_array_new();
    g_autoptr(GByteArray) locations = g_byte_array_new();
    g_autoptr(GByteArray) stacks = g_byte_array_new();
    struct evidence evidence = {.functions = functions, .locations = locations, .stacks = stacks};
    struct sampler *sampler =
        sampler_start(&options, (struct record_sink){accept_record, &evidence}, error);
    bool passed = sampler && sample_until_convinced(sampler, &evidence, error);
    g_clear_pointer(&sampler, sampler_destroy);
    return passed;
}

bool self_test_run(GError **error)
{
    pid_t pid = subject_start(error);
    if (!pid)
        return false;
    bool passed = sample_subject(pid, error);
    subject_end(pid);
    return passed;
}
