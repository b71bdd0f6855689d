#include "sampler/unwind/runtimes/python/code.h"

#include <sys/uio.h>

#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/python/layout.h"
#include "sampler/unwind/runtimes/python/line_table.h"

enum {
    BATCH_CODES = 64,
    /* An identity covers the start of each string that the code refers to. */
    STRING_START_BYTES = STRING_HEADER_BYTES + 128,
    MAX_TEXT_CHARACTERS = 2048,
    MAX_LINE_TABLE_BYTES = 4 << 20,
};

static const enum python_field string_fields[] = {CODE_NAME, CODE_FILE, CODE_LINES};

enum {
    STRING_FIELDS = G_N_ELEMENTS(string_fields)
};

/* The starts of some objects of one kind, each once. */
struct object_list {
    uint8_t *bytes;
    size_t bytes_each;
    unsigned count;
    struct iovec local[BATCH_CODES * STRING_FIELDS], remote[BATCH_CODES * STRING_FIELDS];
};

/* An initializer would clear the arrays, while a thread is held. */
static void list_init(struct object_list *list, uint8_t *bytes, size_t bytes_each)
{
    list->bytes = bytes;
    list->bytes_each = bytes_each;
    list->count = 0;
}

/* Returns its index. */
static unsigned list_add(struct object_list *list, uint64_t address)
{
    for (unsigned index = list->count; index-- > 0;)
        if (list->remote[index].iov_base == (void *)address)
            return index;
    uint8_t *bytes = list->bytes + list->count * list->bytes_each;
    list->local[list->count] = (struct iovec){bytes, list->bytes_each};
    list->remote[list->count] = (struct iovec){(void *)address, list->bytes_each};
    return list->count++;
}

static uint64_t mix(uint64_t hash, const uint8_t *bytes, size_t length)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            word = word_at(bytes, at);
        else
            memcpy(&word, bytes + at, length - at);
        hash = (hash ^ word) * golden_ratio;
        hash ^= hash >> 32;
    }
    return hash;
}

/* Where a str or a bytes object has its contents. */
struct contents {
    size_t offset;
    uint64_t length;
    unsigned bytes_each; /* 0 if it is no str */
    bool is_indirect;    /* a pointer to them is at the offset, as in a subclass of str */
};

static struct contents find_contents(const uint32_t *layout, enum python_field field,
                                     const uint8_t *header)
{
    if (field == CODE_LINES)
        return (struct contents){layout[BYTES_DATA], word_at(header, layout[BYTES_LENGTH]), 1,
                                 false};
    /* After the bits that say whether it is interned come kind:3, compact:1 and ascii:1. */
    unsigned minor = layout[PYTHON_MINOR];
    unsigned state = (unsigned)int_at(header, layout[TEXT_STATE]) >>
                     (minor >= 14 && layout[PYTHON_IS_FREE_THREADED] ? 8 : 2);
    bool is_compact = state & 8, is_ascii = state & 16;
    size_t more_bytes = is_ascii && is_compact ? 0 : (minor >= 12 ? 2 : 3) * sizeof(uint64_t);
    return (struct contents){layout[TEXT_ASCII_DATA] + more_bytes,
                             word_at(header, layout[TEXT_LENGTH]),
                             (state & 7) <= sizeof(gunichar) ? state & 7 : 0, !is_compact};
}

/* It leaves out what Python may change: reference counts, cached hashes and the like. */
static uint64_t identity_of(const uint32_t *layout, uint64_t address, const uint8_t *code,
                            const uint8_t *const *strings)
{
    uint64_t hash = mix(address, code + layout[CODE_FIRST_LINE],
                        layout[CODE_LINES] + sizeof(uint64_t) - layout[CODE_FIRST_LINE]);
    for (unsigned index = 0; index < STRING_FIELDS; index++) {
        struct contents contents = find_contents(layout, string_fields[index], strings[index]);
        size_t bytes =
            contents.is_indirect ? sizeof(uint64_t) : contents.length * contents.bytes_each;
        hash = mix(hash + contents.length, strings[index] + contents.offset,
                   MIN(bytes, STRING_START_BYTES - contents.offset));
    }
    return hash;
}

/* False unless the start of the str has all of it, and it is ASCII. */
static bool copy_short_text(const uint32_t *layout, const uint8_t *start, char *text)
{
    struct contents contents = find_contents(layout, CODE_NAME, start);
    if (contents.offset != layout[TEXT_ASCII_DATA] ||
        contents.length >= MIN(STRING_START_BYTES - contents.offset, EARLY_NAME_BYTES))
        return false;
    *(char *)mempcpy(text, start + contents.offset, contents.length) = '\0';
    return true;
}

static void add_early_name(struct script_stack *stack, uint64_t identity, const uint8_t *code,
                           const uint8_t *const *strings)
{
    const uint32_t *layout = stack->interpreter.layout;
    struct early_name *early = &stack->early_names[stack->early_count];
    early->identity = identity;
    early->first_line = MAX(int_at(code, layout[CODE_FIRST_LINE]), 0);
    stack->early_count += copy_short_text(layout, strings[0], early->name) &&
                          copy_short_text(layout, strings[1], early->file);
}

/* Returns how many of the frames it has dealt with. `named` gets early names, and may be NULL. */
static unsigned identify_batch(const uint32_t *layout, struct memory memory,
                               struct script_frame *frames, unsigned count,
                               struct script_stack *named)
{
    uint8_t code_bytes[BATCH_CODES][CODE_BYTES];
    uint8_t string_bytes[BATCH_CODES * STRING_FIELDS][STRING_START_BYTES];
    struct object_list codes, strings;
    list_init(&codes, *code_bytes, CODE_BYTES);
    list_init(&strings, *string_bytes, STRING_START_BYTES);

    unsigned done = 0;
    for (; done < count && codes.count < BATCH_CODES; done++)
        if (!frames[done].identity)
            list_add(&codes, frames[done].code);
    memory_read_pieces(memory, codes.local, codes.remote, codes.count);

    const uint8_t *starts[BATCH_CODES][STRING_FIELDS];
    for (unsigned code = 0; code < codes.count; code++)
        for (unsigned index = 0; index < STRING_FIELDS; index++)
            starts[code][index] = string_bytes[list_add(
                &strings, word_at(code_bytes[code], layout[string_fields[index]]))];
    memory_read_pieces(memory, strings.local, strings.remote, strings.count);

    uint64_t identities[BATCH_CODES] = {0};
    for (unsigned code = 0; code < codes.count; code++) {
        if (codes.local[code].iov_len == 0)
            continue;
        identities[code] = identity_of(layout, (uint64_t)codes.remote[code].iov_base,
                                       code_bytes[code], starts[code]);
        if (named && named->early_count < MAX_EARLY_NAMES)
            add_early_name(named, identities[code], code_bytes[code], starts[code]);
    }
    for (unsigned index = 0; index < done; index++)
        if (!frames[index].identity)
            frames[index].identity = identities[list_add(&codes, frames[index].code)];
    return done;
}

void python_identify_code(struct memory memory, struct script_stack *stack)
{
    for (unsigned done = 0; done < stack->count;)
        done += identify_batch(stack->interpreter.layout, memory, stack->frames + done,
                               stack->count - done, stack);
}

/* Returns the contents, to be freed with g_free, or NULL. */
static uint8_t *read_contents(const uint32_t *layout, struct memory memory, const uint8_t *code,
                              enum python_field field, struct contents *contents)
{
    uint64_t address = word_at(code, layout[field]);
    uint8_t header[STRING_HEADER_BYTES] = {0};
    memory_read(memory, address, header, sizeof header);
    *contents = find_contents(layout, field, header);
    contents->length =
        MIN(contents->length, field == CODE_LINES ? MAX_LINE_TABLE_BYTES : MAX_TEXT_CHARACTERS);
    size_t length = contents->length * contents->bytes_each;
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    address += contents->offset;
    address = contents->is_indirect ? memory_read_u64(memory, address) : address;
    return contents->bytes_each && memory_read_exactly(memory, address, bytes, length)
               ? g_steal_pointer(&bytes)
               : NULL;
}

/* Python keeps each byte of a path that is not UTF-8 as a lone surrogate. */
static char *read_text(const uint32_t *layout, struct memory memory, const uint8_t *code,
                       enum python_field field)
{
    const gunichar escaped_bytes = 0xdc80;
    struct contents contents;
    g_autofree uint8_t *bytes = read_contents(layout, memory, code, field, &contents);
    if (!bytes)
        return NULL;
    GString *text = g_string_new(NULL);
    for (size_t index = 0; index < contents.length; index++) {
        gunichar character = 0;
        memcpy(&character, bytes + index * contents.bytes_each, contents.bytes_each);
        if (character - escaped_bytes < 0x80)
            g_string_append_c(text, (char)character);
        else
            g_string_append_unichar(text, g_unichar_validate(character) ? character : '?');
    }
    return g_string_free(text, false);
}

static struct script_code *create_code(const char *name, const char *file, uint32_t first_line,
                                       const GArray *ranges)
{
    size_t range_bytes = ranges->len * sizeof(struct line_range);
    size_t bytes = sizeof(struct script_code) + range_bytes + strlen(name) + strlen(file) + 2;
    struct script_code *code = g_malloc(bytes);
    char *name_copy = (char *)code->ranges + range_bytes;
    char *file_copy = stpcpy(name_copy, name) + 1;
    stpcpy(file_copy, file);
    *code = (struct script_code){name_copy, file_copy, first_line, bytes, ranges->len};
    for (unsigned index = 0; index < ranges->len; index++)
        code->ranges[index] = g_array_index(ranges, struct line_range, index);
    return code;
}

static bool is_unchanged(const uint32_t *layout, struct memory memory,
                         const struct script_frame *frame)
{
    struct script_frame now = {.code = frame->code};
    identify_batch(layout, memory, &now, 1, NULL);
    return now.identity == frame->identity;
}

struct script_code *python_read_code(const struct interpreter *python, struct memory memory,
                                     const struct script_frame *frame)
{
    const uint32_t *layout = python->layout;
    uint8_t code[CODE_BYTES] = {0};
    if (!is_unchanged(layout, memory, frame))
        return NULL;
    memory_read(memory, frame->code, code, sizeof code);
    g_autofree char *name = read_text(layout, memory, code, CODE_NAME);
    g_autofree char *file = read_text(layout, memory, code, CODE_FILE);
    struct contents contents;
    g_autofree uint8_t *table = read_contents(layout, memory, code, CODE_LINES, &contents);
    if (!name || !file || !table || !is_unchanged(layout, memory, frame))
        return NULL;
    int32_t first_line = MAX(int_at(code, layout[CODE_FIRST_LINE]), 0);
    g_autoptr(GArray) ranges =
        python_decode_lines(layout[PYTHON_MINOR], table, contents.length, first_line);
    /* Since 3.13, a call of a class puts this frame under its __init__. No traceback shows it. */
    bool is_hidden = g_str_equal(name, "__init__") && g_str_equal(file, "__init__");
    return create_code(is_hidden ? "" : name, file, first_line, ranges);
}

int64_t python_find_offset(const struct interpreter *python, struct memory memory,
                           const struct script_frame *frame)
{
    const uint32_t *layout = python->layout;
    if (layout[PYTHON_MINOR] <= 10)
        return (int64_t)frame->position * (layout[PYTHON_MINOR] == 10 ? INSTRUCTION_BYTES : 1);
    uint64_t start = frame->code + layout[CODE_INSTRUCTIONS];
    /* The array of copies begins with its length. */
    if (frame->variant)
        start =
            memory_read_u64(memory, memory_read_u64(memory, frame->code + layout[CODE_VARIANTS]) +
                                        (1 + (uint64_t)frame->variant) * sizeof start);
    return (int64_t)(frame->position - start);
}
