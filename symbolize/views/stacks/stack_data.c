#include "symbolize/views/stacks/stack_data.h"

#include <inttypes.h>
#include <math.h>

#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/waits/wait_groups.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/views/stacks/core_files.h"
#include "symbolize/views/stacks/stack_frames.h"

static const struct column thread_columns[] = {
    FIELD(NUMBER, "stack"),    FIELD(WORD, "host"),         FIELD(NUMBER, "pid"),
    FIELD(WORD, "process"),    FIELD(NUMBER, "tid"),        FIELD(WORD, "thread"),
    FIELD(WORD, "state"),      FIELD(WORD, "call"),         FIELD(WORD, "cause"),
    FIELD(WORD, "object"),     FIELD(NUMBER, "holder_pid"), FIELD(NUMBER, "holder_tid"),
    FIELD(NUMBER, "deadlock"), FIELD(WORD, "function"),     FIELD(WORD, "file"),
    FIELD(NUMBER, "line"),     FIELD(WORD, "stack_end"),    FIELD(REAL, "rank"),
    FIELD(WORD, "mpi_call"),   FIELD(WORD, "wchan"),        FIELD(NUMBER, "peer_pid"),
    FIELD(WORD, "peer"),       FIELD(WORD, "signal"),       {0},
};

static const struct column frame_columns[] = {
    FIELD(NUMBER, "stack"), FIELD(COUNT, "depth"),  FIELD(WORD, "function"),
    FIELD(FLAG, "inlined"), FIELD(WORD, "file"),    FIELD(NUMBER, "line"),
    FIELD(WORD, "module"),  FIELD(WORD, "address"), {0},
};

static const struct column cycle_columns[] = {
    FIELD(NUMBER, "deadlock"),
    FIELD(WORD, "host"),
    FIELD(NUMBER, "pid"),
    FIELD(NUMBER, "tid"),
    FIELD(WORD, "thread"),
    FIELD(WORD, "cause"),
    FIELD(WORD, "object"),
    FIELD(NUMBER, "holder_pid"),
    FIELD(NUMBER, "holder_tid"),
    FIELD(WORD, "function"),
    FIELD(WORD, "file"),
    FIELD(NUMBER, "line"),
    {0},
};

/* What the tables of threads and of cycles both say. */
struct thread_cells {
    union cell host, pid, tid, name, cause, object, holder_pid, holder_tid, function, file, line;
};

static struct thread_cells describe(const struct profile *profile, uint32_t thread,
                                    const struct final_state *at_end)
{
    const struct profile_sample *sample = at_end->sample;
    const struct profile_process *process = thread_process(profile, thread);
    const struct profile_frame *frame =
        profile_frame(profile, program_frame(profile, sample->stack));
    bool has_stack = stack_has_code(profile, sample->stack);
    uint32_t object = awaited_object(sample);
    return (struct thread_cells){
        .host.text = thread_recording(profile, thread)->start.host,
        .pid.number = process->pid,
        .tid.number = profile_thread(profile, thread)->tid,
        .name.text = profile_thread(profile, thread)->name,
        .cause.text = sample->state == THREAD_RUNNING ? "" : wait_cause_name(sample->cause),
        .object.text = object ? profile_object(profile, object)->name : "",
        .holder_pid.number = thread_process(profile, at_end->holder)->pid,
        .holder_tid.number = profile_thread(profile, at_end->holder)->tid,
        .function.text = has_stack ? profile_function(profile, frame->function)->name : "",
        .file.text = frame->file,
        .line.number = frame->line,
    };
}

static void add_threads(const struct view_request *request, struct block *table,
                        const struct stack_groups *groups, uint32_t number, const char *stack_end)
{
    const struct profile *profile = request->profile;
    const struct stack_group *group = stack_group(groups, number);
    for (unsigned index = 0; index < group->threads->len; index++) {
        uint32_t thread = group_thread(group, index);
        struct thread_cells its = describe(profile, thread, &groups->final_states[thread]);
        const struct profile_sample *sample = groups->final_states[thread].sample;
        struct frame_walk call = groups->job.calls[sample->stack];
        struct profile_peer peer = profile_object(profile, awaited_object(sample))->peer;
        uint32_t rank_plus_one = thread_process(profile, thread)->rank_plus_one;
        table_add_row(
            table, {number}, its.host, its.pid, {.text = thread_process(profile, thread)->name},
            its.tid, its.name, {.text = thread_state_name(sample->state)},
            {.text = profile_call(profile, sample->call)}, its.cause, its.object, its.holder_pid,
            its.holder_tid, {groups->roles[thread].cycle}, its.function, its.file, its.line,
            {.text = stack_end}, {.real = rank_plus_one ? rank_plus_one - 1.0 : NAN},
            {.text = call.stack ? mpi_call_name(profile, call.frame) : ""},
            {.text = wchan_name(profile, sample)}, {peer.pid}, {.text = peer.name},
            {.text = signal_of_thread(request, thread)});
    }
}

const char *add_frame_data(const struct view_request *request, struct block *table, uint32_t number,
                           uint32_t stack)
{
    const struct profile *profile = request->profile;
    struct stack_listing listing = list_stack(request, stack);
    g_autoptr(GArray) lines = listing.lines;
    for (unsigned depth = 0; depth < lines->len; depth++) {
        struct stack_line line = g_array_index(lines, struct stack_line, depth);
        const struct profile_location *location = profile_location(profile, line.location);
        const struct profile_frame *frame = profile_frame(profile, line.frame);
        table_add_row(
            table, {number}, {depth}, {.text = profile_function(profile, frame->function)->name},
            {line.inlined}, {.text = frame->file}, {frame->line},
            {.text = profile_module(profile, location->module)->path},
            {.text = is_kernel_function(profile, frame->function)
                         ? ""
                         : document_printf(request->document, "0x%" PRIx64, location->address)});
    }
    return listing.ending->key;
}

static void add_cycle(const struct profile *profile, struct block *table,
                      const struct stack_groups *groups, uint32_t number)
{
    const struct lock_cycle *cycle = lock_cycle(groups, number);
    uint32_t thread = cycle->first_thread;
    for (uint32_t step = 0; step < cycle->length; step++) {
        struct thread_cells its = describe(profile, thread, &groups->final_states[thread]);
        table_add_row(table, {number}, its.host, its.pid, its.tid, its.name, its.cause, its.object,
                      its.holder_pid, its.holder_tid, its.function, its.file, its.line);
        thread = groups->final_states[thread].holder;
    }
}

struct block *add_stack_data(const struct view_request *request, const struct stack_groups *groups,
                             unsigned count)
{
    struct block *threads = document_add_table(request->document, "threads", thread_columns);
    struct block *frames = document_add_table(request->document, "frames", frame_columns);
    struct block *cycles = document_add_table(request->document, "deadlocks", cycle_columns);
    for (uint32_t number = 1; number <= count; number++) {
        uint32_t stack = stack_group(groups, number)->stack;
        add_threads(request, threads, groups, number,
                    add_frame_data(request, frames, number, stack));
    }
    for (uint32_t number = count + 1; number < groups->groups->len; number++)
        threads->omitted_rows += stack_group(groups, number)->threads->len;
    for (uint32_t number = 1; number < groups->cycles->len; number++)
        add_cycle(request->profile, cycles, groups, number);
    return frames;
}
