#include "sampler/unwind/runtimes/java/jvm.h"

#include "sampler/target/memory.h"

enum {
    MAX_TEXT_BYTES = 128,
    /* In UNSIGNED5, a byte from this one on is followed by another. */
    FIRST_HIGH_BYTE = 192,
    BITS_A_HIGH_BYTE = 6,
    MAX_NUMBER_BYTES = 5,
};

uint64_t jvm_read(const struct jvm *jvm, uint64_t address, size_t bytes)
{
    uint64_t value = 0;
    return memory_read_exactly(jvm->memory, address, &value, bytes) ? value : 0;
}

uint64_t jvm_read_word(const struct jvm *jvm, uint64_t address)
{
    return memory_read_u64(jvm->memory, address);
}

struct memory_range jvm_read_range(const struct jvm *jvm, uint64_t address, void *buffer,
                                   size_t bytes)
{
    return (struct memory_range){address, buffer, memory_read(jvm->memory, address, buffer, bytes)};
}

void *jvm_read_each(const struct jvm *jvm, const uint64_t *structures, size_t count,
                    uint64_t offset, size_t bytes)
{
    uint8_t *parts = g_malloc_n(count, bytes);
    g_autofree struct iovec *local = g_new(struct iovec, count);
    g_autofree struct iovec *remote = g_new(struct iovec, count);
    for (size_t index = 0; index < count; index++) {
        local[index] = (struct iovec){parts + index * bytes, bytes};
        remote[index] = (struct iovec){(void *)(structures[index] + offset), bytes};
    }
    memory_read_pieces(jvm->memory, local, remote, count);
    return parts;
}

uint64_t java_field(struct memory_range structure, uint64_t offset, size_t bytes)
{
    uint64_t value = 0;
    memory_range_read(&structure, structure.address + offset, &value, bytes);
    return value;
}

char *jvm_read_text(const struct jvm *jvm, uint64_t address)
{
    char text[MAX_TEXT_BYTES];
    size_t length = memory_read(jvm->memory, address, text, sizeof text);
    return length && *text ? g_strndup(text, length) : NULL;
}

char *jvm_read_symbol(struct jvm *jvm, uint64_t address, struct java_entry *entry)
{
    uint64_t length_at = jvm->layout.symbol.length, body = jvm->layout.symbol.body;
    uint8_t buffer[MAX_SYMBOL_BYTES];
    struct memory_range symbol = jvm_read_range(jvm, address, buffer, sizeof buffer);
    if (length_at >= body || body >= symbol.length)
        return NULL;
    size_t length = MIN(java_field(symbol, length_at, sizeof(uint16_t)), sizeof buffer - body);
    /* A symbol is in modified UTF-8, which has no zero byte. */
    if (length == 0 || body + length > symbol.length || memchr(buffer + body, 0, length))
        return NULL;
    if (entry)
        java_cache_add_fact(&jvm->cache, entry, address + length_at, buffer + length_at,
                            body - length_at + length);
    return g_strndup((const char *)buffer + body, length);
}

uint8_t java_take_byte(struct memory_range *stream)
{
    uint8_t byte = java_field(*stream, 0, 1);
    *stream = memory_range_from(*stream, stream->address + 1);
    return byte;
}

/* Later versions avoid the zero byte, and so store each byte plus one. */
uint32_t jvm_take_number(const struct jvm *jvm, struct memory_range *stream)
{
    uint32_t bias = jvm->layout.version > 17, sum = 0;
    for (unsigned index = 0; index < MAX_NUMBER_BYTES && stream->length > 0; index++) {
        uint32_t byte = java_take_byte(stream);
        sum += (byte - bias) << (BITS_A_HIGH_BYTE * index);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}
