/* How often a target notices stopframe at its default options, with CAP_SYS_ADMIN and without.
 * docs/safety.md has the figures. */
#include <signal.h>
#include <stdio.h>

#include "tests/support/stress.h"

enum {
    KILLS = 1000,
    WRITERS = 10,
    SECONDS = 30,
};

static const bool looking = true, not_looking = false;

static bool looks_first(void **state)
{
    bool looks = *(const bool *)*state;
    if (looks)
        require_kernel_stacks();
    return looks;
}

static struct child *start_recorder(bool looks, const struct child *target, const char *path)
{
    const char *const *command =
        ARGUMENTS(WITHOUT_KERNEL_STACKS, STOPFRAME, "record", "-o", path, "-p", target->pid_text);
    return child_start(command + (looks ? 2 : 0));
}

struct writer {
    struct child *target, *recorder;
    int64_t due_us; /* for the kill, or after it for the verdict */
};

/* One recorder in four lives through a back-off. Returns whether the stream was found corrupt. */
static bool advance(struct writer *writer, bool looks, GRand *random, unsigned *kills)
{
    bool is_corrupt = writer->target && !is_alive(writer->target->pid);
    int wait_ms = 200;
    if (writer->recorder) {
        kill(first_child(writer->recorder->pid) ?: writer->recorder->pid, SIGKILL);
        kill(writer->recorder->pid, SIGKILL);
        child_finish(g_steal_pointer(&writer->recorder));
        ++*kills;
    } else {
        if (!writer->target || is_corrupt)
            writer->target = start_target(TARGET("counted_harm"), "slow-pipe");
        writer->recorder = start_recorder(looks, writer->target, "/dev/null");
        wait_ms += g_rand_int_range(random, 0, *kills % 4 || looks ? 150 : 8000);
    }
    writer->due_us = g_get_monotonic_time() + 1000 * wait_ms;
    return is_corrupt && writer->recorder;
}

static void streams_after_sigkill(void **state)
{
    bool looks = looks_first(state);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct writer writers[WRITERS] = {0};
    unsigned kills = 0, corrupt = 0;
    for (unsigned turn = 0; kills < KILLS + WRITERS; turn++, g_usleep(1000))
        if (g_get_monotonic_time() >= writers[turn % WRITERS].due_us)
            corrupt += advance(&writers[turn % WRITERS], looks, random, &kills);
    print_message("%u of %u kills corrupted a stream\n", corrupt, KILLS);
    assert_between(corrupt, 0, looks ? 0 : 0.0116 * KILLS);
}

static void expect_rate(bool looks, const char *kind, double highest)
{
    struct child *target = start_target(TARGET("counted_harm"), kind);
    struct child *recorder = start_recorder(looks, target, RECORDING);
    g_usleep(SECONDS * G_USEC_PER_SEC);
    end_recorder(recorder);
    const char *counts = strstr(child_expect(target, 0)->output, "noticed");
    print_message("%s", counts);
    assert_between(number_after(counts, "noticed ") / number_after(counts, " of "), 0, highest);
}

static void mixed_lines(void **state)
{
    bool looks = looks_first(state);
    expect_rate(looks, "lines", looks ? 0 : 2e-5);
}

static void counts_lost_at_a_reset(void **state)
{
    bool looks = looks_first(state);
    expect_rate(looks, "resets", looks ? 0 : 1.4e-4);
}

static void stray_sigchld(void **state)
{
    expect_rate(looks_first(state), "children", 5e-4);
}

/* The targets fail at a short count or an EINTR. */
static void short_counts_and_eintr(void **state)
{
    bool looks = looks_first(state);
    uint64_t ticks = 0, disturbed_writes = 0;
    char **kinds = output_lines(TARGET("transfers"));
    for (char **kind = kinds; *kind; kind++) {
        struct child *target = start_target(TARGET("transfers"), *kind);
        struct child *recorder = start_recorder(looks, target, *kind);
        await(read_facts(*kind).totals.ticks >= 200 || !is_alive(target->pid));
        end_recorder(recorder);
        child_expect(target, 0);
        struct sampling_totals totals = read_facts(*kind).totals;
        ticks += totals.ticks;
        if (g_regex_match_simple("^(write|send|splice|recv)", *kind, 0, 0))
            disturbed_writes += totals.cost.repaired_calls + totals.cost.unrepaired_calls;
    }
    print_message("%lu calls on streams needed a repair in %lu ticks\n", disturbed_writes, ticks);
    assert_true(!looks || disturbed_writes == 0);
}

#define ONE_WAY(test, suffix, way)                                                                 \
    {                                                                                              \
#test suffix, test, scratch_enter, scratch_leave, (void *)&(way)                           \
    }
#define BOTH_WAYS(test) ONE_WAY(test, "_looking", looking), ONE_WAY(test, "_without", not_looking)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(streams_after_sigkill),  BOTH_WAYS(mixed_lines),
        BOTH_WAYS(counts_lost_at_a_reset), BOTH_WAYS(short_counts_and_eintr),
        BOTH_WAYS(stray_sigchld),
    };
    return run_test_group(tests);
}
