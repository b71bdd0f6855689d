#include "lib/record/fields.h"

// clang-format off
#define AT(member) .offset = offsetof(struct record, member)
#define TEXT(member) {FIELD_TEXT, AT(member)}
#define NUMBER(member) {FIELD_NUMBER, NUMBER_ANY, AT(member)}
#define UP_TO(member, last, name) {FIELD_NUMBER, NUMBER_BOUNDED, AT(member), .max = (last), .title = (name)}
#define FLAG(member) UP_TO(member, 1, "flag")
#define TIME(member, name) UP_TO(member, RECORDING_MAX_TOTAL, name)
#define SUMMED(member, which) {FIELD_NUMBER, NUMBER_SUMMED, AT(member), .sum = SUM_##which}
#define REFERENCE(member, rule, type) {FIELD_NUMBER, REFERENCE_##rule, AT(member), .refers_to = RECORD_##type}
// NOLINTNEXTLINE(bugprone-macro-parentheses): a path of members cannot stand in them
#define PEER(member) UP_TO(member.pid, INT32_MAX, "process id"), TEXT(member.name), UP_TO(member.count, INT32_MAX, "number of processes")

const struct field_layout record_layouts[RECORD_TYPE_LIMIT][RECORD_MAX_FIELDS + 1] = {
    [RECORD_START] = {
        TIME(start.unix_time_us, "date"),
        NUMBER(start.interval_ns),
        UP_TO(start.stop_policy, STOP_ALL, "stop policy"),
        UP_TO(start.unwinder, UNWINDER_LIBUNWIND, "unwinder"),
        UP_TO(start.launched, 1, "launch flag"),
        TEXT(start.host), TEXT(start.version), NUMBER(start.series), NUMBER(start.part),
        UP_TO(start.has_accounts, 1, "flag for accounts")},
    [RECORD_TICK] = {
        SUMMED(tick.elapsed_us, ELAPSED), SUMMED(tick.taken, TICKS), SUMMED(tick.dropped, TICKS)},
    [RECORD_PROCESS] = {
        REFERENCE(process.process, SELF, PROCESS),
        UP_TO(process.pid, INT32_MAX, "process id"),
        REFERENCE(process.parent, OPTIONAL, PROCESS),
        UP_TO(process.architecture, ARCHITECTURE_AARCH64, "architecture"),
        UP_TO(process.cores, INT32_MAX, "number of cores"),
        TEXT(process.name), TEXT(process.command),
        UP_TO(process.rank_plus_one, INT32_MAX, "rank"), TEXT(process.program)},
    [RECORD_TITLE] = {REFERENCE(title.process, LIVE, PROCESS), TEXT(title.text)},
    [RECORD_PROCESS_CPU] = {
        REFERENCE(process_cpu.process, REQUIRED, PROCESS),
        SUMMED(process_cpu.cpu_us, CPU),
        SUMMED(process_cpu.user_us, KERNEL_COUNTS),
        SUMMED(process_cpu.kernel_us, KERNEL_COUNTS),
        SUMMED(process_cpu.minor_faults, KERNEL_COUNTS),
        SUMMED(process_cpu.major_faults, KERNEL_COUNTS),
        NUMBER(process_cpu.children_us)},
    [RECORD_PROCESS_END] = {
        REFERENCE(process_end.process, LIVE, PROCESS),
        UP_TO(process_end.ending.kind, ENDING_SIGNAL, "kind of ending"),
        UP_TO(process_end.ending.code, UINT8_MAX, "exit status"),
        FLAG(process_end.is_target)},
    [RECORD_THREAD] = {
        REFERENCE(thread.thread, SELF, THREAD),
        REFERENCE(thread.process, LIVE, PROCESS),
        UP_TO(thread.tid, INT32_MAX, "thread id"),
        TEXT(thread.name)},
    [RECORD_THREAD_END] = {
        REFERENCE(thread_end.thread, LIVE, THREAD),
        SUMMED(thread_end.cpu_us, CPU), SUMMED(thread_end.core_wait_us, CORE_WAIT),
        FLAG(thread_end.stayed_awake)},
    [RECORD_MODULE] = {
        UP_TO(module.kind, MODULE_SCRIPT, "kind of module"),
        TEXT(module.path), TEXT(module.build_id),
        NUMBER(module.file_bytes), NUMBER(module.modified_unix_ns), NUMBER(module.archive_offset)},
    [RECORD_MAPPING] = {
        REFERENCE(mapping.process, REQUIRED, PROCESS),
        REFERENCE(mapping.module, OPTIONAL, MODULE),
        NUMBER(mapping.start), NUMBER(mapping.bytes),
        NUMBER(mapping.file_offset), NUMBER(mapping.bias)},
    [RECORD_UNMAPPING] = {REFERENCE(unmapping.process, REQUIRED, PROCESS), NUMBER(unmapping.start)},
    [RECORD_FUNCTION] = {
        REFERENCE(function.module, REQUIRED, MODULE),
        NUMBER(function.address), NUMBER(function.bytes), TEXT(function.name), TEXT(function.unit),
        UP_TO(function.pid, INT32_MAX, "process id"), UP_TO(function.user, UINT32_MAX, "user id"),
        TEXT(function.source_name), TEXT(function.parameters), TEXT(function.file),
        UP_TO(function.line, UINT32_MAX, "line"), UP_TO(function.column, UINT32_MAX, "column"),
        FLAG(function.outranks_symbol)},
    [RECORD_LOCATION] = {
        REFERENCE(location.module, OPTIONAL, MODULE),
        REFERENCE(location.function, OPTIONAL, FUNCTION),
        NUMBER(location.address)},
    [RECORD_STACK] = {
        REFERENCE(stack.location, REQUIRED, LOCATION),
        NUMBER(stack.caller_distance), /* relative, so code that renumbers treats it apart */
        UP_TO(stack.end, STACK_END_LIMIT - 1, "end of a stack")},
    [RECORD_CALL] = {TEXT(call.name)},
    [RECORD_OBJECT] = {
        UP_TO(object.kind, OBJECT_KIND_LIMIT - 1, "kind of object"),
        REFERENCE(object.process, REQUIRED, PROCESS),
        NUMBER(object.value), TEXT(object.name),
        REFERENCE(object.module, OPTIONAL, MODULE),
        NUMBER(object.offset), NUMBER(object.device), NUMBER(object.inode),
        TEXT(object.file_system), FLAG(object.is_write_end), PEER(object.peer)},
    [RECORD_SAMPLE] = {
        REFERENCE(sample.thread, LIVE, THREAD),
        UP_TO(sample.state, THREAD_STATE_LIMIT - 1, "thread state"),
        REFERENCE(sample.stack, OPTIONAL, STACK),
        SUMMED(sample.cpu_us, CPU), SUMMED(sample.core_wait_us, CORE_WAIT),
        SUMMED(sample.pause_ns, STOPS),
        REFERENCE(sample.call, OPTIONAL, CALL),
        REFERENCE(sample.object, OPTIONAL, OBJECT),
        NUMBER(sample.timed), NUMBER(sample.waits_for_core),
        TIME(sample.age_us, "age of a sample"), SUMMED(sample.period_us, PERIODS),
        FLAG(sample.is_remote), FLAG(sample.stayed_awake),
        REFERENCE(sample.wchan, OPTIONAL, LOCATION),
        FLAG(sample.backs_off)},
    [RECORD_COST] = {
        SUMMED(cost.profiler_cpu_us, COSTS),
        SUMMED(cost.repaired_calls, COSTS), SUMMED(cost.unrepaired_calls, COSTS)},
    [RECORD_END] = {UP_TO(end.reason, END_REASON_LIMIT - 1, "reason to end")},
    [RECORD_LOCK] = {
        REFERENCE(lock.process, REQUIRED, PROCESS),
        NUMBER(lock.address),
        UP_TO(lock.kind, LOCK_KIND_LIMIT - 1, "kind of lock"),
        NUMBER(lock.offset),
        REFERENCE(lock.holder, OPTIONAL, THREAD)},
    [RECORD_RESUME] = {SUMMED(resume.paused_us, PAUSES)},
    [RECORD_CGROUP] = {
        REFERENCE(cgroup.process, REQUIRED, PROCESS),
        TEXT(cgroup.path),
        UP_TO(cgroup.cpuset_cores, INT32_MAX, "number of cores")},
    [RECORD_QUOTA] = {
        TIME(quota.span_us, "span of time"), TEXT(quota.path),
        TIME(quota.quota_us, "quota"), TIME(quota.period_us, "period of a quota"),
        SUMMED(quota.periods, KERNEL_COUNTS), NUMBER(quota.throttled_periods),
        SUMMED(quota.throttled_us, KERNEL_COUNTS)},
    [RECORD_STEAL] = {
        TIME(steal.span_us, "span of time"),
        SUMMED(steal.steal_us, KERNEL_COUNTS), SUMMED(steal.busy_us, KERNEL_COUNTS)},
    [RECORD_CHECKPOINT] = {
        NUMBER(checkpoint.frames), NUMBER(checkpoint.time_us),
        NUMBER(checkpoint.processes), NUMBER(checkpoint.threads), NUMBER(checkpoint.modules),
        NUMBER(checkpoint.functions), NUMBER(checkpoint.locations), NUMBER(checkpoint.stacks),
        NUMBER(checkpoint.calls), NUMBER(checkpoint.objects),
        NUMBER(checkpoint.unix_time_us), NUMBER(checkpoint.interval_ns),
        NUMBER(checkpoint.has_accounts)},
    [RECORD_GOROUTINE] = {
        REFERENCE(goroutine.process, REQUIRED, PROCESS),
        NUMBER(goroutine.id), TEXT(goroutine.state),
        REFERENCE(goroutine.stack, OPTIONAL, STACK),
        REFERENCE(goroutine.object, OPTIONAL, OBJECT),
        REFERENCE(goroutine.creator, OPTIONAL, STACK),
        FLAG(goroutine.is_locked), UP_TO(goroutine.tid, INT32_MAX, "thread id")},
    [RECORD_GOROUTINE_WAIT] = {
        REFERENCE(goroutine_wait.process, REQUIRED, PROCESS),
        TIME(goroutine_wait.span_us, "span of time"), TEXT(goroutine_wait.state),
        REFERENCE(goroutine_wait.stack, OPTIONAL, STACK),
        REFERENCE(goroutine_wait.object, OPTIONAL, OBJECT),
        SUMMED(goroutine_wait.wait_us, GOROUTINES), SUMMED(goroutine_wait.wakeups, GOROUTINES)},
    [RECORD_GOROUTINES_UNKNOWN] = {REFERENCE(goroutines_unknown.process, REQUIRED, PROCESS)},
    [RECORD_LATE_NAME] = {
        UP_TO(late_name.pid, INT32_MAX, "process id"),
        NUMBER(late_name.address), NUMBER(late_name.function_address), TEXT(late_name.name),
        FLAG(late_name.is_sure), TEXT(late_name.file), UP_TO(late_name.line, INT32_MAX, "line")},
    [RECORD_LINE] = {
        REFERENCE(line.module, REQUIRED, MODULE), NUMBER(line.address),
        UP_TO(line.level, RECORD_MAX_INLINED_DEPTH, "level of a line"),
        UP_TO(line.levels, RECORD_MAX_INLINED_DEPTH, "number of levels"),
        REFERENCE(line.function, OPTIONAL, FUNCTION),
        UP_TO(line.line, UINT32_MAX, "line"), TEXT(line.file)},
    [RECORD_REQUESTS] = {
        REFERENCE(requests.process, REQUIRED, PROCESS),
        TIME(requests.span_us, "span of time"), TEXT(requests.address), PEER(requests.peer),
        UP_TO(requests.count, INT32_MAX, "number of requests"),
        TIME(requests.longest_us, "age of a request"), FLAG(requests.is_inferred)},
    [RECORD_FILE_LOCK] = {
        TIME(file_lock.span_us, "span of time"),
        NUMBER(file_lock.device), NUMBER(file_lock.inode), PEER(file_lock.holder)},
    [RECORD_CORE_FILE] = {
        REFERENCE(core_file.process, LIVE, PROCESS),
        UP_TO(core_file.signal, UINT8_MAX, "signal"), UP_TO(core_file.tid, INT32_MAX, "thread id"),
        FLAG(core_file.has_code), UP_TO(core_file.code, UINT32_MAX, "code of a signal"),
        NUMBER(core_file.address), UP_TO(core_file.sender, INT32_MAX, "process id"),
        NUMBER(core_file.bytes), NUMBER(core_file.missing_bytes)},
};
// clang-format on

/* The types that other records can refer to. */
static const struct {
    const char *name;
    size_t count_offset;
} numbered_types[RECORD_TYPE_LIMIT] = {
    [RECORD_PROCESS] = {"process", offsetof(struct record_checkpoint, processes)},
    [RECORD_THREAD] = {"thread", offsetof(struct record_checkpoint, threads)},
    [RECORD_MODULE] = {"module", offsetof(struct record_checkpoint, modules)},
    [RECORD_FUNCTION] = {"function", offsetof(struct record_checkpoint, functions)},
    [RECORD_LOCATION] = {"location", offsetof(struct record_checkpoint, locations)},
    [RECORD_STACK] = {"stack", offsetof(struct record_checkpoint, stacks)},
    [RECORD_CALL] = {"call", offsetof(struct record_checkpoint, calls)},
    [RECORD_OBJECT] = {"object", offsetof(struct record_checkpoint, objects)},
};

bool is_definition(enum record_type type)
{
    return numbered_types[type].name && !is_task(type);
}

const char *numbered_type_name(enum record_type type)
{
    return numbered_types[type].name;
}

uint64_t *checkpoint_count(struct record_checkpoint *checkpoint, enum record_type type)
{
    void *count = (char *)checkpoint + numbered_types[type].count_offset;
    return numbered_types[type].name ? count : NULL;
}

void checkpoint_advance(struct record_checkpoint *checkpoint, const struct record *record)
{
    uint64_t *count = checkpoint_count(checkpoint, record->type);
    if (record->type == RECORD_START || record->type == RECORD_CHECKPOINT)
        checkpoint->frames++;
    else if (record->type == RECORD_TICK)
        checkpoint->time_us += record->tick.elapsed_us;
    else if (record->type == RECORD_RESUME)
        checkpoint->time_us += record->resume.paused_us;
    else if (record->type == RECORD_PROCESS)
        checkpoint->processes = MAX(checkpoint->processes, record->process.process);
    else if (record->type == RECORD_THREAD)
        checkpoint->threads = MAX(checkpoint->threads, record->thread.thread);
    else if (count)
        ++*count;
}
