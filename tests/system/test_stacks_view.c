/* The stacks view, on recordings whose every moment is known. */
#include <string.h>

#include "tests/support/observe.h"
#include "tests/support/synthetic.h"

#define report(...) run(STOPFRAME, "report", "--view", "stacks", ##__VA_ARGS__)->output

enum {
    TICK_US = 10000,
    LOCK_BYTES = 64,
};

struct scene {
    struct synthetic *recording;
    uint64_t futex;
    uint64_t waiting; /* a stack */
    bool timed;
};

/* Threads 1 to count, of which the first is "app" and the others "t2" and so on. */
static struct scene begin(const char *path, unsigned count)
{
    struct synthetic *recording = synthetic_begin(path);
    for (unsigned thread = 2; thread <= count; thread++)
        synthetic_thread(recording, scratch_printf("t%u", thread));
    return (struct scene){recording, emit(recording, RECORD_CALL, .call = {"futex"}),
                          synthetic_stack(recording, "main;transfer;pthread_mutex_lock")};
}

static void run_in(const struct scene *scene, uint64_t thread, const char *stack)
{
    emit(scene->recording, RECORD_SAMPLE,
         .sample = {thread, THREAD_RUNNING, synthetic_stack(scene->recording, stack)});
}

static void hold(const struct scene *scene, uint64_t lock, uint64_t holder)
{
    emit(scene->recording, RECORD_LOCK, .lock = {1, lock * LOCK_BYTES, LOCK_MUTEX, 0, holder});
}

static void wait_for(const struct scene *scene, uint64_t thread, uint64_t lock, uint64_t holder)
{
    uint64_t object = emit(
        scene->recording, RECORD_OBJECT,
        .object = {OBJECT_FUTEX, 1, lock * LOCK_BYTES, scratch_printf("lock%ju", (uintmax_t)lock)});
    emit(scene->recording, RECORD_SAMPLE,
         .sample = {thread, THREAD_SLEEPING, scene->waiting, .call = scene->futex, .object = object,
                    .timed = scene->timed});
    hold(scene, lock, holder);
}

static void end_after(const struct scene *scene, unsigned ticks)
{
    while (ticks-- > 0)
        synthetic_tick(scene->recording, TICK_US);
    synthetic_end(scene->recording);
}

static struct scene begin_with_cycle(void)
{
    struct scene scene = begin(RECORDING, 2);
    wait_for(&scene, 1, 1, 2);
    wait_for(&scene, 2, 2, 1);
    return scene;
}

TEST(a_cycle_is_a_deadlock_only_once_it_was_seen_twice)
{
    struct scene scene = begin_with_cycle();
    end_after(&scene, 3);
    assert_contains(report(),
                    "Found a deadlock: 2 threads wait for each other.\n"
                    "thread     app (100) waits for lock1, held by t2 (101), in transfer\n"
                    "thread     t2 (101) waits for lock2, held by app (100), in transfer\n");
    assert_lacks(report("--to", "15ms"), "deadlock");

    scene = begin_with_cycle();
    emit(scene.recording, RECORD_TICK, .tick = {10 * TICK_US, .dropped = 10});
    end_after(&scene, 0);
    assert_lacks(report(), "deadlock");
}

TEST(a_thread_that_moved_or_a_new_holder_voids_the_first_look)
{
    struct scene scene = begin_with_cycle();
    synthetic_tick(scene.recording, 5 * TICK_US);
    wait_for(&scene, 2, 2, 1);
    end_after(&scene, 1);
    assert_lacks(report(), "deadlock");

    scene = begin_with_cycle();
    hold(&scene, 2, 0);
    synthetic_tick(scene.recording, 5 * TICK_US);
    hold(&scene, 2, 1);
    end_after(&scene, 1);
    assert_contains(report(), "lock2, held by app");
    assert_lacks(report(), "deadlock");
}

TEST(a_thread_that_needs_only_a_core_waits_for_no_lock)
{
    struct scene scene = begin(RECORDING, 1);
    uint64_t lock =
        emit(scene.recording, RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, LOCK_BYTES, "ledger"});
    uint64_t waking = synthetic_stack(scene.recording, "main;__lll_lock_wake");
    emit(scene.recording, RECORD_SAMPLE,
         .sample = {1, THREAD_WOKEN, waking, .call = scene.futex, .object = lock});
    end_after(&scene, 1);
    assert_contains(report(), "1 thread waiting for a core, in futex");
    assert_lacks(report(), "waits for");
    assert_lacks(report("--format", "csv"), "ledger");
}

TEST(a_wait_with_a_time_limit_ends_a_cycle)
{
    struct scene scene = begin(RECORDING, 2);
    wait_for(&scene, 1, 1, 2);
    scene.timed = true;
    wait_for(&scene, 2, 2, 1);
    end_after(&scene, 10);
    assert_lacks(report(), "deadlock");
}

TEST(a_slice_keeps_the_deadlock_that_its_threads_are_behind)
{
    struct scene scene = begin(RECORDING, 4);
    wait_for(&scene, 1, 1, 2);
    wait_for(&scene, 2, 2, 3);
    wait_for(&scene, 3, 3, 2);
    run_in(&scene, 4, "main;work");
    end_after(&scene, 3);
    const char *text = report("--thread", "app");
    assert_contains(text, "Stacks: 1 thread of app");
    assert_contains(text, "2 threads wait for each other, with 1 more thread behind.");
    assert_lacks(report("--thread", "t4"), "deadlock");
}

TEST(a_circle_of_many_threads_takes_linear_time)
{
    const unsigned count = 20000;
    struct scene scene = begin(RECORDING, count);
    for (unsigned thread = 1; thread <= count; thread++)
        wait_for(&scene, thread, thread, thread % count + 1);
    end_after(&scene, 3);
    assert_contains(report(), "Found a deadlock: 20,000 threads wait for each other.");
}

TEST(the_moment_is_the_last_or_that_of_the_range)
{
    struct scene scene = begin(RECORDING, 2);
    run_in(&scene, 1, "main;early");
    run_in(&scene, 2, "main;brief");
    synthetic_tick(scene.recording, 1000000);
    emit(scene.recording, RECORD_THREAD_END, .thread_end = {2});
    run_in(&scene, 1, "main;late");
    end_after(&scene, 1);
    assert_matches(report(), "\\AStacks: 1 thread .*\n\n1 thread running\n.*\n.*\n0 +late ");
    assert_matches(report("--to", "0.5"), "\\AStacks: 2 threads (.|\n)* early (.|\n)* brief ");
    assert_contains(report("--thread", "t2"), "no thread at the last moment");
}

TEST(the_odd_one_out_leads_and_the_rest_are_listed_briefly)
{
    struct scene scene = begin(RECORDING, 9);
    uint64_t barrier = synthetic_stack(scene.recording, "main;barrier");
    for (unsigned thread = 1; thread <= 9; thread++)
        emit(scene.recording, RECORD_SAMPLE, .sample = {thread, THREAD_RUNNING, barrier});
    run_in(&scene, 7, "main;solve");
    end_after(&scene, 1);
    assert_matches(report(),
                   "\n1 thread running\nthread +t7 \\(106\\)\n(.+\n)+\n"
                   "8 threads running\nthreads +app \\(100\\), t\\* \\(101-105, 107, 108\\)\n");
    assert_contains(report("--limit", "1"), "1 more stack is not shown");
    assert_matches(report("--depth", "1"), "^0 +solve .*\n1 more not shown");
}

TEST(cut_and_missing_stacks_say_so)
{
    struct scene scene = begin(RECORDING, 2);
    run_in(&scene, 1, "!jitted;leaf");
    emit(scene.recording, RECORD_SAMPLE, .sample = {2, THREAD_RUNNING});
    end_after(&scene, 1);
    const char *texts[] = {report(), report("--group-by", "process")};
    for (size_t index = 0; index < G_N_ELEMENTS(texts); index++) {
        assert_matches(texts[index], "^1 +jitted .*\nThe stack is truncated: ");
        assert_matches(texts[index], "t2 \\(101\\)\nThe stack is missing: ");
    }
    assert_matches(report("-f", "csv"), ",no_rule,,,,0,,\r\n.*,no_stack,,,,0,,\r\n");
}

TEST(mutual_recursion_is_folded_in_text_alone)
{
    struct scene scene = begin(RECORDING, 1);
    uint64_t stack = synthetic_stack(scene.recording, "main");
    uint64_t pair[] = {synthetic_location(scene.recording, "even"),
                       synthetic_location(scene.recording, "odd")};
    for (unsigned depth = 0; depth < 100; depth++)
        stack = synthetic_frame(scene.recording, stack, pair[depth % 2]);
    synthetic_run(scene.recording, stack, TICK_US);
    end_after(&scene, 1);
    assert_matches(
        report(),
        "0 +odd .*\n +1 +even .*\n +2 +\\[the last 2 frames 49 more times\\]\n100 +main ");
    assert_matches(report("-f", "csv", "--table", "frames"), "^1,99,even,false,.*\r\n1,100,main,");
}

TEST(names_from_the_target_stay_text)
{
    struct scene scene = begin(RECORDING, 1);
    run_in(&scene, synthetic_thread(scene.recording, "a\033[2J\nb"), "main");
    end_after(&scene, 1);
    assert_contains(report(), "a\\x1b[2J\\x0ab (101)");
}

TEST(a_small_file_cannot_ask_for_endless_frames)
{
    const unsigned count = 4000;
    struct scene scene = begin(RECORDING, count);
    uint64_t location = synthetic_location(scene.recording, "again"), stack = 0;
    for (unsigned thread = 1; thread <= count; thread++) {
        stack = synthetic_frame(scene.recording, stack, location);
        emit(scene.recording, RECORD_SAMPLE, .sample = {thread, THREAD_RUNNING, stack});
    }
    end_after(&scene, 1);
    assert_contains(run_expecting(1, STOPFRAME, "report", "-v", "stacks")->errors, "with --limit");
    assert_contains(report("--limit", "10"), "3,990 more stacks");
}

TEST(a_small_file_cannot_repeat_a_long_name_endlessly)
{
    const unsigned count = 20000;
    struct scene scene = begin(RECORDING, 1);
    char *name = scratch_keep(g_strnfill(RECORD_MAX_TEXT_BYTES, 'x'));
    uint64_t object = emit(scene.recording, RECORD_OBJECT, .object = {OBJECT_PIPE, 1, 3, name});
    for (unsigned index = 0; index < count; index++)
        emit(scene.recording, RECORD_SAMPLE,
             .sample = {synthetic_thread(scene.recording, "t"), THREAD_SLEEPING, scene.waiting,
                        .object = object});
    end_after(&scene, 1);
    assert_contains(run_expecting(1, STOPFRAME, "report", "-v", "stacks")->errors, "with --thread");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_cycle_is_a_deadlock_only_once_it_was_seen_twice),
        scratch_test(a_thread_that_moved_or_a_new_holder_voids_the_first_look),
        scratch_test(a_thread_that_needs_only_a_core_waits_for_no_lock),
        scratch_test(a_wait_with_a_time_limit_ends_a_cycle),
        scratch_test(a_slice_keeps_the_deadlock_that_its_threads_are_behind),
        scratch_test(a_circle_of_many_threads_takes_linear_time),
        scratch_test(the_moment_is_the_last_or_that_of_the_range),
        scratch_test(the_odd_one_out_leads_and_the_rest_are_listed_briefly),
        scratch_test(cut_and_missing_stacks_say_so),
        scratch_test(mutual_recursion_is_folded_in_text_alone),
        scratch_test(names_from_the_target_stay_text),
        scratch_test(a_small_file_cannot_ask_for_endless_frames),
        scratch_test(a_small_file_cannot_repeat_a_long_name_endlessly),
    };
    return run_test_group(tests);
}
