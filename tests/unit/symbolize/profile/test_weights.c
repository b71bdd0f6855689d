/* What samples weigh: tables of small cases, properties of random ones, and simulated threads. */
#include "symbolize/profile/weights/account_range.h"
#include "symbolize/profile/weights/history.h"
#include "tests/support/testing.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

enum {
    TICK_US = 100, /* in the tables */
    BIRTH_US = 1000,
    MAX_STEPS = 6,
};

#define RUNS .state = THREAD_RUNNING, .stack = 1, .period_us = TICK_US
#define QUEUES RUNS, .waits_for_core = 1
#define SLEEPS .state = THREAD_SLEEPING, .stack = 1, .period_us = TICK_US
#define NO_LONGER_SLEEPS .state = THREAD_RUNNING, .waits_for_core = 1
#define GAP .state = THREAD_RUNNING
#define AWAKE .stayed_awake = 1

/* The last step is the thread's end. */
struct step {
    uint64_t after_us;
    struct record_sample sample;
};

/* Each interval is spelled "on a core/core wait/blocked". */
static const struct example {
    const char *name;
    unsigned count;
    struct step steps[MAX_STEPS];
    const char *accounts;
    const char *weights;
} examples[] = {
    {"a busy thread",
     3,
     {{0, {RUNS}}, {150, {RUNS, .cpu_us = 150, AWAKE}}, {50, {.cpu_us = 50, AWAKE}}},
     "0/0/0 150/0/0 50/0/0",
     "0/0/0 100/0/0 100/0/0"},
    {"CPU time that lags goes back",
     3,
     {{0, {RUNS}}, {100, {RUNS, .cpu_us = 60}}, {100, {.cpu_us = 140}}},
     "0/0/0 100/0/0 100/0/0",
     "0/0/0 100/0/0 100/0/0"},
    {"CPU time from before the start goes on, and is dropped at the end",
     3,
     {{0, {RUNS}}, {100, {RUNS, .cpu_us = 150}}, {100, {.cpu_us = 70}}},
     "0/0/0 100/0/0 100/0/0",
     "0/0/0 100/0/0 100/0/0"},
    {"a wait that began before the start is not taken from a later sleep",
     3,
     {{0, {RUNS}}, {100, {SLEEPS, .cpu_us = 10, .core_wait_us = 500}}, {100}},
     "0/0/0 10/90/0 0/0/100",
     "0/0/0 10/90/0 0/0/100"},
    {"a thread that stayed awake was not blocked",
     2,
     {{0, {RUNS}}, {100, {.cpu_us = 70, .core_wait_us = 10, AWAKE}}},
     "0/0/0 70/30/0",
     "0/0/0 70/30/0"},
    {"a stop is a wait for a core",
     3,
     {{0, {RUNS, .pause_ns = 5000}}, {100, {SLEEPS, .cpu_us = 50, .pause_ns = 5000}}, {100}},
     "0/0/0 50/5/45 0/0/100",
     "0/0/0 50/5/0 0/0/145"},
    {"a wait that is credited late counts once",
     4,
     {{0, {RUNS}},
      {100, {QUEUES, .cpu_us = 20, AWAKE}},
      {100, {SLEEPS, .cpu_us = 5, .core_wait_us = 90}},
      {100}},
     "0/0/0 20/80/0 5/10/85 0/0/100",
     "0/0/0 25/0/0 0/90/0 0/0/185"},
    {"a long call has a period for each tick",
     3,
     {{0, {RUNS}},
      {100, {.stack = 1, .period_us = 3 * TICK_US, .cpu_us = 100}},
      {100, {.cpu_us = 100}}},
     "0/0/0 100/0/0 100/0/0",
     "0/0/0 50/0/0 150/0/0"},
    {"a long sleep keeps its own time",
     4,
     {{0, {SLEEPS}}, {1000, {SLEEPS}}, {0, {RUNS}}, {100, {.cpu_us = 40}}},
     "0/0/0 0/0/1000 0/0/0 40/0/60",
     "0/0/0 0/0/980 0/0/80 40/0/0"},
    {"a slow wakeup stays with its sleep",
     3,
     {{0, {SLEEPS}}, {1000, {RUNS, .cpu_us = 10, .core_wait_us = 400}}, {100, {.cpu_us = 100}}},
     "0/0/0 10/400/590 100/0/0",
     "0/0/0 0/400/590 110/0/0"},
    {"sleeps that ticks missed go to the calls that were seen",
     3,
     {{0, {RUNS}}, {100, {RUNS, .call = 1, .cpu_us = 30}}, {100, {.cpu_us = 30}}},
     "0/0/0 30/0/70 30/0/70",
     "0/0/0 30/0/0 30/0/140"},
    {"or else to no sample",
     2,
     {{0, {RUNS}}, {100, {.cpu_us = 30}}},
     "0/0/0 30/0/70",
     "0/0/70 30/0/0"},
    {"a sample that only tells the state gives way",
     3,
     {{0, {RUNS}}, {100, {NO_LONGER_SLEEPS, .cpu_us = 100}}, {100, {AWAKE}}},
     "0/0/0 100/0/0 0/100/0",
     "0/0/0 100/100/0 0/0/0"},
    {"unless it is alone",
     2,
     {{0, {NO_LONGER_SLEEPS}}, {100, {.cpu_us = 10, AWAKE}}},
     "0/0/0 10/90/0",
     "10/0/0 0/90/0"},
    {"a gap keeps all of its time",
     4,
     {{0, {RUNS}},
      {100, {GAP, .cpu_us = 100}},
      {900, {RUNS, .cpu_us = 500, .core_wait_us = 100}},
      {100, {.cpu_us = 100}}},
     "0/0/0 100/0/0 500/100/300 100/0/0",
     "0/0/0 100/0/0 500/100/300 100/0/0"},
    {"so does one that only its end shows to be a gap",
     5,
     {{0, {RUNS}},
      {100, {NO_LONGER_SLEEPS, .cpu_us = 100}},
      {900, {GAP, .cpu_us = 500, .core_wait_us = 100, .period_us = 501}},
      {0, {RUNS}},
      {100, {.cpu_us = 100}}},
     "0/0/0 100/0/0 500/100/300 0/0/0 100/0/0",
     "0/0/0 100/0/0 500/100/300 0/0/0 100/0/0"},
    {"a late sample is dated back, but not beyond the one before",
     4,
     {{0, {SLEEPS}}, {100, {SLEEPS, .age_us = 70}}, {100, {SLEEPS, .age_us = 999}}, {0}},
     "0/0/0 0/0/30 0/0/0 0/0/170",
     "0/0/0 0/0/66 0/0/67 0/0/67"},
    {"an old sleeper reaches back",
     2,
     {{900, {SLEEPS}}, {100}},
     "0/0/0 0/0/1000",
     "0/0/0 0/0/1000"},
    {"an old busy thread begins with its accounts",
     2,
     {{900, {RUNS}}, {100, {.cpu_us = 100}}},
     "0/0/0 100/0/0",
     "0/0/0 100/0/0"},
    {"a newborn begins when its time did",
     2,
     {{10, {RUNS, .cpu_us = 300, .core_wait_us = 50}}, {100, {.cpu_us = 100}}},
     "0/0/0 400/50/0",
     "0/0/0 400/50/0"},
    {"but not before the recording",
     2,
     {{0, {RUNS, .cpu_us = 900, .core_wait_us = 900}}, {0}},
     "0/0/0 900/100/0",
     "0/0/0 900/100/0"},
    {"a newborn that sleeps ran before that",
     2,
     {{0, {SLEEPS, .cpu_us = 300}}, {100}},
     "300/0/0 0/0/100",
     "300/0/0 0/0/100"},
    {"a thread without samples",
     1,
     {{100, {.cpu_us = 30, .core_wait_us = 20}}},
     "30/20/50",
     "30/20/50"},
};

static void close_with(struct history *history, const struct record_sample *gains,
                       const struct stream_clock *clock)
{
    history_close(
        history,
        &(struct record_thread_end){1, gains->cpu_us, gains->core_wait_us, gains->stayed_awake},
        clock);
    history_weigh(history, clock);
}

static void spell(GString *text, const uint64_t *times_us)
{
    g_string_append_printf(text, "%s%u/%u/%u", text->len ? " " : "", (unsigned)times_us[0],
                           (unsigned)times_us[1], (unsigned)times_us[2]);
}

TEST(small_cases_weigh_as_the_table_says)
{
    for (const struct example *example = examples; example < examples + G_N_ELEMENTS(examples);
         example++) {
        /* Only a newborn has time to move back into. */
        uint64_t start_us = example->steps[0].sample.cpu_us ? 0 : BIRTH_US;
        struct stream_clock clock = {start_us, BIRTH_US, .interval_us = TICK_US};
        struct history history;
        history_init(&history, &clock);
        for (unsigned index = 0; index < example->count; index++) {
            const struct step *step = &example->steps[index];
            stream_clock_tick(&clock, &(struct record_tick){step->after_us, 1});
            (index + 1 < example->count ? history_add : close_with)(&history, &step->sample,
                                                                    &clock);
        }
        g_autoptr(GString) accounts = g_string_new(NULL);
        g_autoptr(GString) weights = g_string_new(NULL);
        for (unsigned number = 0; number < history.intervals->len; number++) {
            spell(accounts, history_at(&history, number)->account_us);
            spell(weights, history_at(&history, number)->weight_us);
        }
        history_deinit(&history);
        if (!g_str_equal(accounts->str, example->accounts) ||
            !g_str_equal(weights->str, example->weights))
            fail_test("%s: accounts %s, weights %s\n", example->name, accounts->str, weights->str);
    }
}

/* Often 0, and else of any size up to the limit. */
static uint64_t any_up_to(GRand *random, unsigned bits)
{
    uint64_t number = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return g_rand_int_range(random, 0, 4) ? number >> g_rand_int_range(random, 64 - (int)bits, 64)
                                          : 0;
}

static struct record_sample any_sample(GRand *random, unsigned bits)
{
    struct record_sample sample = {.state = g_rand_int_range(random, 0, THREAD_STATE_LIMIT)};
    uint64_t *const times[] = {&sample.cpu_us, &sample.core_wait_us, &sample.pause_ns,
                               &sample.age_us, &sample.period_us};
    uint64_t *const flags[] = {&sample.stack, &sample.call, &sample.waits_for_core,
                               &sample.is_remote, &sample.stayed_awake};
    for (size_t index = 0; index < G_N_ELEMENTS(times); index++)
        *times[index] = any_up_to(random, bits);
    for (size_t index = 0; index < G_N_ELEMENTS(flags); index++)
        *flags[index] = g_rand_boolean(random);
    return sample;
}

/* Expects the range to hold exactly its own time, and adds its weights to `sums`. */
static void add_range(const struct history *history, uint64_t from_us, uint64_t to_us,
                      struct interval *sums)
{
    struct account_range range = {from_us, to_us};
    uint64_t accounts_us[TIME_KIND_LIMIT] = {0}, weights_us[TIME_KIND_LIMIT] = {0};
    for (unsigned number = 0; number < history->intervals->len; number++)
        account_range_measure(&range, history_at(history, number));
    for (unsigned number = 0; number < history->intervals->len; number++) {
        struct interval cut = *history_at(history, number);
        account_range_cut(&range, &cut);
        assert_int_equal(cut.account_us[0] + cut.account_us[1] + cut.account_us[2],
                         cut.duration_us);
        for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++) {
            assert_true(cut.account_us[kind] <= cut.duration_us);
            accounts_us[kind] += cut.account_us[kind];
            weights_us[kind] += cut.weight_us[kind];
            sums[number].weight_us[kind] += cut.weight_us[kind];
        }
    }
    assert_memory_equal(accounts_us, weights_us, sizeof weights_us);
    assert_int_equal(weights_us[0] + weights_us[1] + weights_us[2], to_us - from_us);
}

TEST(any_history_adds_up_in_any_ranges_that_meet)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(10);
    for (unsigned round = 0; round < 2000; round++) {
        unsigned bits = g_rand_int_range(random, 2, 48);
        struct stream_clock clock = {5, 5 + any_up_to(random, bits), 0, any_up_to(random, bits)};
        struct history history;
        uint64_t cpu_us = 0;
        history_init(&history, &clock);
        for (unsigned left = any_up_to(random, 8) + 1; left-- > 0;) {
            struct record_sample sample = any_sample(random, bits);
            stream_clock_tick(&clock,
                              &(struct record_tick){any_up_to(random, bits), any_up_to(random, 2)});
            (left ? history_add : close_with)(&history, &sample, &clock);
            cpu_us += sample.cpu_us;
        }
        uint64_t start_us = history_at(&history, 0)->time_us, reached_us = start_us;
        assert_true(start_us >= clock.start_us);
        g_autofree struct interval *sums = g_new0(struct interval, history.intervals->len);
        for (unsigned parts = 4; parts > 0; parts--) {
            uint64_t to_us = reached_us + (clock.now_us - reached_us) / parts;
            add_range(&history, reached_us, to_us, sums);
            reached_us = to_us;
        }
        uint64_t weighed_cpu_us = 0;
        for (unsigned number = 0; number < history.intervals->len; number++) {
            const struct interval *interval = history_at(&history, number);
            assert_memory_equal(sums[number].weight_us, interval->weight_us,
                                sizeof interval->weight_us);
            weighed_cpu_us += interval->weight_us[TIME_ON_CORE];
        }
        assert_int_equal(weighed_cpu_us, MIN(cpu_us, clock.now_us - start_us));
        history_deinit(&history);
    }
}

/* A simulated thread repeats a list of spells, each in a function. */
struct spell {
    enum time_kind kind;
    unsigned function;
    uint64_t length_us;
};

enum {
    FUNCTIONS = 3,
    PERIOD_US = 10000,
    SIMULATED_TICKS = 100000,
};

struct simulation {
    GArray *spells;
    unsigned next;
    struct spell spell; /* what is left of the one that it is in */
    uint64_t true_us[TIME_KIND_LIMIT][FUNCTIONS];
    struct record_sample gains;
    uint64_t uncredited_us;
    bool moved;
};

static void pass(struct simulation *thread, uint64_t time_us)
{
    while (time_us > 0) {
        struct spell *spell = &thread->spell;
        if (spell->length_us == 0) {
            *spell =
                g_array_index(thread->spells, struct spell, thread->next++ % thread->spells->len);
            thread->gains.core_wait_us += thread->uncredited_us;
            thread->uncredited_us = 0;
            thread->moved = true;
        }
        uint64_t step_us = MIN(time_us, spell->length_us);
        thread->true_us[spell->kind][spell->function] += step_us;
        thread->gains.cpu_us += spell->kind == TIME_ON_CORE ? step_us : 0;
        thread->uncredited_us += spell->kind == TIME_CORE_WAIT ? step_us : 0;
        thread->gains.stayed_awake &= spell->kind != TIME_BLOCKED;
        spell->length_us -= step_us;
        time_us -= step_us;
    }
}

/* Takes the spells. Every function's share of each kind of time is to be within 2 points, and
 * each kind's share of the whole within a tenth of one. */
static void expect_true_shares(GArray *spells)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(GArray) functions = g_array_set_size(g_array_new(false, true, sizeof(unsigned)), 1);
    struct simulation thread = {spells};
    struct stream_clock clock = {.interval_us = PERIOD_US};
    struct history history;
    history_init(&history, &clock);
    for (uint64_t tick = 0; tick < SIMULATED_TICKS; tick++) {
        uint64_t gap_us = tick * PERIOD_US + g_rand_int_range(random, 1, PERIOD_US) - clock.now_us;
        pass(&thread, gap_us);
        stream_clock_tick(&clock, &(struct record_tick){gap_us, 1});
        bool sleeps = thread.spell.kind == TIME_BLOCKED;
        if (sleeps && !thread.moved)
            continue;
        struct record_sample sample = thread.gains;
        sample.state = sleeps ? THREAD_SLEEPING : THREAD_RUNNING;
        sample.waits_for_core = thread.spell.kind == TIME_CORE_WAIT;
        sample.stack = 1;
        sample.period_us = PERIOD_US;
        history_add(&history, &sample, &clock);
        g_array_append_val(functions, thread.spell.function);
        thread.gains = (struct record_sample){.stayed_awake = !sleeps};
        thread.moved = false;
    }
    close_with(&history, &thread.gains, &clock);
    for (enum time_kind kind = 0; kind < TIME_KIND_LIMIT; kind++) {
        double found_us[FUNCTIONS] = {0}, total_us = 0, true_total_us = 0;
        for (unsigned number = 0; number < functions->len; number++)
            found_us[g_array_index(functions, unsigned, number)] +=
                (double)history_at(&history, number)->weight_us[kind];
        for (unsigned function = 0; function < FUNCTIONS; function++) {
            total_us += found_us[function];
            true_total_us += (double)thread.true_us[kind][function];
        }
        assert_between((total_us - true_total_us) / (double)clock.now_us, -0.001, 0.001);
        for (unsigned function = 0; true_total_us > 0 && function < FUNCTIONS; function++)
            assert_between((found_us[function] - (double)thread.true_us[kind][function]) /
                               true_total_us,
                           -0.02, 0.02);
    }
    history_deinit(&history);
    g_array_unref(spells);
}

static GArray *repeat(GArray *spells, unsigned times, struct spell first, struct spell second)
{
    spells = spells ?: g_array_new(false, false, sizeof(struct spell));
    for (unsigned round = 0; round < times; round++)
        g_array_append_vals(spells, (struct spell[]){first, second}, 2);
    return spells;
}

TEST(long_spells_of_work_do_not_draw_the_time_of_short_ones)
{
    for (uint64_t long_us = 10000; long_us <= 1000000; long_us *= 3) {
        GArray *spells = repeat(NULL, 1, (struct spell){TIME_ON_CORE, 1, long_us},
                                (struct spell){TIME_BLOCKED, 1, 6 * long_us + 77});
        expect_true_shares(repeat(spells, long_us / 200, (struct spell){TIME_ON_CORE, 2, 200},
                                  (struct spell){TIME_BLOCKED, 2, 1231}));
    }
}

TEST(sleeps_of_any_length_get_their_share_beside_short_ones)
{
    for (uint64_t long_us = 5000; long_us <= 1000000; long_us *= 2) {
        GArray *spells = repeat(NULL, 1, (struct spell){TIME_BLOCKED, 1, long_us},
                                (struct spell){TIME_ON_CORE, 1, 3001});
        expect_true_shares(repeat(spells, long_us / 50, (struct spell){TIME_BLOCKED, 2, 50},
                                  (struct spell){TIME_ON_CORE, 2, 21}));
    }
}

TEST(a_thread_that_queues_gets_cpu_time_only_where_it_ran)
{
    GArray *spells = repeat(NULL, 3, (struct spell){TIME_ON_CORE, 1, 3000},
                            (struct spell){TIME_CORE_WAIT, 2, 47003});
    repeat(spells, 1, (struct spell){TIME_ON_CORE, 2, 3000},
           (struct spell){TIME_CORE_WAIT, 1, 21000});
    expect_true_shares(repeat(spells, 1, (struct spell){TIME_ON_CORE, 1, 100},
                              (struct spell){TIME_BLOCKED, 1, 30000}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cases_weigh_as_the_table_says),
        cmocka_unit_test(any_history_adds_up_in_any_ranges_that_meet),
        cmocka_unit_test(long_spells_of_work_do_not_draw_the_time_of_short_ones),
        cmocka_unit_test(sleeps_of_any_length_get_their_share_beside_short_ones),
        cmocka_unit_test(a_thread_that_queues_gets_cpu_time_only_where_it_ran),
    };
    return run_test_group(tests);
}
