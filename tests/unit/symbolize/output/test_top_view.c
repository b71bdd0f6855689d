/* What `top` shows of its window, on made-up records. */
#include <string.h>

#include "lib/base/columns.h"
#include "lib/record/reader/reader.h"
#include "profile_builder.h"
#include "tests/support/observe.h"
#include "tests/support/synthetic.h"
#include "top_view.h"

enum {
    SECOND = G_USEC_PER_SEC
};

static struct top_view *view;

static void accept_record(void *context, const struct record *record)
{
    top_view_add(context, record);
}

static void watch(struct synthetic *recording, uint64_t span_us)
{
    synthetic_end(recording);
    view = top_view_create(span_us, (struct top_settings){0});
    assert_true(recording_read(RECORDING, (struct record_sink){accept_record, view},
                               &(struct recording_extent){0}, NULL));
    top_view_refresh(view);
}

static int leave(void **state)
{
    g_clear_pointer(&view, top_view_destroy);
    return scratch_leave(state);
}

/* The selected line starts with ">". */
static const char *after(enum top_action action)
{
    top_view_act(view, action);
    g_autoptr(GArray) lines = top_view_screen(view, 100, 24);
    GString *text = g_string_new(NULL);
    for (unsigned row = 0; row < lines->len; row++) {
        struct top_line line = g_array_index(lines, struct top_line, row);
        g_string_append_printf(text, "%s%s\n", line.style == LINE_SELECTED ? ">" : "", line.text);
    }
    return scratch_keep(g_string_free(text, false));
}

/* Thread 1 runs for 10 s in all, and thread 2 sleeps meanwhile. */
static struct synthetic *record_two_threads(void)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    emit(recording, RECORD_SAMPLE,
         .sample = {synthetic_thread(recording, "idler"), THREAD_SLEEPING,
                    synthetic_stack(recording, "doze"),
                    .call = emit(recording, RECORD_CALL, .call = {"pause"})});
    synthetic_run(recording, synthetic_stack(recording, "main;old"), 4 * SECOND);
    synthetic_run(recording, synthetic_stack(recording, "main;walk;walk;leaf"), 3 * SECOND);
    synthetic_run(recording, synthetic_stack(recording, "main;leaf"), 2 * SECOND);
    synthetic_run(recording, synthetic_stack(recording, "!walk"), SECOND);
    return recording;
}

TEST(only_the_window_counts)
{
    watch(record_two_threads(), 6 * SECOND);
    const char *text = after(ACTION_NONE);
    assert_matches(text, "^app \\(100\\)  0:00:10  CPU 100%.*\nThreads: 1 running, 1 sleeping\n"
                         "6.00 s of CPU time in the last 6.00 s");
    assert_matches(text, "^> 83.3% +83.3% +5.00 s  leaf +app\n 16.7% +66.7% +1.00 s  walk");
    assert_matches(text, "16.7% +-  \\[truncated\\]");
    assert_lacks(text, "old");
    assert_matches(text, "^ +- +100.0% +101  idler +sleeping  doze: pause");
    assert_matches(after(ACTION_MODE), "12.0 s of wall time.*\n.*\n> 50.0% +50.0% +6.00 s  doze");
    assert_matches(after(ACTION_MODE), "6.00 s of waiting time.*\n.*\n>100.0% .* doze.*\n\n");
}

TEST(actions_choose_the_order_the_thread_and_the_callers)
{
    watch(record_two_threads(), 60 * SECOND);
    assert_matches(after(ACTION_CALLERS),
                   "Callers of leaf\n.*\n> 30.0% .* walk .*\n 20.0% .* main");
    assert_matches(after(ACTION_CALLERS), "Callers of leaf <- walk\n.*\n> 30.0% .* walk .*\n\n");
    after(ACTION_BACK);
    assert_matches(after(ACTION_BACK), "^> 50.0% .* leaf");
    assert_matches(after(ACTION_DOWN), "^> 40.0% .* old");
    assert_matches(after(ACTION_SORT), "by total\n.*\n +- +90.0% +9.00 s  main(.*\n)+>.* old");
    assert_matches(after(ACTION_SORT), "by name\n.*\n.*truncated.*\n.*leaf.*\n.*main");
    assert_contains(after(ACTION_NEXT_THREAD), "10.0 s of CPU time in the last 10.0 s, thread 100");
    assert_matches(after(ACTION_NEXT_THREAD), "thread 101 \\(idler\\).*\n.*\nNo CPU time was used");
    assert_contains(after(ACTION_NEXT_THREAD), "all threads");
    assert_contains(after(ACTION_PREVIOUS_THREAD), "thread 101");
    assert_contains(after(ACTION_ALL_THREADS), "all threads");
}

TEST(the_header_follows_a_cpuset_and_a_quota)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    emit(recording, RECORD_PROCESS, .process = {1, 100, .cores = 4});
    emit(recording, RECORD_CGROUP, .cgroup = {1, "/pod/app", 2});
    synthetic_tick(recording, SECOND);
    emit(recording, RECORD_QUOTA, .quota = {SECOND, "/pod/app", 25000, 100000});
    emit(recording, RECORD_QUOTA, .quota = {SECOND, "/pod", 50000, 100000});
    watch(recording, SECOND);
    assert_contains(after(ACTION_NONE), "(quota of 0.25 cores)");
    top_view_add(view, &(struct record){RECORD_TICK, .tick = {2 * SECOND, 1}});
    top_view_refresh(view);
    assert_contains(after(ACTION_NONE), "(2 cores)");
}

TEST(a_pause_holds_the_figures_but_not_the_keys)
{
    watch(record_two_threads(), SECOND);
    assert_contains(after(ACTION_PAUSE), "PAUSED: 1.00 s of CPU time");
    for (int second = 0; second < 5; second++)
        top_view_add(view, &(struct record){RECORD_TICK, .tick = {SECOND, 1}});
    top_view_refresh(view);
    assert_matches(after(ACTION_MODE), "0:00:10(.*\n)+PAUSED: 2.00 s of wall time");
    assert_contains(after(ACTION_PAUSE), "0:00:15");
}

TEST(time_is_spread_as_in_a_report)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    const char *const names[] = {"first", "second", "third", "\\[unsampled\\]"};
    uint64_t stacks[3];
    for (int index = 0; index < 3; index++)
        stacks[index] = synthetic_stack(recording, names[index]);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int tick = 0; tick < 1000; tick++) {
        synthetic_tick(recording, 10000);
        uint64_t cpu_us = g_rand_int_range(random, 0, 10000);
        emit(recording, RECORD_SAMPLE,
             .sample = {1, g_rand_int_range(random, 0, 3), stacks[g_rand_int_range(random, 0, 3)],
                        cpu_us, (10000 - cpu_us) / 3, .period_us = 10000});
        emit(recording, RECORD_PROCESS_CPU, .process_cpu = {1, cpu_us + 500});
    }
    watch(recording, 60 * SECOND);
    const char *const modes[] = {"cpu", "wall", "wait"};
    for (size_t mode = 0; mode < G_N_ELEMENTS(modes); mode++) {
        const char *text = after(mode ? ACTION_MODE : ACTION_NONE);
        const char *folded = folded_report(RECORDING, modes[mode]);
        /* Threads that were never seen have no waiting time. */
        for (size_t index = 0; index < G_N_ELEMENTS(names) - (mode == MODE_WAIT); index++)
            assert_matches(text,
                           scratch_printf(" %.1f%% .* %s", 100 * folded_share(folded, names[index]),
                                          names[index]));
    }
}

TEST(a_process_clock_that_comes_in_lumps_is_not_unsampled_time)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    uint64_t busy = synthetic_stack(recording, "busy");
    for (int tick = 1; tick <= 100; tick++) {
        synthetic_run(recording, busy, SECOND / 10);
        if (tick % 10 == 0)
            emit(recording, RECORD_PROCESS_CPU, .process_cpu = {1, SECOND});
    }
    watch(recording, SECOND * 3 / 2);
    assert_matches(after(ACTION_NONE), "^>100.0% +100.0% +1.50 s  busy");
}

TEST(threads_that_end_leave_with_the_window)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    for (int second = 0; second < 100; second++) {
        uint64_t thread = synthetic_thread(recording, "brief");
        synthetic_tick(recording, SECOND / 2);
        emit(recording, RECORD_THREAD_END, .thread_end = {thread, 1000});
        synthetic_tick(recording, SECOND / 2);
    }
    watch(recording, 3 * SECOND);
    assert_matches(after(ACTION_NONE), " 3 ended\n3.00 ms of CPU time.*\n.*\n.*\\[unsampled\\]");
}

TEST(a_process_that_has_ended_leaves_with_the_window)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    emit(recording, RECORD_PROCESS, .process = {2, 200, 1, .name = "child"});
    emit(recording, RECORD_THREAD, .thread = {2, 2, 200, "child"});
    synthetic_tick(recording, SECOND);
    emit(recording, RECORD_THREAD_END, .thread_end = {2, 1000});
    emit(recording, RECORD_PROCESS_CPU, .process_cpu = {2, 5000});
    emit(recording, RECORD_PROCESS_END, .process_end = {2});
    synthetic_tick(recording, SECOND);
    watch(recording, 2 * SECOND);
    assert_matches(after(ACTION_NONE), "^app \\(100\\) and 1 more .*\n.* 1 ended\n5.00 ms of CPU");
    top_view_add(view, &(struct record){RECORD_TICK, .tick = {SECOND, 1}});
    top_view_refresh(view);
    assert_matches(after(ACTION_NONE), "^app \\(100\\)  0:00:03(.*\n)+No CPU time was used");
    assert_lacks(after(ACTION_NONE), "child");
}

/* A file would take long to write. */
#define add(...) top_view_add(view, &(struct record){__VA_ARGS__})

static void start_view(uint64_t span_us)
{
    view = top_view_create(span_us, (struct top_settings){0});
    add(RECORD_START, .start = {.host = "", .version = "", .has_accounts = true});
    add(RECORD_PROCESS, .process = {1, 100, .name = "app", .command = ""});
    add(RECORD_THREAD, .thread = {1, 1, 100, "app"});
}

TEST(the_window_shortens_at_its_limit_of_memory)
{
    start_view(3600 * (uint64_t)SECOND);
    for (int tick = 0; tick < 600000; tick++) {
        add(RECORD_TICK, .tick = {1000, 1});
        add(RECORD_SAMPLE, .sample = {1, .cpu_us = 1000, .period_us = 500});
    }
    top_view_refresh(view);
    /* A sample takes some 200 bytes, so each MiB holds 5 s. */
    assert_between(number_after(after(ACTION_NONE), "in the last "), 4 * WINDOW_MAX_MIB,
                   5.5 * WINDOW_MAX_MIB);
}

TEST(so_it_does_if_its_stacks_fill_the_memory)
{
    start_view(3600 * (uint64_t)SECOND);
    for (uint64_t second = 1; second <= 200; second++) {
        add(RECORD_LOCATION, .location = {.address = second});
        for (int level = 0; level < RECORD_MAX_STACK_DEPTH; level++)
            add(RECORD_STACK, .stack = {second, level > 0});
        add(RECORD_SAMPLE, .sample = {1, .stack = second * RECORD_MAX_STACK_DEPTH});
        add(RECORD_TICK, .tick = {SECOND, 1});
        if (second % 8 == 0)
            add(RECORD_FORGET);
    }
    top_view_refresh(view);
    /* A second takes 640 KiB, and stacks are counted only every 8 s. */
    assert_between(number_after(after(ACTION_NONE), "in the last "), 1.6 * WINDOW_MAX_MIB - 16,
                   1.6 * WINDOW_MAX_MIB + 8);
}

TEST(a_deep_stack_is_kept_once_for_all_its_samples)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    uint64_t location = synthetic_location(recording, "deep"), stack = 0;
    for (int level = 0; level < RECORD_MAX_STACK_DEPTH; level++)
        stack = synthetic_frame(recording, stack, location);
    for (int second = 0; second < 600; second++)
        synthetic_run(recording, stack, SECOND);
    watch(recording, 3600 * (uint64_t)SECOND);
    assert_contains(after(ACTION_NONE), "in the last 600 s");
}

TEST(names_stay_right_after_old_stacks_are_forgotten)
{
    struct synthetic *recording = synthetic_begin_with_accounts(RECORDING);
    uint64_t filler = synthetic_location(recording, "filler");
    uint64_t forgotten = synthetic_stack(recording, "forgotten");
    for (int count = 0; count < 300000; count++)
        synthetic_frame(recording, 0, filler);
    emit(recording, RECORD_FORGET);
    recording->module = emit(recording, RECORD_MODULE, .module = {.path = "/nowhere/app"});
    synthetic_run(recording, synthetic_stack(recording, "main;fresh"), 3 * SECOND);
    synthetic_run(recording, forgotten, SECOND);
    watch(recording, 60 * SECOND);
    assert_matches(after(ACTION_NONE), "75.0% .* fresh .*\n 25.0% .*truncated.*\n.* main .*\n\n");
}

TEST(samples_and_the_chosen_function_outlast_their_definitions)
{
    watch(record_two_threads(), 60 * SECOND);
    after(ACTION_DOWN);
    const char *before = after(ACTION_CALLERS);
    assert_matches(before, "Callers of old\n.*\n> 40.0% .* main");
    add(RECORD_FORGET);
    top_view_refresh(view);
    assert_string_equal(after(ACTION_NONE), before);
    assert_matches(after(ACTION_BACK), "^> 40.0% .* old");
}

TEST(every_size_of_screen_is_kept_to)
{
    struct synthetic *recording = record_two_threads();
    emit(recording, RECORD_THREAD, .thread = {1, 1, 100, "\033[2J\xff\n長い名前"});
    synthetic_run(recording, synthetic_stack(recording, "\033]0\a長い名前長い名前長い名前<a<b>>"),
                  9);
    watch(recording, 60 * SECOND);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 5000; round++) {
        top_view_act(view, g_rand_int_range(random, 0, ACTION_QUIT + 1));
        unsigned columns = g_rand_int_range(random, 1, 90), rows = g_rand_int_range(random, 0, 20);
        g_autoptr(GArray) lines = top_view_screen(view, columns, rows);
        assert_int_equal(lines->len, rows);
        for (unsigned row = 0; row < rows; row++) {
            const char *text = g_array_index(lines, struct top_line, row).text;
            assert_true(g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\033\a\n"));
            assert_true(text_columns(text) <= columns);
        }
    }
}

#define view_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, leave)

int main(void)
{
    const struct CMUnitTest tests[] = {
        view_test(only_the_window_counts),
        view_test(actions_choose_the_order_the_thread_and_the_callers),
        view_test(the_header_follows_a_cpuset_and_a_quota),
        view_test(a_pause_holds_the_figures_but_not_the_keys),
        view_test(time_is_spread_as_in_a_report),
        view_test(a_process_clock_that_comes_in_lumps_is_not_unsampled_time),
        view_test(threads_that_end_leave_with_the_window),
        view_test(a_process_that_has_ended_leaves_with_the_window),
        view_test(the_window_shortens_at_its_limit_of_memory),
        view_test(so_it_does_if_its_stacks_fill_the_memory),
        view_test(a_deep_stack_is_kept_once_for_all_its_samples),
        view_test(samples_and_the_chosen_function_outlast_their_definitions),
        view_test(names_stay_right_after_old_stacks_are_forgotten),
        view_test(every_size_of_screen_is_kept_to),
    };
    return run_test_group(tests);
}
