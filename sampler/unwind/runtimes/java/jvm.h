/* What is known of one JVM, and how its memory is read. Any read may fail or give garbage. */
#pragma once

#include "sampler/unwind/runtimes/java/cache.h"
#include "sampler/unwind/runtimes/java/layout.h"
#include "sampler/unwind/runtimes/vm.h"

enum {
    JAVA_WORD = 8,
    MAX_CODE_HEAPS = 4,
    MAX_SYMBOL_BYTES = 1024, /* the rest of a longer one is left out */
};

/* How references to objects are stored. */
struct java_references {
    uint64_t base;
    uint8_t shift;
    bool is_compressed;
    bool is_colored;    /* by generational ZGC */
    uint8_t color_bits; /* as in struct java_machine */
};

/* What is needed while a thread is still. */
struct java_copy_layout {
    uint64_t collections_address;
    uint32_t anchor, thread_object;
    struct java_references references;
    /* These are 0 until a continuation with frozen frames has been met. */
    uint64_t return_barrier;
    uint32_t continuation, tail, chunk_parent, chunk_sp, chunk_bottom, chunk_words;
};

struct jvm {
    struct memory memory;
    struct java_layout layout;
    struct java_copy_layout copy_layout;
    struct java_cache cache;
    struct vm_code_range code;
    uint64_t call_stub_return;
    struct memory_range interpreter; /* a copy from g_malloc, once it is needed */
    /* stubs.c */
    struct java_routines {
        GArray *all; /* NULL until the list has been sought */
        uint64_t list, newest;
    } routines;
    unsigned heap_count;
    struct java_code_heap {
        uint64_t start, end, segment_map;
        unsigned segment_shift;
    } heaps[MAX_CODE_HEAPS];
};

static inline bool jvm_has_code_at(const struct jvm *jvm, uint64_t address)
{
    return jvm->code.start <= address && address < jvm->code.end;
}

/* A number of up to eight bytes, or 0. */
uint64_t jvm_read(const struct jvm *jvm, uint64_t address, size_t bytes);
uint64_t jvm_read_word(const struct jvm *jvm, uint64_t address);

/* As much as can be read, in the buffer. */
struct memory_range jvm_read_range(const struct jvm *jvm, uint64_t address, void *buffer,
                                   size_t bytes);

/* The same part of each of these structures, in an array from g_malloc. It has zeros where nothing
 * could be read. */
void *jvm_read_each(const struct jvm *jvm, const uint64_t *structures, size_t count,
                    uint64_t offset, size_t bytes);

/* A number at an offset in what was read, or 0. */
uint64_t java_field(struct memory_range structure, uint64_t offset, size_t bytes);

/* Both return NULL on failure, and the caller frees the result. The symbol becomes a fact of the
 * entry, unless that is NULL. */
char *jvm_read_text(const struct jvm *jvm, uint64_t address);
char *jvm_read_symbol(struct jvm *jvm, uint64_t address, struct java_entry *entry);

/* Takes a number in HotSpot's UNSIGNED5 encoding off the stream. At the stream's end it is 0. */
uint32_t jvm_take_number(const struct jvm *jvm, struct memory_range *stream);
uint8_t java_take_byte(struct memory_range *stream);
