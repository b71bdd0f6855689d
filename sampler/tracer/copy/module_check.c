#include "sampler/tracer/copy/module_check.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/stop/sanitizer.h"
#include "sampler/unwind/runtimes/runtimes.h"

/* The loader reserves room for a library, and then maps its code there, which changes no size. */
#define LOADING_NS (500 * NS_PER_US)

enum {
    /* Searching this much of a stack takes longer than reading one module's build ID. */
    SEARCH_BYTES_A_MODULE = 8 << 10
};

struct watched {
    struct observed_module seen; /* without the bytes of its ID */
    uint64_t id_address;
    char *link; /* the path that map_files must show, for a library without a build ID */
    bool is_on_fuse;
};

static void clear_watched(void *watched)
{
    g_free(((struct watched *)watched)->link);
}

/* Such a file system has no device, and so the major number 0. *devices is NULL at first. */
static bool is_on_fuse(pid_t tid, const struct maps_entry *maps, GHashTable **devices)
{
    if (!maps->inode || maps->device >> 32 != 0)
        return false;
    *devices = *devices ?: procfs_mounted_devices(tid, "fuse");
    return *devices && g_hash_table_contains(*devices, (void *)maps->device);
}

static void watch(GArray *modules, struct module_check *check, pid_t tid,
                  const struct code_entry *code, GHashTable **fuse_devices)
{
    struct loaded_segments segments;
    if (!loaded_segments_read(&segments, live_memory(tid), code->header_address))
        return;
    const struct maps_entry *maps = &code->maps;
    struct memory_range id = loaded_segments_build_id(&segments);
    struct watched watched = {
        .seen = {maps->start, maps->end, maps->file_offset, maps->inode,
                 .id_bytes = MIN(id.length, OBSERVED_ID_BYTES)},
        .id_address = id.address,
        .is_on_fuse = id.length && is_on_fuse(tid, maps, fuse_devices),
    };
    const struct image_layout *image = &check->image;
    bool is_program = maps->start < image->code_end && image->code_start < maps->end;
    if (is_program && runtimes_switch_stacks(runtimes_in_memory(&segments)))
        check->switches_stacks = true;
    if (!check->interpreter.type)
        runtimes_find_interpreter(&segments, is_program ? NULL : maps->path, maps->start,
                                  &check->interpreter);
    if (!id.length && maps->inode && !is_program && code->file_start == maps->start)
        watched.link = g_strdup(maps->path);
    g_array_append_val(modules, watched);
}

static bool same_modules(const GArray *left, const GArray *right)
{
    bool same = left->len == right->len;
    for (unsigned index = 0; same && index < left->len; index++)
        same = memcmp(&g_array_index(left, struct watched, index),
                      &g_array_index(right, struct watched, index),
                      offsetof(struct watched, link)) == 0;
    return same;
}

static void read_modules(struct module_check *check, pid_t tid)
{
    check->read_ns = monotonic_ns();
    g_autofree char *text = procfs_read(tid, "maps", NULL);
    if (text && *text)
        check->has_sanitizer = sanitizer_is_mapped(text);
    g_autoptr(GArray) entries = code_maps_parse(text, live_memory(tid));
    /* If this thread has exited, the maps are read again through the next one that is sampled. */
    check->is_stale = entries->len == 0;
    g_autoptr(GArray) modules = g_array_new(false, false, sizeof(struct watched));
    g_array_set_clear_func(modules, clear_watched);
    g_autoptr(GHashTable) fuse_devices = NULL;
    check->interpreter = (struct interpreter){0};
    for (unsigned index = 0; index < entries->len; index++)
        watch(modules, check, tid, &g_array_index(entries, struct code_entry, index),
              &fuse_devices);
    if (!check->modules || !same_modules(modules, check->modules))
        check->changed_ns = monotonic_ns();
    module_check_deinit(check);
    check->modules = g_steal_pointer(&modules);
}

void module_check_deinit(struct module_check *check)
{
    g_clear_pointer(&check->modules, g_array_unref);
}

/* Reading the maps is slow and blocks the target's own mmap, so it is done only when the process's
 * size and its library size have changed, or a sanitizer may have started. A change that this
 * misses costs a name, but never gives a wrong one. */
void module_check_refresh(struct module_check *check, pid_t tid, struct image_layout image,
                          uint64_t virtual_bytes)
{
    bool due = check->is_stale || !check->modules || check->modules->len == 0 ||
               memcmp(&check->image, &image, sizeof image) != 0 ||
               virtual_bytes > check->virtual_bytes + SANITIZER_VIRTUAL_BYTES;
    bool resized = check->virtual_bytes != virtual_bytes;
    if (!due && !resized && (!check->reread_ns || monotonic_ns() < check->reread_ns))
        return;
    check->reread_ns = resized ? monotonic_ns() + LOADING_NS : 0;
    check->image = image;
    check->virtual_bytes = virtual_bytes;
    int64_t library_kib = procfs_status_number(tid, "VmLib");
    if (due || library_kib != check->library_kib)
        read_modules(check, tid);
    check->library_kib = library_kib;
}

bool module_check_reconsider(struct module_check *check, pid_t tid, int64_t taken_ns)
{
    if (check->modules && check->read_ns < taken_ns)
        read_modules(check, tid);
    return check->changed_ns > taken_ns;
}

void module_check_note(struct module_check *check, const struct observed_module *seen,
                       unsigned count)
{
    for (unsigned index = 0; index < count; index++)
        check->is_stale |= seen[index].end == 0;
}

/* The last module that starts at or before the address. The first module must do so. */
static unsigned nearest_below(const GArray *modules, uint64_t address)
{
    const struct watched *all = (const struct watched *)modules->data;
    unsigned low = 0;
    for (unsigned count = modules->len; count > 1; count -= count / 2)
        low += all[low + count / 2].seen.start <= address ? count / 2 : 0;
    return low;
}

void module_set_init(struct module_set *set, const GArray *modules, uint64_t signature_mask)
{
    set->modules = modules;
    set->signature_mask = signature_mask;
    set->count = 0;
    memset(set->has, 0, MIN(modules->len, MAX_CHECKED_MODULES));
}

static void add(struct module_set *set, unsigned index)
{
    if (index < MAX_CHECKED_MODULES && !set->has[index] && set->count < MAX_OBSERVED_MODULES) {
        set->has[index] = true;
        set->members[set->count++] = index;
    }
}

static const struct watched *member(const struct module_set *set, unsigned index)
{
    return &g_array_index(set->modules, struct watched, set->members[index]);
}

static void search(struct module_set *set, const void *words, size_t bytes, unsigned word_bytes)
{
    const struct watched *first = (const struct watched *)set->modules->data;
    uint64_t lowest = first->seen.start;
    uint64_t span = first[set->modules->len - 1].seen.end - lowest, previous = 0;
    for (size_t offset = 0; offset + word_bytes <= bytes; offset += word_bytes) {
        uint64_t word = 0;
        /* Constant sizes let the compiler turn each copy into one load. */
        if (word_bytes == sizeof word)
            memcpy(&word, (const char *)words + offset, sizeof word);
        else
            memcpy(&word, (const char *)words + offset, sizeof(uint32_t));
        word &= ~set->signature_mask;
        if (word - lowest >= span || word == previous)
            continue;
        previous = word;
        unsigned index = nearest_below(set->modules, word);
        if (word < first[index].seen.end)
            add(set, index);
    }
}

void module_set_scan(struct module_set *set, const void *words, size_t bytes, unsigned word_bytes)
{
    if (bytes / SEARCH_BYTES_A_MODULE < set->modules->len)
        search(set, words, bytes, word_bytes);
    else
        for (unsigned index = 0; index < set->modules->len; index++)
            add(set, index);
}

bool module_set_was_observed(const struct module_set *set, const struct observed_module *seen,
                             unsigned count)
{
    for (unsigned index = 0; index < set->count; index++) {
        const struct observed_module *wanted = &member(set, index)->seen;
        unsigned at = 0;
        while (at < count && memcmp(wanted, &seen[at], offsetof(struct observed_module, id)) != 0)
            at++;
        if (at == count)
            return false;
    }
    return true;
}

/* The maps write a newline as \012, and a link does not. */
static bool names_same_path(const char *link, const char *escaped)
{
    for (; *link; link++) {
        const char *expected = *link == '\n' ? "\\012" : (const char[]){*link, '\0'};
        if (!g_str_has_prefix(escaped, expected))
            return false;
        escaped += strlen(expected);
    }
    return !*escaped;
}

static bool maps_same_file(const struct watched *watched, pid_t tid)
{
    char name[80], link[PATH_MAX];
    g_snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
               watched->seen.start, watched->seen.end);
    ssize_t length = readlink(name, link, sizeof link - 1);
    if (length < 0)
        return errno != ENOENT;
    link[length] = '\0';
    return names_same_path(link, watched->link);
}

/* One call reads them all, unless it ends early at an ID that is no longer mapped. */
static void read_ids(const struct module_set *set, pid_t tid, struct observed_module *seen)
{
    struct iovec local[MAX_OBSERVED_MODULES], remote[MAX_OBSERVED_MODULES];
    unsigned count = set->count;
    if (count == 0)
        return;
    for (unsigned index = 0; index < count; index++) {
        size_t bytes = seen[index].id_bytes;
        local[index] = (struct iovec){seen[index].id, bytes};
        remote[index] = (struct iovec){(void *)member(set, index)->id_address, bytes};
    }
    process_read_pieces(tid, local, remote, count);
    for (unsigned index = 0; index < count; index++)
        if (local[index].iov_len < remote[index].iov_len)
            seen[index] = (struct observed_module){0};
}

/* Reading an absent page would wait for the FUSE server, which may be a thread that is held. Once
 * the server has taken the request, not even SIGKILL ends that wait. The next refresh brings the
 * page back. */
static bool id_would_fault(const struct watched *watched, pid_t tid)
{
    return watched->is_on_fuse && !process_read_resident(tid, watched->id_address, &(char){0}, 1);
}

unsigned module_set_observe(const struct module_set *set, pid_t tid, struct observed_module *seen)
{
    for (unsigned index = 0; index < set->count; index++) {
        const struct watched *watched = member(set, index);
        bool gone = watched->link ? !maps_same_file(watched, tid) : id_would_fault(watched, tid);
        seen[index] = gone ? (struct observed_module){0} : watched->seen;
    }
    read_ids(set, tid, seen);
    return set->count;
}
