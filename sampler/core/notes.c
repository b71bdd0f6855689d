/* The structures are those of <linux/elfcore.h>. Their layouts follow from the size of a word. */
#include "sampler/core/notes.h"

#include <signal.h>

#include "lib/base/compare.h"
#include "lib/record/signal_cause.h"

enum {
    MAX_NOTES = 32 * CORE_MAX_THREADS,
    MAX_NOTE_BYTES = 1024,
    MAX_FILES_NOTE_BYTES = 64 << 20,
    NOTE_ALIGNMENT = 4,
    OWNER_BYTES = 8,

    /* elf_prstatus: the signal, two masks, four ids, four times of two words, and the registers. */
    STATUS_SIGNAL = 12,
    STATUS_MASKS = 16,
    STATUS_IDS_BYTES = 16,
    STATUS_TIME_WORDS = 8,
    /* elf_prpsinfo ends in four ids, the name and the command. What comes before varies. */
    PROCESS_TAIL_BYTES = STATUS_IDS_BYTES + CORE_NAME_BYTES + CORE_COMMAND_BYTES,
    /* siginfo: the number, an errno and the code, and then the details at the next word. */
    SIGNAL_CODE = 8,
    SIGNAL_DETAILS = 12,
    FILE_ENTRY_WORDS = 3,
};

struct reader {
    struct core_notes *notes;
    const struct architecture *architecture;
    unsigned count;
    bool is_cut;
    GError **error;
};

/* 0 beyond the end. */
static uint64_t number_at(struct memory_range note, uint64_t offset, size_t bytes)
{
    uint64_t number = 0;
    memory_range_read(&note, offset, &number, bytes);
    return number;
}

static struct core_thread *last_thread(const struct reader *reader)
{
    GArray *threads = reader->notes->threads;
    return &g_array_index(threads, struct core_thread, threads->len - 1);
}

/* The first thread is the one that took the signal. gcore stops the process with SIGSTOP, which is
 * no news of the process's own. */
static void note_signal(struct core_notes *notes, uint64_t signal, pid_t tid)
{
    if (notes->threads->len == 1 && signal && signal != SIGSTOP && signal < NSIG)
        notes->signal = (struct record_core_file){.signal = signal, .tid = tid};
}

static bool read_status(struct reader *reader, struct memory_range note)
{
    const struct architecture *architecture = reader->architecture;
    size_t ids = STATUS_MASKS + 2 * architecture->word_bytes;
    struct core_thread thread = {(pid_t)number_at(note, ids, sizeof(pid_t)),
                                 .registers.architecture = architecture};
    if (!memory_range_read(&note,
                           ids + STATUS_IDS_BYTES + STATUS_TIME_WORDS * architecture->word_bytes,
                           thread.registers.bytes, architecture->register_set_bytes) ||
        thread.tid <= 0)
        return fail(reader->error, "it is damaged: a thread lacks its id or its registers");
    if (reader->notes->threads->len == CORE_MAX_THREADS)
        return fail(reader->error, "it has more than %d threads", CORE_MAX_THREADS);
    register_set_thread_pointer(&thread.registers, &thread.thread_pointer);
    g_array_append_val(reader->notes->threads, thread);
    note_signal(reader->notes, number_at(note, STATUS_SIGNAL, sizeof(uint16_t)), thread.tid);
    return true;
}

static bool read_signal(struct reader *reader, struct memory_range note)
{
    struct record_core_file *signal = &reader->notes->signal;
    unsigned word_bytes = reader->architecture->word_bytes;
    size_t details = SIGNAL_DETAILS + SIGNAL_DETAILS % word_bytes;
    if (reader->notes->threads->len != 1 || !signal->signal || note.length < details + word_bytes ||
        number_at(note, 0, sizeof(int)) != signal->signal)
        return true;
    signal->has_code = true;
    signal->code = number_at(note, SIGNAL_CODE, sizeof(int));
    struct signal_cause cause = signal_cause_of(signal);
    signal->address = cause.has_address ? number_at(note, details, word_bytes) : 0;
    signal->sender = cause.has_sender ? MAX((pid_t)number_at(note, details, sizeof(pid_t)), 0) : 0;
    return true;
}

static bool read_process(struct reader *reader, struct memory_range note)
{
    struct core_notes *notes = reader->notes;
    if (note.length < PROCESS_TAIL_BYTES)
        return fail(reader->error, "it is damaged: the note on its process is too short");
    size_t ids = note.length - PROCESS_TAIL_BYTES, name = ids + STATUS_IDS_BYTES;
    notes->pid = MAX((pid_t)number_at(note, ids, sizeof(pid_t)), 0);
    memory_range_read(&note, name, notes->name, CORE_NAME_BYTES);
    memory_range_read(&note, name + CORE_NAME_BYTES, notes->command, CORE_COMMAND_BYTES);
    g_strchomp(notes->command);
    return true;
}

static bool read_auxiliary(struct reader *reader, struct memory_range note)
{
    reader->notes->auxiliary_bytes = note.length;
    memory_range_read(&note, 0, reader->notes->auxiliary, note.length);
    return true;
}

static int compare_mappings(const void *left, const void *right)
{
    return COMPARE(((const struct file_mapping *)left)->start,
                   ((const struct file_mapping *)right)->start);
}

static bool sort_mappings(GArray *mappings)
{
    g_array_sort(mappings, compare_mappings);
    uint64_t end = 0;
    for (unsigned index = 0; index < mappings->len; index++) {
        const struct file_mapping *mapping = &g_array_index(mappings, struct file_mapping, index);
        if (mapping->start < end || mapping->end <= mapping->start)
            return false;
        end = mapping->end;
    }
    return true;
}

/* A count and the unit of the offsets; a start, an end and an offset for each; and the paths. */
static bool parse_mappings(struct core_notes *notes, struct memory_range note, size_t word_bytes)
{
    uint64_t count = number_at(note, 0, word_bytes), unit = number_at(note, word_bytes, word_bytes);
    uint64_t entry = 2 * word_bytes, end = entry + count * FILE_ENTRY_WORDS * word_bytes;
    if (notes->paths || count > CORE_MAX_MAPPINGS || end > note.length)
        return false;
    size_t path_bytes = note.length - end;
    notes->paths = memcpy(g_malloc0(path_bytes + 1), note.bytes + end, path_bytes);
    for (size_t at = 0; entry < end; entry += FILE_ENTRY_WORDS * word_bytes) {
        if (at >= path_bytes)
            return false;
        struct file_mapping mapping = {
            number_at(note, entry, word_bytes), number_at(note, entry + word_bytes, word_bytes),
            number_at(note, entry + 2 * word_bytes, word_bytes) * unit, notes->paths + at};
        g_array_append_val(notes->mappings, mapping);
        at += strlen(mapping.path) + 1;
    }
    return sort_mappings(notes->mappings);
}

static bool read_mappings(struct reader *reader, struct memory_range note)
{
    return parse_mappings(reader->notes, note, reader->architecture->word_bytes) ||
           fail(reader->error, "it is damaged: its list of mapped files is not valid");
}

static bool read_thread_pointer(struct reader *reader, struct memory_range note)
{
    last_thread(reader)->thread_pointer = number_at(note, 0, sizeof(uint64_t));
    return true;
}

static bool read_signature_mask(struct reader *reader, struct memory_range note)
{
    last_thread(reader)->signature_mask = number_at(note, sizeof(uint64_t), sizeof(uint64_t));
    return true;
}

struct note_head {
    GElf_Nhdr header;
    char owner[OWNER_BYTES];
};

struct note_type {
    const char *owner;
    uint32_t type, max_bytes;
    bool (*read)(struct reader *reader, struct memory_range note);
};

/* A note on a thread follows its NT_PRSTATUS. All zero for a note that is of no use. */
static struct note_type find_type(const struct reader *reader, const struct note_head *head)
{
    const struct architecture *architecture = reader->architecture;
    bool has_thread = reader->notes->threads->len > 0;
    const struct note_type types[] = {
        {"CORE", NT_PRSTATUS, MAX_NOTE_BYTES, read_status},
        {"CORE", NT_SIGINFO, MAX_NOTE_BYTES, read_signal},
        {"CORE", NT_PRPSINFO, MAX_NOTE_BYTES, read_process},
        {"CORE", NT_AUXV, CORE_AUXILIARY_BYTES, read_auxiliary},
        {"CORE", NT_FILE, MAX_FILES_NOTE_BYTES, read_mappings},
        {"LINUX", has_thread ? architecture->notes.thread_pointer : 0, MAX_NOTE_BYTES,
         read_thread_pointer},
        {"LINUX", has_thread ? architecture->notes.signature_mask : 0, MAX_NOTE_BYTES,
         read_signature_mask},
    };
    for (const struct note_type *row = types; row < types + G_N_ELEMENTS(types); row++)
        if (row->type && row->type == head->header.n_type &&
            head->header.n_namesz == strlen(row->owner) + 1 &&
            memcmp(row->owner, head->owner, head->header.n_namesz) == 0)
            return *row;
    return (struct note_type){0};
}

static bool read_note(struct reader *reader, struct core_input *input, const struct note_head *head,
                      uint64_t offset)
{
    struct note_type type = find_type(reader, head);
    size_t length = head->header.n_descsz;
    if (++reader->count > MAX_NOTES)
        return fail(reader->error, "it has more than %d notes", MAX_NOTES);
    if (!type.read)
        return true;
    if (length > type.max_bytes)
        return fail(reader->error, "it is damaged: a note is impossibly large");
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    reader->is_cut = core_input_read(input, offset, bytes, length) < length;
    return reader->is_cut || type.read(reader, (struct memory_range){0, bytes, length});
}

static uint64_t padded(uint64_t bytes)
{
    return bytes + -bytes % NOTE_ALIGNMENT;
}

static bool read_segment(struct reader *reader, struct core_input *input, const GElf_Phdr *segment)
{
    uint64_t end = segment->p_offset + segment->p_filesz;
    for (uint64_t offset = segment->p_offset;
         !reader->is_cut && offset + sizeof(GElf_Nhdr) <= end;) {
        struct note_head head = {0};
        size_t wanted = MIN(sizeof head, end - offset);
        reader->is_cut = core_input_read(input, offset, &head, wanted) < wanted;
        if (reader->is_cut || (!head.header.n_namesz && !head.header.n_descsz))
            break;
        offset += sizeof head.header + padded(head.header.n_namesz);
        if (offset + head.header.n_descsz > end)
            return fail(reader->error, "it is damaged: a note reaches beyond its segment");
        if (!read_note(reader, input, &head, offset))
            return false;
        offset += padded(head.header.n_descsz);
    }
    return true;
}

static int compare_threads(const void *left, const void *right)
{
    return COMPARE(((const struct core_thread *)left)->tid,
                   ((const struct core_thread *)right)->tid);
}

static bool sort_threads(GArray *threads, GError **error)
{
    g_array_sort(threads, compare_threads);
    const struct core_thread *all = (const void *)threads->data;
    for (unsigned index = 1; index < threads->len; index++)
        if (all[index].tid == all[index - 1].tid)
            return fail(error, "it is damaged: it has thread %d twice", all[index].tid);
    return true;
}

bool core_notes_read(struct core_notes *notes, const struct core_file *file, GError **error)
{
    *notes = (struct core_notes){
        .threads = g_array_new(false, false, sizeof(struct core_thread)),
        .mappings = g_array_new(false, false, sizeof(struct file_mapping)),
    };
    struct reader reader = {notes, file->architecture, .error = error};
    for (unsigned index = 0; index < file->notes->len; index++)
        if (!read_segment(&reader, file->input, &g_array_index(file->notes, GElf_Phdr, index)))
            return false;
    if (notes->threads->len == 0)
        return fail(
            error,
            reader.is_cut
                ? "it is cut short before the registers of any thread, which gcore writes last"
                : "it has no threads");
    notes->pid = notes->pid ?: g_array_index(notes->threads, struct core_thread, 0).tid;
    return sort_threads(notes->threads, error);
}

void core_notes_deinit(struct core_notes *notes)
{
    g_clear_pointer(&notes->threads, g_array_unref);
    g_clear_pointer(&notes->mappings, g_array_unref);
    g_free(notes->paths);
}

uint64_t core_notes_auxiliary(const struct core_notes *notes, unsigned word_bytes, uint64_t type)
{
    struct memory_range vector = {0, notes->auxiliary, notes->auxiliary_bytes};
    for (size_t offset = 0; offset < vector.length; offset += 2 * (size_t)word_bytes)
        if (number_at(vector, offset, word_bytes) == type)
            return number_at(vector, offset + word_bytes, word_bytes);
    return 0;
}
