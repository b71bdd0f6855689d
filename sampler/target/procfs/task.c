#include "sampler/target/procfs/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/privileges.h"
#include "sampler/target/procfs/process.h"

enum {
    PATH_BYTES = 64,
    TEXT_BYTES = 1280,
    SCHED_BYTES =
        4096, /* the switches come after some thirty lines of statistics, if those are on */
    SPARE_DESCRIPTORS = 8, /* for files that are open only while they are read */
};

static const char *const file_names[TASK_FILE_COUNT] = {
    [TASK_SCHEDSTAT] = "schedstat", [TASK_SCHED] = "sched", [TASK_SYSCALL] = "syscall",
    [TASK_STAT] = "stat",           [TASK_IO] = "io",       [TASK_WCHAN] = "wchan",
    [TASK_STACK] = "stack",
};

/* Some kernels lack the file, and some keep it at zero. */
static bool kernel_has_schedstat(void)
{
    g_autofree char *text = procfs_read(getpid(), file_names[TASK_SCHEDSTAT], NULL);
    struct task_clock clock;
    return text && parse_schedstat(text, &clock) && clock.arrivals > 0;
}

bool task_directory_open(struct task_directory *directory, pid_t pid)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    directory->descriptor_limit =
        (int)MIN(limit.rlim_cur, INT_MAX) / 2; /* the rest is for processes */
    directory->has_schedstat = kernel_has_schedstat();
    directory->has_sched = access("/proc/self/sched", F_OK) == 0;
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    directory->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory->descriptor >= 0 &&
        (rlim_t)directory->descriptor + SPARE_DESCRIPTORS >= limit.rlim_cur) {
        task_directory_close(directory);
        directory->descriptor = -1;
        errno = EMFILE;
    }
    return directory->descriptor >= 0;
}

void task_directory_close(struct task_directory *directory)
{
    close(directory->descriptor);
}

unsigned task_directory_count(const struct task_directory *directory)
{
    struct stat status;
    return fstat(directory->descriptor, &status) == 0 ? status.st_nlink - 2 : 0;
}

void task_directory_list(const struct task_directory *directory, unsigned skipped,
                         void (*visit)(void *context, pid_t tid), void *context)
{
    DIR *stream = fdopendir(openat(directory->descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!stream)
        return;
    seekdir(stream, 2 + skipped); /* a position counts "." and "..", and then the threads */
    for (const struct dirent *entry; (entry = readdir(stream));)
        visit(context, atoi(entry->d_name));
    closedir(stream);
}

void task_init(struct task *task, const struct task_directory *directory, pid_t tid)
{
    *task = (struct task){.directory = directory, .tid = tid};
    for (enum task_file file = 0; file < TASK_FILE_COUNT; file++)
        task->descriptors[file] = -1;
}

static void close_file(struct task *task, enum task_file file)
{
    if (task->descriptors[file] >= 0)
        close(task->descriptors[file]);
    task->descriptors[file] = -1;
}

void task_close_idle_files(struct task *task)
{
    for (enum task_file file = TASK_SCHEDSTAT + 1; file < TASK_FILE_COUNT; file++)
        close_file(task, file);
}

void task_deinit(struct task *task)
{
    task_close_idle_files(task);
    close_file(task, TASK_SCHEDSTAT);
}

/* The caller closes it, unless the task has kept it. */
static int open_file(struct task *task, enum task_file file)
{
    if (task->descriptors[file] >= 0)
        return task->descriptors[file];
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%d/%s", task->tid, file_names[file]);
    int directory = task->directory->descriptor;
    int descriptor = file == TASK_STACK ? privileges_open_kernel_stack(directory, path)
                                        : openat(directory, path, O_RDONLY | O_CLOEXEC);
    if ((!task->is_shared || file == TASK_STACK) && descriptor <= task->directory->descriptor_limit)
        task->descriptors[file] = descriptor;
    return descriptor;
}

static void close_unless_kept(const struct task *task, enum task_file file, int descriptor)
{
    if (descriptor != task->descriptors[file] && descriptor >= 0)
        close(descriptor);
}

void task_share(struct task *task, enum task_file first, enum task_file last)
{
    for (enum task_file file = first; file <= last && file < TASK_FILE_COUNT; file++)
        close_unless_kept(task, file, open_file(task, file));
    task->is_shared = true;
}

bool task_read_text(struct task *task, enum task_file file, char *text, size_t capacity)
{
    int descriptor = open_file(task, file);
    ssize_t length = pread(descriptor, text, capacity - 1, 0);
    close_unless_kept(task, file, descriptor);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool task_read_stat(struct task *task, struct task_stat *stat)
{
    char text[TEXT_BYTES];
    return task_read_text(task, TASK_STAT, text, sizeof text) && parse_stat(text, stat);
}

bool task_read_clock(struct task *task, struct task_clock *clock)
{
    char text[TEXT_BYTES];
    if (task->directory->has_schedstat)
        return task_read_text(task, TASK_SCHEDSTAT, text, sizeof text) &&
               parse_schedstat(text, clock);
    struct task_stat stat;
    if (!task_read_stat(task, &stat))
        return false;
    *clock = (struct task_clock){.cpu_ns = (stat.usage.user_ticks + stat.usage.kernel_ticks) *
                                           procfs_tick_ns()};
    return true;
}

bool task_read_switches(struct task *task, struct task_switches *switches)
{
    char text[SCHED_BYTES];
    if (task->directory->has_sched)
        return task_read_text(task, TASK_SCHED, text, sizeof text) && parse_sched(text, switches);
    g_autofree char *status = procfs_read(task->tid, "status", NULL);
    if (status)
        *switches = (struct task_switches){
            .sleeps = parse_status_number(status, "voluntary_ctxt_switches"),
            .preemptions = parse_status_number(status, "nonvoluntary_ctxt_switches")};
    return status != NULL;
}

bool task_read_call(struct task *task, struct task_call *call)
{
    char text[TEXT_BYTES];
    return task_read_text(task, TASK_SYSCALL, text, sizeof text) && parse_syscall(text, call);
}

int64_t task_read_transferred(struct task *task)
{
    char text[TEXT_BYTES] = "\n";
    return task_read_text(task, TASK_IO, text + 1, sizeof text - 1)
               ? parse_status_number(text, "rchar") + parse_status_number(text, "wchar")
               : -1;
}

void task_name_descriptor(const struct task *task, int descriptor, char *name, size_t capacity)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "%d/fd/%d", task->tid, descriptor);
    ssize_t length = readlinkat(task->directory->descriptor, path, name, capacity - 1);
    name[MAX(length, 0)] = '\0';
}

int probe_kernel_stack(void)
{
    int descriptor = privileges_open_kernel_stack(AT_FDCWD, "/proc/self/stack");
    if (descriptor < 0)
        return errno;
    errno = ENOENT; /* a kernel that cannot walk its stacks gives an empty file */
    int failure = read(descriptor, &(char){0}, 1) < 1 ? errno : 0;
    close(descriptor);
    return failure;
}
