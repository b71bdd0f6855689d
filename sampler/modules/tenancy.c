#include "sampler/modules/tenancy.h"

#include "sampler/clock.h"

/* Where modules take turns, one may have come and gone unseen while a stack waited for long. */
#define PROMPT_NS (2 * NS_PER_MS)
#define SETTLED_NS NS_PER_S

struct tenant {
    struct mapping mapping;
    int64_t found_ns;
};

/* Each holds struct tenant. */
struct tenancy {
    GArray *latest;     /* at each address that was ever a file's code */
    GArray *successors; /* those of them that followed another */
};

struct tenancy *tenancy_create(void)
{
    struct tenancy tenancy = {g_array_new(false, false, sizeof(struct tenant)),
                              g_array_new(false, false, sizeof(struct tenant))};
    return g_memdup2(&tenancy, sizeof tenancy);
}

void tenancy_destroy(struct tenancy *tenancy)
{
    g_array_unref(tenancy->latest);
    g_array_unref(tenancy->successors);
    g_free(tenancy);
}

/* Removes the other tenants of the mapping's addresses, and tells whether there were any. */
static bool evict(GArray *tenants, const struct mapping *mapping, bool *is_there)
{
    unsigned count = tenants->len;
    for (unsigned index = count; index-- > 0;) {
        const struct mapping *old = &g_array_index(tenants, struct tenant, index).mapping;
        if (old->end <= mapping->start || mapping->end <= old->start)
            continue;
        if (old->module == mapping->module && old->bias == mapping->bias)
            *is_there = true;
        else
            g_array_remove_index_fast(tenants, index);
    }
    return tenants->len < count;
}

void tenancy_add(struct tenancy *tenancy, const struct mapping *mapping, int64_t now_ns)
{
    if (!mapping->module->file)
        return;
    struct tenant tenant = {*mapping, now_ns};
    bool returned = false, had_followed = false;
    bool follows = evict(tenancy->latest, mapping, &returned);
    evict(tenancy->successors, mapping, &had_followed);
    if (!returned)
        g_array_append_val(tenancy->latest, tenant);
    if (follows)
        g_array_append_val(tenancy->successors, tenant);
}

bool tenancy_in_doubt(const struct tenancy *tenancy, uint64_t address, int64_t taken_ns,
                      int64_t now_ns)
{
    for (unsigned index = 0; index < tenancy->successors->len; index++) {
        const struct tenant *tenant = &g_array_index(tenancy->successors, struct tenant, index);
        int64_t age_ns = taken_ns - tenant->found_ns;
        if (address >= tenant->mapping.start && address < tenant->mapping.end &&
            (age_ns < 0 || (age_ns < SETTLED_NS && now_ns - taken_ns > PROMPT_NS)))
            return true;
    }
    return false;
}
