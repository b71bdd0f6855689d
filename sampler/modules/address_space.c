#include "sampler/modules/address_space.h"

#include "sampler/clock.h"
#include "sampler/modules/segments.h"
#include "sampler/procfs/process.h"

enum {
    LONGEST_CALL_BYTES = 8,
    /* Reading the maps on mere suspicion may take up one part in this many of the time. */
    IDLE_READ_SPACING = 20,
};

static int compare_address(const void *key, const void *element)
{
    const uint64_t *address = key;
    const struct mapping *mapping = element;
    return *address < mapping->start ? -1 : *address >= mapping->end;
}

static const struct mapping *find_in(const GArray *mappings, uint64_t address)
{
    if (mappings->len == 0)
        return NULL;
    return bsearch(&address, mappings->data, mappings->len, sizeof(struct mapping),
                   compare_address);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    return find_in(space->mappings, address);
}

bool mappings_contain(const GArray *mappings, const struct mapping *mapping)
{
    const struct mapping *found = find_in(mappings, mapping->start);
    return found && memcmp(found, mapping, sizeof *mapping) == 0;
}

static struct rule find_rule(void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    return mapping ? module_rule(mapping->module, address - mapping->bias)
                   : (struct rule){.kind = RULE_UNMAPPED};
}

static struct function_frame find_frame(void *space, uint64_t address)
{
    const struct mapping *mapping = address_space_find(space, address);
    if (!mapping)
        return (struct function_frame){0};
    struct function_frame frame = module_frame(mapping->module, address - mapping->bias);
    frame.entry += frame.entry ? mapping->bias : 0;
    return frame;
}

static struct call_site find_call_before(void *context, uint64_t return_address)
{
    const struct address_space *space = context;
    const struct mapping *mapping = address_space_find(space, return_address - 1);
    if (!mapping)
        return (struct call_site){.kind = CALL_NONE};
    uint8_t live[LONGEST_CALL_BYTES];
    size_t length = MIN(sizeof live, return_address - mapping->start);
    struct memory_range code = {return_address - length, live, 0};
    if (mapping->module->file)
        code = segments_bytes_at(mapping->module->file, code.address - mapping->bias);
    else
        code.length = process_read_memory(space->pid, code.address, live, length);
    if (code.length < length)
        return (struct call_site){.kind = CALL_NONE};
    return space->architecture->call_before(
        (struct memory_range){return_address - length, code.bytes, length});
}

struct address_space *address_space_create(struct catalog *catalog, pid_t pid,
                                           const struct architecture *architecture,
                                           uint64_t initial_sp)
{
    struct address_space *space = g_new(struct address_space, 1);
    *space = (struct address_space){
        .catalog = catalog,
        .pid = pid,
        .architecture = architecture,
        .initial_sp = initial_sp,
        .mappings = g_array_new(false, false, sizeof(struct mapping)),
        .code = {catalog_next_generation(catalog), space, find_rule, find_frame, find_call_before},
    };
    return space;
}

void address_space_destroy(struct address_space *space)
{
    g_array_unref(space->mappings);
    g_free(space);
}

static GArray *resolve_maps(struct address_space *space, pid_t tid, char *text)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    uint64_t previous_end = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        struct maps_entry entry;
        /* The file is read in pieces, between which the mappings can change and so overlap. */
        if (!parse_maps_line(line, &entry) || !entry.executable || entry.start < previous_end)
            continue;
        struct mapping mapping = catalog_resolve(space->catalog, tid, &entry);
        g_array_append_val(mappings, mapping);
        previous_end = entry.end;
    }
    return mappings;
}

static bool same_mappings(const GArray *left, const GArray *right)
{
    return left->len == right->len &&
           memcmp(left->data, right->data, left->len * sizeof(struct mapping)) == 0;
}

bool address_space_refresh(struct address_space *space)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_t tid = procfs_live_thread(space->pid);
    g_autofree char *text = procfs_read(tid, "maps", NULL);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    g_autoptr(GArray) mappings = resolve_maps(space, tid, text);
    space->next_idle_read_ns = monotonic_ns() + IDLE_READ_SPACING * cost_ns;
    if (mappings->len == 0 || same_mappings(mappings, space->mappings))
        return false;
    /* After an exit or an exec, the stacks still on their way here belong to the old mappings. */
    struct task_stat stat;
    if (!procfs_stat(tid, &stat) || stat.image.initial_sp != space->initial_sp)
        return false;
    g_array_unref(space->mappings);
    space->mappings = g_steal_pointer(&mappings);
    space->code.generation = catalog_next_generation(space->catalog);
    return true;
}

static enum presence stack_presence(const struct address_space *space, pid_t tid,
                                    const struct call_stack *stack)
{
    enum presence result = stack->left_known_code ? PRESENCE_UNKNOWN : PRESENCE_CONFIRMED;
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    for (unsigned index = 0; index < stack->depth; index++) {
        const struct mapping *mapping = address_space_find(space, stack->addresses[index]);
        if (!mapping || g_ptr_array_find(checked, mapping, NULL))
            continue;
        g_ptr_array_add(checked, (void *)mapping);
        enum presence presence = mapping_presence(mapping, tid);
        if (presence == PRESENCE_REFUTED)
            return presence;
        if (presence == PRESENCE_UNKNOWN)
            result = presence;
    }
    return result;
}

bool address_space_check(struct address_space *space, pid_t tid, const struct call_stack *stack)
{
    enum presence presence = stack_presence(space, tid, stack);
    bool due = presence == PRESENCE_REFUTED ||
               (presence == PRESENCE_UNKNOWN && monotonic_ns() >= space->next_idle_read_ns);
    return due && address_space_refresh(space);
}
