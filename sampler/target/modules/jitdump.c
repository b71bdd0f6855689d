#include "sampler/target/modules/jitdump.h"

#include "lib/base/memory_range.h"

#define MAGIC 0x4a695444
/* V8 has this in the header's padding, and counts its lines' addresses from an ELF header that perf
 * puts before the code. */
#define V8_PADDING 0xdeadbeef
/* As the file of a line, this stands for that of the line before. */
#define SAME_FILE "\xff"

enum {
    V8_LINE_SHIFT = 0x40,
    V8_DAMAGED_BYTES = 16,
    MIN_PATH_BYTES = 4,
    HAS_PROCESSOR_TIMES = 1, /* among the header's flags */
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    CODE_DEBUG_INFO = 2,
};

struct file_header {
    uint32_t magic, version, bytes, machine, padding, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t kind, bytes;
    uint64_t time;
};

/* The name and the code follow. */
struct code_load {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t virtual_address, address, bytes, index;
};

struct code_move {
    struct record_header header;
    uint32_t pid, tid;
    uint64_t virtual_address, old_address, address, bytes, index;
};

/* The entries follow, each with the name of a file after it. */
struct debug_info_header {
    struct record_header header;
    uint64_t address, count;
};

struct debug_entry {
    uint64_t address;
    uint32_t line, column;
};

void jitdump_clear(struct jitdump *dump)
{
    g_free(dump->file);
    g_clear_pointer(&dump->debug_info, g_byte_array_unref);
    g_clear_pointer(&dump->lines, g_array_unref);
    *dump = (struct jitdump){0};
}

uint64_t jitdump_record_bytes(const struct jitdump *dump, const uint8_t *bytes, size_t length)
{
    struct memory_range range = {0, bytes, length};
    struct file_header file;
    struct record_header record;
    if (!dump->has_header)
        return memory_range_read(&range, 0, &file, sizeof file) ? MAX(file.bytes, sizeof file) : 0;
    return !dump->is_unusable && memory_range_read(&range, 0, &record, sizeof record) &&
                   record.bytes >= sizeof record
               ? record.bytes
               : 0;
}

/* NULL unless the record has all of a text there. */
static const char *text_at(struct memory_range record, size_t offset)
{
    struct memory_range rest = memory_range_from(record, offset);
    return rest.length && memchr(rest.bytes, '\0', rest.length) ? (const char *)rest.bytes : NULL;
}

/* V8 ends a function's name with " PATH:LINE:COLUMN", without the column in Node.js 18. Returns
 * that path, or NULL. */
static char *path_in_name(const char *name)
{
    const char *start = strchr(name, ' '), *end = start ? strrchr(start, ':') : NULL;
    if (!end || !g_ascii_isdigit(end[1]))
        return NULL;
    const char *before = memrchr(start, ':', end - start);
    if (before && before + 1 + strspn(before + 1, "0123456789") == end)
        end = before;
    /* The name of a getter, for one, has a space of its own. */
    const char *root = g_strstr_len(start, end - start, " /");
    start = (root ?: start) + 1;
    return g_strndup(start, end - start);
}

static bool is_path(const char *text)
{
    for (const char *next = text; *next; next++)
        if (g_ascii_iscntrl(*next))
            return false;
    return strlen(text) >= MIN_PATH_BYTES && g_utf8_validate(text, -1, NULL);
}

/* The V8 of Node.js 18 and 20 may write a path from memory that it has freed. The length is right,
 * but malloc has overwritten the first bytes, often with zeros. */
static bool is_damaged_copy(struct memory_range text, const char *path)
{
    size_t bytes = strlen(path) + 1, damaged = MIN(bytes - 1, V8_DAMAGED_BYTES);
    return text.length >= bytes &&
           memcmp(text.bytes + damaged, path + damaged, bytes - damaged) == 0;
}

/* Returns NULL if the record has no path there. own_path is the function's, or NULL. A pointer from
 * malloc may pass for a text that is shorter than a word. */
static const char *path_at(struct memory_range record, size_t offset, const char *own_path)
{
    const char *text = text_at(record, offset);
    if (!text || (is_path(text) && strlen(text) >= sizeof(uint64_t)))
        return text;
    if (own_path && is_damaged_copy(memory_range_from(record, offset), own_path))
        return own_path;
    return is_path(text) || g_str_equal(text, SAME_FILE) ? text : NULL;
}

/* Lines of another file than the first are of inlined code, and count for the line before them.
 * Returns false unless it could read as many of them as the record holds. */
static bool take_lines(struct jitdump *dump, const struct jit_code *code)
{
    struct memory_range record = {0, dump->debug_info->data, dump->debug_info->len};
    struct debug_info_header info;
    if (!memory_range_read(&record, 0, &info, sizeof info) || info.address != code->address)
        return false;
    g_autofree char *own_path = dump->is_from_v8 ? path_in_name(code->name) : NULL;
    dump->lines =
        g_array_set_size(dump->lines ?: g_array_new(false, false, sizeof(struct jit_line)), 0);
    g_clear_pointer(&dump->file, g_free);
    size_t at = sizeof info;
    uint64_t last_offset = 0;
    for (uint64_t index = 0; index < info.count && text_at(record, at + sizeof(struct debug_entry));
         index++) {
        struct debug_entry entry;
        const char *file = path_at(record, at + sizeof entry, own_path);
        if (!file || !memory_range_read(&record, at, &entry, sizeof entry))
            return false;
        at += sizeof entry + strlen(file) + 1;
        dump->file = dump->file ?: g_strdup(file);
        uint64_t offset = entry.address - (dump->is_from_v8 ? V8_LINE_SHIFT : 0) - info.address;
        bool is_in_file = g_str_equal(file, dump->file) || g_str_equal(file, SAME_FILE);
        if (!is_in_file || offset < last_offset || offset > UINT32_MAX || entry.line == 0 ||
            entry.line > INT32_MAX)
            continue;
        g_array_append_vals(dump->lines, &(struct jit_line){(uint32_t)offset, entry.line}, 1);
        last_offset = offset;
    }
    return dump->file && dump->lines->len > 0 && is_path(dump->file);
}

/* V8 names such code "KIND:^NAME", and gives its lines for offsets in the bytecode instead. */
static bool is_v8_baseline(const struct jitdump *dump, const char *name)
{
    return dump->is_from_v8 && g_str_has_prefix(strchr(name, ':') ?: "", ":^");
}

static struct jit_code take_load(struct jitdump *dump, struct memory_range record)
{
    struct code_load load;
    const char *name = text_at(record, sizeof load);
    if (!name || !*name || !memory_range_read(&record, 0, &load, sizeof load))
        return (struct jit_code){0};
    struct jit_code code = {load.address, load.bytes, .name = name};
    if (!is_v8_baseline(dump, name) && take_lines(dump, &code)) {
        code.file = dump->file;
        code.lines = (const void *)dump->lines->data;
        code.line_count = dump->lines->len;
    }
    g_byte_array_set_size(dump->debug_info, 0);
    return code;
}

struct jit_code jitdump_parse(struct jitdump *dump, const uint8_t *bytes, size_t length)
{
    struct memory_range record = {0, bytes, length};
    struct jit_code code = {0};
    struct record_header header = {.kind = UINT32_MAX};
    struct code_move move;
    if (!dump->has_header) {
        struct file_header file = {0};
        memory_range_read(&record, 0, &file, sizeof file);
        dump->has_header = true;
        dump->is_unusable = file.magic != MAGIC;
        dump->is_from_v8 = file.padding == V8_PADDING;
        dump->has_monotonic_times = !(file.flags & HAS_PROCESSOR_TIMES);
        dump->debug_info = g_byte_array_new();
        return code;
    }
    memory_range_read(&record, 0, &header, sizeof header);
    if (header.kind == CODE_DEBUG_INFO)
        g_byte_array_append(g_byte_array_set_size(dump->debug_info, 0), bytes, length);
    else if (header.kind == CODE_LOAD)
        code = take_load(dump, record);
    else if (header.kind == CODE_MOVE && memory_range_read(&record, 0, &move, sizeof move))
        code = (struct jit_code){move.address, move.bytes, .old_address = move.old_address};
    code.since_ns =
        dump->has_monotonic_times && header.time <= INT64_MAX ? (int64_t)header.time : 0;
    return code.bytes <= UINT64_MAX - code.address ? code : (struct jit_code){0};
}
