#include "sampler/tracer/copy/libunwind_walk.h"

#include <libunwind-ptrace.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "sampler/target/procfs/process.h"
#include "sampler/tracer/copy/loaded_tables.h"
#include "sampler/tracer/copy/signing_marks.h"

/* libunwind exports this for remote unwinders, but no header declares it. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

enum {
    /* libunwind would run an endless DWARF expression for ever, but it reads each byte through
     * access_memory, which counts the reads. */
    MAX_READS_A_STEP = 20000,
    CACHED_WORDS = 16, /* so that such a loop makes no system calls */
    MAX_CACHES = 64,
    MAX_OPERATIONS_BYTES = 4096,
    MAX_GUESSES = 4, /* in one stack, where each signal may have interrupted a stub */
};

/* The start of libunwind's dwarf_cie_info, which it leaves in the unwind_info of a procedure. */
struct table_operations {
    unw_word_t common_start, common_end, start, end;
};

static const int crash_signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

struct process_cache {
    unw_addr_space_t handle;
    GArray *tables; /* struct loaded_table */
    uint64_t code_version;
    bool has_crashed; /* so libunwind's cache may be locked or corrupt */
};

/* The accessors get libunwind-ptrace's own argument, which has no room for one of ours. */
static _Thread_local struct {
    struct process_cache *cache; /* NULL between walks */
    pid_t tid;
    const struct snapshot *snapshot;
    struct signing_marks marks; /* in the table that it has found last */
    unsigned count, reads, guesses;
    bool lacked_table;
    struct cached_word {
        unw_word_t address, value;
    } words[CACHED_WORDS];
    sigjmp_buf escape;
} walking;

static void escape_crash(int number)
{
    if (walking.cache)
        siglongjmp(walking.escape, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void unblock_crash_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t index = 0; index < G_N_ELEMENTS(crash_signals); index++)
        sigaddset(&signals, crash_signals[index]);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

static void find_signing_marks(const struct table_operations *operations)
{
    uint8_t bytes[MAX_OPERATIONS_BYTES];
    size_t length = MIN(sizeof bytes, operations->end - operations->start);
    signing_marks_find(
        &walking.marks,
        (struct memory_range){operations->start, bytes,
                              process_read_memory(walking.tid, operations->start, bytes, length)});
}

/* libunwind-ptrace's own lookup opens paths that the target controls, and misses the vDSO. */
static int find_procedure(unw_addr_space_t handle, unw_word_t pc, unw_proc_info_t *procedure,
                          int with_rules, void *thread)
{
    unblock_crash_signals(); /* libunwind blocks all signals while it holds its cache */
    const struct loaded_table *table = loaded_tables_find(walking.cache->tables, pc);
    int result = -UNW_ENOINFO;
    if (table && table->entries) {
        unw_dyn_info_t description = {
            .start_ip = table->code_start,
            .end_ip = table->code_end,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = table->address,
                      .table_data = table->entries,
                      .table_len = table->count},
        };
        result = UNW_OBJ(dwarf_search_unwind_table)(handle, pc, &description, procedure, with_rules,
                                                    thread);
    }
    if (result >= 0 && with_rules && procedure->unwind_info &&
        walking.snapshot->architecture->link_register)
        find_signing_marks(procedure->unwind_info);
    walking.lacked_table |= result < 0;
    return result;
}

/* Nothing tells which of libunwind's reads is of a return address. */
static unw_word_t without_signature(unw_word_t value)
{
    unw_word_t address = value & ~walking.snapshot->signature_mask;
    return address != value && loaded_tables_find(walking.cache->tables, address) ? address : value;
}

static int access_register(unw_addr_space_t handle, unw_regnum_t number, unw_word_t *value,
                           int writes, void *thread)
{
    int result = writes ? -UNW_EINVAL : _UPT_access_reg(handle, number, value, writes, thread);
    if (result >= 0)
        *value = without_signature(*value);
    return result;
}

static int access_memory(unw_addr_space_t handle, unw_word_t address, unw_word_t *value, int writes,
                         void *thread)
{
    if (writes || ++walking.reads > MAX_READS_A_STEP)
        return -UNW_EINVAL;
    struct cached_word *cached = &walking.words[address / sizeof *value % CACHED_WORDS];
    if (!address || cached->address != address) {
        int result = _UPT_access_mem(handle, address, value, writes, thread);
        if (result < 0)
            return result;
        bool may_be_signed =
            walking.snapshot->signature_mask && !loaded_tables_find(walking.cache->tables, address);
        *cached = (struct cached_word){address, may_be_signed ? without_signature(*value) : *value};
    }
    *value = signing_marks_hide(&walking.marks, address, cached->value);
    return 0;
}

static struct process_cache *create_cache(pid_t tid, uint64_t code_version)
{
    for (size_t index = 0; index < G_N_ELEMENTS(crash_signals); index++)
        signal(crash_signals[index], escape_crash);
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_procedure;
    accessors.access_mem = access_memory;
    accessors.access_reg = access_register;
    struct process_cache *cache = g_new0(struct process_cache, 1);
    cache->handle = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(cache->handle, UNW_CACHE_GLOBAL);
    cache->tables = loaded_tables_read(tid);
    cache->code_version = code_version;
    return cache;
}

static void destroy_cache(void *element)
{
    struct process_cache *cache = element;
    unw_destroy_addr_space(cache->handle);
    g_array_unref(cache->tables);
    g_free(cache);
}

static struct process_cache *find_cache(pid_t tid, uint64_t process, uint64_t code_version)
{
    static _Thread_local GHashTable *caches;
    caches = caches ?: g_hash_table_new_full(NULL, NULL, NULL, destroy_cache);
    struct process_cache *cache = g_hash_table_lookup(caches, (void *)process);
    if (cache && cache->code_version == code_version && !cache->has_crashed)
        return cache;
    if (g_hash_table_size(caches) >= MAX_CACHES)
        g_hash_table_remove_all(caches);
    cache = create_cache(tid, code_version);
    g_hash_table_insert(caches, (void *)process, cache);
    return cache;
}

/* If libunwind cannot use a table, it takes the link register for the return address, and then no
 * longer knows that register. That may be right only where there is no table at all. */
static bool step(unw_cursor_t *cursor)
{
    unsigned link = walking.snapshot->architecture->link_register;
    unw_word_t old_sp = 0, sp = 0;
    walking.reads = 0;
    walking.lacked_table = false;
    if (!link)
        return unw_step(cursor) > 0 && !walking.lacked_table;
    unw_get_reg(cursor, UNW_REG_SP, &old_sp);
    if (unw_step(cursor) <= 0 || unw_get_reg(cursor, UNW_REG_SP, &sp) != 0)
        return false;
    if (walking.lacked_table)
        return sp == old_sp && walking.guesses++ < MAX_GUESSES;
    /* Its value tells nothing, since libunwind gives the pc that number too. */
    unw_save_loc_t place;
    return unw_get_save_loc(cursor, (int)link, &place) == 0 && place.type != UNW_SLT_NONE;
}

static void walk_frames(void *thread, uint64_t *pcs, unsigned limit)
{
    unw_cursor_t cursor;
    bool more = unw_init_remote(&cursor, walking.cache->handle, thread) == 0;
    while (more && walking.count < limit &&
           unw_get_reg(&cursor, UNW_REG_IP, &pcs[walking.count]) == 0) {
        walking.count++;
        more = step(&cursor);
    }
}

unsigned libunwind_walk(pid_t tid, const struct snapshot *snapshot, uint64_t process,
                        uint64_t code_version, uint64_t *pcs, unsigned limit)
{
    void *thread = _UPT_create(tid);
    walking.cache = find_cache(tid, process, code_version);
    walking.tid = tid;
    walking.snapshot = snapshot;
    walking.count = walking.reads = walking.guesses = walking.marks.count = 0;
    memset(walking.words, 0, sizeof walking.words);
    if (sigsetjmp(walking.escape, true) == 0)
        walk_frames(thread, pcs, limit);
    else
        walking.cache->has_crashed = true;
    walking.cache = NULL;
    _UPT_destroy(thread);
    return walking.count;
}
