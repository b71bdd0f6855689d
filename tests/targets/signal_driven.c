/* signal_driven COUNT [NAME]: lives on real-time signals from a child process and on timers, with
 * handlers on an alternate stack. Every signal must come once, in order, with its data, and nothing
 * about signals may have changed at the end. It takes at least COUNT, and goes on until its input
 * ends. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/targets/target.h"

enum {
    LAST = -1,
    TIMER_VALUE = 77,
};

static pid_t sender;
static volatile sig_atomic_t received, expiries, alarms, done;

static void on_queued(int signal, siginfo_t *info, void *context)
{
    stack_t stack;
    CHECK(signal == SIGRTMIN && context && sigaltstack(NULL, &stack) == 0);
    CHECK(stack.ss_flags & SS_ONSTACK);
    CHECK(info->si_code == SI_QUEUE && info->si_pid == sender);
    done = info->si_value.sival_int == LAST;
    CHECK(done || info->si_value.sival_int == received++);
}

static void on_timer(int signal, siginfo_t *info, void *context)
{
    CHECK(context);
    CHECK(signal == SIGPROF ? info->si_code == SI_KERNEL
                            : info->si_code == SI_TIMER && info->si_value.sival_int == TIMER_VALUE);
    alarms += signal == SIGPROF;
    expiries += signal != SIGPROF;
}

static void queue(pid_t receiver, int value)
{
    while (sigqueue(receiver, SIGRTMIN, (union sigval){value}) != 0) {
        CHECK(errno == EAGAIN);
        usleep(100);
    }
}

/* In bursts, so that the user's limit on queued signals is left for others too. */
static void keep_sending(pid_t receiver, int count, volatile const int *progress)
{
    for (int value = 0; value < count || value % 100 || input_is_open(); value++) {
        while (value - *progress > 500 && getppid() == receiver)
            usleep(50);
        queue(receiver, value);
    }
    queue(receiver, LAST);
    _exit(0);
}

struct settings {
    struct {
        void *handler;
        long flags;
        uint64_t mask;
    } actions[NSIG];
    sigset_t blocked;
    stack_t alternate;
    struct timespec timer_interval;
    struct timeval profiling_interval;
};

static void read_settings(struct settings *settings, timer_t timer)
{
    memset(settings, 0, sizeof *settings);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action = {0};
        sigaction(signal, NULL, &action);
        settings->actions[signal].handler = (void *)action.sa_handler;
        settings->actions[signal].flags = action.sa_flags;
        memcpy(&settings->actions[signal].mask, &action.sa_mask, sizeof(uint64_t));
    }
    struct itimerspec timer_setting;
    struct itimerval profiling;
    sigprocmask(SIG_BLOCK, NULL, &settings->blocked);
    sigaltstack(NULL, &settings->alternate);
    CHECK(timer_gettime(timer, &timer_setting) == 0 && getitimer(ITIMER_PROF, &profiling) == 0);
    settings->timer_interval = timer_setting.it_interval;
    settings->profiling_interval = profiling.it_interval;
}

static timer_t start_timers(void)
{
    struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGPROF, &action, NULL);
    sigaction(SIGRTMAX, &action, NULL);
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX, .sigev_value = {TIMER_VALUE}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    return timer;
}

KEEP_FRAME static void serve(volatile int *progress)
{
    while (!done || !alarms || !expiries) {
        spin(1000);
        *progress = received;
    }
}

int main(int argc, char **argv)
{
    static char alternate[1 << 17];
    static struct settings before, after;
    CHECK(argc > 1);
    int *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigset_t queued;
    sigemptyset(&queued);
    sigaddset(&queued, SIGRTMIN);
    sigprocmask(SIG_BLOCK, &queued, NULL);
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_sigaction = on_queued, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    pid_t self = getpid();
    if ((sender = fork()) == 0)
        keep_sending(self, atoi(argv[1]), progress);
    if (argc > 2)
        prctl(PR_SET_NAME, argv[2]);
    timer_t timer = start_timers();
    sigprocmask(SIG_UNBLOCK, &queued, NULL);
    read_settings(&before, timer);
    say("ready");
    serve(progress);
    read_settings(&after, timer);
    CHECK(memcmp((char *)&before, (char *)&after, sizeof before) == 0);
    printf("received %d\n", received);
    return waitpid(sender, NULL, 0) != sender;
}
