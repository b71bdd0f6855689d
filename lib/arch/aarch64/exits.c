#include "lib/arch/aarch64/exits.h"

#include "lib/arch/aarch64/encoding.h"

void aarch64_find_exits(struct memory_range function, GArray *exits)
{
    for (uint64_t at = function.address; at - function.address < function.length;
         at += AARCH64_INSTRUCTION_BYTES) {
        struct a64_flow flow = a64_flow(a64_at(function, at), at);
        bool is_call = flow.kind == A64_CALL;
        struct function_exit exit = {flow.target, is_call ? at + AARCH64_INSTRUCTION_BYTES : 0};
        if (flow.target && (is_call || flow.target - function.address >= function.length))
            g_array_append_val(exits, exit);
    }
}
