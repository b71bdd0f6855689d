#include "sampler/unwind/runtimes/java/objects.h"

#include "sampler/target/memory.h"

enum {
    /* In a reference of generational ZGC, the address may begin above the lowest bit that is set
     * from this one on. */
    FIRST_REMAP_BIT = 12,
    REMAP_BITS = 4,
    MAX_SHIFT = 31,
    FIELD_TABLE_BYTES = 4096,
    /* Version 17 has six shorts for each field. The last two are its offset, above a tag. */
    FIELD_ROW_BYTES = 12,
    FIELD_NAME_AT = 2,
    FIELD_OFFSET_AT = 8,
    FIELD_TAG_BITS = 2,
    /* In later versions, each of these flags of a field says that one more number follows. */
    FIELD_FLAGS_WITH_NUMBERS = 1 << 0 | 1 << 2 | 1 << 4,
    SURROGATE_MASK = 0xfc00,
    HIGH_SURROGATE = 0xd800,
    LOW_SURROGATE = 0xdc00,
    REPLACEMENT_CHARACTER = 0xfffd,
};

static bool is_set(const struct jvm *jvm, uint64_t flag)
{
    return flag && jvm_read(jvm, flag, 1);
}

struct java_references java_references_read(const struct jvm *jvm)
{
    const struct java_layout *layout = &jvm->layout;
    return (struct java_references){
        .base = jvm_read_word(jvm, layout->statics.oop_base),
        .shift = MIN(jvm_read(jvm, layout->statics.oop_shift, 4), MAX_SHIFT),
        .is_compressed = is_set(jvm, layout->flags.compressed_oops),
        .is_colored = is_set(jvm, layout->flags.zgc) &&
                      (layout->version >= 25 || is_set(jvm, layout->flags.generational_zgc)),
        .color_bits = layout->machine->color_bits,
    };
}

static uint64_t follow_whole(const struct java_references *references, struct memory memory,
                             uint64_t address)
{
    uint64_t reference = memory_read_u64(memory, address);
    if (!references->is_colored)
        return reference;
    if (references->color_bits)
        return reference >> references->color_bits;
    unsigned remap = (reference >> FIRST_REMAP_BIT) % (1 << REMAP_BITS);
    return remap ? reference >> (FIRST_REMAP_BIT + __builtin_ctz(remap) + 1) : 0;
}

uint64_t java_follow_field(const struct java_references *references, struct memory memory,
                           uint64_t address)
{
    if (!references->is_compressed)
        return follow_whole(references, memory, address);
    uint32_t narrow = 0;
    memory_read_exactly(memory, address, &narrow, sizeof narrow);
    return narrow ? references->base + ((uint64_t)narrow << references->shift) : 0;
}

uint64_t java_follow_handle(const struct java_references *references, struct memory memory,
                            uint64_t address)
{
    return follow_whole(references, memory, memory_read_u64(memory, address));
}

/* An object begins with a mark word, and then has its class unless that is in the mark. */
static unsigned header_bytes(const struct jvm *jvm)
{
    if (is_set(jvm, jvm->layout.flags.compact_headers))
        return JAVA_WORD;
    return JAVA_WORD + (is_set(jvm, jvm->layout.flags.compressed_classes) ? 4 : JAVA_WORD);
}

uint64_t java_class_of(const struct jvm *jvm, uint64_t object)
{
    const struct java_layout *layout = &jvm->layout;
    unsigned bytes = header_bytes(jvm) - JAVA_WORD;
    uint64_t class = bytes ? jvm_read(jvm, object + JAVA_WORD, bytes)
                           : jvm_read_word(jvm, object) >> layout->class.mark_shift % 64;
    if (bytes == JAVA_WORD || !class)
        return class;
    uint64_t shift = jvm_read(jvm, layout->statics.class_shift, 4);
    return jvm_read_word(jvm, layout->statics.class_base) + (class << MIN(shift, MAX_SHIFT));
}

struct field {
    uint32_t name_index, offset;
};

static struct field take_field(const struct jvm *jvm, struct memory_range *table)
{
    struct field field;
    if (jvm->layout.version == 17) {
        field.name_index = java_field(*table, FIELD_NAME_AT, 2);
        field.offset = java_field(*table, FIELD_OFFSET_AT, 4) >> FIELD_TAG_BITS;
        *table = memory_range_from(*table, table->address + FIELD_ROW_BYTES);
        return field;
    }
    field.name_index = jvm_take_number(jvm, table);
    jvm_take_number(jvm, table); /* its signature */
    field.offset = jvm_take_number(jvm, table);
    jvm_take_number(jvm, table); /* its access flags */
    for (int more = __builtin_popcount(jvm_take_number(jvm, table) & FIELD_FLAGS_WITH_NUMBERS);
         more > 0; more--)
        jvm_take_number(jvm, table);
    return field;
}

uint32_t java_field_offset(struct jvm *jvm, uint64_t class, const char *name)
{
    const struct java_layout *layout = &jvm->layout;
    bool has_rows = layout->version == 17;
    uint64_t pool = jvm_read_word(jvm, class + layout->class.pool);
    uint64_t start = jvm_read_word(jvm, class + layout->class.fields) +
                     (has_rows ? layout->class.short_array_data : layout->class.byte_array_data);
    uint8_t buffer[FIELD_TABLE_BYTES];
    struct memory_range table = jvm_read_range(jvm, start, buffer, sizeof buffer);
    uint32_t count = has_rows ? jvm_read(jvm, class + layout->class.field_count, 2)
                              : jvm_take_number(jvm, &table);
    if (!has_rows)
        jvm_take_number(jvm, &table); /* how many fields HotSpot has added, after the others */
    for (; count > 0 && table.length > 0; count--) {
        struct field field = take_field(jvm, &table);
        uint64_t slot = pool + layout->pool.bytes + (uint64_t)field.name_index * JAVA_WORD;
        g_autofree char *found = jvm_read_symbol(jvm, jvm_read_word(jvm, slot), NULL);
        if (g_strcmp0(found, name) == 0)
            return field.offset;
    }
    return 0;
}

static bool is_byte_array(struct jvm *jvm, uint64_t object)
{
    uint64_t symbol = jvm_read_word(jvm, java_class_of(jvm, object) + jvm->layout.class.name);
    g_autofree char *name = jvm_read_symbol(jvm, symbol, NULL);
    return g_strcmp0(name, "[B") == 0;
}

/* A Java string may hold a zero, or half of a surrogate pair. */
static char *to_utf8(gunichar2 *units, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        bool is_pair = index + 1 < count && (units[index] & SURROGATE_MASK) == HIGH_SURROGATE &&
                       (units[index + 1] & SURROGATE_MASK) == LOW_SURROGATE;
        if (is_pair)
            index++;
        else if (!units[index] || !g_unichar_validate(units[index]))
            units[index] = REPLACEMENT_CHARACTER;
    }
    return g_utf16_to_utf8(units, (long)count, NULL, NULL, NULL);
}

char *java_read_string(struct jvm *jvm, struct java_string_layout *layout, uint64_t object)
{
    uint64_t class = jvm_read_word(jvm, jvm->layout.statics.string_class);
    if (!object || java_class_of(jvm, object) != class)
        return NULL;
    layout->value = layout->value ?: java_field_offset(jvm, class, "value");
    layout->coder = layout->coder ?: java_field_offset(jvm, class, "coder");
    uint64_t array =
        java_follow_field(&jvm->copy_layout.references, jvm->memory, object + layout->value);
    if (!layout->value || !layout->coder || !is_byte_array(jvm, array))
        return NULL;
    /* Before version 23, the elements are aligned to a word. */
    uint64_t length_at = array + header_bytes(jvm), start = length_at + 4;
    start += jvm->layout.version < 25 ? -start % JAVA_WORD : 0;
    gunichar2 units[MAX_SYMBOL_BYTES];
    uint8_t latin[MAX_SYMBOL_BYTES];
    bool is_wide = jvm_read(jvm, object + layout->coder, 1);
    size_t count = MIN(jvm_read(jvm, length_at, 4) >> is_wide, G_N_ELEMENTS(units));
    if (!memory_read_exactly(jvm->memory, start, is_wide ? (void *)units : latin, count << is_wide))
        return NULL;
    for (size_t index = 0; !is_wide && index < count; index++)
        units[index] = latin[index];
    return to_utf8(units, count);
}
