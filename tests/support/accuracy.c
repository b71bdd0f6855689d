#include "tests/support/accuracy.h"

#include <math.h>
#include <sys/stat.h>

#include "lib/record/reader/reader.h"

/* A correct profiler misses by more once in 150,000 times. */
#define STANDARD_ERRORS 4.5
/* Each function of split overruns its time by some microseconds. */
#define SPLIT_IMPRECISION 0.005

struct period_sums {
    double periods, squares;
};

static void add_period(void *context, const struct record *record)
{
    struct period_sums *sums = context;
    const struct record_sample *sample = &record->sample;
    if (record->type != RECORD_SAMPLE || sample->state != THREAD_RUNNING ||
        sample->waits_for_core || !sample->stack)
        return;
    sums->periods += (double)sample->period_us;
    sums->squares += (double)sample->period_us * (double)sample->period_us;
}

/* Kish's effective sample size. A plain count would understate the error, since the sample after a
 * stall of the machine can weigh as much as hundreds of others. */
static double effective_samples(void)
{
    struct period_sums sums = {0};
    struct recording_extent extent = {0};
    if (recording_is_at(RECORDING))
        assert_true(
            recording_read(RECORDING, (struct record_sink){add_period, &sums}, &extent, NULL));
    return sums.squares > 0 ? sums.periods * sums.periods / sums.squares : 0;
}

static bool recording_has_grown(off_t *bytes)
{
    struct stat status;
    if (stat(RECORDING, &status) != 0 || status.st_size == *bytes)
        return false;
    *bytes = status.st_size;
    return true;
}

/* Reading the file at every look would take a core from the target or the profiler. */
void await_running_samples(unsigned count)
{
    off_t bytes = 0;
    await(recording_has_grown(&bytes) && effective_samples() >= count);
}

void expect_split_shares(void)
{
    static const struct {
        const char *name;
        double share;
    } functions[] = {{"sixty", 0.6}, {"thirty", 0.3}, {"ten", 0.1}};
    const char *folded = folded_report(RECORDING, "cpu");
    double samples = effective_samples();
    double sum_us = folded_weight(folded, "^_start;.*;main;(sixty|thirty|ten)\\b");
    /* The rest is the program's start, in which it is not stopped. */
    assert_between(sum_us / folded_weight(folded, ""), 0.93, 1);
    assert_between(folded_share(folded, "^\\[truncated"), 0, 0.01);
    for (size_t index = 0; index < G_N_ELEMENTS(functions); index++) {
        const char *pattern = scratch_printf("^_start;.*;main;%s\\b", functions[index].name);
        double share = functions[index].share;
        double error = STANDARD_ERRORS * sqrt(share * (1 - share) / samples) + SPLIT_IMPRECISION;
        assert_between(folded_weight(folded, pattern) / sum_us, share - error, share + error);
    }
}

void expect_cpu_total(const struct child *target)
{
    double total_us = folded_weight(folded_report(RECORDING, "cpu"), "");
    assert_between(total_us / number_after(target->output, "cpu "), 0.99, 1.01);
}
