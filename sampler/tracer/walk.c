#include "sampler/tracer/walk.h"

#include <libunwind-ptrace.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>

#include "sampler/tracer/loaded_tables.h"

/* libunwind exports this for remote unwinders, but no header declares it. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

enum {
    /* libunwind follows a table's expression for ever, but it reads each byte through us. */
    MAX_READS_A_STEP = 20000,
    KEPT_WORDS = 16, /* so that such a loop makes no system calls */
    MAX_SPACES = 64,
};

static const int crash_signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE};

struct walk_space {
    unw_addr_space_t handle;
    GArray *tables; /* struct loaded_table */
    uint64_t code_version;
    bool spoiled;
};

/* The accessors get libunwind-ptrace's own argument, which has no room for one of ours. */
static _Thread_local struct {
    struct walk_space *space; /* NULL between walks */
    unsigned count, reads;
    bool lacked_table;
    struct kept_word {
        unw_word_t address, value;
    } words[KEPT_WORDS];
    sigjmp_buf escape;
} walking;

static void escape_crash(int number)
{
    if (walking.space)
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

/* libunwind-ptrace's own lookup opens paths that the target controls, and misses the vDSO. */
static int find_procedure(unw_addr_space_t handle, unw_word_t pc, unw_proc_info_t *procedure,
                          int with_rules, void *thread)
{
    unblock_crash_signals(); /* libunwind blocks all while it holds its cache */
    const struct loaded_table *table = loaded_tables_find(walking.space->tables, pc);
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
    walking.lacked_table |= result < 0;
    return result;
}

static int access_memory(unw_addr_space_t handle, unw_word_t address, unw_word_t *value, int writes,
                         void *thread)
{
    if (writes || ++walking.reads > MAX_READS_A_STEP)
        return -UNW_EINVAL;
    struct kept_word *kept = &walking.words[address / sizeof *value % KEPT_WORDS];
    if (!address || kept->address != address) {
        int result = _UPT_access_mem(handle, address, value, writes, thread);
        if (result < 0)
            return result;
        *kept = (struct kept_word){address, *value};
    }
    *value = kept->value;
    return 0;
}

static struct walk_space *create_space(pid_t tid, uint64_t code_version)
{
    for (size_t index = 0; index < G_N_ELEMENTS(crash_signals); index++)
        signal(crash_signals[index], escape_crash);
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_procedure;
    accessors.access_mem = access_memory;
    struct walk_space *space = g_new0(struct walk_space, 1);
    space->handle = unw_create_addr_space(&accessors, 0);
    unw_set_caching_policy(space->handle, UNW_CACHE_GLOBAL);
    space->tables = loaded_tables_read(tid);
    space->code_version = code_version;
    return space;
}

static void destroy_space(void *element)
{
    struct walk_space *space = element;
    unw_destroy_addr_space(space->handle);
    g_array_unref(space->tables);
    g_free(space);
}

static struct walk_space *find_space(pid_t tid, uint64_t process, uint64_t code_version)
{
    static _Thread_local GHashTable *spaces;
    spaces = spaces ?: g_hash_table_new_full(NULL, NULL, NULL, destroy_space);
    struct walk_space *space = g_hash_table_lookup(spaces, (void *)process);
    if (space && space->code_version == code_version && !space->spoiled)
        return space;
    if (g_hash_table_size(spaces) >= MAX_SPACES)
        g_hash_table_remove_all(spaces);
    space = create_space(tid, code_version);
    g_hash_table_insert(spaces, (void *)process, space);
    return space;
}

static void walk_frames(void *thread, uint64_t *pcs, unsigned limit)
{
    unw_cursor_t cursor;
    bool more = unw_init_remote(&cursor, walking.space->handle, thread) == 0;
    while (more && walking.count < limit &&
           unw_get_reg(&cursor, UNW_REG_IP, &pcs[walking.count]) == 0) {
        walking.count++;
        walking.reads = 0;
        more = unw_step(&cursor) > 0 && !walking.lacked_table;
    }
}

unsigned walk_stack(pid_t tid, uint64_t process, uint64_t code_version, uint64_t *pcs,
                    unsigned limit)
{
    void *thread = _UPT_create(tid);
    walking.space = find_space(tid, process, code_version);
    walking.count = walking.reads = 0;
    walking.lacked_table = false;
    memset(walking.words, 0, sizeof walking.words);
    if (sigsetjmp(walking.escape, true) == 0)
        walk_frames(thread, pcs, limit);
    else
        walking.space->spoiled = true;
    walking.space = NULL;
    _UPT_destroy(thread);
    return walking.count;
}
