#include "sampler/batch.h"

#include "lib/base/privileges.h"
#include "lib/record/fields.h"
#include "sampler/access/preflight.h"
#include "sampler/cpu_monitor.h"
#include "sampler/goroutines/monitor.h"
#include "sampler/peer_monitor.h"
#include "sampler/sample_builder.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/wait_reason.h"
#include "sampler/target/watchdog/worker.h"

enum {
    TEXT_BLOCK_BYTES = 4096
};

struct result {
    const struct message *passed; /* or NULL for the record */
    struct record record;
};

/* All that the worker thread touches. If that thread hangs and is abandoned, it keeps this. */
struct work {
    struct tracer_link *link;
    struct sample_builder *builder;
    struct cpu_monitor *cpu_monitor;
    struct goroutine_monitor *goroutine_monitor;
    struct peer_monitor *peer_monitor;
    struct batch_findings findings;
    bool no_children;
    bool is_late;
    GArray *messages;
    GByteArray *parts; /* the bytes that they point into, once the worker is abandoned */
    GMutex mutex;      /* for the rest, while the worker runs */
    GArray *results;
    GStringChunk *texts;
    unsigned done_messages, done_results;
    bool is_given_up;
};

struct batch {
    struct tracer_link *link;
    struct batch_output output;
    struct work *work;
    struct worker *worker;
    bool is_running;
};

static void keep_result(struct work *work, struct result result)
{
    g_mutex_lock(&work->mutex);
    for (const struct field_layout *field = record_layouts[result.record.type];
         !result.passed && field->kind; field++) {
        const char **text = field_text(&result.record, field);
        if (field->kind == FIELD_TEXT)
            *text = g_string_chunk_insert(work->texts, *text);
    }
    g_array_append_val(work->results, result);
    g_mutex_unlock(&work->mutex);
}

static void keep_record(void *work, const struct record *record)
{
    keep_result(work, (struct result){.record = *record});
}

static bool waits_for_child(const struct raw_sample *raw)
{
    static const char *const calls[] = {"wait4", "waitid",        "waitpid", "vfork",
                                        "clone", "rt_sigsuspend", NULL};
    if (!raw->call_name || !g_strv_contains(calls, raw->call_name))
        return false;
    g_autoptr(GArray) children = procfs_children(raw->tid, raw->tid);
    return children->len > 0;
}

static void convert_capture(struct work *work, const struct message *message)
{
    const struct raw_sample *raw = &message->capture.raw;
    struct batch_findings *findings = &work->findings;
    struct feedback feedback;
    bool stackless = sample_builder_add_sample(work->builder, raw, &feedback)->depth == 0;
    link_send_feedback(work->link, message, feedback);
    peer_monitor_add_sample(work->peer_monitor, raw);
    if (work->no_children && !findings->waited_for_children)
        findings->waited_for_children = waits_for_child(raw);
    if (stackless && !raw->is_gap && !findings->lost_access)
        findings->lost_access = preflight_explain_lost_access(raw->tid);
}

/* It may be called twice. */
static void wind_up(struct work *work, const struct record *end)
{
    goroutine_monitor_add_record(work->goroutine_monitor, end);
    peer_monitor_add_record(work->peer_monitor, end);
    sample_builder_end_all(work->builder);
}

static void convert_record(struct work *work, const struct record *original)
{
    struct record record = *original;
    if (record.type == RECORD_END)
        wind_up(work, &record);
    else
        goroutine_monitor_add_record(work->goroutine_monitor, &record);
    peer_monitor_add_record(work->peer_monitor, &record);
    if (record.type == RECORD_PROCESS_END)
        sample_builder_end_process(work->builder, record.process_end.process);
    if (record.type == RECORD_COST)
        record.cost.profiler_cpu_us += sample_builder_take_child_cpu_us(work->builder);
    cpu_monitor_add(work->cpu_monitor, &record, work->is_late);
}

static void convert_program(struct work *work, const struct message *message)
{
    const struct program *program = &message->program;
    if (program->unsupported_name && !work->findings.lost_access)
        work->findings.lost_access =
            preflight_explain_architecture(program->pid, program->unsupported_name);
    goroutine_monitor_add_program(work->goroutine_monitor, program->process);
    link_send_feedback(work->link, message, sample_builder_add_program(work->builder, program));
}

static void convert(struct work *work, const struct message *message)
{
    wait_reason_set_file(NULL);
    if (message->type == MESSAGE_RECORD)
        convert_record(work, &message->record);
    else if (message->type == MESSAGE_PROGRAM)
        convert_program(work, message);
    else if (message->type == MESSAGE_CAPTURE)
        convert_capture(work, message);
    else
        keep_result(work, (struct result){.passed = message});
}

/* Notes that so many messages are done, with the results so far. False if the worker has been
 * abandoned. */
static bool commit(struct work *work, unsigned messages)
{
    g_mutex_lock(&work->mutex);
    work->done_messages = messages;
    work->done_results = work->results->len;
    bool is_wanted = !work->is_given_up;
    g_mutex_unlock(&work->mutex);
    return is_wanted;
}

static bool is_record(const struct message *message, enum record_type type)
{
    return message->type == MESSAGE_RECORD && message->record.type == type;
}

/* What the end adds goes before the last RECORD_COST, which can then count its time. After that
 * record it could also start one more file of a series. */
static void convert_at(struct work *work, unsigned index)
{
    const struct message *message = &g_array_index(work->messages, struct message, index);
    if (index + 1 < work->messages->len && is_record(message, RECORD_COST) &&
        is_record(message + 1, RECORD_END))
        wind_up(work, &message[1].record);
    convert(work, message);
}

static void convert_all(void *context)
{
    struct work *work = context;
    privileges_raise();
    bool is_wanted = true;
    for (unsigned index = 0; is_wanted && index < work->messages->len; index++) {
        convert_at(work, index);
        is_wanted = commit(work, index + 1);
    }
    if (is_wanted) {
        sample_builder_release_files(work->builder, work->is_late);
        goroutine_monitor_poll(work->goroutine_monitor);
    }
    if (is_wanted && !work->is_late)
        peer_monitor_poll(work->peer_monitor);
    commit(work, work->messages->len);
    privileges_lower();
}

struct batch *batch_create(struct tracer_link *link, struct batch_output output,
                           const struct sampler_options *options)
{
    struct work *work = g_new(struct work, 1);
    *work = (struct work){
        .link = link,
        .no_children = options->no_children,
        .messages = g_array_new(false, false, sizeof(struct message)),
        .results = g_array_new(false, false, sizeof(struct result)),
        .texts = g_string_chunk_new(TEXT_BLOCK_BYTES),
    };
    g_mutex_init(&work->mutex);
    work->builder = sample_builder_create((struct record_sink){keep_record, work});
    work->cpu_monitor = cpu_monitor_create((struct record_sink){keep_record, work});
    work->goroutine_monitor =
        goroutine_monitor_create(work->builder, options, (struct record_sink){keep_record, work});
    work->peer_monitor = peer_monitor_create((struct record_sink){keep_record, work});
    struct batch batch = {link, output, work, .worker = worker_create(convert_all, work)};
    return g_memdup2(&batch, sizeof batch);
}

static void work_destroy(struct work *work)
{
    goroutine_monitor_destroy(work->goroutine_monitor);
    peer_monitor_destroy(work->peer_monitor);
    sample_builder_destroy(work->builder);
    cpu_monitor_destroy(work->cpu_monitor);
    g_array_unref(work->messages);
    g_array_unref(work->results);
    g_string_chunk_free(work->texts);
    g_mutex_clear(&work->mutex);
    g_free(work->findings.lost_access);
    g_free(work);
}

bool batch_destroy(struct batch *batch)
{
    if (batch->is_running && !worker_await(batch->worker))
        batch->work = NULL;
    bool is_whole = batch->work != NULL;
    if (is_whole) {
        worker_destroy(batch->worker);
        work_destroy(batch->work);
    }
    g_free(batch);
    return is_whole;
}

static void deliver_unconverted(const struct batch_output *output, const struct message *message)
{
    const struct record_sink *sink = &output->sink;
    if (message->type == MESSAGE_RECORD)
        sink->accept(sink->context, &message->record);
    else if (message->type == MESSAGE_CAPTURE)
        sink->accept(sink->context,
                     &(struct record){RECORD_SAMPLE, .sample = message->capture.raw.record});
    else if (message->type != MESSAGE_PROGRAM)
        output->pass(sink->context, message);
}

static void deliver_results(const struct batch_output *output, const struct work *work)
{
    for (unsigned index = 0; index < work->done_results; index++) {
        const struct result *result = &g_array_index(work->results, struct result, index);
        if (result->passed)
            output->pass(output->sink.context, result->passed);
        else
            output->sink.accept(output->sink.context, &result->record);
    }
}

void batch_add(struct batch *batch, const struct message *message)
{
    if (batch->work)
        g_array_append_vals(batch->work->messages, message, 1);
    else
        deliver_unconverted(&batch->output, message);
}

void batch_start(struct batch *batch, bool is_late)
{
    if (!batch->work)
        return;
    batch->work->is_late = is_late;
    batch->is_running = true;
    worker_start(batch->worker);
}

bool batch_is_running(const struct batch *batch)
{
    return batch->is_running;
}

const struct batch_findings *batch_finish(struct batch *batch)
{
    struct work *work = batch->work;
    if (!worker_await(batch->worker))
        return NULL;
    batch->is_running = false;
    deliver_results(&batch->output, work);
    work->done_messages = work->done_results = 0;
    g_array_set_size(work->messages, 0);
    g_array_set_size(work->results, 0);
    g_string_chunk_clear(work->texts);
    return &work->findings;
}

char *batch_blocked_on(struct batch *batch, int64_t *stalled_ns)
{
    return worker_blocked_on(batch->worker, stalled_ns);
}

void batch_give_up(struct batch *batch)
{
    struct work *work = g_steal_pointer(&batch->work);
    batch->is_running = false;
    g_mutex_lock(&work->mutex);
    work->is_given_up = true;
    work->parts = link_take_buffer(batch->link);
    deliver_results(&batch->output, work);
    for (unsigned index = work->done_messages; index < work->messages->len; index++)
        deliver_unconverted(&batch->output, &g_array_index(work->messages, struct message, index));
    g_mutex_unlock(&work->mutex);
}
