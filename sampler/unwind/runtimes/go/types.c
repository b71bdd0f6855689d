/* Every description begins with four words and sixteen other bytes. That of a pointer goes on with
 * its target's type, and that of a structure with its package and a slice of fields. */
#include "sampler/unwind/runtimes/go/types.h"

#include "sampler/target/memory.h"

enum {
    KIND_AFTER_TWO_WORDS = 7,
    KIND_MASK = 0x1f,
    KIND_POINTER = 22,
    KIND_STRUCT = 25,
    MAX_FIELDS = 256,
    MAX_NAME_BYTES = 32,
};

enum {
    STRUCT_PACKAGE,
    STRUCT_FIELDS,
    STRUCT_FIELD_COUNT,
    STRUCT_WORDS,
};

enum {
    FIELD_NAME,
    FIELD_TYPE,
    FIELD_OFFSET,
    FIELD_WORDS,
};

/* Reads the words that follow the common part, if the type is of that kind. */
static bool read_kind(const struct go_types *types, uint64_t type, unsigned kind, uint64_t *words,
                      size_t count)
{
    uint64_t word_bytes = types->word_bytes;
    uint8_t found;
    return memory_read_exactly(types->memory, type + 2 * word_bytes + KIND_AFTER_TWO_WORDS, &found,
                               sizeof found) &&
           (found & KIND_MASK) == kind &&
           memory_read_words(types->memory, type + 4 * word_bytes + 16, word_bytes, words, count);
}

/* A short name has a byte of flags and a byte for its length before it. */
static bool has_name(const struct go_types *types, uint64_t address, const char *name,
                     size_t length)
{
    uint8_t bytes[2 + MAX_NAME_BYTES];
    return length <= MAX_NAME_BYTES &&
           memory_read_exactly(types->memory, address, bytes, 2 + length) && bytes[1] == length &&
           memcmp(bytes + 2, name, length) == 0;
}

static struct go_member find_field(const struct go_types *types, uint64_t type, const char *name,
                                   size_t length)
{
    uint64_t words[STRUCT_WORDS], fields[MAX_FIELDS][FIELD_WORDS], bytes;
    if (!read_kind(types, type, KIND_STRUCT, words, STRUCT_WORDS) ||
        words[STRUCT_FIELD_COUNT] > MAX_FIELDS ||
        !memory_read_words(types->memory, words[STRUCT_FIELDS], types->word_bytes, (void *)fields,
                           words[STRUCT_FIELD_COUNT] * FIELD_WORDS))
        return (struct go_member){0};
    for (uint64_t index = 0; index < words[STRUCT_FIELD_COUNT]; index++) {
        const uint64_t *field = fields[index];
        if (has_name(types, field[FIELD_NAME], name, length) &&
            memory_read_words(types->memory, field[FIELD_TYPE], types->word_bytes, &bytes, 1))
            return (struct go_member){field[FIELD_TYPE], field[FIELD_OFFSET] >> types->offset_shift,
                                      bytes};
    }
    return (struct go_member){0};
}

struct go_member go_types_find_member(const struct go_types *types, uint64_t type, const char *path)
{
    struct go_member member = {.type = type};
    while (member.type && *path) {
        size_t length = strcspn(path, ".");
        uint64_t offset = member.offset;
        member = find_field(types, member.type, path, length);
        member.offset += offset;
        path += length + (path[length] == '.');
    }
    return member;
}

uint64_t go_types_follow_pointer(const struct go_types *types, uint64_t type)
{
    uint64_t target;
    return read_kind(types, type, KIND_POINTER, &target, 1) ? target : 0;
}
