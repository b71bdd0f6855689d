#include "sampler/unwind/runtimes/java/scopes.h"

#include "lib/arch/decoder.h"

enum {
    SCOPE_BYTES = 16, /* hold the three numbers that begin one */
    SEARCHED_LOOP_BYTES = 768,
    TEXT_BLOCK_BYTES = 4096,
};

/* All zero where there is none. */
struct pc_desc {
    uint64_t pc;
    uint32_t scope; /* an offset in the blob's scopes */
};

/* The first and the last are sentinels, which have no scope. */
static struct pc_desc pc_desc_at(const struct jvm *jvm, const struct java_blob *blob,
                                 uint64_t index)
{
    uint64_t start = index * jvm->layout.pc_desc.bytes;
    if (start >= blob->pc_descs.length)
        return (struct pc_desc){0};
    int32_t offset = java_field(blob->pc_descs, start + jvm->layout.pc_desc.pc_offset, 4);
    return (struct pc_desc){
        blob->code_start + offset,
        java_field(blob->pc_descs, start + jvm->layout.pc_desc.scope_offset, 4)};
}

static uint64_t first_index_from(const struct jvm *jvm, const struct java_blob *blob, uint64_t pc)
{
    uint64_t low = 0, high = blob->pc_descs.length / MAX(jvm->layout.pc_desc.bytes, 1);
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (pc_desc_at(jvm, blob, middle).pc < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool java_scopes_are_recorded(const struct jvm *jvm, const struct java_blob *blob, uint64_t pc)
{
    return pc_desc_at(jvm, blob, first_index_from(jvm, blob, pc)).pc == pc;
}

/* A scope begins with the offset of its caller's, its method's index from 1, and its bytecode's
 * offset plus 1. */
static bool read_scopes(struct jvm *jvm, const struct java_blob *blob, uint32_t offset,
                        struct java_scopes *found)
{
    struct java_scope chain[MAX_INLINED_CALLS];
    unsigned count = 0;
    for (; offset && count < MAX_INLINED_CALLS; count++) {
        uint8_t buffer[SCOPE_BYTES];
        struct memory_range stream =
            jvm_read_range(jvm, blob->scopes + offset, buffer, sizeof buffer);
        offset = jvm_take_number(jvm, &stream);
        uint64_t index = jvm_take_number(jvm, &stream);
        uint64_t method = index ? jvm_read_word(jvm, blob->metadata + (index - 1) * JAVA_WORD) : 0;
        chain[count].offset = (int32_t)(jvm_take_number(jvm, &stream) - 1);
        if (!(chain[count].method = java_method_find(jvm, method)))
            return false;
    }
    for (found->count = 0; count > 0;)
        found->scopes[found->count++] = chain[--count];
    return offset == 0;
}

/* Code in a loop has little to do with the records outside it. So if the innermost loop around the
 * pc that has one of the two records lacks the other, this replaces the other. */
static void keep_within_loop(const struct jvm *jvm, const struct architecture *architecture,
                             uint64_t pc, struct pc_desc *before, struct pc_desc *after)
{
    uint8_t buffer[SEARCHED_LOOP_BYTES];
    struct memory_range code = jvm_read_range(jvm, pc, buffer, sizeof buffer);
    struct decoder decoder;
    if (!decoder_init(&decoder, architecture, NULL))
        return;
    GStringChunk *texts = g_string_chunk_new(TEXT_BLOCK_BYTES);
    struct instruction next = {0};
    uint64_t loop_start = 0;
    uint64_t last_entry = pc; /* an outer loop may enter an inner one at any instruction */
    bool has_before = false, has_after = false;
    while (!next.ends_flow && code.length > 0 &&
           architecture->disassemble(&decoder, code, texts, &next)) {
        struct memory_range bytes = {next.address, code.bytes, MIN(next.bytes, code.length)};
        code = memory_range_from(code, next.address + next.bytes);
        if (next.target <= loop_start || next.target > last_entry ||
            architecture->call_before(bytes).kind == CALL_DIRECT)
            continue;
        bool holds_after = after->scope && after->pc <= next.address;
        bool holds_before = before->scope && before->pc >= next.target;
        if (!holds_after && !holds_before && !next.ends_flow)
            last_entry = next.address;
        /* A slow path, which lies after the body, also ends with a jump back. */
        if (!holds_after && (!holds_before || next.ends_flow))
            continue;
        loop_start = next.target;
        has_before = holds_before;
        has_after = holds_after;
    }
    if (has_before != has_after)
        *before = *after = has_before ? *before : *after;
    g_string_chunk_free(texts);
    decoder_deinit(&decoder);
}

/* Keeps the calls that both have. The innermost of them has the line of the first. */
static void keep_common_calls(struct java_scopes *found, const struct java_scopes *other)
{
    unsigned count = 1;
    while (count < found->count && count < other->count &&
           found->scopes[count - 1].offset == other->scopes[count - 1].offset &&
           found->scopes[count].method == other->scopes[count].method)
        count++;
    found->count = count;
}

bool java_scopes_find(struct jvm *jvm, const struct architecture *architecture,
                      const struct java_blob *blob, uint64_t pc, bool follows_call,
                      struct java_scopes *found)
{
    /* With this flag, each record describes the code from the one before it up to its address. */
    bool is_dense = !follows_call && jvm_read(jvm, jvm->layout.flags.debug_non_safepoints, 1);
    uint64_t index = first_index_from(jvm, blob, pc + is_dense);
    struct pc_desc after = pc_desc_at(jvm, blob, index);
    if (after.scope && (is_dense || after.pc == pc))
        return read_scopes(jvm, blob, after.scope, found);
    struct pc_desc before = pc_desc_at(jvm, blob, index - 1);
    if (pc < blob->frame_complete || (!before.scope && !after.scope)) {
        found->count = 1;
        found->scopes[0] = (struct java_scope){java_method_find(jvm, blob->method), -1};
        return found->scopes[0].method;
    }
    keep_within_loop(jvm, architecture, pc, &before, &after);
    struct java_scopes other;
    if (!read_scopes(jvm, blob, after.scope ?: before.scope, found) ||
        !read_scopes(jvm, blob, after.scope ? before.scope : 0, &other))
        return false;
    keep_common_calls(found, &other);
    return true;
}
