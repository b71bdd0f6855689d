/* Signals, job control and what a launched program inherits are as they would be unsampled. */
#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/stress.h"

enum {
    PROFILERS = 200
};

/* Its tracer is killed as well sometimes, which must not lose a signal that it was holding. */
static void end_at_random(struct child *recorder, GRand *random)
{
    const int signals[] = {SIGINT, SIGTERM, SIGKILL};
    g_usleep(g_rand_int_range(random, 0, 10000));
    int choice = g_rand_int_range(random, 0, G_N_ELEMENTS(signals) + 2);
    if (choice < (int)G_N_ELEMENTS(signals))
        kill(recorder->pid, signals[choice]);
    else
        kill(first_child(recorder->pid) ?: recorder->pid, SIGKILL);
    child_finish(recorder);
}

TEST(the_target_passes_when_run_bare)
{
    assert_contains(run(TARGET("signal_driven"), "10000")->output, "received 10000");
}

TEST(a_million_queued_signals_arrive_in_order_while_profilers_come_and_go)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct child *target = start_target(TARGET("signal_driven"), "1000000");
    for (int count = 0; count < PROFILERS; count++) {
        await(!is_traced(target->pid));
        struct child *recorder = attach_stressing(target, "-vv");
        await_in_log(target, "held for", 1);
        end_at_random(recorder, random);
    }
    assert_true(number_after(child_expect(target, 0)->output, "received ") >= 1000000);
}

TEST(two_profilers_can_share_a_target)
{
    struct child *target = start_target(TARGET("signal_driven"), "0");
    struct child *first = attach(target, HIGH_RATE, "-o", "first.rec");
    await(read_facts("first.rec").totals.stops > 0);
    struct child *second = attach(target, HIGH_RATE);
    await_stops(1000);
    end_recorder(first);
    end_recorder(second);
    child_expect(target, 0);
}

TEST(sparing_the_main_thread_keeps_ignored_signals_from_waking_others)
{
    struct child *target = start_target(TARGET("edge_cases"), "stray-signals");
    struct child *recorder = attach_stressing(target, "--spare-main-thread");
    await(read_facts(RECORDING).totals.ticks >= 3000 || !is_alive(target->pid));
    end_recorder(recorder);
    assert_true(is_alive(target->pid));
    assert_between(folded_share(folded_report(RECORDING, "cpu"), "^\\[unsampled"), 0.9, 1);
    child_expect(target, 0);
}

/* On AArch64, a thread whose handler has just returned looks like one whose call a stop has ended.
 */
TEST(calls_beside_a_busy_handler_keep_their_descriptor_and_sleep_through_no_signal)
{
    for (const char *const *stack = ARGUMENTS("own", "alternate"); *stack; stack++) {
        struct child *target = start_target(TARGET("handlers"), "write", *stack);
        struct child *recorder = attach_stressing(target, "-F20000");
        await_in_log(target, "transfer finished", 5);
        end_recorder(recorder);
        child_expect(target, 0);

        target = start_target(TARGET("handlers"), "epoll", *stack);
        recorder = attach_stressing_remotely(target, NULL);
        await_in_log(target, "disturbed epoll_pwait; it is issued again", 30);
        end_recorder(recorder);
        child_expect(target, 0);
    }
}

/* On one core the child would run, and exit, just while its parent is held. */
TEST(a_thread_is_not_held_while_its_new_child_could_exit)
{
    struct child *target =
        start_target("taskset", "-c", core_number(0), TARGET("counted_harm"), "children");
    struct child *recorder = attach(target, "-F", "1000", EVERY_TICK);
    await_ticks(2000);
    end_recorder(recorder);
    const char *counts = child_expect(target, 0)->output;
    assert_between(number_after(counts, "noticed ") / number_after(counts, " of "), 0, 0.15);
    assert_matches(run(STOPFRAME, "report")->output, "^Backed off +from counted_harm");
}

static int next_news(const struct child *child)
{
    siginfo_t news = {0};
    waitid(P_PID, child->pid, &news, WSTOPPED | WCONTINUED | WNOHANG);
    return news.si_pid ? news.si_code : 0;
}

TEST(a_stopped_target_gives_stacks_and_stays_stopped)
{
    struct child *target = start_target(TARGET("varied"));
    kill(target->pid, SIGSTOP);
    await(next_news(target) == CLD_STOPPED);
    struct child *recorder = attach(target, "--stop=all");
    await_stack("wait", "^_start;.*;main\\b");
    end_recorder(recorder);
    /* After a detach, a thread needs a core to get back into its stop. */
    await(threads_in_state(target->pid, "T") == 2);
    assert_int_equal(next_news(target), 0);
    kill(target->pid, SIGCONT);
    child_expect(target, 0);
}

TEST(its_parent_hears_of_each_stop_and_continue_once)
{
    struct child *target = start_target(TARGET("varied"));
    struct child *recorder = attach_stressing(target, "-vv");
    for (unsigned round = 0; round < 100; round++) {
        await_in_log(target, "held for", count_in_log("held for") + 2);
        kill(target->pid, SIGSTOP);
        int news;
        await((news = next_news(target)) != 0);
        assert_int_equal(news, CLD_STOPPED);
        await(threads_in_state(target->pid, "T") == 2);
        assert_int_equal(next_news(target), 0);
        kill(target->pid, SIGCONT);
        assert_int_equal(next_news(target), CLD_CONTINUED);
    }
    end_recorder(recorder);
    assert_int_equal(next_news(target), 0);
    child_expect(target, 0);
}

TEST(a_launched_program_inherits_nothing_of_ours)
{
    const char *inspect =
        "grep -E '^(Sig[BIC]|Cpus_allowed:|Umask|NoNewPrivs|Seccomp:|Cap)' /proc/self/status;"
        "cat /proc/self/limits /proc/self/timerslack_ns /proc/self/personality;"
        "grep -s -E '^(policy|prio|se.slice)' /proc/self/sched; ls /proc/self/fd; env | grep -v "
        "^_=";
    const char *setups[] = {"env", "env --ignore-signal=CHLD,INT,PIPE --block-signal=USR1 nice "
                                   "prlimit --nofile=100: 5</dev/null <&-"};
    for (size_t index = 0; index < G_N_ELEMENTS(setups); index++) {
        const char *launch = scratch_printf("exec %s \"$@\"", setups[index]);
        /* A shell resets some signals, so grep is also run directly. */
        const char *const programs[][3] = {{"sh", "-c", inspect},
                                           {"grep", "^Sig[BIC]", "/proc/self/status"}};
        for (size_t program = 0; program < G_N_ELEMENTS(programs); program++) {
            const char *const *words = programs[program];
            assert_string_equal(
                run("sh", "-c", launch, "sh", STOPFRAME, "record", "--log", LOG, "--", words[0],
                    words[1], words[2])
                    ->output,
                run("sh", "-c", launch, "sh", words[0], words[1], words[2])->output);
        }
    }
}

static bool screen_shows(int screen, GString *shown, const char *text)
{
    char bytes[256];
    for (ssize_t length; (length = read(screen, bytes, sizeof bytes)) > 0;)
        g_string_append_len(shown, bytes, length);
    return strstr(shown->str, text) != NULL;
}

static void type(int screen, const char *keys)
{
    assert_int_equal(write(screen, keys, strlen(keys)), strlen(keys));
}

TEST(a_launched_program_reads_the_terminal_and_gets_ctrl_c_once)
{
    int screen;
    pid_t session = forkpty(&screen, NULL, NULL, NULL);
    if (session == 0)
        _exit(execl("/bin/sh", "sh", "-c",
                    "trap : INT; \"$0\" record -- \"$1\"; echo status $?; read x", STOPFRAME,
                    TARGET("terminal_user"), NULL));
    fcntl(screen, F_SETFL, O_NONBLOCK);
    g_autoptr(GString) shown = g_string_new(NULL);
    await(screen_shows(screen, shown, "ready"));
    type(screen, "a line\n");
    await(screen_shows(screen, shown, "read a line"));
    type(screen, "\003");
    await(screen_shows(screen, shown, "interrupted"));
    await(!read_facts(RECORDING).cut_off);
    type(screen, "\n");
    await(screen_shows(screen, shown, "interrupts ") && screen_shows(screen, shown, "status "));
    close(screen);
    waitpid(session, NULL, 0);
    assert_contains(shown->str, "interrupts 1\r\n");
    assert_int_equal(read_facts(RECORDING).end_reason, END_REQUESTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_target_passes_when_run_bare),
        scratch_test(a_million_queued_signals_arrive_in_order_while_profilers_come_and_go),
        scratch_test(two_profilers_can_share_a_target),
        scratch_test(sparing_the_main_thread_keeps_ignored_signals_from_waking_others),
        scratch_test(calls_beside_a_busy_handler_keep_their_descriptor_and_sleep_through_no_signal),
        scratch_test(a_thread_is_not_held_while_its_new_child_could_exit),
        scratch_test(a_stopped_target_gives_stacks_and_stays_stopped),
        scratch_test(its_parent_hears_of_each_stop_and_continue_once),
        scratch_test(a_launched_program_inherits_nothing_of_ours),
        scratch_test(a_launched_program_reads_the_terminal_and_gets_ctrl_c_once),
    };
    return run_test_group(tests);
}
