#include "sampler/line_saver.h"

#include "lib/base/clock.h"
#include "sampler/target/modules/line_reader.h"
#include "sampler/target/procfs/process.h"

/* New addresses become rare, so the time between readings doubles. */
#define FIRST_INTERVAL_NS (2 * NS_PER_S)
#define LAST_INTERVAL_NS (16 * NS_PER_S)
/* How long the end of a recording waits for modules that are at risk, and for the others. */
#define URGENT_WAIT_NS (2500 * NS_PER_MS)
#define MAX_SPARE_WAIT_NS NS_PER_S
#define MIN_SPARE_WAIT_NS (50 * NS_PER_MS)

enum {
    READING_SPACING = 50,   /* readings take one part in this many of a core */
    SPARE_WAIT_SPACING = 4, /* and the wait for files that still exist, one part in this many */
    MAX_READERS = 4,
    POLL_US = 1000,
};

/* Why a module's lines may be out of a report's reach. */
enum risk {
    RISK_DELETED = 1 << 0,
    RISK_UNKNOWN =
        1 << 1, /* it was copied, so nothing shows that the file is gone; but it is small */
    RISK_LATER = 1 << 2, /* its file exists, for now */
};

struct line_saver {
    struct module_cache *modules;
    struct definitions *definitions;
    GPtrArray *readers;
    int64_t start_ns, next_ns, interval_ns;
    int64_t unreported_cpu_ns;
    bool is_ending;
};

struct line_saver *line_saver_create(struct module_cache *modules, struct definitions *definitions)
{
    int64_t now_ns = monotonic_ns();
    struct line_saver saver = {modules,
                               definitions,
                               g_ptr_array_new(),
                               .start_ns = now_ns,
                               .next_ns = now_ns + FIRST_INTERVAL_NS,
                               .interval_ns = FIRST_INTERVAL_NS};
    return g_memdup2(&saver, sizeof saver);
}

static void ignore_record(void *context G_GNUC_UNUSED, const struct record *record G_GNUC_UNUSED)
{
}

void line_saver_destroy(struct line_saver *saver)
{
    for (unsigned index = 0; index < saver->readers->len; index++)
        line_reader_finish(saver->readers->pdata[index], (struct record_sink){ignore_record, NULL});
    g_ptr_array_unref(saver->readers);
    g_free(saver);
}

/* The inodes of the deleted files that this process maps. Its own maps tell that without asking a
 * file system, which could hang. */
static GHashTable *find_deleted_files(void)
{
    GHashTable *inodes = g_hash_table_new(NULL, NULL);
    g_autofree char *text = procfs_read_path("/proc/self/maps", NULL);
    struct maps_entry entry;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (parse_maps_line(line, &entry) && g_str_has_suffix(entry.path, DELETED_SUFFIX))
            g_hash_table_add(inodes, (void *)entry.inode);
    return inodes;
}

/* *deleted is NULL at first. */
static enum risk risk_of(const struct module *module, GHashTable **deleted)
{
    if (module_is_released(module))
        return RISK_LATER;
    if (!module_holds_file(module))
        return RISK_UNKNOWN;
    *deleted = *deleted ?: find_deleted_files();
    return g_hash_table_contains(*deleted, (void *)module->file->inode) ? RISK_DELETED : RISK_LATER;
}

/* NULL if no module with one of these risks has unsaved addresses. The set spared may be NULL.
 * Only files that still exist are read in the background, since a report can read those too. */
static struct line_reader *start_reader(struct line_saver *saver, unsigned risks,
                                        GHashTable *spared)
{
    g_autoptr(GPtrArray) modules = module_cache_list(saver->modules);
    g_autoptr(GHashTable) deleted = NULL;
    for (unsigned index = modules->len; index-- > 0;) {
        const struct module *module = modules->pdata[index];
        if (!module->unsaved || module->unsaved->len == 0 ||
            (spared && g_hash_table_contains(spared, module)) ||
            !(risk_of(module, &deleted) & risks))
            g_ptr_array_remove_index_fast(modules, index);
    }
    return modules->len ? line_reader_start(modules, saver->modules, risks == RISK_LATER) : NULL;
}

static void add_reader(struct line_saver *saver, unsigned risks, GHashTable *spared)
{
    struct line_reader *reader = start_reader(saver, risks, spared);
    if (reader)
        g_ptr_array_add(saver->readers, reader);
}

static void take_results(struct line_saver *saver, struct line_reader *reader)
{
    struct line_import import = line_import_begin(saver->definitions);
    int64_t cpu_ns = line_reader_finish(reader, (struct record_sink){line_import_add, &import});
    saver->unreported_cpu_ns += cpu_ns;
    saver->next_ns = MAX(saver->next_ns, monotonic_ns() + READING_SPACING * cpu_ns);
}

void line_saver_poll(struct line_saver *saver)
{
    int64_t now_ns = monotonic_ns();
    for (unsigned index = saver->readers->len; index-- > 0;)
        if (line_reader_is_done(saver->readers->pdata[index]))
            take_results(saver, g_ptr_array_steal_index(saver->readers, index));
    if (saver->is_ending || saver->readers->len > 0 || now_ns < saver->next_ns)
        return;
    add_reader(saver, RISK_DELETED | RISK_UNKNOWN, NULL);
    saver->next_ns = now_ns + saver->interval_ns;
    saver->interval_ns = MIN(2 * saver->interval_ns, LAST_INTERVAL_NS);
}

void line_saver_secure_deleted(struct line_saver *saver, GHashTable *kept)
{
    if (!saver->is_ending && saver->readers->len < MAX_READERS)
        add_reader(saver, RISK_DELETED, kept);
}

static void await_results(struct line_saver *saver, struct line_reader *reader, int64_t end_ns)
{
    while (!line_reader_is_done(reader) && monotonic_ns() < end_ns)
        g_usleep(POLL_US);
    take_results(saver, reader);
}

void line_saver_finish(struct line_saver *saver)
{
    int64_t now_ns = monotonic_ns();
    int64_t spare_ns = MIN((now_ns - saver->start_ns) / SPARE_WAIT_SPACING, MAX_SPARE_WAIT_NS);
    saver->is_ending = true;
    add_reader(saver, RISK_DELETED | RISK_UNKNOWN, NULL);
    struct line_reader *spare =
        spare_ns >= MIN_SPARE_WAIT_NS ? start_reader(saver, RISK_LATER, NULL) : NULL;
    if (spare)
        await_results(saver, spare, now_ns + spare_ns);
    while (saver->readers->len > 0)
        await_results(saver, g_ptr_array_steal_index(saver->readers, 0), now_ns + URGENT_WAIT_NS);
}

void line_saver_save_all(struct line_saver *saver)
{
    struct line_reader *reader =
        start_reader(saver, RISK_DELETED | RISK_UNKNOWN | RISK_LATER, NULL);
    if (reader)
        await_results(saver, reader, INT64_MAX);
}

uint64_t line_saver_take_cpu_us(struct line_saver *saver)
{
    int64_t cpu_ns = saver->unreported_cpu_ns;
    saver->unreported_cpu_ns = 0;
    return cpu_ns / NS_PER_US;
}
