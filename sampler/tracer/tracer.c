#include "sampler/tracer/tracer.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "privileges.h"
#include "sampler/clock.h"
#include "sampler/tracer/isolation.h"
#include "sampler/tracer/launch.h"
#include "sampler/tracer/looker.h"
#include "sampler/tracer/trace.h"
#include "sampler/tracer/walk.h"
#include "sampler/tracer/witness.h"

#define LINGER_NS (100 * NS_PER_MS)
/* How long a single moment waits, over all its ticks, for threads that need a core to stop. */
#define STOP_PATIENCE_NS (5 * NS_PER_S)

struct tracer {
    const struct tracer_config *config;
    int requests;
    int signals;
    struct outbox outbox;
    struct roster roster;
    struct stopper stopper;
    struct ticker ticker;
    int64_t deadline_ns;
    int64_t resume_ns; /* it is to be paused until then */
    bool retired;
    bool end_requested;
    bool may_go_on;
};

static void forget_code(struct process *process)
{
    g_clear_pointer(&process->walk, walk_space_destroy);
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = process->threads->pdata[index];
        g_clear_pointer(&thread->walk, walk_thread_destroy);
    }
}

static void grant(struct thread *thread, const struct request *request)
{
    enum request_type type = request->type;
    if (type == REQUEST_STACK_EXTENT) {
        stack_bounds_learn(&thread->bounds, request->extent);
        return;
    }
    if (type == REQUEST_FORGET_CODE) {
        forget_code(thread->process);
        return;
    }
    if (type == REQUEST_OTHER_STACK) {
        thread->at_rest &= thread->bounds.switched_frame == request->frame_address;
        thread->bounds.switched_frame = request->frame_address;
        return;
    }
    if (type == REQUEST_FIND_MODULES) {
        thread->at_rest &= !witness_reconsider(thread, request->taken_ns);
        return;
    }
    /* Its next look takes the stack again, unless it has been asked before to no avail. */
    thread->at_rest &= type == REQUEST_REGISTERS && thread->needs_registers;
    thread->needs_registers |= type == REQUEST_REGISTERS;
    thread->process->switches_stacks |= type == REQUEST_BOTH_STACKS;
    if (type == REQUEST_LARGER_COPY)
        stack_bounds_grow(&thread->bounds, request->copy_growth);
}

static void read_requests(struct tracer *tracer)
{
    struct request requests[64];
    ssize_t bytes = read(tracer->requests, requests, sizeof requests);
    tracer->end_requested |= bytes == 0;
    for (ssize_t index = 0; index < bytes / (ssize_t)sizeof *requests; index++) {
        struct thread *thread = roster_find_thread(&tracer->roster, requests[index].tid);
        enum request_type type = requests[index].type;
        tracer->may_go_on |= type == REQUEST_GO_ON;
        tracer->retired |= type == REQUEST_RETIRE;
        if (tracer->retired || type == REQUEST_PAUSE)
            tracer->resume_ns = SAMPLER_UNTIL_RESUMED;
        else if (type == REQUEST_RESUME)
            tracer->resume_ns = 0;
        if (thread)
            grant(thread, &requests[index]);
    }
}

static void read_signals(struct tracer *tracer)
{
    struct signalfd_siginfo signal;
    if (read(tracer->signals, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGCHLD)
        stopper_handle_events(&tracer->stopper);
    else
        tracer->end_requested = true;
}

/* Waits for one thing to happen, or for the deadline. */
static void serve(struct tracer *tracer, int64_t deadline_ns)
{
    outbox_send(&tracer->outbox);
    struct pollfd sources[] = {
        {.fd = tracer->signals, .events = POLLIN},
        {.fd = tracer->end_requested ? -1 : tracer->requests, .events = POLLIN},
        {.fd = outbox_is_empty(&tracer->outbox) ? -1 : tracer->outbox.descriptor,
         .events = POLLOUT},
    };
    struct timespec timeout = time_until(deadline_ns);
    ppoll(sources, G_N_ELEMENTS(sources), &timeout, NULL);
    if (sources[0].revents) {
        ticker_pass_time(&tracer->ticker);
        read_signals(tracer);
    }
    if (sources[1].revents)
        read_requests(tracer);
    outbox_send(&tracer->outbox);
}

static void pause_or_resume(struct tracer *tracer)
{
    bool is_to_pause = monotonic_ns() < tracer->resume_ns;
    if (is_to_pause && !tracer->ticker.paused) {
        ticker_pause(&tracer->ticker);
    } else if (!is_to_pause && tracer->ticker.paused) {
        int64_t paused_ns = ticker_resume(&tracer->ticker);
        tracer->deadline_ns += MIN(paused_ns, INT64_MAX - tracer->deadline_ns);
    }
}

static int64_t current_deadline_ns(const struct tracer *tracer)
{
    return tracer->ticker.paused && !tracer->retired ? INT64_MAX : tracer->deadline_ns;
}

static enum end_reason sample(struct tracer *tracer)
{
    /* However short the duration, it gets its first tick. */
    for (bool first = true;; first = false) {
        int64_t due_ns = MIN(ticker_due_ns(&tracer->ticker), current_deadline_ns(tracer));
        serve(tracer, tracer->ticker.paused ? MIN(due_ns, tracer->resume_ns) : due_ns);
        if (tracer->roster.live_targets == 0)
            return END_TARGET_EXITED;
        if (!first && monotonic_ns() >= current_deadline_ns(tracer))
            return END_DURATION;
        if (tracer->end_requested)
            return END_REQUESTED;
        pause_or_resume(tracer);
        ticker_run(&tracer->ticker);
    }
}

static void await_stops(struct tracer *tracer, int64_t deadline_ns)
{
    while (tracer->stopper.pending->len > 0 && !tracer->end_requested &&
           monotonic_ns() < deadline_ns) {
        serve(tracer, MIN(deadline_ns, monotonic_ns() + LINGER_NS));
        stopper_prune(&tracer->stopper);
    }
}

/* The unwinder's requests for better stacks come before its answer. */
static void await_unwinder(struct tracer *tracer)
{
    tracer->may_go_on = false;
    outbox_add(&tracer->outbox, MESSAGE_LOOKED, "", 0);
    while (!tracer->may_go_on && !tracer->end_requested)
        serve(tracer, monotonic_ns() + LINGER_NS);
}

static enum end_reason keep_looking(struct tracer *tracer, struct looker *looker)
{
    while (!tracer->end_requested) {
        int64_t next_ns = looker_look(looker);
        await_stops(tracer, looker->start_ns + STOP_PATIENCE_NS);
        await_unwinder(tracer);
        if (tracer->roster.live_targets == 0)
            return END_TARGET_EXITED;
        if (looker_is_done(looker))
            return END_DURATION;
        while (!tracer->end_requested && monotonic_ns() < next_ns)
            serve(tracer, next_ns);
    }
    return END_REQUESTED;
}

static enum end_reason sample_moment(struct tracer *tracer)
{
    struct looker looker;
    looker_init(&looker, &tracer->ticker);
    enum end_reason reason = keep_looking(tracer, &looker);
    looker_finish(&looker);
    return reason;
}

static bool await_exit(struct tracer *tracer)
{
    int64_t deadline_ns = monotonic_ns() + SAMPLER_GRACE_SECONDS * NS_PER_S;
    while (tracer->roster.command_status < 0 && monotonic_ns() < deadline_ns)
        serve(tracer, deadline_ns);
    return tracer->roster.command_status >= 0;
}

/* The command is our child and has not been reaped, so its pid cannot have been reused. */
static enum command_fate settle_command(struct tracer *tracer, enum end_reason reason)
{
    if (tracer->roster.command_status >= 0)
        return FATE_EXITED;
    /* After Ctrl-C the command has had its own SIGINT, and may be on its way out. */
    if (reason != END_DURATION)
        return await_exit(tracer) ? FATE_EXITED : FATE_LEFT_RUNNING;
    if (tracer->config->options.keep_running)
        return FATE_LEFT_RUNNING;
    if (kill(tracer->roster.command_pid, SIGTERM) != 0)
        return FATE_OUT_OF_REACH;
    if (await_exit(tracer))
        return FATE_TERMINATED;
    if (kill(tracer->roster.command_pid, SIGKILL) != 0)
        return FATE_OUT_OF_REACH;
    await_exit(tracer);
    return FATE_KILLED;
}

static void finish(struct tracer *tracer, enum end_reason reason)
{
    stopper_finish(&tracer->stopper);
    ticker_end(&tracer->ticker, reason);
    struct outcome outcome = {FATE_LEFT_RUNNING, .shortfall = tracer->ticker.shortfall};
    outcome.shortfall.transfers_abandoned = tracer->stopper.repairer.abandoned;
    outcome.shortfall.lacked_descriptors = tracer->roster.lacked_descriptors;
    if (tracer->roster.command_pid) {
        g_autoptr(GArray) descendants = kin_list_descendants(&tracer->roster);
        outcome.fate = settle_command(tracer, reason);
        outcome.exit_status = tracer->roster.command_status;
        if (outcome.exit_status >= 0)
            kin_find_survivors(descendants, &outcome.survivors);
    } else if (reason == END_TARGET_EXITED) {
        g_autoptr(GArray) descendants = kin_list_descendants(&tracer->roster);
        kin_find_survivors(descendants, &outcome.survivors);
    }
    outcome.tracer_lingers = stopper_is_busy(&tracer->stopper);
    outbox_add(&tracer->outbox, MESSAGE_OUTCOME, &outcome, sizeof outcome);
    while (stopper_is_busy(&tracer->stopper)) {
        serve(tracer, monotonic_ns() + LINGER_NS);
        stopper_prune(&tracer->stopper);
    }
}

static int open_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

static bool start(struct tracer *tracer, int messages)
{
    const struct sampler_options *options = &tracer->config->options;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct sigaction child_action;
    trace_init(&child_action);
    struct start_report report = {.unix_time_us = g_get_real_time()};
    int64_t start_ns = monotonic_ns();
    if (options->command) {
        /* Orphans then stay in sight, and stay descendants, as Yama may require. */
        prctl(PR_SET_CHILD_SUBREAPER, !options->no_children);
        report.command_pid = launch_command(options, &child_action);
        report.launch_errno = errno;
    }
    isolate_tracer(&tracer->requests, &messages);
    privileges_limit(options->command ? ROLE_LAUNCHING_TRACER : ROLE_ATTACHING_TRACER);
    privileges_raise();
    tracer->signals = open_signals();
    outbox_init(&tracer->outbox, messages, options->log != NULL);
    outbox_add(&tracer->outbox, MESSAGE_STARTED, &report, sizeof report);
    roster_init(&tracer->roster, &tracer->outbox, !options->no_children);
    if (report.launch_errno)
        return false;
    if (options->command)
        roster_add_process(&tracer->roster, report.command_pid, true, true);
    for (unsigned index = 0; index < options->pid_count; index++)
        roster_add_process(&tracer->roster, options->pids[index], false, true);
    tracer->roster.command_pid = report.command_pid;
    stopper_init(&tracer->stopper, tracer->config, &tracer->roster);
    ticker_init(&tracer->ticker, &tracer->stopper, start_ns);
    if (options->delay_ns) {
        tracer->resume_ns = start_ns + MIN(options->delay_ns, INT64_MAX - start_ns);
        ticker_pause(&tracer->ticker);
    }
    trace_start_watchdog();
    tracer->deadline_ns = options->duration_ns ? start_ns + options->duration_ns : INT64_MAX;
    return true;
}

void tracer_main(const struct tracer_config *config, int requests, int messages)
{
    struct tracer tracer = {.config = config, .requests = requests};
    if (start(&tracer, messages))
        finish(&tracer, config->options.single_moment ? sample_moment(&tracer) : sample(&tracer));
    outbox_drain(&tracer.outbox);
    _exit(0);
}
