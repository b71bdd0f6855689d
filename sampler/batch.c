#include "sampler/batch.h"

#include "lib/base/privileges.h"
#include "lib/record/fields.h"
#include "sampler/access/preflight.h"
#include "sampler/assembler.h"
#include "sampler/cpu_supply.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/wait_reason.h"
#include "sampler/target/watchdog/worker.h"

enum {
    TEXT_BLOCK_BYTES = 4096
};

struct result {
    const struct delivery *passed; /* or NULL for the record */
    struct record record;
};

/* All that the worker thread touches. If that thread hangs and is abandoned, it keeps this. */
struct work {
    struct tracer_link *link;
    struct assembler *assembler;
    struct cpu_supply *supply;
    struct batch_findings findings;
    bool no_children;
    bool is_late;
    GArray *deliveries;
    GByteArray *parts; /* the bytes that they point into, once the worker is abandoned */
    GMutex mutex;      /* for the rest, while the worker runs */
    GArray *results;
    GStringChunk *texts;
    unsigned done_deliveries, done_results;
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
        const char **text = (const char **)((char *)&result.record + field->offset);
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
    static const char *const calls[] = {"wait4", "waitid",        "waitpid",
                                        "vfork", "rt_sigsuspend", NULL};
    if (!raw->call_name || !g_strv_contains(calls, raw->call_name))
        return false;
    g_autoptr(GArray) children = procfs_children(raw->tid, raw->tid);
    return children->len > 0;
}

static void convert_capture(struct work *work, const struct delivery *delivery)
{
    const struct raw_sample *raw = &delivery->capture.raw;
    struct batch_findings *findings = &work->findings;
    struct feedback feedback;
    bool stackless = assembler_add_capture(work->assembler, raw, &feedback)->depth == 0;
    link_send_feedback(work->link, delivery, feedback);
    if (work->no_children && !findings->waited_for_children)
        findings->waited_for_children = waits_for_child(raw);
    if (stackless && !raw->is_gap && !findings->lost_access)
        findings->lost_access = preflight_explain_lost_access(raw->tid);
}

static void convert_record(struct work *work, const struct record *record)
{
    if (record->type == RECORD_PROCESS_END)
        assembler_end_process(work->assembler, record->process_end.process);
    if (record->type == RECORD_END)
        assembler_end_all(work->assembler);
    cpu_supply_add(work->supply, record, work->is_late);
}

static void convert(struct work *work, const struct delivery *delivery)
{
    wait_reason_set_file(NULL);
    if (delivery->type == MESSAGE_RECORD)
        convert_record(work, &delivery->record);
    else if (delivery->type == MESSAGE_PROGRAM)
        link_send_feedback(work->link, delivery,
                           assembler_add_program(work->assembler, &delivery->program));
    else if (delivery->type == MESSAGE_CAPTURE)
        convert_capture(work, delivery);
    else
        keep_result(work, (struct result){.passed = delivery});
}

/* Notes that so many messages are done, with the results so far. False if the worker has been
 * abandoned. */
static bool commit(struct work *work, unsigned deliveries)
{
    g_mutex_lock(&work->mutex);
    work->done_deliveries = deliveries;
    work->done_results = work->results->len;
    bool is_wanted = !work->is_given_up;
    g_mutex_unlock(&work->mutex);
    return is_wanted;
}

static void convert_all(void *context)
{
    struct work *work = context;
    privileges_raise();
    bool is_wanted = true;
    for (unsigned index = 0; is_wanted && index < work->deliveries->len; index++) {
        convert(work, &g_array_index(work->deliveries, struct delivery, index));
        is_wanted = commit(work, index + 1);
    }
    if (is_wanted)
        assembler_release_files(work->assembler, work->is_late);
    commit(work, work->deliveries->len);
    privileges_lower();
}

struct batch *batch_create(struct tracer_link *link, struct batch_output output, bool no_children)
{
    struct work *work = g_new(struct work, 1);
    *work = (struct work){
        .link = link,
        .no_children = no_children,
        .deliveries = g_array_new(false, false, sizeof(struct delivery)),
        .results = g_array_new(false, false, sizeof(struct result)),
        .texts = g_string_chunk_new(TEXT_BLOCK_BYTES),
    };
    g_mutex_init(&work->mutex);
    work->assembler = assembler_create((struct record_sink){keep_record, work});
    work->supply = cpu_supply_create((struct record_sink){keep_record, work});
    struct batch batch = {link, output, work, .worker = worker_create(convert_all, work)};
    return g_memdup2(&batch, sizeof batch);
}

static void work_destroy(struct work *work)
{
    assembler_destroy(work->assembler);
    cpu_supply_destroy(work->supply);
    g_array_unref(work->deliveries);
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

static void deliver_unconverted(const struct batch_output *output, const struct delivery *delivery)
{
    const struct record_sink *sink = &output->sink;
    if (delivery->type == MESSAGE_RECORD)
        sink->accept(sink->context, &delivery->record);
    else if (delivery->type == MESSAGE_CAPTURE)
        sink->accept(sink->context,
                     &(struct record){RECORD_SAMPLE, .sample = delivery->capture.raw.record});
    else if (delivery->type != MESSAGE_PROGRAM)
        output->pass(sink->context, delivery);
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

void batch_add(struct batch *batch, const struct delivery *delivery)
{
    if (batch->work)
        g_array_append_vals(batch->work->deliveries, delivery, 1);
    else
        deliver_unconverted(&batch->output, delivery);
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
    work->done_deliveries = work->done_results = 0;
    g_array_set_size(work->deliveries, 0);
    g_array_set_size(work->results, 0);
    g_string_chunk_clear(work->texts);
    return &work->findings;
}

char *batch_obstacle(struct batch *batch, int64_t *stalled_ns)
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
    for (unsigned index = work->done_deliveries; index < work->deliveries->len; index++)
        deliver_unconverted(&batch->output,
                            &g_array_index(work->deliveries, struct delivery, index));
    g_mutex_unlock(&work->mutex);
}
