#include "sampler/modules/address_space.h"

#include "sampler/clock.h"
#include "sampler/modules/locator.h"
#include "sampler/modules/segments.h"
#include "sampler/modules/tenancy.h"
#include "sampler/procfs/process.h"

enum {
    LONGEST_CALL_BYTES = 8,
    TRACED_BYTES = 4096, /* of generated code, to each side of the pc */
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
    if (mapping && mapping->module->file)
        return module_rule(mapping->module, address - mapping->bias);
    return (struct rule){.kind = mapping ? RULE_GENERATED : RULE_UNMAPPED};
}

static bool trace_code(void *context, uint64_t pc, bool follows_call, struct traced_frame *frame)
{
    const struct address_space *space = context;
    const struct mapping *mapping = address_space_find(space, pc - follows_call);
    if (!mapping)
        return false;
    if (mapping->module->file)
        return module_trace(mapping->module, pc - mapping->bias, follows_call, frame);
    uint8_t live[2 * TRACED_BYTES];
    uint64_t start = pc - MIN(TRACED_BYTES, pc - mapping->start);
    size_t length =
        process_read_memory(space->tid, start, live, MIN(sizeof live, mapping->end - start));
    struct trace_query query = {
        .code = {start, live, length}, .pc = pc, .follows_call = follows_call};
    return space->architecture->trace_frame(space->architecture, &query, frame);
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
        code.length = process_read_memory(space->tid, code.address, live, length);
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
        .tid = pid,
        .architecture = architecture,
        .initial_sp = initial_sp,
        .mappings = g_array_new(false, false, sizeof(struct mapping)),
        .code = {catalog_next_generation(catalog), space, find_rule, find_frame, find_call_before,
                 trace_code},
        .tenancy = tenancy_create(),
        .perf_map = perf_map_create(),
    };
    return space;
}

void address_space_destroy(struct address_space *space)
{
    g_array_unref(space->mappings);
    tenancy_destroy(space->tenancy);
    perf_map_destroy(space->perf_map);
    g_free(space);
}

/* V8 maps part of its program's code a second time, near the code that it generates. */
static void adopt_second_view(GArray *mappings, const GArray *entries, unsigned index)
{
    struct mapping *view = &g_array_index(mappings, struct mapping, index);
    const struct maps_entry *entry = &g_array_index(entries, struct maps_entry, index);
    for (unsigned other = 0; !view->module->file && entry->inode && other < mappings->len;
         other++) {
        const struct mapping *home = &g_array_index(mappings, struct mapping, other);
        const struct maps_entry *its = &g_array_index(entries, struct maps_entry, other);
        uint64_t address;
        if (home->module->file && its->inode == entry->inode && its->device == entry->device &&
            segments_mapping_address(home->module->file, view->file_offset, view->end - view->start,
                                     &address)) {
            view->module = home->module;
            view->bias = view->start - address;
            view->home_bias = home->home_bias;
        }
    }
}

static GArray *resolve_maps(struct address_space *space, pid_t tid, char *text)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(struct maps_entry));
    uint64_t previous_end = 0;
    struct maps_entry header = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        struct maps_entry entry;
        if (!parse_maps_line(line, &entry))
            continue;
        /* In a small file from lld or mold, several segments begin in the first page. */
        if (entry.file_offset == 0 && entry.inode && entry.inode != header.inode)
            header = entry;
        /* The file is read in pieces, between which the mappings can change and so overlap. */
        if (!entry.executable || entry.start < previous_end)
            continue;
        struct mapping mapping = catalog_resolve(space->catalog, tid, &entry, header.start);
        g_array_append_val(mappings, mapping);
        g_array_append_val(entries, entry);
        previous_end = entry.end;
    }
    for (unsigned index = 0; index < mappings->len; index++)
        adopt_second_view(mappings, entries, index);
    return mappings;
}

static bool same_mappings(const GArray *left, const GArray *right)
{
    return left->len == right->len &&
           memcmp(left->data, right->data, left->len * sizeof(struct mapping)) == 0;
}

static void note_new_tenants(struct address_space *space, const GArray *mappings)
{
    int64_t now_ns = monotonic_ns();
    for (unsigned index = 0; index < mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(mappings, struct mapping, index);
        if (!mappings_contain(space->mappings, mapping))
            tenancy_add(space->tenancy, mapping, now_ns);
    }
}

bool address_space_refresh(struct address_space *space)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_t tid = procfs_live_thread(space->pid);
    space->tid = tid;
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
    note_new_tenants(space, mappings);
    g_array_unref(space->mappings);
    space->mappings = g_steal_pointer(&mappings);
    space->code.generation = catalog_next_generation(space->catalog);
    return true;
}

static enum presence stack_presence(const struct address_space *space, pid_t tid,
                                    const struct call_stack *stack)
{
    enum presence result = stack->left_known_code || stack->end == STACK_NO_RULE
                               ? PRESENCE_UNKNOWN
                               : PRESENCE_CONFIRMED;
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    for (unsigned index = 0; index < stack->depth; index++) {
        const struct mapping *mapping = address_space_find(space, stack->addresses[index]);
        if (!mapping || g_ptr_array_find(checked, mapping, NULL))
            continue;
        g_ptr_array_add(checked, (void *)mapping);
        enum presence presence = mapping_presence(mapping, tid);
        if (presence == PRESENCE_REFUTED || presence == PRESENCE_CHANGED)
            return PRESENCE_REFUTED;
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

void address_space_settle(struct address_space *space, int64_t taken_ns, struct call_stack *stack)
{
    int64_t now_ns = monotonic_ns();
    bool has_generated_code = false;
    for (unsigned index = 0; index < stack->depth; index++) {
        const struct mapping *mapping = address_space_find(space, stack->addresses[index]);
        has_generated_code |= mapping && !mapping->module->file;
        if (tenancy_in_doubt(space->tenancy, stack->addresses[index], taken_ns, now_ns)) {
            stack->depth = index + 1;
            stack->end = STACK_NO_RULE;
            stack->outermost_in_doubt = true;
        }
    }
    if (has_generated_code)
        perf_map_update(space->perf_map, space->tid);
}
