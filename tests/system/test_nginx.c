/* A real server with worker processes, which it replaces at a reload. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/servers.h"

#define SOCKET "web.sock"
#define LOG "error.log"
#define WORKER_STARTED "start worker process "
#define FROM_MAIN "^_start;.*;main;ngx_master_process_cycle;"
#define IN_WORKER FROM_MAIN "(.*;)?ngx_spawn_process;.*;ngx_process_events_and_timers;"

enum {
    WORKERS = 2,
    REQUESTS_BETWEEN_LOOKS = 2000,
};

/* In the order of their starts, from 0. Waits until it has started. */
static pid_t worker(unsigned number)
{
    for (int64_t deadline_us = await_deadline_us();; await_pause(deadline_us, "a worker starts")) {
        const char *line = strstr(scratch_read(LOG, NULL), WORKER_STARTED);
        for (unsigned skipped = 0; line && skipped < number; skipped++)
            line = strstr(line + 1, WORKER_STARTED);
        if (line && strchr(line, '\n'))
            return (pid_t)number_after(line, WORKER_STARTED);
    }
}

/* Each answer is the id of the worker that gave it. The user of the workers counts only where root
 * starts the server. */
static struct child *start_server(const char *user)
{
    require_programs("nginx");
    configure_nginx("listen unix:" SOCKET "; return 200 pid=$pid;");
    struct child *master =
        start("nginx", "-p", scratch_keep(g_get_current_dir()), "-c", "nginx.conf", "-g",
              scratch_printf("user %s; worker_processes %d;", user, WORKERS));
    worker(WORKERS - 1);
    return master;
}

/* Returns the worker that answered. */
static pid_t request(void)
{
    static const char REQUEST[] = "GET / HTTP/1.0\r\n\r\n";
    struct sockaddr_un address = {AF_UNIX, SOCKET};
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char answer[1024] = "";
    assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(connection, REQUEST, strlen(REQUEST), MSG_NOSIGNAL), strlen(REQUEST));
    assert_true(recv(connection, answer, sizeof answer - 1, MSG_WAITALL) > 0);
    close(connection);
    assert_contains(answer, " 200 OK\r\n");
    return (pid_t)number_after(answer, "pid=");
}

/* Zero too while the recording lacks the process. */
static double weight_in(pid_t pid, const char *mode, const char *pattern)
{
    struct child *report = start(STOPFRAME, "report", "--format", "folded", "--mode", mode,
                                 "--process", scratch_printf("%d", pid));
    return folded_weight(child_finish(report)->output, pattern);
}

/* The kernel chooses who gets a connection, so the load goes on until one was seen at work. */
static void expect_workers(unsigned first)
{
    for (unsigned number = first; number < first + WORKERS; number++)
        await(weight_in(worker(number), "wait", IN_WORKER ".*epoll_p?wait") > 0);
    pid_t serving = 0;
    for (int64_t deadline_us = await_deadline_us();
         !serving || weight_in(serving, "cpu", IN_WORKER ".*;ngx_http_") == 0;
         await_pause(deadline_us, "a worker is sampled in a request"))
        for (unsigned count = 0; count < REQUESTS_BETWEEN_LOOKS; count++)
            serving = request();
    for (unsigned number = first; number < first + WORKERS; number++)
        assert_between(weight_in(worker(number), "wall", "^\\[truncated\\].*;ngx_"), 0, 0);
}

static void follow_through_a_reload(struct child *master)
{
    struct child *recorder = attach(master, EVERY_TICK, "-F", "500");
    await_stack("wait", FROM_MAIN ".*sigsuspend");
    expect_workers(0);

    kill(master->pid, SIGHUP);
    for (unsigned number = 0; number < WORKERS; number++)
        await(!is_alive(worker(number)));
    expect_workers(WORKERS);
    end_recorder(recorder);

    const char *threads = run(STOPFRAME, "report", "--view", "threads", "--mode", "wall")->output;
    for (unsigned number = 0; number < 2 * WORKERS; number++) {
        assert_matches(threads, scratch_printf("^(?=.* %d\\b).* nginx\\b", worker(number)));
        assert_false(is_traced(worker(number)));
    }
    assert_false(is_traced(master->pid));
    pid_t serving = request();
    assert_true(serving == worker(WORKERS) || serving == worker(WORKERS + 1));
    kill(master->pid, SIGQUIT);
    child_expect(master, 0);
    assert_lacks(scratch_read(LOG, NULL), "exited on signal");
}

TEST(workers_are_followed_through_a_reload)
{
    follow_through_a_reload(start_server("root root"));
}

TEST(workers_of_another_user_are_followed_through_a_reload)
{
    require_users();
    follow_through_a_reload(start_server("nobody nogroup"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(workers_are_followed_through_a_reload),
        scratch_test(workers_of_another_user_are_followed_through_a_reload),
    };
    return run_test_group(tests);
}
