#include "lib/arch/architecture.h"

int64_t architecture_call_number(const struct architecture *architecture, const char *name)
{
    for (size_t number = 0; number < CALL_NUMBER_LIMIT; number++)
        if (g_strcmp0(architecture->call_names[number], name) == 0)
            return (int64_t)number;
    return -1;
}

struct raw_call architecture_plain_poll(const struct architecture *architecture,
                                        struct pollfd request, int64_t timeout_ms,
                                        struct call_memory *memory)
{
    return (struct raw_call){architecture_call_number(architecture, "poll"),
                             {call_memory_add(memory, &request, sizeof request), 1, timeout_ms}};
}
