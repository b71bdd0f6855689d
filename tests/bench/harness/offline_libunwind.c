#include "tests/bench/harness/offline_libunwind.h"

#include <gelf.h>
#include <libunwind.h>

#include "lib/elf/frame_index.h"
#include "lib/elf/segments.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/testing.h"

/* libunwind exports this for remote unwinders, but no header declares it. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

enum {
    CACHED_RULES = 8192
};

struct offline_libunwind {
    const struct address_space *space;
    unw_addr_space_t handle;
    GHashTable *words; /* of the process, outside its stack, by address */
    const struct snapshot *snapshot;
};

static int find_procedure(unw_addr_space_t handle, unw_word_t pc, unw_proc_info_t *procedure,
                          int with_rules, void *context)
{
    const struct offline_libunwind *unwinder = context;
    const struct mapping *mapping = address_space_find(unwinder->space, pc);
    GElf_Phdr segment;
    if (!mapping || !mapping->module->file ||
        !segments_find(mapping->module->file, PT_GNU_EH_FRAME, &segment))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .start_ip = mapping->start,
        .end_ip = mapping->end,
        .u.rti.segbase = mapping->bias + segment.p_vaddr,
        .u.rti.table_data = mapping->bias + segment.p_vaddr + FRAME_INDEX_HEADER_BYTES,
        .u.rti.table_len = (segment.p_filesz - FRAME_INDEX_HEADER_BYTES) / sizeof(unw_word_t),
    };
    return UNW_OBJ(dwarf_search_unwind_table)(handle, pc, &table, procedure, with_rules, context);
}

static void release_procedure(unw_addr_space_t handle G_GNUC_UNUSED,
                              unw_proc_info_t *procedure G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

static int find_dynamic_list(unw_addr_space_t handle G_GNUC_UNUSED,
                             unw_word_t *address G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    return -UNW_ENOINFO;
}

static int read_memory(unw_addr_space_t handle G_GNUC_UNUSED, unw_word_t address, unw_word_t *value,
                       int writing G_GNUC_UNUSED, void *context)
{
    struct offline_libunwind *unwinder = context;
    if (snapshot_read_word(unwinder->snapshot, address, value))
        return 0;
    void *word = NULL;
    if (!g_hash_table_lookup_extended(unwinder->words, (void *)address, NULL, &word)) {
        if (process_read_memory(unwinder->space->pid, address, &word, sizeof word) != sizeof word)
            return -UNW_EINVAL;
        g_hash_table_insert(unwinder->words, (void *)address, word);
    }
    *value = (unw_word_t)word;
    return 0;
}

/* libunwind numbers the general registers as DWARF does. */
static int read_register(unw_addr_space_t handle G_GNUC_UNUSED, unw_regnum_t number,
                         unw_word_t *value, int writing G_GNUC_UNUSED, void *context)
{
    const struct snapshot *snapshot = ((struct offline_libunwind *)context)->snapshot;
    if ((unsigned)number >= snapshot->architecture->register_count)
        return -UNW_EBADREG;
    *value = snapshot->registers.value[number];
    return 0;
}

struct offline_libunwind *offline_libunwind_create(const struct address_space *space)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = find_dynamic_list,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    unw_addr_space_t handle = unw_create_addr_space(&accessors, 0);
    if (!handle || unw_set_caching_policy(handle, UNW_CACHE_GLOBAL) != 0 ||
        unw_set_cache_size(handle, CACHED_RULES, 0) != 0)
        fail_test("cannot set up libunwind\n");
    struct offline_libunwind *unwinder = g_new(struct offline_libunwind, 1);
    *unwinder = (struct offline_libunwind){space, handle, g_hash_table_new(NULL, NULL), NULL};
    return unwinder;
}

void offline_libunwind_walk(struct offline_libunwind *unwinder, const struct snapshot *snapshot,
                            struct call_stack *stack)
{
    unwinder->snapshot = snapshot;
    stack->depth = 0;
    unw_cursor_t cursor;
    unw_word_t pc;
    bool more = unw_init_remote(&cursor, unwinder->handle, unwinder) == 0;
    while (more && stack->depth < RECORD_MAX_STACK_DEPTH &&
           unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0) {
        stack->addresses[stack->depth] = pc - (stack->depth > 0);
        stack->depth++;
        more = unw_step(&cursor) > 0;
    }
}
