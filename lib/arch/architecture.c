#include "lib/arch/architecture.h"

#include "lib/base/clock.h"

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

struct raw_call architecture_ppoll(const struct architecture *architecture, struct pollfd request,
                                   int64_t timeout_ms, struct call_memory *memory)
{
    int64_t timeout[] = {timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MS};
    struct raw_call call = {architecture_call_number(architecture, "ppoll"),
                            {call_memory_add(memory, &request, sizeof request), 1}};
    if (timeout_ms >= 0)
        call.arguments[2] = call_memory_add(memory, timeout, sizeof timeout);
    return call;
}
