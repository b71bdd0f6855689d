#include "sampler/target/procfs/process.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/arch/architectures.h"
#include "lib/base/printable.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    MAX_RESIDENT_PAGES = 4096,
    DEVICE_FIELD = 2, /* of mountinfo */
};

char *procfs_read_path(const char *path, size_t *length)
{
    char *contents = NULL;
    wait_reason_set_file(path);
    g_file_get_contents(path, &contents, length, NULL);
    wait_reason_set_file(NULL);
    return contents;
}

char *procfs_read(pid_t tid, const char *name, size_t *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    return procfs_read_path(path, length);
}

char *procfs_read_link(pid_t tid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);
    return g_file_read_link(path, NULL);
}

bool procfs_stat(pid_t tid, struct task_stat *stat)
{
    /* The process's own file would add up every thread. */
    g_autofree char *name = g_strdup_printf("task/%d/stat", tid);
    g_autofree char *text = procfs_read(tid, name, NULL);
    return text && parse_stat(text, stat);
}

int64_t procfs_status_number(pid_t tid, const char *key)
{
    g_autofree char *text = procfs_read(tid, "status", NULL);
    return text ? parse_status_number(text, key) : -1;
}

pid_t procfs_nested_id(pid_t tid)
{
    g_autofree char *text = procfs_read(tid, "status", NULL);
    return text ? parse_nested_id(text) : 0;
}

GHashTable *procfs_threads_by_own_id(pid_t pid)
{
    GHashTable *threads = g_hash_table_new(NULL, NULL);
    bool is_nested = procfs_nested_id(pid) != 0;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        pid_t tid = atoi(name), own_id = is_nested ? procfs_nested_id(tid) : tid;
        if (own_id)
            g_hash_table_insert(threads, GINT_TO_POINTER(own_id), GINT_TO_POINTER(tid));
    }
    return threads;
}

bool procfs_has_seccomp(pid_t tid)
{
    return procfs_status_number(tid, "Seccomp") > 0;
}

char *procfs_command_line(pid_t tid)
{
    size_t length = 0;
    g_autofree char *arguments = procfs_read(tid, "cmdline", &length);
    /* A program that sets its own title pads it, and its spaces separate words. */
    while (length > 0 && (arguments[length - 1] == '\0' || arguments[length - 1] == ' '))
        length--;
    if (length == 0 || strlen(arguments) >= length)
        return g_strndup(length ? arguments : "", length);
    GString *line = g_string_new(NULL);
    for (const char *word = arguments; word < arguments + length; word += strlen(word) + 1) {
        g_autofree char *quoted = shell_word(word);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, false);
}

GArray *procfs_children(pid_t pid, pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/children", tid);
    g_autofree char *text = procfs_read(pid, name, NULL);
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    pid_t child;
    for (char *rest = text; rest && (child = (pid_t)strtol(rest, &rest, 10));)
        g_array_append_val(children, child);
    return children;
}

GHashTable *procfs_mounted_devices(pid_t tid, const char *type)
{
    g_autofree char *text = procfs_read(tid, "mountinfo", NULL);
    if (!text)
        return NULL;
    GHashTable *devices = g_hash_table_new(NULL, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *separator = strstr(line, " - ");
        if (!separator || !g_str_has_prefix(separator + strlen(" - "), type))
            continue;
        for (unsigned field = 0; field < DEVICE_FIELD; field++)
            strsep(&line, " ");
        uint64_t major = line ? strtoul(line, &line, 10) : 0;
        if (line && *line == ':')
            g_hash_table_add(devices, (void *)(major << 32 | strtoul(line + 1, NULL, 10)));
    }
    return devices;
}

char *procfs_find_mapping(pid_t tid, uint64_t address, struct maps_entry *entry)
{
    g_autofree char *text = procfs_read(tid, "maps", NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (parse_maps_line(line, entry) && entry->start <= address && address < entry->end)
            return g_steal_pointer(&text);
    return NULL;
}

static bool is_live(pid_t tid)
{
    struct task_stat stat;
    return procfs_stat(tid, &stat) && !task_has_exited(&stat);
}

pid_t procfs_live_thread(pid_t pid)
{
    if (is_live(pid))
        return pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (is_live(atoi(name)))
            return atoi(name);
    /* A thread that execs takes over the pid, and may have done so during the listing. */
    return is_live(pid) ? pid : 0;
}

/* All zero if it cannot be read. The fields that are used are the same in a 64-bit header. */
static Elf32_Ehdr read_program_header(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);
    g_autofree char *program = g_file_read_link(path, NULL);
    wait_reason_set_file(program);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    Elf32_Ehdr header;
    bool known = read(descriptor, &header, sizeof header) == sizeof header;
    close(descriptor);
    wait_reason_set_file(NULL);
    return known ? header : (Elf32_Ehdr){0};
}

const struct architecture *procfs_architecture(pid_t tid)
{
    Elf32_Ehdr header = read_program_header(tid);
    return architecture_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
}

const char *procfs_unsupported_architecture(pid_t tid)
{
    Elf32_Ehdr header = read_program_header(tid);
    return architecture_unsupported_name(header.e_machine, header.e_ident[EI_CLASS]);
}

size_t process_read_memory(pid_t tid, uint64_t address, void *buffer, size_t bytes)
{
    struct iovec local = {buffer, bytes}, remote = {(void *)address, bytes};
    wait_reason_set_memory(tid);
    ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    wait_reason_set_memory(0);
    return copied > 0 ? copied : 0;
}

void process_read_pieces(pid_t tid, struct iovec *local, const struct iovec *remote, unsigned count)
{
    wait_reason_set_memory(tid);
    for (unsigned next = 0; next < count;) {
        unsigned end = MIN(count, next + IOV_MAX);
        ssize_t got = process_vm_readv(tid, local + next, end - next, remote + next, end - next, 0);
        for (got = MAX(got, 0); next < end && (size_t)got >= local[next].iov_len; next++)
            got -= (ssize_t)local[next].iov_len;
        if (next == end)
            continue;
        memset((char *)local[next].iov_base + got, 0, local[next].iov_len - got);
        local[next++].iov_len = got;
    }
    wait_reason_set_memory(0);
}

/* Returns how many pages it could tell about. */
static size_t read_page_map(pid_t tid, uint64_t first_page, uint64_t *entries, size_t count)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t bytes =
        pread(descriptor, entries, count * sizeof *entries, (off_t)(first_page * sizeof *entries));
    close(descriptor);
    return MAX(bytes, 0) / sizeof *entries;
}

size_t process_read_to_hole(pid_t tid, uint64_t address, void *buffer, size_t bytes,
                            struct hole *hole)
{
    hole->end = 0;
    const uint64_t present_or_swapped = UINT64_C(3) << 62, page_bytes = getpagesize();
    uint64_t entries[MAX_RESIDENT_PAGES], first = address / page_bytes, end = address + bytes;
    size_t count = MIN((end + page_bytes - 1) / page_bytes - first, MAX_RESIDENT_PAGES), done = 0;
    count = read_page_map(tid, first, entries, count);
    if (count == 0) /* the kernel was built without the file */
        return process_read_memory(tid, address, buffer, bytes);
    for (size_t page = 0, run; page < count; page += run + 1) {
        for (run = 0; page + run < count && entries[page + run] & present_or_swapped;)
            run++;
        if (run == 0)
            continue;
        size_t from = MAX((first + page) * page_bytes, address) - address;
        if (done > 0 && from - done >= hole->min_bytes) {
            hole->end = address + from;
            break;
        }
        size_t to = MIN((first + page + run) * page_bytes, end) - address;
        size_t copied = process_read_memory(tid, address + from, (char *)buffer + from, to - from);
        if (copied == 0)
            break;
        memset((char *)buffer + done, 0, from - done);
        done = from + copied;
        if (done < to)
            break;
    }
    return done;
}

size_t process_read_resident(pid_t tid, uint64_t address, void *buffer, size_t bytes)
{
    return process_read_to_hole(tid, address, buffer, bytes, &(struct hole){SIZE_MAX, 0});
}

bool process_write_memory(pid_t tid, uint64_t address, const void *buffer, size_t bytes)
{
    struct iovec local = {(void *)buffer, bytes}, remote = {(void *)address, bytes};
    return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)bytes;
}
