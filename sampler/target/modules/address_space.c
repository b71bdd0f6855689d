#include "sampler/target/modules/address_space.h"

#include "lib/base/clock.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/locator.h"
#include "sampler/target/modules/segments.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/wait_note.h"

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
    wait_note_file(NULL);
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
    wait_note_file(mapping->module->file ? mapping->module->path : NULL);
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
        .perf_map = perf_map_create(),
    };
    catalog_add_process(catalog, pid);
    return space;
}

void address_space_destroy(struct address_space *space)
{
    catalog_remove_process(space->catalog, space->pid);
    g_array_unref(space->mappings);
    perf_map_destroy(space->perf_map);
    g_free(space);
}

/* V8 maps part of its program's code a second time, near the code that it generates. */
static void adopt_second_view(GArray *mappings, const GArray *entries, unsigned index)
{
    struct mapping *view = &g_array_index(mappings, struct mapping, index);
    const struct maps_entry *entry = &g_array_index(entries, struct code_entry, index).maps;
    for (unsigned other = 0; !view->module->file && entry->inode && other < mappings->len;
         other++) {
        const struct mapping *home = &g_array_index(mappings, struct mapping, other);
        const struct maps_entry *its = &g_array_index(entries, struct code_entry, other).maps;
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
    g_autoptr(GArray) entries = code_maps_parse(text);
    for (unsigned index = 0; index < entries->len; index++) {
        const struct code_entry *code = &g_array_index(entries, struct code_entry, index);
        struct mapping mapping =
            catalog_resolve(space->catalog, space->pid, tid, &code->maps, code->header_address);
        g_array_append_val(mappings, mapping);
    }
    for (unsigned index = 0; index < mappings->len; index++)
        adopt_second_view(mappings, entries, index);
    return mappings;
}

/* Takes over the array. */
static void set_mappings(struct address_space *space, GArray *mappings)
{
    g_array_unref(space->mappings);
    space->mappings = mappings;
    space->code.generation = catalog_next_generation(space->catalog);
}

static bool runs_its_program(const struct address_space *space, pid_t tid)
{
    struct task_stat stat;
    return procfs_stat(tid, &stat) && stat.image.initial_sp == space->initial_sp;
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
    space->tid = tid;
    space->read_ns = monotonic_ns();
    g_autofree char *text = procfs_read(tid, "maps", NULL);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    g_autoptr(GArray) mappings = resolve_maps(space, tid, text);
    space->next_idle_read_ns = monotonic_ns() + IDLE_READ_SPACING * cost_ns;
    if (mappings->len == 0 || same_mappings(mappings, space->mappings))
        return false;
    /* After an exit or an exec, the stacks still on their way here belong to the old mappings. */
    if (!runs_its_program(space, tid))
        return false;
    set_mappings(space, g_steal_pointer(&mappings));
    return true;
}

void address_space_prune(struct address_space *space)
{
    if (!runs_its_program(space, procfs_live_thread(space->pid)))
        set_mappings(space, g_array_new(false, false, sizeof(struct mapping)));
    else if (monotonic_ns() >= space->next_idle_read_ns)
        address_space_refresh(space);
}

/* What the frames of a stack say about the mappings, as far as the first that is in doubt. */
struct review {
    unsigned confirmed_depth;
    bool has_generated_code;
    /* Without a build ID, a sighting cannot tell a file from the next one at its path. */
    enum presence presence;
};

static struct review review_stack(const struct address_space *space,
                                  const struct testimony *testimony, const struct call_stack *stack)
{
    struct review review = {.presence = PRESENCE_CONFIRMED};
    g_autoptr(GPtrArray) checked = g_ptr_array_new();
    for (; review.confirmed_depth < stack->depth; review.confirmed_depth++) {
        uint64_t address = stack->addresses[review.confirmed_depth];
        const struct mapping *mapping = address_space_find(space, address);
        if (!mapping || g_ptr_array_find(checked, mapping, NULL))
            continue;
        g_ptr_array_add(checked, (void *)mapping);
        if (!testimony_confirms(testimony, mapping, address))
            break;
        review.has_generated_code |= !mapping->module->file;
        if (!mapping->module->has_build_id && space->read_ns < testimony->taken_ns)
            review.presence = MAX(review.presence, mapping_presence(mapping, space->tid));
    }
    return review;
}

static bool lacks_sighted_module(const struct address_space *space,
                                 const struct testimony *testimony)
{
    for (unsigned index = 0; index < testimony->count; index++) {
        const struct sighting *sighting = &testimony->sightings[index];
        if (sighting->end && !address_space_find(space, sighting->start))
            return true;
    }
    return false;
}

static bool fill_gap(struct address_space *space, const struct sighting *sighting)
{
    const GArray *old = space->mappings;
    unsigned place = 0;
    while (place < old->len && g_array_index(old, struct mapping, place).end <= sighting->start)
        place++;
    struct mapping mapping;
    if ((place < old->len && g_array_index(old, struct mapping, place).start < sighting->end) ||
        !sighting_place(sighting, space->catalog, &mapping))
        return false;
    GArray *mappings = g_array_copy(space->mappings);
    g_array_insert_val(mappings, place, mapping);
    set_mappings(space, mappings);
    return true;
}

/* A short-lived process may be gone before its maps are read. */
static bool fill_gaps(struct address_space *space, const struct testimony *testimony)
{
    bool changed = false;
    for (unsigned index = 0; index < testimony->count; index++)
        changed |=
            testimony->sightings[index].id_bytes && fill_gap(space, &testimony->sightings[index]);
    return changed;
}

static bool gives_cause_to_refresh(const struct address_space *space,
                                   const struct testimony *testimony,
                                   const struct call_stack *stack, struct review review)
{
    if (space->read_ns > testimony->taken_ns)
        return false;
    if (review.confirmed_depth < stack->depth || review.presence > PRESENCE_UNKNOWN ||
        (stack->left_known_code && lacks_sighted_module(space, testimony)))
        return true;
    return (review.presence == PRESENCE_UNKNOWN || stack->left_known_code ||
            stack->end == STACK_NO_RULE) &&
           monotonic_ns() >= space->next_idle_read_ns;
}

bool address_space_settle(struct address_space *space, const struct testimony *testimony,
                          struct call_stack *stack)
{
    struct review review = review_stack(space, testimony, stack);
    bool changed =
        gives_cause_to_refresh(space, testimony, stack, review) && address_space_refresh(space);
    if (changed || stack->left_known_code)
        changed |= fill_gaps(space, testimony);
    if (changed)
        return false;
    if (review.confirmed_depth < stack->depth) {
        stack->depth = review.confirmed_depth + 1;
        stack->end = STACK_NO_RULE;
        stack->outermost_in_doubt = true;
    }
    if (review.has_generated_code)
        perf_map_update(space->perf_map, space->tid, testimony->taken_unix_ns);
    return true;
}
