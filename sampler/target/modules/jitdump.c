#include "sampler/target/modules/jitdump.h"

#include "lib/base/memory_range.h"

#define MAGIC 0x4a695444
/* V8 has this in the header's padding, and counts its lines' addresses from an ELF header that perf
 * puts before the code. */
#define V8_PADDING 0xdeadbeef

enum {
    V8_LINE_SHIFT = 0x40,
    MIN_PATH_BYTES = 4,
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

/* Lines of another file than the first are of inlined code, and count for the line before them. */
static void take_lines(struct jitdump *dump, struct memory_range record)
{
    struct debug_info_header info;
    if (!memory_range_read(&record, 0, &info, sizeof info))
        return;
    dump->lines_address = info.address;
    dump->lines =
        g_array_set_size(dump->lines ?: g_array_new(false, false, sizeof(struct jit_line)), 0);
    g_clear_pointer(&dump->file, g_free);
    size_t at = sizeof info;
    uint64_t last_offset = 0;
    for (uint64_t index = 0; index < info.count; index++) {
        struct debug_entry entry;
        const char *file = text_at(record, at + sizeof entry);
        if (!file || !memory_range_read(&record, at, &entry, sizeof entry))
            return;
        at += sizeof entry + strlen(file) + 1;
        dump->file = dump->file ?: g_strdup(file);
        uint64_t offset = entry.address - dump->line_shift - info.address;
        /* This name stands for the same file as the entry before. */
        bool is_in_file = g_str_equal(file, dump->file) || g_str_equal(file, "\xff");
        if (!is_in_file || offset < last_offset || offset > UINT32_MAX || entry.line == 0 ||
            entry.line > INT32_MAX)
            continue;
        g_array_append_vals(dump->lines, &(struct jit_line){(uint32_t)offset, entry.line}, 1);
        last_offset = offset;
    }
}

/* Some versions of V8 write a few bytes of garbage in place of a path. */
static bool is_path(const char *text)
{
    for (const char *next = text; *next; next++)
        if (g_ascii_iscntrl(*next))
            return false;
    return strlen(text) >= MIN_PATH_BYTES && g_utf8_validate(text, -1, NULL);
}

static struct jit_code take_load(struct jitdump *dump, struct memory_range record)
{
    struct code_load load;
    const char *name = text_at(record, sizeof load);
    if (!name || !*name || !memory_range_read(&record, 0, &load, sizeof load))
        return (struct jit_code){0};
    struct jit_code code = {load.address, load.bytes, .name = name};
    if (dump->lines_address == load.address && dump->file && is_path(dump->file) &&
        dump->lines->len) {
        code.file = dump->file;
        code.lines = (const void *)dump->lines->data;
        code.line_count = dump->lines->len;
    }
    dump->lines_address = 0;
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
        dump->line_shift = file.padding == V8_PADDING ? V8_LINE_SHIFT : 0;
        return code;
    }
    memory_range_read(&record, 0, &header, sizeof header);
    if (header.kind == CODE_DEBUG_INFO)
        take_lines(dump, record);
    else if (header.kind == CODE_LOAD)
        code = take_load(dump, record);
    else if (header.kind == CODE_MOVE && memory_range_read(&record, 0, &move, sizeof move))
        code = (struct jit_code){move.address, move.bytes, .old_address = move.old_address};
    return code.bytes <= UINT64_MAX - code.address ? code : (struct jit_code){0};
}
