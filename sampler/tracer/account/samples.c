#include "sampler/tracer/account/samples.h"

#include "lib/base/clock.h"
#include "sampler/tracer/account/awaited_object.h"
#include "sampler/tracer/copy/lasting_code.h"
#include "sampler/tracer/repair/descriptor.h"

enum {
    MAX_DEFERRED_TICKS = 200
};

struct deferred_ticks {
    struct call_family family;
    int64_t period_ns;
};

static enum clone_side clone_side(const struct snapshot *snapshot, const struct system_call *call)
{
    if (!snapshot->architecture || (!call_is(call, "clone") && !call_is(call, "clone3")))
        return CLONE_NEITHER;
    unsigned result = snapshot->architecture->result_register;
    bool child =
        snapshot->registers.known & REGISTER_BIT(result) && !snapshot->registers.value[result];
    return child ? CLONE_CHILD_SIDE : CLONE_PARENT_SIDE;
}

static struct record_sample make_record(struct task_table *table, struct thread *thread,
                                        const struct sample *sample, const struct system_call *call)
{
    struct thread_gains gains = thread_accounts_take(thread, sample->reading);
    bool is_on_core = sample->weight.state == THREAD_RUNNING && !sample->weight.waits_for_core;
    struct sampled_time time = {(int64_t)gains.cpu_us * NS_PER_US, gains.kernel_ns,
                                is_on_core ? sample->weight.period_ns : 0,
                                call->number >= 0 || sample->in_page_fault, call->number};
    preemption_note_sample(&table->preemption, time);
    int64_t period_ns = sample->weight.period_ns +
                        lost_ticks_add(&thread->sample.lost_ticks, &table->sample_totals, time);
    return (struct record_sample){
        .thread = thread->number,
        .state = sample->weight.state,
        .cpu_us = gains.cpu_us,
        .core_wait_us = gains.core_wait_us,
        .pause_ns = sample->pause_ns,
        .waits_for_core = sample->weight.waits_for_core,
        .age_us = MAX(table->outbox->clock_ns - sample->reading.time_ns, 0) / NS_PER_US,
        .period_us = (period_ns + NS_PER_US - 1) / NS_PER_US,
        .is_remote = sample->weight.is_remote,
        .stayed_awake = gains.stayed_awake,
        .backs_off = sample->backs_off,
    };
}

static void remember(struct thread *thread, const struct sample *sample)
{
    struct thread_sample *latest = &thread->sample;
    latest->exists = true;
    latest->state = sample->weight.state;
    latest->has_stack = sample->copy.capture != NULL;
    bool is_runnable = latest->state == THREAD_RUNNING || latest->state == THREAD_WOKEN;
    /* A stopper's sample may be older than the last poll. */
    latest->is_current = !sample->is_gap && is_runnable == (thread->poll.state == THREAD_RUNNING) &&
                         thread->poll.clock.arrivals <= sample->reading.clock.arrivals + 1;
    latest->has_worked |= latest->has_stack && is_runnable;
    bool is_outside_calls = sample->call && sample->call->number < 0;
    latest->outside_calls = is_outside_calls ? latest->outside_calls + 1 : 0;
    latest->was_in_call |= sample->call && !is_outside_calls;
}

/* Returns the bytes of the part that it adds. */
static size_t add_script(struct task_table *table, struct thread *thread,
                         const struct script_stack *stack)
{
    if (stack->thread_state && stack->thread_state != thread->stack.script_state)
        thread->process->newest_script_state = stack->thread_state;
    thread->stack.script_state = stack->thread_state;
    const GByteArray *calls =
        script_names_find(&table->script_names, stack, live_memory(thread->task.tid),
                          live_memory(thread->process->pid));
    lasting_code_note(thread->process->number, script_names_checked_frames(&table->script_names),
                      stack->count);
    if (((const struct script_calls *)(const void *)calls->data)->count == 0)
        return 0;
    outbox_add_part(table->outbox, calls->data, calls->len);
    return calls->len;
}

/* The same for a virtual machine. */
static size_t add_vm_frames(struct task_table *table, const struct thread *thread,
                            const struct capture *capture, bool *wants_retake)
{
    const struct process_vm *vm = &thread->process->vm;
    if (!vm->is_ready)
        return 0;
    const struct script_stack *copy = capture_script(capture);
    const struct vm_stack *stack =
        vm->type->walk(vm->machine, &capture->raw.snapshot, copy->frames);
    *wants_retake = stack->wants_retake || (!copy->thread_state && thread->stack.script_state);
    if (stack->frames->len == 0)
        return 0;
    const GByteArray *calls = script_names_of_vm(&table->script_names, stack);
    outbox_add_part(table->outbox, calls->data, calls->len);
    return calls->len;
}

static void send_one(struct task_table *table, struct thread *thread, const struct sample *sample)
{
    struct outbox *outbox = table->outbox;
    struct system_call call = sample->call ? *sample->call : call_identify(NULL, 0, -1, NULL);
    const struct script_stack *script =
        sample->copy.capture ? capture_script(sample->copy.capture) : NULL;
    bool is_in_vm = script && script->interpreter.type->vm, wants_retake = false;
    if (is_in_vm)
        task_table_update_vm_name(table, thread);
    outbox_begin(outbox, MESSAGE_CAPTURE);
    struct capture *capture =
        sample->copy.capture
            ? outbox_add_part(outbox, sample->copy.capture,
                              sample->copy.bytes - sample->copy.capture->script_bytes)
            : outbox_add_part(outbox, &(struct capture){.raw.tid = thread->task.tid},
                              sizeof *capture);
    if (script)
        capture->script_bytes =
            is_in_vm ? add_vm_frames(table, thread, sample->copy.capture, &wants_retake)
                     : add_script(table, thread, script);
    struct raw_sample *raw = &capture->raw;
    raw->record = make_record(table, thread, sample, &call);
    raw->process = thread->process->number;
    raw->is_gap = sample->is_gap;
    raw->in_page_fault = sample->in_page_fault;
    raw->snapshot.clone_side = clone_side(&raw->snapshot, &call);
    raw->call_number = call.number;
    raw->call_name = call.name;
    awaited_object_add(outbox, raw, thread, &call);
    outbox_add_text(outbox, sample->wchan ?: "");
    outbox_add_text(outbox, sample->kernel_stack ?: "");
    outbox_commit(outbox);
    remember(thread, sample);
    if (wants_retake)
        sample_retake(thread);
    /* The recorder must open a new module while that is still mapped. */
    outbox_note_event(outbox, thread->process->modules.changed_ns);
}

static struct deferred_ticks *find_deferred(const struct thread *thread,
                                            const struct call_family *family)
{
    GArray *all = thread->sample.deferred;
    for (unsigned index = 0; index < all->len; index++)
        if (g_str_equal(g_array_index(all, struct deferred_ticks, index).family.name, family->name))
            return &g_array_index(all, struct deferred_ticks, index);
    return NULL;
}

static void send_without_stack(struct task_table *table, struct thread *thread,
                               struct deferred_ticks *ticks, struct account_reading reading)
{
    if (ticks->period_ns <= 0)
        return;
    const struct architecture *architecture = thread->process->architecture;
    int64_t number = architecture ? architecture_call_number(architecture, ticks->family.name) : -1;
    struct system_call call =
        call_identify(architecture, 0, number, (const uint64_t[CALL_ARGUMENT_COUNT]){0});
    send_one(table, thread,
             &(struct sample){{THREAD_RUNNING, .period_ns = ticks->period_ns},
                              reading,
                              .call = &call,
                              .is_gap = true});
    ticks->period_ns = 0;
}

void sample_defer(struct task_table *table, struct thread *thread, const struct call_family *family,
                  const struct sample *sample)
{
    GArray **all = &thread->sample.deferred;
    *all = *all ?: g_array_new(false, false, sizeof(struct deferred_ticks));
    if (!find_deferred(thread, family))
        g_array_append_vals(*all, &(struct deferred_ticks){*family, 0}, 1);
    struct deferred_ticks *ticks = find_deferred(thread, family);
    ticks->period_ns += sample->weight.period_ns;
    thread->sample.outside_calls = 0;
    thread->sample.was_in_call = true;
    if (ticks->period_ns >= MAX_DEFERRED_TICKS * sample->weight.period_ns)
        send_without_stack(table, thread, ticks, sample->reading);
}

void sample_send_deferred(struct task_table *table, struct thread *thread)
{
    GArray *all = thread->sample.deferred;
    struct account_reading reading = {table->outbox->clock_ns, thread->poll.clock,
                                      .sleeps = UNKNOWN_SLEEPS};
    for (unsigned index = 0; all && index < all->len; index++)
        send_without_stack(table, thread, &g_array_index(all, struct deferred_ticks, index),
                           reading);
}

static int64_t take_deferred_ns(struct thread *thread, const struct sample *sample)
{
    const struct system_call *call = sample->call;
    if (!thread->sample.deferred || !sample->copy.capture || !call || !call->name)
        return 0;
    struct call_family family = call_family_of(call->name);
    struct deferred_ticks *ticks = find_deferred(thread, &family);
    /* A write to a file is never deferred, so it must not get the deferred time. */
    if (!ticks || !ticks->period_ns ||
        (g_str_has_prefix(call->name, "write") &&
         descriptor_inspect(0, thread->task.tid, (int)call->arguments[0]).type == DESCRIPTOR_FILE))
        return 0;
    int64_t taken_ns = ticks->period_ns;
    ticks->period_ns = 0;
    return taken_ns;
}

void sample_send_extra(struct task_table *table, struct thread *thread, const struct sample *sample,
                       struct sample_weight weight)
{
    struct sample other = {weight, sample->reading, sample->copy, .call = sample->call};
    other.reading.stops = 0;
    if (weight.period_ns > 0)
        send_one(table, thread, &other);
}

void sample_send(struct task_table *table, struct thread *thread, const struct sample *sample)
{
    struct sample_weight deferred = {THREAD_RUNNING, .period_ns = take_deferred_ns(thread, sample)};
    sample_send_extra(table, thread, sample, deferred);
    send_one(table, thread, sample);
}

void sample_send_stackless(struct task_table *table, struct thread *thread, struct tick tick,
                           struct sample_weight weight, bool is_gap)
{
    const struct thread_poll *poll = &thread->poll;
    bool knows_sleeps = poll->state == THREAD_RUNNING && poll->switches_tick >= poll->moved_tick;
    struct account_reading reading = {tick.time_ns, poll->clock,
                                      .sleeps = knows_sleeps ? (int64_t)poll->switches.sleeps
                                                             : UNKNOWN_SLEEPS};
    sample_send(table, thread, &(struct sample){weight, reading, .is_gap = is_gap});
}

void sample_send_unsampled(struct task_table *table, struct thread *thread, struct tick tick)
{
    int64_t gained_ns = (int64_t)(thread->poll.clock.cpu_ns - thread->accounts.reported.cpu_ns);
    if (gained_ns >= NS_PER_US)
        sample_send_stackless(table, thread, tick,
                              (struct sample_weight){THREAD_RUNNING, .period_ns = gained_ns}, true);
}

void sample_retake(struct thread *thread)
{
    thread->sample.is_current = false;
}

void sample_keep(struct thread *thread)
{
    thread->sample.is_current = true;
}
