#include "sampler/unwind/runtimes/java/codelets.h"

enum {
    MAX_INTERPRETER_BYTES = 1 << 20
};

static struct memory_range find_codelet(const struct jvm *jvm, struct memory_range all, uint64_t pc)
{
    while (all.length > 0) {
        size_t bytes = java_field(all, jvm->layout.interpreter.codelet_size, 4);
        if (bytes == 0 || pc - all.address < bytes)
            return (struct memory_range){all.address, all.bytes, MIN(bytes, all.length)};
        all = memory_range_from(all, all.address + bytes);
    }
    return all;
}

static void copy_interpreter(struct jvm *jvm)
{
    uint64_t queue = jvm_read_word(jvm, jvm->layout.statics.interpreter);
    size_t bytes =
        MIN(jvm_read(jvm, queue + jvm->layout.interpreter.end, 4), MAX_INTERPRETER_BYTES);
    uint64_t start = jvm_read_word(jvm, queue + jvm->layout.interpreter.buffer);
    jvm->interpreter =
        jvm_read_range(jvm, start, g_realloc((void *)jvm->interpreter.bytes, bytes), bytes);
}

enum java_stage java_codelet_stage(struct jvm *jvm, uint64_t pc)
{
    if (jvm->interpreter.length == 0)
        copy_interpreter(jvm);
    struct memory_range codelet = find_codelet(jvm, jvm->interpreter, pc);
    g_autofree char *description = jvm_read_text(
        jvm, java_field(codelet, jvm->layout.interpreter.codelet_description, JAVA_WORD));
    bool is_entry = description && g_str_has_prefix(description, "method entry point");
    return jvm->layout.machine->find_stage(codelet, is_entry, pc);
}
