#include "sampler/target/modules/address_space.h"

#include "lib/base/clock.h"
#include "lib/elf/segments.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    /* Reading the maps without proof of a change may take one part in this many of the time. */
    IDLE_READ_SPACING = 20
};

/* How many mappings end at or below address. */
static unsigned count_below(const GArray *mappings, uint64_t address)
{
    unsigned low = 0, high = mappings->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(mappings, struct mapping, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first mapping that holds an address from first to last, or NULL. */
static const struct mapping *find_in(const GArray *mappings, uint64_t first, uint64_t last)
{
    unsigned index = count_below(mappings, first);
    const struct mapping *next =
        index < mappings->len ? &g_array_index(mappings, struct mapping, index) : NULL;
    return next && next->start <= last ? next : NULL;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    return find_in(space->mappings, address, address);
}

bool address_space_overlaps(const struct address_space *space, uint64_t start, uint64_t end)
{
    return find_in(space->mappings, start, end - 1);
}

bool mappings_contain(const GArray *mappings, const struct mapping *mapping)
{
    const struct mapping *found = find_in(mappings, mapping->start, mapping->start);
    return found && memcmp(found, mapping, sizeof *mapping) == 0;
}

struct memory_range address_space_read_code(const struct address_space *space,
                                            const struct mapping *mapping, uint64_t address,
                                            uint8_t *buffer, size_t length)
{
    const struct module *module = mapping->module;
    wait_reason_set_file(module->file ? module->path : NULL);
    if (!module->file)
        return (struct memory_range){address, buffer,
                                     memory_read(space->memory, address, buffer, length)};
    struct memory_range code = segments_bytes_at(module->file, address - mapping->bias);
    return (struct memory_range){address, code.bytes, MIN(code.length, length)};
}

struct address_space *address_space_create(struct module_cache *modules, pid_t pid,
                                           const struct dead_process *dead,
                                           const struct architecture *architecture,
                                           uint64_t initial_sp)
{
    struct address_space *space = g_new(struct address_space, 1);
    *space = (struct address_space){
        .modules = modules,
        .pid = pid,
        .memory = {dead ? 0 : pid, dead},
        .architecture = architecture,
        .initial_sp = initial_sp,
        .mappings = g_array_new(false, false, sizeof(struct mapping)),
        .generation = module_cache_next_generation(modules),
        .jit_names = jit_names_create(),
    };
    if (!dead)
        module_cache_add_process(modules, pid);
    return space;
}

void address_space_destroy(struct address_space *space)
{
    module_cache_remove_process(space->modules, space->pid);
    g_array_unref(space->mappings);
    jit_names_destroy(space->jit_names);
    g_free(space);
}

/* V8 maps part of its program's code a second time, near the code that it generates. */
static void resolve_second_mapping(GArray *mappings, const GArray *entries, unsigned index)
{
    struct mapping *second = &g_array_index(mappings, struct mapping, index);
    const struct maps_entry *entry = &g_array_index(entries, struct code_entry, index).maps;
    for (unsigned other = 0; !second->module->file && entry->inode && other < mappings->len;
         other++) {
        const struct mapping *first = &g_array_index(mappings, struct mapping, other);
        const struct maps_entry *first_entry =
            &g_array_index(entries, struct code_entry, other).maps;
        if (first->module->file && !first->module->file->offset &&
            first_entry->inode == entry->inode && first_entry->device == entry->device &&
            segments_find_bias(first->module->file, second->start, second->end, second->file_offset,
                               &second->bias)) {
            second->module = first->module;
            second->load_bias = first->load_bias;
        }
    }
}

static GArray *resolve_maps(struct address_space *space, char *text)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct mapping));
    g_autoptr(GArray) entries = code_maps_parse(text, space->memory);
    for (unsigned index = 0; index < entries->len; index++) {
        const struct code_entry *code = &g_array_index(entries, struct code_entry, index);
        struct mapping mapping =
            module_cache_resolve(space->modules, space->pid, space->memory, code);
        g_array_append_val(mappings, mapping);
    }
    for (unsigned index = 0; index < mappings->len; index++)
        resolve_second_mapping(mappings, entries, index);
    return mappings;
}

/* A JIT compiler maps its file as executable, only so that a profiler can find it. */
static bool is_jitdump(const struct module *module)
{
    return !module->file && g_str_has_suffix(module->path, ".dump") &&
           g_str_has_prefix(strrchr(module->path, '/') ?: "", "/jit-");
}

/* Takes over the array. */
static void set_mappings(struct address_space *space, GArray *mappings)
{
    g_array_unref(space->mappings);
    space->mappings = mappings;
    space->generation = module_cache_next_generation(space->modules);
    for (unsigned index = 0; index < mappings->len; index++) {
        const struct module *module = g_array_index(mappings, struct mapping, index).module;
        if (is_jitdump(module))
            jit_names_use_jitdump(space->jit_names, module->path);
    }
    if (mappings->len == 0)
        jit_names_release_root(space->jit_names);
}

static bool runs_its_program(const struct address_space *space, struct memory memory)
{
    struct task_stat stat;
    return memory.dead ||
           (procfs_stat(memory.tid, &stat) && stat.image.initial_sp == space->initial_sp);
}

static bool same_mappings(const GArray *left, const GArray *right)
{
    return left->len == right->len &&
           memcmp(left->data, right->data, left->len * sizeof(struct mapping)) == 0;
}

bool address_space_refresh(struct address_space *space)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    space->memory = memory_of_process(space->memory, space->pid);
    space->read_ns = monotonic_ns();
    g_autofree char *text = memory_maps(space->memory);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    g_autoptr(GArray) mappings = resolve_maps(space, text);
    space->next_idle_read_ns = monotonic_ns() + IDLE_READ_SPACING * cost_ns;
    if (mappings->len == 0 || same_mappings(mappings, space->mappings))
        return false;
    /* After an exit or an exec, the stacks that are still to be unwound belong to the old mappings.
     */
    if (!runs_its_program(space, space->memory))
        return false;
    set_mappings(space, g_steal_pointer(&mappings));
    return true;
}

void address_space_prune(struct address_space *space)
{
    if (!runs_its_program(space, memory_of_process(space->memory, space->pid)))
        set_mappings(space, g_array_new(false, false, sizeof(struct mapping)));
    else if (monotonic_ns() >= space->next_idle_read_ns)
        address_space_refresh(space);
}

void address_space_add(struct address_space *space, const struct mapping *mapping)
{
    unsigned place = count_below(space->mappings, mapping->start);
    set_mappings(space, g_array_insert_vals(g_array_copy(space->mappings), place, mapping, 1));
}
