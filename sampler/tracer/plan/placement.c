#include "sampler/tracer/plan/placement.h"

#include <glib.h>

unsigned placement_spare_cores(const struct core_use *cores, unsigned count)
{
    double idle = 0.2;
    for (unsigned core = 0; core < count; core++)
        idle += cores[core].allowed ? cores[core].idle_share : 0;
    return (unsigned)idle;
}

static int compare_idler(const void *left, const void *right, void *context)
{
    const struct core_use *cores = context;
    double one = cores[*(const unsigned *)left].idle_share,
           other = cores[*(const unsigned *)right].idle_share;
    return (one < other) - (one > other);
}

void placement_assign(const struct core_use *cores, unsigned count, struct core_role *roles)
{
    g_autoptr(GArray) vacant = g_array_new(false, false, sizeof(unsigned));
    for (unsigned core = 0; core < count; core++) {
        bool needed = cores[core].allowed && cores[core].lately_used;
        roles[core] = (struct core_role){.kind = needed ? ROLE_STOP : ROLE_NONE};
        if (cores[core].allowed && !cores[core].has_runnable)
            g_array_append_val(vacant, core);
    }
    g_array_sort_with_data(vacant, compare_idler, (void *)cores);
    unsigned proxies = MIN(placement_spare_cores(cores, count), vacant->len);
    for (unsigned core = 0, taken = 0; core < count && taken < proxies; core++) {
        if (roles[core].kind != ROLE_STOP || !cores[core].has_busy_thread)
            continue;
        unsigned proxy = g_array_index(vacant, unsigned, taken++);
        roles[core] = (struct core_role){ROLE_OCCUPY, proxy};
        roles[proxy] = (struct core_role){ROLE_PROXY, core};
    }
}
