#include "symbolize/views/stacks/core_files.h"

#include "lib/record/ending.h"
#include "lib/record/signal_cause.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/views/phrases.h"

static const struct column columns[] = {
    FIELD(NUMBER, "pid"),   FIELD(WORD, "process"),         FIELD(WORD, "command"),
    FIELD(WORD, "signal"),  FIELD(NUMBER, "signal_number"), FIELD(WORD, "code"),
    FIELD(WORD, "address"), FIELD(NUMBER, "sender_pid"),    FIELD(NUMBER, "tid"),
    FIELD(COUNT, "bytes"),  FIELD(COUNT, "missing_bytes"),  {0},
};

static const char *signal_name(struct document *document, const struct record_core_file *core)
{
    return core->signal
               ? document_printf(document, "%s",
                                 ending_brief((struct ending){ENDING_SIGNAL, core->signal}).text)
               : "";
}

const char *signal_of_thread(const struct view_request *request, uint32_t thread)
{
    const struct profile *profile = request->profile;
    return thread_took_signal(profile, thread)
               ? signal_name(request->document,
                             process_core_file(profile, thread_process(profile, thread)))
               : "";
}

/* By process, a thread of the slice: the one that took the signal, if that is among them. It is 0
 * for a process that is from no core. Free it with g_free. */
static uint32_t *find_threads(const struct profile *profile, const struct stack_groups *groups)
{
    uint32_t *threads = g_new0(uint32_t, profile->processes->len);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        uint32_t *found = &threads[profile_thread(profile, thread)->process];
        if (groups->final_states[thread].selected && thread_process(profile, thread)->core_file &&
            (!*found || thread_took_signal(profile, thread)))
            *found = thread;
    }
    return threads;
}

static void append_cause(struct document *document, const struct record_core_file *core,
                         uint32_t pid)
{
    struct signal_cause cause = signal_cause_of(core);
    if (cause.has_address)
        document_append(document, " The address is 0x%" PRIx64 "%s%s", core->address,
                        *cause.meaning ? ": " : "", cause.meaning);
    else if (cause.has_sender && core->sender == pid)
        document_append(document, " The process sent it to itself, as abort and raise do");
    else if (cause.has_sender && core->sender)
        document_append(document, " Process %" PRIu64 " sent it", core->sender);
    else if (*cause.meaning)
        document_append(document, " %c%s", g_ascii_toupper(*cause.meaning), cause.meaning + 1);
    else if (core->has_code)
        document_append(document, " Its code is %d", (int32_t)core->code);
    if (*cause.name)
        document_append(document, " (%s)", cause.name);
    document_append(document, "%s", core->has_code ? "." : "");
}

static void append_place(const struct view_request *request, uint32_t stack)
{
    const struct profile *profile = request->profile;
    const struct profile_location *innermost = stack_location(profile, stack);
    if (stack_has_code(profile, stack) && !innermost->module) {
        document_append(request->document, " at 0x%" PRIx64 ", where there is no code",
                        innermost->address);
        stack = profile_stack(profile, stack)->caller;
    }
    if (stack_has_code(profile, stack))
        document_append(request->document, ", %s %s%s", innermost->module ? "in" : "called by",
                        profile_function(profile, program_function(profile, stack))->brief,
                        site_position(request, stack));
}

static void add_signal(const struct view_request *request, const struct stack_groups *groups,
                       uint32_t thread)
{
    const struct profile *profile = request->profile;
    struct document *document = request->document;
    const struct profile_process *process = thread_process(profile, thread);
    const struct record_core_file *core = process_core_file(profile, process);
    document_add_text(document, BLOCK_WARNING, "Thread %" PRIu64 " of %s took %s", core->tid,
                      process->program, signal_name(document, core));
    if (thread_took_signal(profile, thread))
        append_place(request, groups->final_states[thread].sample->stack);
    document_append(document, ".");
    append_cause(document, core, process->pid);
}

void add_core_file_text(const struct view_request *request, const struct stack_groups *groups)
{
    const struct profile *profile = request->profile;
    g_autofree uint32_t *threads = find_threads(profile, groups);
    for (uint32_t number = 1; number < profile->processes->len; number++) {
        const struct profile_process *process = profile_process(profile, number);
        const struct record_core_file *core = process_core_file(profile, process);
        if (threads[number] && core->signal)
            add_signal(request, groups, threads[number]);
        if (threads[number] && core->missing_bytes)
            document_add_text(request->document, BLOCK_WARNING,
                              "The core file of process %u is cut short: it lacks the last %s of "
                              "%s bytes. So stacks may be truncated, and threads and holders "
                              "missing.",
                              process->pid, figure_count(core->missing_bytes).text,
                              figure_count(core->bytes).text);
    }
}

static const char *code_text(struct document *document, const struct record_core_file *core)
{
    const char *name = signal_cause_of(core).name;
    return *name || !core->has_code ? name : document_printf(document, "%d", (int32_t)core->code);
}

void add_core_file_data(const struct view_request *request, const struct stack_groups *groups)
{
    const struct profile *profile = request->profile;
    struct document *document = request->document;
    struct block *table = document_add_table(document, "cores", columns);
    g_autofree uint32_t *threads = find_threads(profile, groups);
    for (uint32_t number = 1; number < profile->processes->len; number++) {
        const struct profile_process *process = profile_process(profile, number);
        const struct record_core_file *core = process_core_file(profile, process);
        if (threads[number])
            table_add_row(table, {process->pid}, {.text = process->name},
                          {.text = process->command}, {.text = signal_name(document, core)},
                          {core->signal}, {.text = code_text(document, core)},
                          {.text = signal_cause_of(core).has_address
                                       ? document_printf(document, "0x%" PRIx64, core->address)
                                       : ""},
                          {core->sender}, {core->tid}, {core->bytes}, {core->missing_bytes});
    }
}
