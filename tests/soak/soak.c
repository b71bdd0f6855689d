/* soak MINUTES [SEED]: every kind of self-checking target at once, each under profilers that are
 * started, suspended and killed at random. Every target must pass, and every recording must open.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/support/stress.h"

enum {
    ROUND_SECONDS = 20,
    MAX_TARGETS = 24,
};

struct subject {
    struct child *target;
    bool repairs_matter; /* so its tracer must not be killed */
    const char *recording;
    struct child *recorder; /* or NULL */
    bool suspended;
};

static GRand *generator;
static struct subject subjects[MAX_TARGETS];
static unsigned subject_count;
static uint64_t profilers, stops, repairs;

static unsigned random_below(unsigned sides)
{
    return g_rand_int_range(generator, 0, (int)sides);
}

#define ANY_OF(...) pick((char **)ARGUMENTS(__VA_ARGS__))

static const char *pick(char **choices)
{
    return choices[random_below(g_strv_length(choices))];
}

static void add(struct child *target, bool repairs_matter)
{
    subjects[subject_count] = (struct subject){
        target, repairs_matter, scratch_printf("%u.rec", subject_count), NULL, false};
    subject_count++;
}

static void start_targets(void)
{
    subject_count = 0;
    char **calls = output_lines(TARGET("waits")), **kinds = output_lines(TARGET("transfers"));
    for (int count = 0; count < 4; count++) {
        add(start_target(ANY_OF(TARGET("waits"), TARGET("waits-framed") AND_32_BIT("waits")),
                         ANY_OF("hot", "filtered"), pick(calls)),
            true);
        add(start_target(ANY_OF(TARGET("transfers") AND_32_BIT("transfers")), pick(kinds)), true);
    }
    add(start_target(TARGET("short_reads")), true);
    add(start_target(TARGET("signal_driven"), "0"), false);
    add(start_target(ANY_OF(TARGET("sleepers"), TARGET("sleepers-framed") AND_32_BIT("sleepers"))),
        true);
    add(start_target(ANY_OF(TARGET("varied") AND_32_BIT("varied"))), false);
    add(start_target(TARGET("lifecycles"), "exec"), false);
    add(start_target(TARGET("lifecycles"), ANY_OF("churn", "vfork", "leaderless")), false);
}

static void start_recorder(struct subject *subject)
{
    unlink(subject->recording);
    subject->recorder =
        attach(subject->target, "-o", subject->recording, "-F", ANY_OF("100", "2000", "100000"),
               "--max-overhead", ANY_OF("5", "100"), "--stop", ANY_OF("running", "running", "all"),
               "--unwind", ANY_OF("cached", "cached", "libunwind"));
    subject->suspended = false;
    profilers++;
}

static void end_recorder_at_random(struct subject *subject)
{
    struct child *recorder = subject->recorder;
    await(read_facts(subject->recording).totals.interval_ns > 0 || subject->suspended ||
          !is_alive(recorder->pid));
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGKILL, SIGKILL};
    int signal = subject->suspended ? SIGKILL : signals[random_below(G_N_ELEMENTS(signals))];
    pid_t tracer = first_child(recorder->pid);
    if (signal == SIGKILL && tracer && !subject->repairs_matter && random_below(2))
        kill(tracer, SIGKILL);
    kill(-recorder->pid, signal);
    if (signal == SIGKILL)
        child_finish(recorder);
    else
        child_expect(recorder, 0);
    struct sampling_totals totals = read_facts(subject->recording).totals;
    stops += totals.stops;
    repairs += totals.cost.repaired_calls;
    subject->recorder = NULL;
}

static void act_at_random(struct subject *subject)
{
    if (!is_alive(subject->target->pid))
        fail_test("a target exited with %d: %s\n", child_finish(subject->target)->status,
                  scratch_read(subject->target->errors_path, NULL));
    if (!subject->recorder)
        start_recorder(subject);
    else if (random_below(4) == 0)
        kill(subject->recorder->pid, (subject->suspended ^= true) ? SIGSTOP : SIGCONT);
    else
        end_recorder_at_random(subject);
}

TEST(one_round)
{
    start_targets();
    for (int64_t end_us = g_get_monotonic_time() + ROUND_SECONDS * G_USEC_PER_SEC;
         g_get_monotonic_time() < end_us; g_usleep(random_below(100000)))
        act_at_random(&subjects[random_below(subject_count)]);
    for (struct subject *subject = subjects; subject < subjects + subject_count; subject++) {
        if (subject->recorder)
            end_recorder_at_random(subject);
        await(!is_traced(subject->target->pid));
        child_expect(subject->target, 0);
    }
}

int main(int argc, char **argv)
{
    uint32_t seed = argc > 2 ? strtoul(argv[2], NULL, 10) : g_random_int();
    int64_t end_us =
        g_get_monotonic_time() + (int64_t)(strtod(argc > 1 ? argv[1] : "10", NULL) * 60e6);
    generator = g_rand_new_with_seed(seed);
    const struct CMUnitTest round[] = {scratch_test(one_round)};
    int failures = 0;
    while (g_get_monotonic_time() < end_us)
        failures += run_test_group(round);
    printf("seed %u: %lu profilers, %lu stops and %lu repairs recorded; %d rounds failed\n", seed,
           profilers, stops, repairs, failures);
    g_rand_free(generator);
    return failures > 0;
}
