#include "sampler/tracer/placement.h"

#include "sampler/tracer/roster.h"

void placement_init(struct placement *placement)
{
    CPU_ZERO(&placement->allowed);
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->cores = MAX(CPU_COUNT(&placement->allowed), 1);
}

bool placement_avoid(const struct placement *placement, const GPtrArray *runners)
{
    cpu_set_t vacant = placement->allowed;
    for (unsigned index = 0; index < runners->len; index++)
        CPU_CLR(((const struct thread *)runners->pdata[index])->core, &vacant);
    if (runners->len == 0 || CPU_ISSET(sched_getcpu(), &vacant))
        return false;
    sched_setaffinity(0, sizeof vacant, CPU_COUNT(&vacant) ? &vacant : &placement->allowed);
    return true;
}
