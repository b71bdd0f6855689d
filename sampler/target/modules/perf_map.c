#include "sampler/target/modules/perf_map.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/modules/perf_map_line.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/helper_process.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    CHUNK_BYTES = 64 << 10, /* a longer line is junk */
    TAIL_BYTES = 256,
    MAX_FILE_BYTES = 256 << 20,
    MAX_FUNCTIONS = 1 << 20,
    CLOCK_SLACK_SECONDS = 2,
};

struct perf_map {
    GTree *functions; /* struct jit_function; no two overlap */
    char *path;       /* NULL until the first update, which also sets owner and process_start */
    int64_t owner;
    time_t process_start;
    pid_t tid;
    bool is_local; /* /tmp is known to need no helper */
    ino_t inode;
    off_t offset;
    char tail[TAIL_BYTES]; /* the bytes before the offset, as last read */
    bool in_long_line;
    uint64_t modified_unix_ns;
    int64_t restarted_unix_ns; /* when the file's lines were last replaced by others, or 0 */
    int64_t written_unix_ns;   /* no line that was read is newer */
    int64_t taken_unix_ns;     /* of the stack that is being named */
};

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left_pointer, const void *right_pointer,
                          void *unused G_GNUC_UNUSED)
{
    const struct symbol *left = left_pointer, *right = right_pointer;
    return left->address < right->address ? -(right->address - left->address >= left->bytes)
                                          : left->address - right->address >= right->bytes;
}

struct perf_map *perf_map_create(void)
{
    struct perf_map *map = g_new0(struct perf_map, 1);
    map->functions = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
    return map;
}

void perf_map_destroy(struct perf_map *map)
{
    g_tree_unref(map->functions);
    g_free(map->path);
    g_free(map);
}

struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address)
{
    struct jit_function *function =
        g_tree_lookup(map->functions, &(struct symbol){.address = address, .bytes = 1});
    return function && function->since_unix_ns < map->taken_unix_ns ? function : NULL;
}

static bool repeats(const struct perf_map_line *line, const struct symbol *old)
{
    return old->address == line->address && old->bytes == line->bytes &&
           strncmp(old->name, line->name, line->name_length) == 0 && !old->name[line->name_length];
}

static void add_line(struct perf_map *map, const char *text, size_t length)
{
    struct perf_map_line line;
    if (!perf_map_line_parse(text, length, &line))
        return;
    struct symbol symbol = {.address = line.address, .bytes = line.bytes};
    const struct jit_function *replaced = g_tree_lookup(map->functions, &symbol);
    if (replaced && repeats(&line, &replaced->symbol))
        return;
    int64_t since_unix_ns = replaced ? map->written_unix_ns : map->restarted_unix_ns;
    while (replaced && g_tree_remove(map->functions, &symbol))
        continue;
    if (g_tree_nnodes(map->functions) >= MAX_FUNCTIONS)
        return;
    struct jit_function *function = g_malloc0(sizeof *function + line.name_length + 1);
    symbol.name = memcpy(function + 1, line.name, line.name_length);
    function->symbol = symbol;
    function->since_unix_ns = since_unix_ns;
    g_tree_insert(map->functions, &function->symbol, function);
}

/* Returns how many bytes it has used. A line without its newline is still being written. */
static size_t add_lines(struct perf_map *map, const char *text, size_t length)
{
    const char *next = text;
    for (const char *end; (end = memchr(next, '\n', text + length - next)); next = end + 1) {
        if (!map->in_long_line)
            add_line(map, next, end - next);
        map->in_long_line = false;
    }
    if (next > text || length < CHUNK_BYTES)
        return next - text;
    map->in_long_line = true;
    return length;
}

static void restart(struct perf_map *map)
{
    if (g_tree_nnodes(map->functions) > 0)
        map->restarted_unix_ns = map->written_unix_ns;
    g_tree_remove_all(map->functions);
    map->offset = 0;
    map->in_long_line = false;
}

/* Reads the bytes before the offset again, and returns whether they are unchanged. */
static bool read_tail(struct perf_map *map, int descriptor)
{
    char tail[TAIL_BYTES] = "";
    off_t bytes = MIN(map->offset, TAIL_BYTES);
    bool same = pread(descriptor, tail, bytes, map->offset - bytes) == bytes &&
                memcmp(tail, map->tail, bytes) == 0;
    memcpy(map->tail, tail, sizeof tail);
    return same;
}

/* Some runtimes write the whole file anew on request, as HotSpot does for jcmd. */
static void read_rest(struct perf_map *map, int found, off_t file_bytes)
{
    g_autofree char *path = target_path_reopening(found);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (!read_tail(map, descriptor))
        restart(map);
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    for (size_t used = 1; used > 0 && map->offset < file_bytes; map->offset += (off_t)used) {
        ssize_t length =
            pread(descriptor, chunk, MIN(CHUNK_BYTES, file_bytes - map->offset), map->offset);
        used = add_lines(map, chunk, MAX(length, 0));
    }
    read_tail(map, descriptor);
    close(descriptor);
}

static bool identify(struct perf_map *map, pid_t tid)
{
    g_autofree char *status = procfs_read(tid, "status", NULL);
    pid_t pid = status ? (pid_t)parse_status_number(status, "Tgid") : 0;
    struct task_stat stat;
    if (!pid || !procfs_stat(pid, &stat))
        return false;
    map->path = g_strdup_printf("/tmp/perf-%d.map", procfs_nested_id(pid) ?: pid);
    map->owner = parse_status_number(status, "Uid");
    time_t boot = time(NULL) - clock_read_ns(CLOCK_BOOTTIME) / NS_PER_S;
    map->process_start = boot + (time_t)stat.start_ticks / sysconf(_SC_CLK_TCK);
    return true;
}

/* Anyone can write to /tmp, and an earlier process with the same id may have left its file. */
static bool belongs_to_process(const struct perf_map *map, const struct stat *status)
{
    return (status->st_uid == map->owner || (status->st_uid == 0 && status->st_nlink == 1)) &&
           status->st_mtime + CLOCK_SLACK_SECONDS >= map->process_start;
}

static void read_changes(void *context)
{
    struct perf_map *map = context;
    if (!map->is_local) {
        g_autofree char *folder = g_strdup_printf("/proc/%d/root/tmp", map->tid);
        map->is_local = !path_is_on_fuse(folder);
    }
    struct stat status;
    int found = target_path_find_for(map->tid, map->path, &status);
    if (found < 0)
        return;
    map->written_unix_ns =
        MIN((int64_t)modification_unix_ns(&status), clock_read_ns(CLOCK_REALTIME));
    /* A file past the limit gives no names, as an unread line might replace any that was read. */
    bool usable = belongs_to_process(map, &status) && status.st_size <= MAX_FILE_BYTES;
    if (!usable || status.st_ino != map->inode)
        restart(map);
    if (usable &&
        (status.st_size != map->offset || modification_unix_ns(&status) != map->modified_unix_ns))
        read_rest(map, found, status.st_size);
    map->inode = status.st_ino;
    map->modified_unix_ns = modification_unix_ns(&status);
    close(found);
}

void perf_map_update(struct perf_map *map, pid_t tid, int64_t taken_unix_ns)
{
    map->taken_unix_ns = taken_unix_ns;
    map->tid = tid;
    if (!map->path && !identify(map, tid))
        return;
    wait_reason_set_file(map->path);
    helper_process_call(!map->is_local, read_changes, map);
}
