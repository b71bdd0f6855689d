#include "tests/bench/harness/captures.h"

#include "lib/base/clock.h"
#include "sampler/tracer/link/link.h"
#include "tests/support/child.h"

#define INTERVAL_NS (1 * NS_PER_MS)
#define PATIENCE_NS (60 * NS_PER_S)

static void keep_snapshot(struct captures *captures, struct snapshot snapshot)
{
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++) {
        struct memory_range *range = &snapshot.ranges[index];
        range->bytes = scratch_keep(g_memdup2(range->bytes, range->length));
    }
    g_array_append_val(captures->snapshots, snapshot);
}

static void accept_message(struct captures *captures, const struct message *message)
{
    const struct program *program = &message->program;
    const struct raw_sample *raw = &message->capture.raw;
    if (message->type == MESSAGE_PROGRAM) {
        captures->space = address_space_create(module_cache_create(), program->pid, NULL,
                                               program->architecture, program->initial_sp);
        address_space_refresh(captures->space);
    }
    if (message->type == MESSAGE_CAPTURE && raw->record.pause_ns > 0)
        keep_snapshot(captures, raw->snapshot);
}

struct captures captures_take(pid_t pid, unsigned count)
{
    struct tracer_config config = {
        {.pids = &pid, .pid_count = 1, .interval_ns = INTERVAL_NS, .duration_ns = PATIENCE_NS},
        .copy_stacks = true,
    };
    struct tracer_link link;
    GError *error = NULL;
    if (!link_open(&link, &config, &error))
        fail_test("%s\n", error->message);
    struct captures captures = {.snapshots = g_array_new(false, false, sizeof(struct snapshot))};
    do {
        for (struct message message; link_next(&link, &message);)
            accept_message(&captures, &message);
        if (captures.snapshots->len >= count)
            link_request_end(&link);
    } while (link_receive(&link));
    link_close(&link);
    if (captures.snapshots->len < count)
        fail_test("got only %u of %u stacks\n", captures.snapshots->len, count);
    g_array_set_size(captures.snapshots, count);
    return captures;
}
