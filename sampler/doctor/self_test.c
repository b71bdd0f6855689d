#include "sampler/doctor/self_test.h"

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"
#include "lib/base/clock.h"
#include "lib/base/privileges.h"
#include "lib/base/resources.h"
#include "sampler.h"

/* One thread of the child runs and one sleeps, each in a callback of this function of the C
 * library, which has a name even if stopframe itself has been stripped. */
#define SELF_TEST_FUNCTION "lfind"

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

G_GNUC_NORETURN static int work_forever(const void *key G_GNUC_UNUSED,
                                        const void *element G_GNUC_UNUSED)
{
    for (volatile unsigned rounds = 0;; rounds++)
        continue;
}

G_GNUC_NORETURN static int sleep_forever(const void *key G_GNUC_UNUSED,
                                         const void *element G_GNUC_UNUSED)
{
    for (;;)
        pause();
}

static void *call_through_libc(void *callback)
{
    return lfind("", "", &(size_t){1}, 1, (comparison_fn_t)callback);
}

G_GNUC_NORETURN static void run_child(pid_t parent, int ready)
{
    privileges_limit(ROLE_UNPRIVILEGED);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 1);
    /* Yama extends this to the parent's descendants, of which the tracer is one. */
    prctl(PR_SET_PTRACER, parent);
    pthread_t sleeper;
    int cause =
        resources_start_errno(pthread_create(&sleeper, NULL, call_through_libc, sleep_forever));
    if (getppid() == parent && write(ready, &cause, sizeof cause) == sizeof cause && !cause)
        call_through_libc(work_forever);
    _exit(1);
}

/* Returns its pid once it may be traced, or 0. It dies with the caller. */
static pid_t start_child(GError **error)
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot start a child to sample");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        run_child(parent, ready[1]);
    int cause = pid < 0 ? errno : ESRCH;
    close(ready[1]);
    bool started = read(ready[0], &cause, sizeof cause) == sizeof cause && !cause;
    close(ready[0]);
    if (started)
        return pid;
    if (pid > 0)
        waitpid(pid, NULL, 0);
    return fail(error, "cannot start a child to sample: %s", resources_start_failure(cause));
}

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
    pid_t pid = start_child(error);
    if (!pid)
        return false;
    bool passed = sample_target(pid, error);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return passed;
}
