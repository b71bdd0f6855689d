#include "sampler/peer_monitor.h"

#include "lib/base/prefix.h"
#include "sampler/target/objects/budget.h"
#include "sampler/target/objects/descriptors.h"
#include "sampler/target/objects/requests.h"
#include "sampler/target/procfs/process.h"

#define BURST_NS (5 * NS_PER_S)
/* A listener whose process was not found is mostly another user's, and each search for it would go
 * through all processes. */
#define LISTENER_RETRY_NS (10 * NS_PER_S)

enum {
    LOOK_INTERVAL_US = 70000, /* a little under the time between two batches of samples */
    BUDGET_DIVISOR = 200,
    MAX_DESCRIPTORS = 1 << 16, /* of all processes, in one look */
    MAX_ADDRESSES = 32,        /* of a process, in one look */
    MAX_LOCKED_FILES = 32,
    MAX_LISTENERS = 1024,
};

/* A process that has been seen to poll. */
struct polling_process {
    uint64_t number;
    pid_t pid;
    bool has_run;      /* since the last look; if not, it can have sent nothing */
    bool had_requests; /* at that look */
    struct request_tracker *tracker;
};

struct lock_waiter {
    pid_t tid;
    char *path;
    struct file_identity file;
    bool with_flock;
    bool has_ended;
};

struct locked_file {
    uint64_t device, inode;
    uint64_t holder_pid;
};

struct listener {
    struct record_peer peer;
    int64_t searched_ns;
};

struct peer_monitor {
    struct record_sink sink;
    GHashTable *processes;    /* struct polling_process, by number */
    GHashTable *lock_waiters; /* by the number of the thread */
    GArray *locked_files;     /* at the last look */
    GHashTable *listeners;    /* struct listener, by inode */
    struct open_files *open_files;
    struct budget budget;
    uint64_t clock_us, looked_us;
    bool has_looked, is_paused, has_ended;
};

/* What one look has found so far. */
struct look {
    struct socket_table *table; /* NULL until it is needed */
    GArray *inodes;             /* of the sockets of the process at hand */
    unsigned descriptors;
};

static void destroy_process(void *pointer)
{
    struct polling_process *process = pointer;
    request_tracker_destroy(process->tracker);
    g_free(process);
}

static void destroy_waiter(void *waiter)
{
    g_free(((struct lock_waiter *)waiter)->path);
    g_free(waiter);
}

static void destroy_listener(void *listener)
{
    g_free((char *)((struct listener *)listener)->peer.name);
    g_free(listener);
}

struct peer_monitor *peer_monitor_create(struct record_sink sink)
{
    struct peer_monitor monitor = {
        .sink = sink,
        .processes = g_hash_table_new_full(NULL, NULL, NULL, destroy_process),
        .lock_waiters = g_hash_table_new_full(NULL, NULL, NULL, destroy_waiter),
        .locked_files = g_array_new(false, false, sizeof(struct locked_file)),
        .listeners = g_hash_table_new_full(NULL, NULL, NULL, destroy_listener),
        .open_files = open_files_create(),
        .budget = {BUDGET_DIVISOR, .burst_ns = BURST_NS},
    };
    return g_memdup2(&monitor, sizeof monitor);
}

void peer_monitor_destroy(struct peer_monitor *monitor)
{
    g_hash_table_unref(monitor->processes);
    g_hash_table_unref(monitor->lock_waiters);
    g_array_unref(monitor->locked_files);
    g_hash_table_unref(monitor->listeners);
    open_files_destroy(monitor->open_files);
    g_free(monitor);
}

static void note_lock_wait(struct peer_monitor *monitor, const struct raw_sample *raw)
{
    struct file_identity file = descriptor_identify(raw->tid, raw->object_value, raw->object_name);
    if (!file.mode)
        return;
    struct lock_waiter waiter = {raw->tid, g_strdup(raw->object_name), file,
                                 .with_flock = g_strcmp0(raw->call_name, "flock") == 0};
    g_hash_table_insert(monitor->lock_waiters, (void *)raw->record.thread,
                        g_memdup2(&waiter, sizeof waiter));
}

void peer_monitor_add_sample(struct peer_monitor *monitor, const struct raw_sample *raw)
{
    static const char *const polling_calls[] = {"epoll_",     "poll",    "ppoll",          "select",
                                                "_newselect", "pselect", "io_uring_enter", NULL};
    g_hash_table_remove(monitor->lock_waiters, (void *)raw->record.thread);
    if (raw->has_object && raw->object_kind == OBJECT_FILE_LOCK)
        note_lock_wait(monitor, raw);
    struct polling_process *process = g_hash_table_lookup(monitor->processes, (void *)raw->process);
    if (!process && raw->call_name && starts_with_any(raw->call_name, polling_calls)) {
        process = g_new(struct polling_process, 1);
        *process =
            (struct polling_process){raw->process, (pid_t)procfs_status_number(raw->tid, "Tgid"),
                                     .tracker = request_tracker_create()};
        g_hash_table_insert(monitor->processes, (void *)raw->process, process);
    }
    if (process)
        process->has_run = true;
}

static bool add_socket(void *context, int descriptor G_GNUC_UNUSED, const char *link)
{
    struct look *look = context;
    uint32_t inode = socket_link_inode(link);
    if (inode)
        g_array_append_val(look->inodes, inode);
    return ++look->descriptors < MAX_DESCRIPTORS;
}

/* Their entries in the look's table. A request for a client takes two, so one alone is left out,
 * and the machine's sockets are not read for it. */
static GPtrArray *find_sockets(struct look *look, pid_t pid)
{
    GPtrArray *sockets = g_ptr_array_new();
    g_array_set_size(look->inodes, 0);
    visit_descriptors(pid, add_socket, look);
    if (look->inodes->len < 2)
        return sockets;
    look->table = look->table ?: socket_table_read();
    for (unsigned index = 0; index < look->inodes->len; index++) {
        const struct socket_entry *socket =
            socket_table_find(look->table, g_array_index(look->inodes, uint32_t, index));
        if (socket)
            g_ptr_array_add(sockets, (void *)socket);
    }
    return sockets;
}

static struct record_peer find_listener(struct peer_monitor *monitor, pid_t client, uint32_t inode)
{
    void *key = GUINT_TO_POINTER(inode);
    const struct listener *known = g_hash_table_lookup(monitor->listeners, key);
    if (known && (known->peer.count ? procfs_stat((pid_t)known->peer.pid, &(struct task_stat){0})
                                    : monotonic_ns() - known->searched_ns < LISTENER_RETRY_NS))
        return known->peer;
    struct listener listener = {open_files_socket_holder(monitor->open_files, client, inode, 0),
                                monotonic_ns()};
    listener.peer.name = g_strdup(listener.peer.name ?: "");
    if (g_hash_table_size(monitor->listeners) >= MAX_LISTENERS)
        g_hash_table_remove_all(monitor->listeners);
    g_hash_table_insert(monitor->listeners, key, g_memdup2(&listener, sizeof listener));
    return listener.peer;
}

static void record_requests(struct peer_monitor *monitor, const struct polling_process *process,
                            const GArray *requests, uint64_t span_us)
{
    struct record_requests sums[MAX_ADDRESSES];
    uint32_t listeners[MAX_ADDRESSES];
    unsigned count = 0;
    for (unsigned index = 0; index < requests->len; index++) {
        struct unanswered_request request =
            g_array_index(requests, struct unanswered_request, index);
        unsigned place = 0;
        while (place < count && !g_str_equal(sums[place].address, request.socket->address))
            place++;
        if (place == MAX_ADDRESSES)
            continue;
        if (place == count) {
            listeners[count] = request.socket->listener;
            sums[count++] = (struct record_requests){process->number, span_us,
                                                     .address = request.socket->address};
        }
        sums[place].count++;
        sums[place].longest_us = MAX(sums[place].longest_us, (uint64_t)request.age_us);
        sums[place].is_inferred |= request.is_inferred;
    }
    for (unsigned place = 0; place < count; place++) {
        sums[place].peer = find_listener(monitor, process->pid, listeners[place]);
        monitor->sink.accept(monitor->sink.context,
                             &(struct record){RECORD_REQUESTS, .requests = sums[place]});
    }
}

static void look_at_requests(struct peer_monitor *monitor, uint64_t span_us)
{
    g_autoptr(GArray) inodes = g_array_new(false, false, sizeof(uint32_t));
    struct look look = {.inodes = inodes};
    int64_t now_us = monotonic_ns() / NS_PER_US;
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, monitor->processes);
    for (void *element; look.descriptors < MAX_DESCRIPTORS &&
                        g_hash_table_iter_next(&processes, NULL, &element);) {
        struct polling_process *process = element;
        if (!process->has_run && !process->had_requests)
            continue;
        g_autoptr(GPtrArray) sockets = find_sockets(&look, process->pid);
        g_autoptr(GArray) requests =
            request_tracker_look(process->tracker, sockets, now_us, (int64_t)span_us);
        record_requests(monitor, process, requests, span_us);
        process->has_run = false;
        process->had_requests = requests->len > 0;
    }
    g_clear_pointer(&look.table, socket_table_destroy);
}

static const struct locked_file *find_locked_file(const GArray *files, struct file_identity file)
{
    for (unsigned index = 0; index < files->len; index++) {
        const struct locked_file *locked = &g_array_index(files, struct locked_file, index);
        if (locked->device == file.device && locked->inode == file.inode)
            return locked;
    }
    return NULL;
}

/* A holder is recorded for the span between two looks that both found it. The first look counts
 * alone, since a dump has no other. */
static void look_at_file_locks(struct peer_monitor *monitor, uint64_t span_us)
{
    g_autoptr(GArray) before = monitor->locked_files;
    monitor->locked_files = g_array_new(false, false, sizeof(struct locked_file));
    GHashTableIter waiters;
    g_hash_table_iter_init(&waiters, monitor->lock_waiters);
    for (void *element; monitor->locked_files->len < MAX_LOCKED_FILES &&
                        g_hash_table_iter_next(&waiters, NULL, &element);) {
        const struct lock_waiter *waiter = element;
        struct file_identity file = waiter->file;
        if (find_locked_file(monitor->locked_files, file))
            continue;
        struct record_peer holder = open_files_lock_holder(
            monitor->open_files, waiter->tid, (struct named_file){waiter->path, file.inode},
            waiter->with_flock);
        struct locked_file locked = {file.device, file.inode, holder.pid};
        g_array_append_val(monitor->locked_files, locked);
        const struct locked_file *earlier = find_locked_file(before, file);
        if (holder.count &&
            (!monitor->has_looked || (earlier && earlier->holder_pid == holder.pid)))
            monitor->sink.accept(
                monitor->sink.context,
                &(struct record){RECORD_FILE_LOCK,
                                 .file_lock = {span_us, file.device, file.inode, holder}});
    }
}

/* The waiter stays for one more look, since all threads end just before a recording's last. */
static void note_thread_end(struct peer_monitor *monitor, uint64_t thread)
{
    struct lock_waiter *waiter = g_hash_table_lookup(monitor->lock_waiters, (void *)thread);
    if (waiter)
        waiter->has_ended = true;
}

static gboolean waiter_has_ended(void *thread G_GNUC_UNUSED, void *waiter,
                                 void *context G_GNUC_UNUSED)
{
    return ((const struct lock_waiter *)waiter)->has_ended;
}

static void look_now(struct peer_monitor *monitor)
{
    uint64_t span_us = monitor->clock_us - monitor->looked_us;
    monitor->looked_us = monitor->clock_us;
    look_at_requests(monitor, span_us);
    look_at_file_locks(monitor, span_us);
    g_hash_table_foreach_remove(monitor->lock_waiters, waiter_has_ended, NULL);
    monitor->has_looked = true;
}

void peer_monitor_poll(struct peer_monitor *monitor)
{
    if (monitor->has_ended || monitor->is_paused ||
        monitor->clock_us - monitor->looked_us < LOOK_INTERVAL_US ||
        !budget_begin(&monitor->budget))
        return;
    look_now(monitor);
    budget_end(&monitor->budget);
}

void peer_monitor_add_record(struct peer_monitor *monitor, const struct record *record)
{
    switch (record->type) {
    case RECORD_TICK:
        monitor->clock_us += record->tick.elapsed_us;
        break;
    case RECORD_PAUSE:
    case RECORD_RESUME:
        monitor->is_paused = record->type == RECORD_PAUSE;
        break;
    case RECORD_THREAD_END:
        note_thread_end(monitor, record->thread_end.thread);
        break;
    case RECORD_PROCESS_END:
        g_hash_table_remove(monitor->processes, (void *)record->process_end.process);
        break;
    case RECORD_END:
        if (!monitor->has_ended && !monitor->is_paused)
            look_now(monitor);
        monitor->has_ended = true;
        break;
    default:
        break;
    }
}
