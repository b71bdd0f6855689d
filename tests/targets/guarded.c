/* Makes a process hard to attach to, in the way that its argument names:
 *   undumpable     it is not dumpable
 *   later          it stops being dumpable at the first byte of input, and works on
 *   zombie         it has a child that has exited
 *   tracer NAME    it takes that name, and traces a child
 *   headless       its main thread exits
 *   churn          its threads come and go
 * Before "ready" it prints "pid" and the id of the process in question. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/targets/target.h"

static void announce(pid_t pid)
{
    printf("pid %d\n", pid);
    say("ready");
}

static pid_t start_zombie(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
    return child;
}

static pid_t start_tracee(const char *name)
{
    pid_t child = fork();
    if (child == 0) {
        await_end_of_input();
        _exit(0);
    }
    CHECK(prctl(PR_SET_NAME, name) == 0);
    CHECK(ptrace(PTRACE_SEIZE, child, 0, 0) == 0);
    return child;
}

static void *outlive_main_thread(void *main_thread)
{
    CHECK(pthread_join((pthread_t)main_thread, NULL) == 0);
    announce(getpid());
    await_end_of_input();
    exit(0);
}

static void *work_briefly(void *unused)
{
    spin(20000);
    return unused;
}

static void churn(void)
{
    announce(getpid());
    while (input_is_open())
        CHECK(pthread_join(start_thread(work_briefly, NULL), NULL) == 0);
}

static void turn_undumpable_later(void)
{
    announce(getpid());
    CHECK(read(STDIN_FILENO, &(char){0}, 1) == 1);
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    say("undumpable");
    while (input_is_open())
        burn(1000);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "undumpable") == 0) {
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
        announce(getpid());
    } else if (strcmp(argv[1], "later") == 0) {
        turn_undumpable_later();
    } else if (strcmp(argv[1], "zombie") == 0) {
        announce(start_zombie());
    } else if (strcmp(argv[1], "tracer") == 0) {
        announce(start_tracee(argv[2]));
    } else if (strcmp(argv[1], "headless") == 0) {
        start_thread(outlive_main_thread, (void *)pthread_self());
        pthread_exit(NULL);
    } else {
        CHECK(strcmp(argv[1], "churn") == 0);
        churn();
    }
    await_end_of_input();
    return 0;
}
