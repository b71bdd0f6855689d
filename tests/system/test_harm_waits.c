/* Calls that wait return what they would have unsampled, and when. */
#include <signal.h>
#include <sys/syscall.h>

#include "tests/support/stress.h"

/* Those that a stop makes fail or return early, and the name that the log has for each. */
static const struct {
    const char *call, *logged;
} fragile[] = {
#ifdef SYS_epoll_wait
    {"epoll_wait", "epoll_wait"},
#endif
    {"epoll_pwait", "epoll_pwait;"},
    {"epoll_pwait2", "epoll_pwait2"},
    {"rt_sigtimedwait", "rt_sigtimedwait"},
    {"semtimedop", "semtimedop"},
    {"io_getevents", "io_getevents"},
    {"io_uring_enter", "io_uring_enter"},
    {"io_uring_submit", "io_uring_enter; the rest"},
    {"recv", "recv"},
    {"write", "write"},
    {"accept", "accept"},
    {"connect", "connect"},
};

static const char *const programs[] = {TARGET("waits"), TARGET("waits-framed") AND_32_BIT("waits")};

static bool kernel_has(const char *call)
{
    bool has = g_strv_contains((const char *const *)output_lines(TARGET("waits")), call);
    if (!has)
        print_message("skipped %s: this kernel does not allow it\n", call);
    return has;
}

static struct child *start_all_calls(const char *program, const char *mode)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, (char *)program);
    g_ptr_array_add(arguments, (char *)mode);
    for (char **call = output_lines(program); *call; call++)
        g_ptr_array_add(arguments, *call);
    g_ptr_array_add(arguments, NULL);
    return start_ready((const char *const *)arguments->pdata);
}

TEST(the_targets_pass_when_run_bare)
{
    for (size_t index = 0; index < G_N_ELEMENTS(programs); index++) {
        child_expect(start_all_calls(programs[index], "long"), 0);
        child_expect(start_all_calls(programs[index], "filtered"), 0);
    }
}

static void expect_undisturbed(const char *program, const char *stop)
{
    struct child *target = start_all_calls(program, "long");
    await(threads_in_state(target->pid, "R") == 0);
    struct child *recorder = attach_stressing(target, stop);
    await(read_facts(RECORDING).totals.duration_us > 700000 || !is_alive(target->pid));
    /* It ends only once every timeout has run out, which one that kept starting again never would.
     */
    child_expect(target, 0);
    child_expect(recorder, 0);
    const char *folded = folded_report(RECORDING, "wall");
    double duration_us = (double)read_facts(RECORDING).totals.duration_us;
    for (char **call = output_lines(program); *call; call++)
        if (folded_weight(folded, scratch_printf("^[^[].*;keep_waiting;in_%s\\b", *call)) <
            duration_us / 4)
            fail_test("%s of %s lacks a whole stack\n", *call, program);
}

TEST(calls_blocked_at_the_attach_are_not_woken_and_have_whole_stacks)
{
    for (size_t index = 0; index < G_N_ELEMENTS(programs); index++)
        expect_undisturbed(programs[index], "--stop=running");
}

TEST(stopping_all_threads_changes_no_result)
{
    struct child *target = start_all_calls(TARGET("waits"), "hot");
    struct child *recorder = attach_stressing(target, "--stop=all");
    await_stops(5000);
    end_recorder(recorder);
    child_expect(target, 0);
}

TEST(hot_calls_that_a_stop_catches_are_repaired)
{
    for (size_t call = 0; call < G_N_ELEMENTS(fragile); call++) {
        for (size_t index = 0; index < G_N_ELEMENTS(programs) && kernel_has(fragile[call].call);
             index++) {
            struct child *target = start_target(programs[index], "hot", fragile[call].call);
            struct child *recorder = attach_stressing_remotely(target, NULL);
            await_in_log(target, scratch_printf("disturbed %s", fragile[call].logged), 3);
            assert_matches(end_recorder(recorder)->errors, "repaired: \\d+ system calls");
            child_expect(target, 0);
        }
    }
}

TEST(without_repair_each_hot_call_notices)
{
    for (size_t call = 0; call < G_N_ELEMENTS(fragile); call++) {
        if (!kernel_has(fragile[call].call))
            continue;
        struct child *target = start_target(TARGET("waits"), "hot", fragile[call].call);
        const char *errors =
            child_expect(attach_stressing_remotely(target, "--no-repair"), 0)->errors;
        assert_matches(errors, "\\d+ system calls? may have returned early");
        assert_contains(child_expect(target, 1)->errors, "noticed");
    }
}

TEST(a_filter_that_kills_restart_syscall_is_never_set_off)
{
    const char *const calls[] = {
        "nanosleep",
        "futex",
#ifdef SYS_poll /* the kernel restarts ppoll itself */
        "poll",
#endif
    };
    for (size_t index = 0; index < G_N_ELEMENTS(calls); index++) {
        struct child *target = start_target(TARGET("waits"), "filtered", calls[index]);
        struct child *recorder = attach_stressing(target, "--stop=all");
        await_in_log(target, "issued again", 5);
        end_recorder(recorder);
        child_expect(attach_stressing(target, "--no-repair"), 0);
        child_expect(target, 128 + SIGSYS);
    }
}

TEST(tcdrain_never_fails)
{
    struct child *target = start_target(TARGET("edge_cases"), "drain");
    struct child *recorder = attach_stressing_remotely(target, NULL);
    await_in_log(target, "disturbed ioctl; it is issued again", 10);
    end_recorder(recorder);
    child_expect(attach_stressing_remotely(target, "--no-repair"), 0);
    assert_contains(child_expect(target, 1)->errors, "noticed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_targets_pass_when_run_bare),
        scratch_test(calls_blocked_at_the_attach_are_not_woken_and_have_whole_stacks),
        scratch_test(stopping_all_threads_changes_no_result),
        scratch_test(hot_calls_that_a_stop_catches_are_repaired),
        scratch_test(without_repair_each_hot_call_notices),
        scratch_test(a_filter_that_kills_restart_syscall_is_never_set_off),
        scratch_test(tcdrain_never_fails),
    };
    return run_test_group(tests);
}
