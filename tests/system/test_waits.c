/* What --view waits and the summary say about programs whose waits are known. */
#include <sched.h>
#include <unistd.h>

#include "tests/support/observe.h"

enum {
    LOCK_KINDS_THREADS = 27,
    WAIT_CAUSES_THREADS = 15,
};

#define waits(...)                                                                                 \
    (run(STOPFRAME, "report", "--view", "waits", "--limit", "0", ##__VA_ARGS__)->output)
#define table(name) unquoted(waits("--format", "csv", "--table", name))

static const char *unquoted(const char *csv)
{
    GString *text = g_string_new(csv);
    g_string_replace(text, "\"", "", 0);
    return scratch_keep(g_string_free(text, false));
}

static struct child *attach_to(pid_t pid, const char *option)
{
    return start(STOPFRAME, "record", "-p", scratch_printf("%d", pid), EVERY_TICK, option);
}

static void record_sleepers(pid_t pid, unsigned threads, const char *option)
{
    await(threads_in_state(pid, "S") == threads);
    unlink(RECORDING);
    struct child *recorder = attach_to(pid, option);
    await_ticks(20);
    end_recorder(recorder);
}

static void expect_holder(const char *text, const char *waiter, const char *lock,
                          const char *holder)
{
    assert_matches(text, scratch_printf("^Lock +for-%s waited [\\d.]+ m?s for %s, held (for \\S+ "
                                        "of that )?by own-%s in dawdle, which waited for a signal$",
                                        waiter, lock, holder));
}

static void expect_holders(struct child *target)
{
    const char *text = waits();
    for (const char *const *kind =
             ARGUMENTS("plain", "recursive", "checked", "inheriting", "robust", "timed");
         *kind; kind++)
        expect_holder(text, *kind, scratch_printf("%s_lock", *kind), *kind);
    expect_holder(text, "member", "cache\\+0x100", "member");
    expect_holder(text, "heap",
                  scratch_printf("0x%lx", (unsigned long)number_after(
                                              child_await_output(target, "ready"), "heap lock ")),
                  "heap");
    expect_holder(text, "reading", "written_lock", "written");
    expect_holder(text, "writing", "written_lock", "written");
#ifdef __aarch64__
    /* It sleeps in a leaf that was reached through a pointer, so its stack takes a stop. */
    assert_matches(text, "^Lock +for-read waited .* for read_lock.* in play\\b.*; readers held it");
#else
    assert_matches(text, "^Lock +for-read waited .* for read_lock in \\w+; readers held it");
#endif
    assert_matches(text,
                   "^Lock +for-forged waited .* for forged_lock in \\w+; its holder is not known$");
    assert_matches(table("objects"), ",lock,\\d+,written_lock,for-\\w+ and 1 more,2,");
    assert_lacks(table("holders"), "for-lookalike");
}

TEST(every_kind_of_lock_names_its_holder)
{
    for (const char *const *program =
             ARGUMENTS(TARGET("lock_kinds"), TARGET("lock_kinds-static") AND_32_BIT("lock_kinds"));
         *program; program++) {
        struct child *target = start_target(*program);
        record_sleepers(target->pid, LOCK_KINDS_THREADS, NULL);
        expect_holders(target);
    }
}

TEST(the_classic_mode_names_holders_too)
{
    struct child *target = start_target(TARGET("lock_kinds"));
    record_sleepers(target->pid, LOCK_KINDS_THREADS, "--stop=all");
    assert_matches(waits(), "^Lock +for-plain waited .* by own-plain in dawdle");
}

TEST(a_holder_in_another_pid_namespace_is_translated)
{
    if (child_finish(start("unshare", "--pid", "--fork", "true"))->status != 0)
        skip_because("a PID namespace cannot be made here");
    struct child *outer =
        start_target("unshare", "--pid", "--fork", "--kill-child", TARGET("lock_kinds"));
    record_sleepers(first_child(outer->pid), LOCK_KINDS_THREADS, NULL);
    expect_holders(outer);
}

TEST(a_lock_can_change_hands_while_its_waiter_sleeps)
{
    struct child *target = start_target(TARGET("lock_kinds"));
    await(threads_in_state(target->pid, "S") == LOCK_KINDS_THREADS);
    struct child *recorder = attach(target, EVERY_TICK);
    await_ticks(10);
    assert_int_equal(write(target->input, "x", 1), 1);
    child_await_output(target, "passed");
    uint64_t ticks = read_facts(RECORDING).totals.ticks;
    await_ticks(ticks + 200);
    end_recorder(recorder);
    assert_matches(table("holders"), "passed_lock,for-passed,1,own-passed,1,");
    assert_matches(table("holders"), "passed_lock,for-passed,1,own-next,1,");
}

TEST(every_cause_is_told_apart_and_its_object_named)
{
    struct child *target = start_target(TARGET("wait_causes"));
    double port = number_after(child_await_output(target, "port "), "port ");
    record_sleepers(target->pid, WAIT_CAUSES_THREADS, NULL);
    const char *const rows[] = {
        "true,condition,\\d+,inbox_filled,condition,1,on_condition",
        "true,condition,\\d+,free_slots,semaphore,1,on_semaphore",
        "false,pipe,\\d+,pipe to wait_causes [^,]*,full-pipe,1,on_full_pipe",
        ",pipe,\\d+,/.*/a fifo,named-pipe,1,on_named_pipe",
        ",file,\\d+,/dev/pts/\\d+,terminal,1,on_terminal",
        "false,lock,\\d+,/.*/guard,file-lock,1,on_file_lock",
        scratch_printf(
            ",socket,\\d+,tcp 127.0.0.1:\\d+ -> 127.0.0.1:%.0f at wait_causes [^,]*,tcp,1,", port),
        ",socket,\\d+,unix -> data base.sock at wait_causes [^,]*,unix,1,",
        "true,socket,\\d+,unix front.sock,accept,1,on_accept",
        "true,poll,\\d+,anon_inode:\\[eventpoll\\],poll,1,on_poll",
    };
    const char *objects = table("objects"), *sites = table("sites");
    for (size_t index = 0; index < G_N_ELEMENTS(rows); index++)
        assert_matches(objects, rows[index]);
    for (const char *const *cause = ARGUMENTS("join", "sleep", "child"); *cause; cause++)
        assert_matches(sites,
                       scratch_printf(",true,%s,on_%s,.*wait_causes.c,\\d+,", *cause, *cause));
    assert_matches(waits(), "^Join +join waited .* for the exit of signal in linger");
    assert_lacks(table("causes"), "other");
}

TEST(an_idle_pool_does_not_drown_out_a_contended_lock)
{
    struct child *target = start_target(TARGET("bank"));
    struct child *recorder = attach(target, EVERY_TICK);
    await_stops(150);
    end_recorder(recorder);
    /* On a busy machine the holder does wait for a core, and the sentence says so. */
    const char *sentence = "teller \\(3 threads\\) waited [\\d.]+ m?s for ledger_lock, held (for "
                           "\\S+ of that )?by hog in rebuild_index(, which waited for a core)?$";
    assert_matches(waits(), scratch_printf("^Lock +%s", sentence));
    assert_matches(waits(),
                   "(?s)^Waits by object.* ledger_lock .* work_arrived +pool \\(6 threads\\)");
    assert_matches(run(STOPFRAME, "report", "--thread", "teller", "--thread", "pool")->output,
                   scratch_printf("^Worst wait %s", sentence));
}

/* The sum of the second field of the rows that match. */
static double time_in(const char *csv, const char *pattern)
{
    g_auto(GStrv) rows = g_strsplit(csv, "\n", 0);
    double time_us = 0;
    for (char **row = rows; *row; row++)
        time_us += g_regex_match_simple(pattern, *row, 0, 0) ? number_after(*row, ",") : 0;
    return time_us;
}

/* An owner read a moment before or after its stop would be found outside the lock half the time. */
TEST(a_holder_is_named_only_on_a_stack_on_which_it_held_the_lock)
{
    struct child *target = start_target(TARGET("busy_locks"));
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_stops(1500);
    end_recorder(recorder);
    const char *holders = table("holders");
    double inside_us = time_in(holders, "store::table_mutex,.*,under_lock,");
    assert_true(inside_us > 0);
    assert_between(time_in(holders, ",outside_lock,") / inside_us, 0, 0.1);
}

/* It uses a hundredth of the time there, but that is where it loses its core. */
TEST(a_thread_that_loses_its_core_after_waking_another_draws_no_cpu_time_there)
{
    struct child *target =
        start_target("taskset", "-c", scratch_printf("%d", sched_getcpu()), TARGET("busy_locks"));
    struct child *recorder = attach(target, EVERY_TICK, "-F", "300");
    await_stops(1500);
    end_recorder(recorder);
    assert_between(time_in(table("calls"), ",futex,") / (double)read_facts(RECORDING).totals.cpu_us,
                   0, 0.15);
}

TEST(cpu_time_inside_a_system_call_shows_the_call)
{
    struct child *target = start_target(TARGET("busy_locks"), "calls");
    struct child *recorder = attach(target, EVERY_TICK, "-F", "1000");
    await_stops(1000);
    end_recorder(recorder);
    assert_matches(table("calls"), ",read,scan_file,");
    assert_matches(table("calls"), ",lseek,scan_file,");
    assert_matches(run(STOPFRAME, "report")->output,
                   "^Hottest .* is inside system calls, most of all read");
}

TEST(threads_that_share_a_core_wait_for_it)
{
    const char *core = scratch_printf("%d", sched_getcpu());
    struct child *first = start_target("taskset", "-c", core, TARGET("split"));
    start_target("taskset", "-c", core, TARGET("split"));
    struct child *recorder = attach(first, EVERY_TICK);
    await_stops(100);
    end_recorder(recorder);
    double duration_us = (double)read_facts(RECORDING).totals.duration_us;
    assert_between(time_in(table("causes"), ",false,runnable,") / duration_us, 0.4, 1);
    assert_matches(waits(), "% +[\\d.]+ m?s +core wait +split$");
    assert_lacks(waits(), "runnable");
    assert_matches(run(STOPFRAME, "report")->output, "^Worst wait split waited .* for a core$");
}

TEST(a_debug_file_names_the_locks_of_a_stripped_program)
{
    run("mkdir", "symbols");
    run("objcopy", "--only-keep-debug", TARGET("bank"), "symbols/bank.debug");
    run("objcopy", "--strip-all", "--add-gnu-debuglink=symbols/bank.debug", TARGET("bank"), "bank");
    struct child *target = start_target("./bank");
    struct child *recorder = attach(target, EVERY_TICK);
    await_stops(20);
    end_recorder(recorder);
    assert_matches(run(STOPFRAME, "report", "-v", "waits")->output,
                   " condition +bank\\+0x[0-9a-f]+ ");
    assert_matches(run(STOPFRAME, "report", "-v", "waits", "--debug-dir", "symbols")->output,
                   " condition +work_arrived ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_kind_of_lock_names_its_holder),
        scratch_test(the_classic_mode_names_holders_too),
        scratch_test(a_holder_in_another_pid_namespace_is_translated),
        scratch_test(a_lock_can_change_hands_while_its_waiter_sleeps),
        scratch_test(every_cause_is_told_apart_and_its_object_named),
        scratch_test(an_idle_pool_does_not_drown_out_a_contended_lock),
        scratch_test(a_holder_is_named_only_on_a_stack_on_which_it_held_the_lock),
        scratch_test(a_thread_that_loses_its_core_after_waking_another_draws_no_cpu_time_there),
        scratch_test(cpu_time_inside_a_system_call_shows_the_call),
        scratch_test(threads_that_share_a_core_wait_for_it),
        scratch_test(a_debug_file_names_the_locks_of_a_stripped_program),
    };
    return run_test_group(tests);
}
