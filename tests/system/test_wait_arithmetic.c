/* Waits and holders in recordings that are made up, so that every figure is known exactly. */
#include "tests/support/synthetic.h"

enum {
    LOCK_ADDRESS = 0x7000,
    HOG = 1,
};

#define table(name, ...)                                                                           \
    (run(STOPFRAME, "report", "-v", "waits", "-f", "csv", "--table", name, ##__VA_ARGS__)->output)

static void sleep_on(struct synthetic *recording, uint64_t thread, const char *stack,
                     const char *call, uint64_t object)
{
    uint64_t stack_number = synthetic_stack(recording, stack),
             call_number = emit(recording, RECORD_CALL, .call = {call});
    emit(recording, RECORD_SAMPLE,
         .sample = {thread, THREAD_SLEEPING, stack_number, .call = call_number, .object = object});
}

static uint64_t futex(struct synthetic *recording, uint64_t address, const char *name)
{
    return emit(recording, RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, address, name});
}

static void hold(struct synthetic *recording, uint64_t holder)
{
    emit(recording, RECORD_LOCK, .lock = {1, LOCK_ADDRESS, LOCK_MUTEX, 0, holder});
}

/* Two tellers wait throughout: 0.6 s for the hog's work, 0.3 s for its read, and 0.1 s for nobody.
 */
static void record_bank(const char *path)
{
    struct synthetic *recording = synthetic_begin(path);
    uint64_t lock = futex(recording, LOCK_ADDRESS, "_ZN4bank6ledgerE");
    sleep_on(recording, synthetic_thread(recording, "teller-1"), "start;post;pthread_mutex_lock",
             "futex", lock);
    sleep_on(recording, synthetic_thread(recording, "teller-2"), "start;post;pthread_mutex_lock",
             "futex", lock);
    hold(recording, HOG);
    synthetic_run(recording, synthetic_stack(recording, "main;rebuild;hash"), 300000);
    synthetic_run(recording, synthetic_stack(recording, "main;rebuild;sort"), 300000);
    sleep_on(recording, HOG, "main;fetch;read", "read",
             emit(recording, RECORD_OBJECT, .object = {OBJECT_SOCKET, 1, 5, "peer"}));
    synthetic_tick(recording, 300000);
    hold(recording, 0);
    synthetic_tick(recording, 100000);
    synthetic_end(recording);
}

/* The program is linked statically, so only its name tells a wrapper. */
TEST(a_wrapper_that_makes_another_call_is_no_call_site)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    sleep_on(recording, HOG, "main;await_input;select", "pselect6", 0);
    synthetic_tick(recording, 100000);
    synthetic_end(recording);
    assert_contains(table("sites"), ",await_input,");
    assert_lacks(table("sites"), ",select,");
}

TEST(a_wait_is_shared_out_by_what_the_holder_did)
{
    record_bank("stopframe.rec");
    const char *holders = table("holders");
    assert_matches(holders,
                   ",600000,lock,100,bank::ledger,.*,2,app,1,100,running,hash,rebuild,false\r?$");
    assert_matches(holders, ",600000,lock,.*,running,sort,rebuild,false\r?$");
    assert_matches(holders, ",600000,lock,.*,socket,fetch,main,false\r?$");
    assert_matches(holders, ",200000,lock,.*,2,,0,0,,,,false\r?$");
    assert_matches(run(STOPFRAME, "report")->output,
                   "^Worst wait teller-\\* \\(2 threads\\) waited 2.00 s for bank::ledger, held by "
                   "app in rebuild$");
}

TEST(a_slice_keeps_the_holder_that_it_leaves_out)
{
    record_bank("stopframe.rec");
    assert_matches(run(STOPFRAME, "report", "-v", "waits", "--thread", "teller-1", "--from", "0.65",
                       "--to", "0.85")
                       ->output,
                   "^Lock +teller-1 waited 200 ms for bank::ledger, held by app in fetch, which "
                   "waited on a socket$");
}

TEST(the_locks_of_merged_recordings_stay_apart)
{
    record_bank("a.rec");
    record_bank("b.rec");
    assert_matches(table("holders", "a.rec", "b.rec"),
                   "(?s)(,600000,lock,[^\n]*,running,hash,.*){2}");
    assert_contains(run(STOPFRAME, "report", "-v", "waits", "a.rec", "b.rec")->output, "\n\nLock ");
    assert_matches(table("causes", "a.rec", "b.rec"), ",4000000,false,lock,");
}

TEST(the_two_futexes_of_a_condition_are_one_object)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    for (uint64_t address = 0x7028; address <= 0x702c; address += 4) {
        sleep_on(recording, 1, "main;pthread_cond_wait", "futex", futex(recording, address, ""));
        synthetic_tick(recording, 500000);
    }
    synthetic_end(recording);
    assert_contains(table("objects"), ",1000000,true,condition,100,0x7028,");
}

TEST(a_long_wait_for_a_core_after_a_sleep_is_not_counted_as_sleep)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    sleep_on(recording, 1, "main;nap", "nanosleep", 0);
    synthetic_tick(recording, 1000000);
    uint64_t stack = synthetic_stack(recording, "main");
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, stack, .core_wait_us = 400000});
    synthetic_end(recording);
    assert_contains(table("causes"), ",400000,false,runnable,");
    assert_contains(table("causes"), ",600000,true,sleep,");
}

TEST(threads_of_several_kinds_go_by_the_one_that_waited_longest)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    sleep_on(recording, 1, "main;nap", "nanosleep", 0);
    synthetic_tick(recording, 100000);
    emit(recording, RECORD_THREAD_END, .thread_end = {1});
    sleep_on(recording, synthetic_thread(recording, "sleeper"), "main;nap", "nanosleep", 0);
    synthetic_tick(recording, 900000);
    synthetic_end(recording);
    assert_contains(table("causes"), "sleeper and 1 more");
}

TEST(a_read_is_idle_only_if_nothing_ever_came)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t client = synthetic_thread(recording, "client");
    sleep_on(recording, 1, "main;read", "read",
             emit(recording, RECORD_OBJECT, .object = {OBJECT_PIPE, 1, 0, "input"}));
    for (int query = 0; query < 4; query++) {
        sleep_on(recording, client, "start;query;read", "read",
                 emit(recording, RECORD_OBJECT, .object = {OBJECT_SOCKET, 1, 5, "database"}));
        synthetic_tick(recording, 250000);
    }
    synthetic_end(recording);
    assert_matches(table("objects"),
                   "(?s),1000000,false,socket,100,database,.*,1000000,true,pipe,100,input,");
    assert_matches(run(STOPFRAME, "report")->output,
                   "^Worst wait client waited 1.00 s on a socket \\(database\\) in query$");
}

TEST(a_small_file_cannot_ask_for_every_lock_times_every_sample)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t stack = synthetic_stack(recording, "main"),
             call = emit(recording, RECORD_CALL, .call = {"futex"});
    for (uint64_t address = 64; address <= UINT64_C(64) * 4000; address += 64) {
        uint64_t thread = synthetic_thread(recording, "waiter"),
                 object = futex(recording, address, "");
        emit(recording, RECORD_SAMPLE,
             .sample = {thread, THREAD_SLEEPING, stack, .call = call, .object = object});
        emit(recording, RECORD_LOCK, .lock = {1, address, LOCK_MUTEX, 0, HOG});
    }
    for (int round = 0; round < 20000; round++)
        synthetic_run(recording, stack, 1000);
    synthetic_end(recording);
    assert_contains(run_expecting(1, STOPFRAME, "report", "-v", "waits")->errors,
                    "limit for a recording of this size");
    assert_matches(run(STOPFRAME, "report")->output,
                   "^Worst wait waiter \\(4000 threads\\) waited .* for a lock");
}

TEST(a_critical_section_in_a_stripped_openmp_runtime_is_a_lock_and_a_barrier_is_not)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t runtime = emit(recording, RECORD_MODULE, .module = {.path = "/nowhere/libgomp.so.1"}),
             location = emit(recording, RECORD_LOCATION, .location = {runtime, 0, 0x100}),
             stack = synthetic_frame(recording, synthetic_stack(recording, "main"), location),
             call = emit(recording, RECORD_CALL, .call = {"futex"});
    uint64_t objects[] = {
        emit(recording, RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, 0x7000, "", runtime, 0x40}),
        futex(recording, 0x9000, ""),
    };
    for (size_t index = 0; index < G_N_ELEMENTS(objects); index++) {
        emit(recording, RECORD_SAMPLE,
             .sample = {1, THREAD_SLEEPING, stack, .call = call, .object = objects[index]});
        synthetic_tick(recording, 500000);
    }
    synthetic_end(recording);
    assert_contains(table("objects"), ",500000,false,lock,100,libgomp.so.1+0x40,");
    assert_contains(table("objects"), ",500000,true,condition,100,0x9000,");
}

TEST(a_deadlock_is_called_one)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    synthetic_thread(recording, "other");
    for (uint64_t thread = 1; thread <= 2; thread++) {
        uint64_t address = thread * LOCK_ADDRESS;
        sleep_on(recording, thread, "main;pthread_mutex_lock", "futex",
                 futex(recording, address, ""));
        emit(recording, RECORD_LOCK, .lock = {1, address, LOCK_MUTEX, 0, 3 - thread});
    }
    synthetic_tick(recording, 500000);
    synthetic_end(recording);
    record_bank("bank.rec");
    for (const char *const *view = ARGUMENTS("summary", "waits"); *view; view++) {
        assert_matches(run(STOPFRAME, "report", "-v", *view)->output,
                       "^Deadlock +2 threads wait for each other");
        assert_lacks(run(STOPFRAME, "report", "-v", *view, "bank.rec")->output, "Deadlock");
    }
}

static const char *summary_of_waking(const char *call, uint64_t core_wait_us)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t stack = synthetic_stack(recording, "main;wake"),
             number = call ? emit(recording, RECORD_CALL, .call = {call}) : 0;
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, stack, .call = number});
    synthetic_tick(recording, 1000000);
    emit(
        recording, RECORD_SAMPLE,
        .sample = {1, THREAD_RUNNING, stack, 1000000 - core_wait_us, core_wait_us, .call = number});
    synthetic_end(recording);
    return run(STOPFRAME, "report")->output;
}

TEST(the_summary_warns_that_queueing_swells_system_calls)
{
    assert_matches(summary_of_waking("futex", 600000), "^Bias .*waiting for a core for 60.0% of");
    assert_lacks(summary_of_waking("futex", 100000), "threads were waiting");
    assert_lacks(summary_of_waking(NULL, 600000), "threads were waiting");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_wrapper_that_makes_another_call_is_no_call_site),
        scratch_test(a_wait_is_shared_out_by_what_the_holder_did),
        scratch_test(a_slice_keeps_the_holder_that_it_leaves_out),
        scratch_test(the_locks_of_merged_recordings_stay_apart),
        scratch_test(the_two_futexes_of_a_condition_are_one_object),
        scratch_test(a_long_wait_for_a_core_after_a_sleep_is_not_counted_as_sleep),
        scratch_test(threads_of_several_kinds_go_by_the_one_that_waited_longest),
        scratch_test(a_read_is_idle_only_if_nothing_ever_came),
        scratch_test(a_small_file_cannot_ask_for_every_lock_times_every_sample),
        scratch_test(
            a_critical_section_in_a_stripped_openmp_runtime_is_a_lock_and_a_barrier_is_not),
        scratch_test(a_deadlock_is_called_one),
        scratch_test(the_summary_warns_that_queueing_swells_system_calls),
    };
    return run_test_group(tests);
}
