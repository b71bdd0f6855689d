#include "cli/on_rotate/runner.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/message.h"
#include "lib/base/clock.h"
#include "lib/base/figure.h"
#include "lib/base/privileges.h"
#include "lib/base/resources.h"
#include "lib/record/ending.h"
#include "sampler_options.h"

enum {
    MAX_RUNNING = 4,
    /* Each is spared by --keep, so this bounds the disk space while commands hang. */
    MAX_WAITING = 1000,
    SOCKET = STDERR_FILENO + 1,
};

struct job {
    pid_t pid; /* and its process group; 0 for a free place */
    char *path;
    int64_t start_ns;
    bool was_called_slow;
    int last_signal; /* that it was sent, or 0 */
};

struct runner {
    const struct on_rotate_options *options;
    pid_t recorder;
    sigset_t command_mask;
    struct sigaction child_action, terminate_action;
    struct job jobs[MAX_RUNNING];
    unsigned running;
    GQueue waiting; /* paths, oldest first */
    bool has_all_files;
};

static volatile sig_atomic_t was_terminated;

static bool send_report(enum runner_news news, const char *text)
{
    struct runner_report report = {.news = news};
    g_strlcpy(report.text, text, sizeof report.text);
    size_t bytes = offsetof(struct runner_report, text) + strlen(report.text) + 1;
    return send(SOCKET, &report, bytes, MSG_NOSIGNAL) > 0;
}

G_GNUC_PRINTF(1, 2) static void warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!send_report(RUNNER_WARNS, text))
        message("--on-rotate: %s", text);
}

static void release(char *path)
{
    send_report(RUNNER_IS_DONE, path);
    g_free(path);
}

G_GNUC_NORETURN static void become_command(const struct runner *runner, const char *path)
{
    char **command = runner->options->command;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)command);
    g_strv_builder_add(words, *path == '-' ? g_strconcat("./", path, NULL) : path);
    sigaction(SIGCHLD, &runner->child_action, NULL);
    sigaction(SIGTERM, &runner->terminate_action, NULL);
    sigprocmask(SIG_SETMASK, &runner->command_mask, NULL);
    execvp(command[0], g_strv_builder_end(words));
    int cause = errno;
    warn("cannot run %s: %s", command[0], failure_cause(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

/* Both processes make the group, since either may come first. */
static void start_job(struct runner *runner, struct job *job, char *path)
{
    pid_t pid = fork();
    if (pid < 0) {
        warn("cannot start %s for %s: %s", runner->options->command[0], path,
             resources_start_failure(errno));
        release(path);
        return;
    }
    setpgid(pid, pid);
    if (pid == 0)
        become_command(runner, path);
    *job = (struct job){pid, path, .start_ns = monotonic_ns()};
    runner->running++;
}

static void start_jobs(struct runner *runner)
{
    for (struct job *job = runner->jobs; job < runner->jobs + MAX_RUNNING; job++)
        while (!job->pid && runner->waiting.length > 0)
            start_job(runner, job, g_queue_pop_head(&runner->waiting));
}

static void signal_job(struct job *job, int signal)
{
    kill(-job->pid, job->last_signal = signal);
}

/* Until it is reaped, its id still names its own process group. */
static void end_job(struct runner *runner, struct job *job)
{
    if (job->last_signal)
        signal_job(job, SIGKILL);
    int wait_status = 0;
    waitpid(job->pid, &wait_status, 0);
    if (wait_status != 0 && !job->last_signal)
        warn("%s %s on %s", runner->options->command[0],
             ending_phrase(ending_from_wait_status(wait_status)).text, job->path);
    release(job->path);
    *job = (struct job){0};
    runner->running--;
}

/* The other children are orphans of the commands. */
static void reap(struct runner *runner)
{
    for (;;) {
        siginfo_t event = {0};
        if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT) != 0 || !event.si_pid)
            return;
        struct job *job = runner->jobs;
        while (job < runner->jobs + MAX_RUNNING && job->pid != event.si_pid)
            job++;
        if (job < runner->jobs + MAX_RUNNING)
            end_job(runner, job);
        else
            waitpid(event.si_pid, NULL, 0);
    }
}

/* Returns when it must be looked at again. */
static int64_t watch_job(const struct runner *runner, struct job *job)
{
    const struct on_rotate_options *options = runner->options;
    int64_t age_ns = monotonic_ns() - job->start_ns;
    int64_t kill_ns = options->timeout_ns + SAMPLER_GRACE_SECONDS * NS_PER_S;
    if (age_ns >= options->timeout_ns && !job->last_signal) {
        warn("%s has not finished with %s after %s, and is ended (see --on-rotate-timeout)",
             options->command[0], job->path, figure_us(options->timeout_ns / NS_PER_US).text);
        signal_job(job, SIGTERM);
    } else if (age_ns >= kill_ns && job->last_signal == SIGTERM) {
        signal_job(job, SIGKILL);
    } else if (age_ns >= options->slow_ns && !job->was_called_slow && !job->last_signal) {
        warn("%s is slow: it is still running on %s after %s", options->command[0], job->path,
             figure_us(options->slow_ns / NS_PER_US).text);
        job->was_called_slow = true;
    }
    if (job->last_signal)
        return job->last_signal == SIGKILL ? INT64_MAX : job->start_ns + kill_ns;
    return job->start_ns +
           MIN(job->was_called_slow ? INT64_MAX : options->slow_ns, options->timeout_ns);
}

static int64_t watch_jobs(struct runner *runner)
{
    int64_t next_ns = INT64_MAX;
    for (struct job *job = runner->jobs; job < runner->jobs + MAX_RUNNING; job++) {
        int64_t due_ns = job->pid ? watch_job(runner, job) : INT64_MAX;
        next_ns = MIN(next_ns, due_ns);
    }
    return next_ns;
}

/* A recorder that exits with reports unread causes one ECONNRESET, ahead of its last paths. */
static void receive_path(struct runner *runner)
{
    char path[PATH_MAX + NAME_MAX + 1] = "";
    ssize_t bytes = recv(SOCKET, path, sizeof path - 1, 0);
    runner->has_all_files = bytes == 0 || (bytes < 0 && errno != ECONNRESET);
    if (bytes > 0)
        g_queue_push_tail(&runner->waiting, g_strdup(path));
    if (runner->waiting.length <= MAX_WAITING)
        return;
    char *oldest = g_queue_pop_head(&runner->waiting);
    warn("%s is not run on %s, since %d newer files are waiting for it",
         runner->options->command[0], oldest, MAX_WAITING);
    release(oldest);
}

/* While the recorder lives, SIGTERM is meant for that, which still has a last file to hand over. */
static void heed_termination(struct runner *runner)
{
    if (was_terminated && getppid() != runner->recorder) {
        for (struct job *job = runner->jobs; job < runner->jobs + MAX_RUNNING; job++)
            if (job->pid)
                signal_job(job, SIGTERM);
        _exit(STATUS_OK);
    }
    was_terminated = false;
}

static void note_signal(int signal)
{
    was_terminated |= signal == SIGTERM;
}

/* Returns the mask for waiting. */
static sigset_t catch_signals(struct runner *runner)
{
    sigset_t mask;
    sigfillset(&mask);
    sigprocmask(SIG_SETMASK, &mask, &runner->command_mask);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, &runner->child_action);
    sigaction(SIGTERM, &action, &runner->terminate_action);
    sigdelset(&mask, SIGCHLD);
    sigdelset(&mask, SIGTERM);
    return mask;
}

/* In a session of its own, Ctrl-C reaches no command. As their reaper, it keeps their orphans among
 * its descendants, which are not sampled. */
static void isolate(int socket)
{
    setsid();
    prctl(PR_SET_NAME, "sf-on-rotate");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    privileges_prepare_exec();
    privileges_drop_granted();
    dup2(socket, SOCKET);
    fcntl(SOCKET, F_SETFD, FD_CLOEXEC);
    closefrom(SOCKET + 1);
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
}

void runner_main(const struct on_rotate_options *options, pid_t recorder, int socket)
{
    struct runner runner = {options, .recorder = recorder};
    sigset_t waiting_mask = catch_signals(&runner);
    isolate(socket);
    while (!runner.has_all_files || runner.running > 0) {
        struct pollfd source = {runner.has_all_files ? -1 : SOCKET, .events = POLLIN};
        struct timespec timeout = time_until(watch_jobs(&runner));
        if (ppoll(&source, 1, &timeout, &waiting_mask) > 0)
            receive_path(&runner);
        heed_termination(&runner);
        reap(&runner);
        start_jobs(&runner);
    }
    _exit(STATUS_OK);
}
