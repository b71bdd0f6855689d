#include "sampler/tracer/tracer.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/privileges.h"
#include "lib/base/resources.h"
#include "sampler/tracer/copy/feedback.h"
#include "sampler/tracer/dump.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/launch.h"
#include "sampler/tracer/tasks/exits.h"
#include "sampler/tracer/trace.h"

#define LINGER_NS (100 * NS_PER_MS)
/* How often results are looked for while nothing else is going on. */
#define RESULT_POLL_NS (250 * NS_PER_US)
#define FINAL_WAIT_NS (500 * NS_PER_MS)
/* How long a single moment waits, over all its ticks, for threads that need a core to stop. */
#define STOP_PATIENCE_NS (5 * NS_PER_S)

enum {
    /* A transfer that is slow but not blocked gets more time. */
    MAX_FINAL_WAITS = 10
};

struct tracer {
    const struct tracer_config *config;
    int requests;
    sigset_t waiting_mask; /* the signals that are blocked in ppoll */
    struct outbox outbox;
    struct task_table table;
    struct ticker ticker;
    int64_t resume_ns; /* it is to be paused until then */
    int64_t reaped_ns; /* when the children were last looked at */
    bool retired;
    bool end_requested;
    bool may_go_on;
};

/* A signalfd would wake the main thread at each of the stoppers' alarms. */
static volatile sig_atomic_t may_have_zombies, end_was_signalled;

static void note_signal(int signal)
{
    *(signal == SIGCHLD ? &may_have_zombies : &end_was_signalled) = true;
}

static void catch_signals(sigset_t *waiting_mask)
{
    const int signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
    sigfillset(waiting_mask);
    for (size_t index = 0; index < G_N_ELEMENTS(signals); index++) {
        sigaction(signals[index],
                  &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_NOCLDSTOP}, NULL);
        sigdelset(waiting_mask, signals[index]);
    }
}

static void read_requests(struct tracer *tracer)
{
    struct request requests[64];
    ssize_t bytes = read(tracer->requests, requests, sizeof requests);
    tracer->end_requested |= bytes == 0;
    outbox_note_event(&tracer->outbox, monotonic_ns());
    for (ssize_t index = 0; index < bytes / (ssize_t)sizeof *requests; index++) {
        enum request_type type = requests[index].type;
        tracer->may_go_on |= type == REQUEST_NEXT_PASS;
        tracer->retired |= type == REQUEST_RETIRE;
        if (type == REQUEST_RETIRE || type == REQUEST_PAUSE)
            tracer->resume_ns = SAMPLER_UNTIL_RESUMED;
        else if (type == REQUEST_RESUME && !tracer->retired)
            tracer->resume_ns = 0;
        else if (type == REQUEST_FEEDBACK)
            feedback_apply(&tracer->table, &requests[index]);
    }
}

/* The children are the launched command and its orphans. One that has called PTRACE_TRACEME is
 * released. Any other stop belongs to a stopper, and hides the remaining events for a moment. */
static void reap_children(struct tracer *tracer)
{
    tracer->reaped_ns = monotonic_ns();
    for (struct trace_event event; (may_have_zombies = trace_peek_event(&event));) {
        if (event.type == EVENT_EXITED) {
            ticker_pass_time(&tracer->ticker);
            exits_note_zombie(&tracer->table, event.tid, event.wait_status);
        }
        if (!trace_release(&event))
            return;
    }
}

/* Waits for one thing to happen, or for the deadline. */
static void serve(struct tracer *tracer, int64_t deadline_ns)
{
    outbox_send_if_due(&tracer->outbox);
    struct pollfd sources[] = {
        {.fd = tracer->end_requested ? -1 : tracer->requests, .events = POLLIN},
        {.fd = outbox_is_behind(&tracer->outbox) ? tracer->outbox.descriptor : -1,
         .events = POLLOUT},
    };
    struct timespec timeout = time_until(deadline_ns);
    ppoll(sources, G_N_ELEMENTS(sources), &timeout, &tracer->waiting_mask);
    tracer->end_requested |= end_was_signalled;
    if (may_have_zombies || monotonic_ns() - tracer->reaped_ns > LINGER_NS)
        reap_children(tracer);
    if (sources[0].revents)
        read_requests(tracer);
    outbox_send_if_due(&tracer->outbox);
}

static void pause_or_resume(struct tracer *tracer)
{
    bool is_to_pause = monotonic_ns() < tracer->resume_ns;
    if (is_to_pause && !tracer->ticker.paused)
        ticker_pause(&tracer->ticker);
    else if (!is_to_pause && tracer->ticker.paused)
        ticker_resume(&tracer->ticker);
}

static int64_t current_deadline_ns(const struct tracer *tracer)
{
    return tracer->ticker.paused && !tracer->retired ? INT64_MAX : tracer->ticker.schedule.end_ns;
}

/* A control group may get new processes at any time. */
static bool targets_have_exited(const struct tracer *tracer)
{
    return tracer->table.live_targets == 0 && !tracer->config->options.cgroup;
}

static enum end_reason sample(struct tracer *tracer)
{
    /* However short the duration, it gets its first tick. */
    for (bool first = true;; first = false) {
        int64_t due_ns = MIN(ticker_due_ns(&tracer->ticker), current_deadline_ns(tracer));
        serve(tracer, tracer->ticker.paused ? MIN(due_ns, tracer->resume_ns) : due_ns);
        if (targets_have_exited(tracer))
            return END_TARGET_EXITED;
        if (!first && monotonic_ns() >= current_deadline_ns(tracer))
            return END_DURATION;
        if (tracer->end_requested)
            return END_REQUESTED;
        pause_or_resume(tracer);
        ticker_run(&tracer->ticker);
    }
}

/* Waits for the stoppers' results. The longer that has taken, the less often it checks. */
static void serve_stoppers(struct tracer *tracer, int64_t since_ns, int64_t deadline_ns)
{
    int64_t now_ns = monotonic_ns();
    serve(tracer,
          MIN(deadline_ns, now_ns + CLAMP((now_ns - since_ns) / 8, RESULT_POLL_NS, LINGER_NS)));
    ticker_collect(&tracer->ticker);
}

static void await_stops(struct tracer *tracer, int64_t deadline_ns, bool heeds_end)
{
    int64_t since_ns = monotonic_ns();
    while (stoppers_are_busy(&tracer->ticker.stoppers) && !(heeds_end && tracer->end_requested) &&
           monotonic_ns() < deadline_ns)
        serve_stoppers(tracer, since_ns, deadline_ns);
    ticker_collect(&tracer->ticker);
}

/* Waits until the recorder has unwound this pass, and so has sent all its feedback. */
static void await_unwinder(struct tracer *tracer)
{
    tracer->may_go_on = false;
    outbox_add(&tracer->outbox, MESSAGE_PASS_ENDED, "", 0);
    while (!tracer->may_go_on && !tracer->end_requested)
        serve(tracer, monotonic_ns() + LINGER_NS);
}

static enum end_reason take_passes(struct tracer *tracer, struct dump *dump)
{
    while (!tracer->end_requested) {
        int64_t next_ns = dump_pass(dump);
        await_stops(tracer, dump->start_ns + STOP_PATIENCE_NS, true);
        await_unwinder(tracer);
        if (targets_have_exited(tracer))
            return END_TARGET_EXITED;
        if (dump_is_done(dump))
            return END_DURATION;
        while (!tracer->end_requested && monotonic_ns() < next_ns)
            serve(tracer, next_ns);
    }
    return END_REQUESTED;
}

static enum end_reason sample_moment(struct tracer *tracer)
{
    struct dump dump;
    dump_init(&dump, &tracer->ticker);
    enum end_reason reason = take_passes(tracer, &dump);
    dump_finish(&dump);
    return reason;
}

static bool await_exit(struct tracer *tracer)
{
    int64_t deadline_ns = monotonic_ns() + SAMPLER_GRACE_SECONDS * NS_PER_S;
    while (tracer->table.command_status < 0 && monotonic_ns() < deadline_ns)
        serve_stoppers(tracer, 0, deadline_ns);
    return tracer->table.command_status >= 0;
}

/* The command is our child and has not been reaped, so its pid cannot have been reused. */
static enum command_fate settle_command(struct tracer *tracer, enum end_reason reason)
{
    if (tracer->table.command_status >= 0)
        return FATE_EXITED;
    /* After Ctrl-C the command has had its own SIGINT, and may be on its way out. */
    if (reason != END_DURATION)
        return await_exit(tracer) ? FATE_EXITED : FATE_LEFT_RUNNING;
    if (tracer->config->options.keep_running)
        return FATE_LEFT_RUNNING;
    if (kill(tracer->table.command_pid, SIGTERM) != 0)
        return FATE_OUT_OF_REACH;
    if (await_exit(tracer))
        return FATE_TERMINATED;
    if (kill(tracer->table.command_pid, SIGKILL) != 0)
        return FATE_OUT_OF_REACH;
    await_exit(tracer);
    return FATE_KILLED;
}

struct transfers {
    unsigned count;
    bool moved; /* one has run, or wants to, since they were last counted */
    uint64_t cpu_ns;
};

static void count_transfer(void *tid G_GNUC_UNUSED, void *element, void *context)
{
    struct thread *thread = element;
    struct transfers *transfers = context;
    struct task_clock clock;
    struct task_stat stat;
    if (!thread->stops.is_completing || !task_read_clock(&thread->task, &clock) ||
        !task_read_stat(&thread->task, &stat))
        return;
    transfers->count++;
    transfers->moved |= stat.state == 'R';
    transfers->cpu_ns += clock.cpu_ns;
}

static struct transfers count_transfers(const struct tracer *tracer, uint64_t earlier_cpu_ns)
{
    struct transfers transfers = {0};
    g_hash_table_foreach(tracer->table.threads, count_transfer, &transfers);
    transfers.moved |= transfers.count > 0 && transfers.cpu_ns != earlier_cpu_ns;
    return transfers;
}

/* Waits briefly for pending stops and for transfers being finished. Transfers that are still
 * blocked then end with their count so far. Returns how many those were. */
static unsigned finish_stops(struct tracer *tracer)
{
    stoppers_close(&tracer->ticker.stoppers);
    struct transfers transfers = count_transfers(tracer, 0);
    unsigned rounds = 0;
    do {
        await_stops(tracer, monotonic_ns() + FINAL_WAIT_NS, false);
        transfers = count_transfers(tracer, transfers.cpu_ns);
    } while (++rounds < MAX_FINAL_WAITS && transfers.moved);
    stoppers_abandon_transfers(&tracer->ticker.stoppers);
    await_stops(tracer, monotonic_ns() + FINAL_WAIT_NS, false);
    return transfers.count;
}

static void finish(struct tracer *tracer, enum end_reason reason)
{
    unsigned abandoned = finish_stops(tracer);
    ticker_end(&tracer->ticker, reason);
    struct outcome outcome = {FATE_LEFT_RUNNING, .shortfall = tracer->ticker.shortfall};
    outcome.shortfall.transfers_abandoned = abandoned;
    outcome.shortfall.lacked_descriptors = tracer->table.lacked_descriptors;
    outcome.shortfall.hidden_processes = tracer->ticker.scan.group.most_hidden;
    stoppers_tell_shortfall(&tracer->ticker.stoppers, &outcome.shortfall);
    if (tracer->table.command_pid) {
        g_autoptr(GArray) descendants = children_list_descendants(&tracer->table);
        outcome.fate = settle_command(tracer, reason);
        outcome.exit_status = tracer->table.command_status;
        if (outcome.exit_status >= 0)
            children_find_survivors(descendants, &outcome.survivors);
    } else if (reason == END_TARGET_EXITED) {
        g_autoptr(GArray) descendants = children_list_descendants(&tracer->table);
        children_find_survivors(descendants, &outcome.survivors);
    }
    outcome.tracer_lingers = stoppers_are_busy(&tracer->ticker.stoppers);
    outbox_add(&tracer->outbox, MESSAGE_OUTCOME, &outcome, sizeof outcome);
    close(tracer->requests);
    tracer->requests = -1;
    await_stops(tracer, INT64_MAX, false);
}

static bool start(struct tracer *tracer, int messages)
{
    const struct sampler_options *options = &tracer->config->options;
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV); /* blocked, it would bypass the handler for lack of memory */
    sigprocmask(SIG_SETMASK, &all, NULL);
    /* If SIGCHLD were ignored, the command could not be waited for. */
    struct sigaction child_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    /* This allocates, and comes first so that a lack of memory leaves no command running. */
    outbox_init(&tracer->outbox, messages, options->log != NULL);
    struct start_report report = {.unix_time_us = g_get_real_time()};
    int64_t start_ns = monotonic_ns();
    if (options->command) {
        /* Orphans then stay the tracer's descendants, so that it can find them and Yama allows it
         * to trace them. */
        prctl(PR_SET_CHILD_SUBREAPER, !options->no_children);
        report.command_pid = launch_command(options, &child_action);
        report.launch_errno = errno;
    }
    isolate_tracer(&tracer->requests, &tracer->outbox.descriptor);
    privileges_limit_keeping(options->command ? ROLE_LAUNCHING_TRACER : ROLE_ATTACHING_TRACER,
                             CAPABILITY_FOR_KERNEL_STACKS);
    privileges_raise();
    catch_signals(&tracer->waiting_mask);
    task_table_init(&tracer->table, &tracer->outbox, !options->no_children);
    if (!report.launch_errno &&
        !ticker_init(&tracer->ticker, tracer->config, &tracer->table, start_ns)) {
        report.lacked_timer = tracer->ticker.stoppers.lacked_timer;
        report.start_errno = report.lacked_timer ? errno : resources_start_errno(errno);
    }
    outbox_add(&tracer->outbox, MESSAGE_STARTED, &report, sizeof report);
    if (report.launch_errno || report.start_errno)
        return false;
    if (options->command)
        task_table_add_process(&tracer->table, report.command_pid, true, true);
    for (unsigned index = 0; index < options->pid_count && !options->cgroup; index++)
        task_table_add_process(&tracer->table, options->pids[index], false, true);
    tracer->table.command_pid = report.command_pid;
    if (options->delay_ns) {
        tracer->resume_ns = start_ns + MIN(options->delay_ns, INT64_MAX - start_ns);
        ticker_pause(&tracer->ticker);
    }
    return true;
}

static void exit_for_memory(void)
{
    _exit(TRACER_OUT_OF_MEMORY);
}

void tracer_main(const struct tracer_config *config, int requests, int messages)
{
    static struct tracer tracer;
    resources_on_memory_failure(exit_for_memory);
    tracer.config = config;
    tracer.requests = requests;
    if (start(&tracer, messages))
        finish(&tracer, config->options.single_moment ? sample_moment(&tracer) : sample(&tracer));
    outbox_drain(&tracer.outbox);
    _exit(0);
}
