#include "sampler.h"

#include <poll.h>
#include <unistd.h>

#include "privileges.h"
#include "sampler/access/admission.h"
#include "sampler/assembler.h"
#include "sampler/clock.h"
#include "sampler/cpu_supply.h"
#include "sampler/procfs/process.h"
#include "version.h"

struct sampler {
    struct record_sink sink;
    void (*log)(void *context, const char *line);
    struct tracer_link link;
    struct assembler *assembler;
    struct cpu_supply *supply;
    struct sampler_status status;
    int64_t reported_cpu_us;
    bool no_children;
    bool is_late;      /* more has come from the tracer than has been received */
    bool clock_stands; /* from a pause until the first tick after it */
};

/* Everything is delivered with privileges raised, but the caller's code runs without them. */
static void pass_to_sink(void *context, const struct record *record)
{
    const struct sampler *sampler = context;
    privileges_lower();
    sampler->sink.accept(sampler->sink.context, record);
    privileges_raise();
}

static void pass_to_log(const struct sampler *sampler, const char *line)
{
    privileges_lower();
    sampler->log(sampler->sink.context, line);
    privileges_raise();
}

/* The tracer keeps its accounts through a pause, so that they are even when it ends. What they tell
 * meanwhile is left out here. */
static void discount_pause(struct sampler *sampler, struct record *record)
{
    if (record->type == RECORD_PAUSE || record->type == RECORD_RESUME)
        sampler->status.paused = record->type == RECORD_PAUSE;
    if (record->type == RECORD_PAUSE || record->type == RECORD_TICK)
        sampler->clock_stands = record->type == RECORD_PAUSE;
    if (sampler->clock_stands && record->type == RECORD_THREAD_END)
        record->thread_end.cpu_us = record->thread_end.queue_us = 0;
    if (sampler->clock_stands && record->type == RECORD_COST)
        record->cost.profiler_cpu_us = 0;
}

static void deliver_record(struct sampler *sampler, struct record record)
{
    if (record.type == RECORD_COST) {
        int64_t cpu_us = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_US;
        record.cost.profiler_cpu_us += cpu_us - sampler->reported_cpu_us;
        sampler->reported_cpu_us = cpu_us;
    }
    discount_pause(sampler, &record);
    if (sampler->clock_stands && record.type == RECORD_PROCESS_CPU)
        return;
    if (record.type == RECORD_PROCESS_END)
        assembler_end_process(sampler->assembler, record.process_end.process);
    if (record.type == RECORD_END) {
        sampler->status.recording_ended = true;
        sampler->status.end_reason = record.end.reason;
    }
    cpu_supply_add(sampler->supply, &record, sampler->is_late);
}

static bool waits_for_child(const struct capture *capture)
{
    static const char *const calls[] = {"wait4", "waitid",        "waitpid",
                                        "vfork", "rt_sigsuspend", NULL};
    if (!capture->call_name || !g_strv_contains(calls, capture->call_name))
        return false;
    g_autoptr(GArray) children = procfs_children(capture->tid, capture->tid);
    return children->len > 0;
}

/* For a request that must not be dropped for want of room. */
static void insist(struct tracer_link *link, enum request_type type)
{
    if (link->requests < 0)
        return;
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = link->requests, .events = POLLOUT}, 1, -1));
    link_request(link, type, 0);
}

static void deliver(struct sampler *sampler, struct delivery *delivery)
{
    struct sampler_status *status = &sampler->status;
    if (delivery->type == MESSAGE_RECORD) {
        deliver_record(sampler, delivery->record);
    } else if (delivery->type == MESSAGE_PROGRAM) {
        assembler_add_program(sampler->assembler, &delivery->program);
    } else if (delivery->type == MESSAGE_CAPTURE) {
        if (sampler->clock_stands)
            delivery->capture.sample.cpu_us = delivery->capture.sample.queue_us = 0;
        bool stackless = assembler_add_capture(sampler->assembler, delivery)->depth == 0;
        if (sampler->no_children && !status->waited_for_children)
            status->waited_for_children = waits_for_child(&delivery->capture);
        if (stackless && !delivery->capture.is_gap && !status->lost_access)
            status->lost_access = admission_explain_loss(delivery->capture.tid);
    } else if (delivery->type == MESSAGE_LOG) {
        pass_to_log(sampler, delivery->log);
    } else if (delivery->type == MESSAGE_LOOKED) {
        insist(&sampler->link, REQUEST_GO_ON);
    } else if (delivery->type == MESSAGE_OUTCOME) {
        status->finished |= delivery->outcome.tracer_lingers;
        status->survivors = delivery->outcome.survivors;
        status->shortfall = delivery->outcome.shortfall;
        status->fate = delivery->outcome.fate;
        status->exit_status = delivery->outcome.exit_status;
    }
}

static void deliver_received(struct sampler *sampler)
{
    privileges_raise();
    for (struct delivery delivery; link_next(&sampler->link, &delivery);)
        deliver(sampler, &delivery);
    privileges_lower();
}

struct sampler *sampler_start(const struct sampler_options *options, struct record_sink sink,
                              GError **error)
{
    struct sampler *sampler = g_new0(struct sampler, 1);
    sampler->sink = sink;
    sampler->log = options->log;
    sampler->no_children = options->no_children;
    bool classic = options->unwinder == UNWINDER_LIBUNWIND;
    struct tracer_config config = {*options, .copy_stacks = !classic, .walk_stacks = classic};
    if (!link_open(&sampler->link, &config, error)) {
        sampler_destroy(sampler);
        return NULL;
    }
    privileges_limit(options->creates_files ? ROLE_ROTATING_UNWINDER : ROLE_UNWINDER);
    sampler->assembler =
        assembler_create(&sampler->link, (struct record_sink){pass_to_sink, sampler});
    sampler->supply = cpu_supply_create((struct record_sink){pass_to_sink, sampler});
    sampler->status.command_pid = sampler->link.start.command_pid;
    struct record_start start = {
        .unix_time_us = sampler->link.start.unix_time_us,
        .interval_ns = options->interval_ns,
        .stop_policy = options->stop_policy,
        .unwinder = options->unwinder,
        .launched = options->command != NULL,
        .host = g_get_host_name(),
        .version = STOPFRAME_VERSION,
        .has_accounts = true,
    };
    sink.accept(sink.context, &(struct record){RECORD_START, .start = start});
    deliver_received(sampler);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    g_clear_pointer(&sampler->assembler, assembler_destroy);
    g_clear_pointer(&sampler->supply, cpu_supply_destroy);
    link_close(&sampler->link);
    g_clear_error(&sampler->status.failure);
    g_free(sampler->status.lost_access);
    g_free(sampler);
}

int sampler_descriptor(const struct sampler *sampler)
{
    return sampler->link.messages;
}

void sampler_pump(struct sampler *sampler)
{
    struct sampler_status *status = &sampler->status;
    status->finished = !link_receive(&sampler->link);
    sampler->is_late =
        poll(&(struct pollfd){.fd = sampler->link.messages, .events = POLLIN}, 1, 0) > 0;
    deliver_received(sampler);
    if (!status->finished || status->recording_ended)
        return;
    failure_set(&status->failure, 0, "the tracer process %d died, so the recording ends here%s",
                sampler->link.tracer, link_cause_of_death(&sampler->link));
    privileges_raise();
    deliver_record(sampler, (struct record){RECORD_END, .end = {END_FAILURE}});
    privileges_lower();
}

void sampler_request_pause(struct sampler *sampler, bool paused)
{
    insist(&sampler->link, paused ? REQUEST_PAUSE : REQUEST_RESUME);
}

void sampler_request_retirement(struct sampler *sampler)
{
    insist(&sampler->link, REQUEST_RETIRE);
}

void sampler_request_end(struct sampler *sampler)
{
    link_request_end(&sampler->link);
}

const struct sampler_status *sampler_status(const struct sampler *sampler)
{
    return &sampler->status;
}
