#include "sampler/unwind/runtimes/java/copy.h"

#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/java/objects.h"

enum {
    MAX_FROZEN_BYTES = MAX_VM_COPY_BYTES - sizeof(struct java_copy),
    CHUNK_HEADER_BYTES = 128,
};

static uint64_t find_continuation(const struct java_copy_layout *layout, struct memory memory,
                                  uint64_t thread)
{
    uint64_t carrier =
        java_follow_handle(&layout->references, memory, thread + layout->thread_object);
    return java_follow_field(&layout->references, memory, carrier + layout->continuation);
}

/* Returns how many bytes it has copied. */
static size_t copy_chunks(const struct java_copy_layout *layout, struct memory memory,
                          struct java_copy *copy)
{
    uint64_t link = find_continuation(layout, memory, copy->thread) + layout->tail, chunk;
    size_t total = 0;
    unsigned count = 0;
    for (unsigned steps = 0; (chunk = java_follow_field(&layout->references, memory, link));
         steps++) {
        uint8_t buffer[CHUNK_HEADER_BYTES];
        struct memory_range header = {0, buffer, memory_read(memory, chunk, buffer, sizeof buffer)};
        uint64_t words = chunk + layout->chunk_words;
        struct java_chunk used = {words + java_field(header, layout->chunk_sp, 4) * JAVA_WORD,
                                  words + java_field(header, layout->chunk_bottom, 4) * JAVA_WORD};
        size_t bytes = used.end > used.sp ? used.end - used.sp + FRAME_LINK_BYTES : 0;
        if (steps == MAX_CHUNKS || bytes > MAX_FROZEN_BYTES - total ||
            !memory_read_exactly(memory, used.sp - FRAME_LINK_BYTES, copy->frozen + total, bytes))
            return 0;
        if (bytes > 0)
            copy->chunks[count++] = used;
        total += bytes;
        link = chunk + layout->chunk_parent;
    }
    copy->chunk_count = count;
    return total;
}

size_t java_copy(const struct java_copy_layout *layout, const struct script_thread *thread,
                 struct java_copy *copy)
{
    *copy = (struct java_copy){.thread = thread->last_state};
    struct iovec local[] = {{&copy->collections, sizeof copy->collections},
                            {copy->anchor, sizeof copy->anchor}};
    struct iovec remote[] = {{(void *)layout->collections_address, sizeof copy->collections},
                             {(void *)(copy->thread + layout->anchor), sizeof copy->anchor}};
    memory_read_pieces(thread->memory, local, remote, copy->thread ? 2 : 1);
    const struct memory_range *stack = &thread->snapshot->ranges[0];
    bool has_barrier = layout->return_barrier && copy->thread && stack->length > 0 &&
                       memmem(stack->bytes, stack->length, &layout->return_barrier, JAVA_WORD);
    return sizeof *copy + (has_barrier ? copy_chunks(layout, thread->memory, copy) : 0);
}

struct memory_range java_copy_chunk(const struct java_copy *copy, unsigned index)
{
    struct memory_range range = {.bytes = copy->frozen};
    for (const struct java_chunk *chunk = copy->chunks; chunk <= copy->chunks + index; chunk++)
        range = (struct memory_range){chunk->sp - FRAME_LINK_BYTES, range.bytes + range.length,
                                      chunk->end - chunk->sp + FRAME_LINK_BYTES};
    return range;
}

bool java_copy_learn_chunks(struct jvm *jvm, uint64_t thread, uint64_t return_barrier)
{
    struct java_copy_layout layout = jvm->copy_layout;
    uint64_t thread_class = jvm_read_word(jvm, jvm->layout.statics.thread_class);
    layout.continuation = java_field_offset(jvm, thread_class, "cont");
    uint64_t continuation = find_continuation(&layout, jvm->memory, thread);
    /* A virtual thread's continuation is of a subclass. */
    uint64_t class = java_class_of(jvm, continuation);
    layout.tail =
        java_field_offset(jvm, class, "tail")
            ?: java_field_offset(jvm, jvm_read_word(jvm, class + jvm->layout.class.super), "tail");
    class = java_class_of(
        jvm, java_follow_field(&layout.references, jvm->memory, continuation + layout.tail));
    layout.chunk_parent = java_field_offset(jvm, class, "parent");
    layout.chunk_sp = java_field_offset(jvm, class, "sp");
    layout.chunk_bottom = java_field_offset(jvm, class, "bottom");
    /* The words follow the fields. The size of those has flags in its lowest bits. */
    layout.chunk_words = jvm_read(jvm, class + jvm->layout.class.layout_helper, 4) & -JAVA_WORD;
    layout.return_barrier = return_barrier;
    bool is_whole = layout.continuation && layout.tail && layout.chunk_parent && layout.chunk_sp &&
                    layout.chunk_bottom && layout.chunk_words;
    if (is_whole)
        jvm->copy_layout = layout;
    return is_whole;
}
