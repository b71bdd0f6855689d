#include "cli/interruption.h"

#include <glib.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "sampler.h"

enum {
    PATIENCE_SECONDS = SAMPLER_GRACE_SECONDS + 3
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static volatile sig_atomic_t received;
static atomic_uint received_count;
static atomic_int pause_signal;

static void note_signal(int signal)
{
    if (!received)
        setitimer(ITIMER_REAL, &(struct itimerval){{.tv_sec = 1}, {.tv_sec = PATIENCE_SECONDS}},
                  NULL);
    received = signal;
    received_count++;
}

static void break_call(int signal G_GNUC_UNUSED)
{
}

static sigset_t ending_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t index = 0; index < G_N_ELEMENTS(ending_signals); index++)
        sigaddset(&set, ending_signals[index]);
    return set;
}

void interruption_defer(sigset_t *original_mask)
{
    sigset_t set = ending_set();
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, original_mask);
}

void interruption_listen(void)
{
    /* nohup means it. A script's background job ignores SIGINT too, yet `kill -INT` should end it.
     */
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    struct sigaction ending = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t index = 0; index < G_N_ELEMENTS(ending_signals); index++)
        if (ending_signals[index] != SIGHUP || hangup.sa_handler != SIG_IGN)
            sigaction(ending_signals[index], &ending, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = break_call}, NULL);
    sigset_t set = ending_set();
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

int interruption_signal(void)
{
    return received;
}

unsigned interruption_count(void)
{
    return received_count;
}

void interruption_stop_listening(const sigset_t *original_mask)
{
    for (size_t index = 0; index < G_N_ELEMENTS(ending_signals); index++) {
        struct sigaction action;
        sigaction(ending_signals[index], NULL, &action);
        if (action.sa_handler == note_signal)
            signal(ending_signals[index], SIG_DFL);
    }
    if (received)
        raise(received);
    sigprocmask(SIG_SETMASK, original_mask, NULL);
}

static void mask_pauses(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    sigprocmask(how, &set, NULL);
}

static void note_pause_signal(int signal)
{
    pause_signal = signal;
}

void interruption_defer_pauses(void)
{
    mask_pauses(SIG_BLOCK);
}

void interruption_listen_for_pauses(void)
{
    struct sigaction action = {.sa_handler = note_pause_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    mask_pauses(SIG_UNBLOCK);
}

int interruption_take_pause_signal(void)
{
    return atomic_exchange(&pause_signal, 0);
}
