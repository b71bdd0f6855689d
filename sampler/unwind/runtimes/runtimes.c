#include "sampler/unwind/runtimes/runtimes.h"

extern const struct runtime runtime_go, runtime_java, runtime_libc, runtime_libgcc, runtime_luajit,
    runtime_python, runtime_sbcl;

/* A later runtime amends the rule that an earlier one has left. */
static const struct runtime *const runtimes[] = {
    &runtime_go,     &runtime_java,   &runtime_libc, &runtime_libgcc,
    &runtime_luajit, &runtime_python, &runtime_sbcl,
};

runtime_set runtimes_in_file(const struct elf_file *file)
{
    runtime_set set = 0;
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (!runtimes[row]->is_in_file || runtimes[row]->is_in_file(file))
            set |= 1U << row;
    return set;
}

runtime_set runtimes_in_memory(const struct loaded_segments *segments)
{
    runtime_set set = 0;
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->is_in_memory && runtimes[row]->is_in_memory(segments))
            set |= 1U << row;
    return set;
}

bool runtimes_switch_stacks(runtime_set set)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (set & 1U << row && runtimes[row]->switches_stacks)
            return true;
    return false;
}

void runtimes_find_interpreter(const struct loaded_segments *segments, const char *path,
                               uint64_t module_start, struct interpreter *interpreter)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++) {
        const struct interpreter_type *type = runtimes[row]->interpreter;
        struct interpreter found = {type, .module_start = module_start};
        if (type && (!path || strstr(strrchr(path, '/') ?: path, type->library_name)) &&
            type->find(segments, &found))
            *interpreter = found;
    }
}

void runtimes_amend_rule(runtime_set set, struct module *module, uint64_t address, bool in_eh_frame,
                         struct rule *rule)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (set & 1U << row && runtimes[row]->amend_rule)
            runtimes[row]->amend_rule(module, address, in_eh_frame, rule);
}

void runtimes_begin(struct cursor *cursor)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->begin)
            runtimes[row]->begin(cursor);
}

struct left_stack runtimes_find_left_stack(const struct snapshot *snapshot, struct memory memory)
{
    struct left_stack left = {0};
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes) && !left.owner; row++)
        if (runtimes[row]->find_left_stack)
            left = runtimes[row]->find_left_stack(snapshot, memory);
    return left;
}

bool runtimes_step(struct cursor *cursor, uint64_t address, enum stack_end *end)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->step && runtimes[row]->step(cursor, address, end))
            return true;
    return false;
}

bool runtimes_find_outermost(const struct cursor *cursor)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->is_outermost && runtimes[row]->is_outermost(cursor))
            return true;
    return false;
}

bool runtimes_find_host(const struct cursor *cursor, struct frame_layout *frame)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->find_host && runtimes[row]->find_host(cursor, frame))
            return true;
    return false;
}

bool runtimes_find_lost_caller(const struct cursor *cursor, const struct general_rule *rule,
                               const struct registers *caller)
{
    for (size_t row = 0; row < G_N_ELEMENTS(runtimes); row++)
        if (runtimes[row]->has_lost_caller && runtimes[row]->has_lost_caller(cursor, rule, caller))
            return true;
    return false;
}
