/* How records lie in a file: what the writer and the reader must agree on. See stopframe-rec(5).
 *
 * A file is a header and then zstd frames, each with its content size and a checksum, and each
 * holding whole records. A record is its type, the length of its fields, and the fields. Types,
 * lengths and numbers are unsigned LEB128; a text ends with a zero byte. Fields missing at the end
 * are zero or empty. A reader skips types and trailing fields that it does not know, so adding
 * either needs no new format version. */
#pragma once

#include <stddef.h>

#include "lib/record/record.h"

/* The header is a skippable zstd frame, so that zstd(1) can unpack a recording. These bytes are
 * followed by the format version, in four bytes with the lowest first. */
#define RECORDING_MAGIC "\x53\x2a\x4d\x18\x10\0\0\0stopframe\0\0\0"

enum {
    RECORDING_VERSION = 2,
    RECORDING_MAGIC_BYTES = sizeof RECORDING_MAGIC - 1,
    RECORDING_HEADER_BYTES = RECORDING_MAGIC_BYTES + 4,
    RECORDING_MAX_FRAME_CONTENT_BYTES = 1 << 20,
};

/* The most content that the frames in the first file_bytes of a file may hold. It keeps the cost of
 * reading in proportion to a file's size. The writer pads with skippable frames to stay within it.
 */
enum {
    RECORDING_MAX_EXPANSION = 32
};

static inline uint64_t recording_content_allowance(uint64_t file_bytes)
{
    return RECORDING_MAX_FRAME_CONTENT_BYTES + RECORDING_MAX_EXPANSION * file_bytes;
}

enum field_kind {
    FIELD_NONE, /* ends a list of fields */
    FIELD_NUMBER,
    FIELD_TEXT,
};

struct field_layout {
    enum field_kind kind;
    size_t offset; /* in struct record */
};

enum {
    RECORD_MAX_FIELDS = 23
};

// clang-format off
#define NUMBER(member) {FIELD_NUMBER, offsetof(struct record, member)}
#define TEXT(member) {FIELD_TEXT, offsetof(struct record, member)}
// clang-format on

static const struct field_layout record_layouts[RECORD_TYPE_LIMIT][RECORD_MAX_FIELDS + 1] = {
    [RECORD_START] = {NUMBER(start.unix_time_us), NUMBER(start.interval_ns),
                      NUMBER(start.stop_policy), NUMBER(start.unwinder), NUMBER(start.launched),
                      TEXT(start.host), TEXT(start.version), NUMBER(start.series),
                      NUMBER(start.part), NUMBER(start.has_accounts)},
    [RECORD_TICK] = {NUMBER(tick.elapsed_us), NUMBER(tick.taken), NUMBER(tick.dropped)},
    [RECORD_PROCESS] = {NUMBER(process.process), NUMBER(process.pid), NUMBER(process.parent),
                        NUMBER(process.architecture), NUMBER(process.cores), TEXT(process.name),
                        TEXT(process.command), NUMBER(process.rank_plus_one)},
    [RECORD_PROCESS_CPU] = {NUMBER(process_cpu.process), NUMBER(process_cpu.cpu_us),
                            NUMBER(process_cpu.user_us), NUMBER(process_cpu.kernel_us),
                            NUMBER(process_cpu.minor_faults), NUMBER(process_cpu.major_faults)},
    [RECORD_PROCESS_END] = {NUMBER(process_end.process)},
    [RECORD_THREAD] = {NUMBER(thread.thread), NUMBER(thread.process), NUMBER(thread.tid),
                       TEXT(thread.name)},
    [RECORD_THREAD_END] = {NUMBER(thread_end.thread), NUMBER(thread_end.cpu_us),
                           NUMBER(thread_end.core_wait_us), NUMBER(thread_end.stayed_awake)},
    [RECORD_MODULE] = {NUMBER(module.kind), TEXT(module.path), TEXT(module.build_id),
                       NUMBER(module.file_bytes), NUMBER(module.modified_unix_ns)},
    [RECORD_MAPPING] = {NUMBER(mapping.process), NUMBER(mapping.module), NUMBER(mapping.start),
                        NUMBER(mapping.bytes), NUMBER(mapping.file_offset), NUMBER(mapping.bias)},
    [RECORD_UNMAPPING] = {NUMBER(unmapping.process), NUMBER(unmapping.start)},
    [RECORD_FUNCTION] = {NUMBER(function.module), NUMBER(function.address), NUMBER(function.bytes),
                         TEXT(function.name)},
    [RECORD_LOCATION] = {NUMBER(location.module), NUMBER(location.function),
                         NUMBER(location.address)},
    [RECORD_STACK] = {NUMBER(stack.location), NUMBER(stack.caller_distance), NUMBER(stack.end)},
    [RECORD_CALL] = {TEXT(call.name)},
    [RECORD_OBJECT] = {NUMBER(object.kind), NUMBER(object.process), NUMBER(object.value),
                       TEXT(object.name), NUMBER(object.module), NUMBER(object.offset)},
    [RECORD_SAMPLE] = {NUMBER(sample.thread), NUMBER(sample.state), NUMBER(sample.stack),
                       NUMBER(sample.cpu_us), NUMBER(sample.core_wait_us), NUMBER(sample.pause_ns),
                       NUMBER(sample.call), NUMBER(sample.object), NUMBER(sample.timed),
                       NUMBER(sample.waits_for_core), NUMBER(sample.age_us),
                       NUMBER(sample.period_us), NUMBER(sample.from_afar),
                       NUMBER(sample.stayed_awake), NUMBER(sample.wchan), NUMBER(sample.backs_off)},
    [RECORD_COST] = {NUMBER(cost.profiler_cpu_us), NUMBER(cost.repaired_calls),
                     NUMBER(cost.unrepaired_calls)},
    [RECORD_END] = {NUMBER(end.reason)},
    [RECORD_LOCK] = {NUMBER(lock.process), NUMBER(lock.address), NUMBER(lock.kind),
                     NUMBER(lock.offset), NUMBER(lock.holder)},
    [RECORD_RESUME] = {NUMBER(resume.paused_us)},
    [RECORD_CGROUP] = {NUMBER(cgroup.process), TEXT(cgroup.path), NUMBER(cgroup.cpuset_cores)},
    [RECORD_QUOTA] = {NUMBER(quota.span_us), TEXT(quota.path), NUMBER(quota.quota_us),
                      NUMBER(quota.period_us), NUMBER(quota.periods),
                      NUMBER(quota.throttled_periods), NUMBER(quota.throttled_us)},
    [RECORD_STEAL] = {NUMBER(steal.span_us), NUMBER(steal.steal_us), NUMBER(steal.busy_us)},
    [RECORD_CHECKPOINT] = {NUMBER(checkpoint.frames), NUMBER(checkpoint.time_us),
                           NUMBER(checkpoint.processes), NUMBER(checkpoint.threads),
                           NUMBER(checkpoint.modules), NUMBER(checkpoint.functions),
                           NUMBER(checkpoint.locations), NUMBER(checkpoint.stacks),
                           NUMBER(checkpoint.calls), NUMBER(checkpoint.objects),
                           NUMBER(checkpoint.unix_time_us), NUMBER(checkpoint.interval_ns),
                           NUMBER(checkpoint.has_accounts)},
};

#undef NUMBER
#undef TEXT

/* NULL for a type that is not numbered. */
static inline uint64_t *checkpoint_count(struct record_checkpoint *checkpoint,
                                         enum record_type type)
{
    switch (type) {
    case RECORD_PROCESS:
        return &checkpoint->processes;
    case RECORD_THREAD:
        return &checkpoint->threads;
    case RECORD_MODULE:
        return &checkpoint->modules;
    case RECORD_FUNCTION:
        return &checkpoint->functions;
    case RECORD_LOCATION:
        return &checkpoint->locations;
    case RECORD_STACK:
        return &checkpoint->stacks;
    case RECORD_CALL:
        return &checkpoint->calls;
    case RECORD_OBJECT:
        return &checkpoint->objects;
    default:
        return NULL;
    }
}

/* Makes it the checkpoint that could follow the record. */
static inline void checkpoint_advance(struct record_checkpoint *checkpoint,
                                      const struct record *record)
{
    uint64_t *count = checkpoint_count(checkpoint, record->type);
    if (record->type == RECORD_START || record->type == RECORD_CHECKPOINT)
        checkpoint->frames++;
    else if (record->type == RECORD_TICK)
        checkpoint->time_us += record->tick.elapsed_us;
    else if (record->type == RECORD_RESUME)
        checkpoint->time_us += record->resume.paused_us;
    else if (record->type == RECORD_PROCESS)
        *count = MAX(*count, record->process.process);
    else if (record->type == RECORD_THREAD)
        *count = MAX(*count, record->thread.thread);
    else if (count)
        ++*count;
}
