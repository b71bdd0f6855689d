/* What threads wait on: in made-up recordings, and then in real processes. */
#include <unistd.h>

#include "sampler/target/procfs/process.h"
#include "tests/support/binaries.h"
#include "tests/support/observe.h"
#include "tests/support/runs.h"

#define report(...) run(STOPFRAME, "report", "--width", "0", ##__VA_ARGS__)->output
#define table(name) report("-v", "waits", "--limit", "0", "-f", "csv", "--table", name)
#define dump(pid, ...) run(STOPFRAME, "dump", "-p", pid, ##__VA_ARGS__)->output

enum {
    TICK_US = 10000,
    LOOK_US = 100000,
    SECOND_US = 1000000,
};

static struct synthetic *recording;

static uint64_t kernel_location(const char *name)
{
    uint64_t own = recording->module;
    recording->module = emit(recording, RECORD_MODULE, .module = {MODULE_KERNEL, RECORD_KERNEL});
    uint64_t location = synthetic_location(recording, name);
    recording->module = own;
    return location;
}

/* Returns its only thread. */
static uint64_t add_process(uint64_t number, uint64_t pid, const char *name)
{
    emit(recording, RECORD_PROCESS, .process = {number, pid, .cores = 2, .name = name});
    emit(recording, RECORD_THREAD, .thread = {++recording->threads, number, pid, name});
    return recording->threads;
}

static void sleep_on(uint64_t thread, const char *stack, const char *call,
                     struct record_object object)
{
    uint64_t number = emit(recording, RECORD_OBJECT, .object = object);
    emit(recording, RECORD_SAMPLE,
         .sample = {thread, THREAD_SLEEPING, synthetic_stack(recording, stack),
                    .call = emit(recording, RECORD_CALL, .call = {call}), .object = number,
                    .period_us = TICK_US});
}

static void end_after_a_second(void)
{
    synthetic_tick(recording, SECOND_US);
    synthetic_end(recording);
}

static const struct kernel_wait {
    const char *cause;
    enum thread_state state;
    const char *call, *wchan, *file_system;
    const char *inner_frame, *outer_frame;
} kernel_waits[] = {
    {"disk", THREAD_DISK, "read", "folio_wait_bit_common", "ext4"},
    {"disk", THREAD_DISK, "fsync", "some_new_function", "bcachefs"},
    {"disk", THREAD_DISK, "pread64", NULL, "xfs"},
    {"disk", THREAD_DISK, "pread64", "submit_dio_bio_wait", "ext4"},
    {"disk", THREAD_DISK, "write", "wait_woken", "ext4", "io_schedule", "ext4_file_write_iter"},
    {"file_server", THREAD_DISK, "read", "folio_wait_bit_common", "fuse.sshfs"},
    {"file_server", THREAD_DISK, "write", NULL, "nfs4"},
    {"file_server", THREAD_DISK, "statx", "rpc_wait_bit_killable"},
    {"file_server", THREAD_SLEEPING, "openat", "request_wait_answer"},
    {"kernel_lock", THREAD_DISK, "mmap", "vm_mmap_pgoff"},
    {"kernel_lock", THREAD_DISK, "brk", "__arm64_sys_brk"},
    {"kernel_lock", THREAD_DISK, "", "do_page_fault"},
    {"kernel_lock", THREAD_DISK, "write", "ext4_buffered_write_iter", "ext4"},
    {"kernel_lock", THREAD_DISK, "write", "anon_pipe_write"},
    {"kernel_lock", THREAD_DISK, "fsync", "jbd2_log_do_checkpoint", "ext4", "__mutex_lock"},
    {"memory", THREAD_DISK, "", "__mem_cgroup_handle_over_high"},
    {"userfault", THREAD_SLEEPING, "", "handle_userfault"},
    {"userfault", THREAD_DISK, "read", "handle_userfault", "ext4"},
    {"rcu", THREAD_DISK, "close", "synchronize_rcu_normal"},
    {"frozen", THREAD_DISK, "read", "__refrigerator", "ext4"},
    {"frozen", THREAD_DISK, "clock_nanosleep", "hrtimer_nanosleep"},
    {"frozen", THREAD_SLEEPING, "epoll_wait", "do_freezer_trap"},
    {"core_dump", THREAD_SLEEPING, "futex", "coredump_task_exit"},
    {"child", THREAD_DISK, "vfork", "kernel_clone"},
    {"kernel_lock", THREAD_DISK, "clone", "dup_mmap"},
    {"pipe", THREAD_SLEEPING, "openat", "wait_for_partner"},
    {"other", THREAD_DISK, "ioctl", "msleep", "devtmpfs"},
    {"other", THREAD_DISK, "read", NULL, "tmpfs"},
    {"other", THREAD_DISK, "munmap"},
    {"file", THREAD_SLEEPING, "read", "pipe_read", "devpts"},
};

static void add_kernel_wait(const struct kernel_wait *wait, const char *name)
{
    uint64_t stack = synthetic_stack(recording, "main");
    if (wait->outer_frame)
        stack = synthetic_frame(recording, stack, kernel_location(wait->outer_frame));
    if (wait->inner_frame)
        stack = synthetic_frame(recording, stack, kernel_location(wait->inner_frame));
    struct record_sample sample = {synthetic_thread(recording, name), wait->state, stack,
                                   .period_us = TICK_US};
    sample.call = *wait->call ? emit(recording, RECORD_CALL, .call = {wait->call}) : 0;
    sample.wchan = wait->wchan ? kernel_location(wait->wchan) : 0;
    if (wait->file_system)
        sample.object = emit(recording, RECORD_OBJECT,
                             .object = {OBJECT_DESCRIPTOR, 1, sample.thread, "/data",
                                        .file_system = wait->file_system});
    emit(recording, RECORD_SAMPLE, .sample = sample);
}

TEST(only_a_wait_with_evidence_for_it_is_for_the_disk)
{
    recording = synthetic_begin_with_accounts(RECORDING);
    for (size_t index = 0; index < G_N_ELEMENTS(kernel_waits); index++)
        add_kernel_wait(&kernel_waits[index], scratch_printf("case-%zu", index));
    end_after_a_second();
    const char *threads = report("-v", "stacks", "--limit", "0", "-f", "csv");
    for (size_t index = 0; index < G_N_ELEMENTS(kernel_waits); index++)
        assert_matches(threads,
                       scratch_printf(",case-%zu,\\w+,%s,%s,", index, kernel_waits[index].call,
                                      kernel_waits[index].cause));
}

TEST(what_processes_share_is_one_row)
{
    static const struct {
        const char *call;
        struct record_object one, other;
        const char *row;
    } pairs[] = {
        {"futex",
         {OBJECT_FUTEX, 1, 0x1040, "/dev/shm/a", 0, 0x40, 5, 9},
         {OBJECT_FUTEX, 2, 0x7040, "/dev/shm/a", 0, 0x40, 5, 9},
         "/dev/shm/a\\+0x40,[^,]*,2,"},
        {"futex",
         {OBJECT_FUTEX, 1, 0x2000, "own_lock"},
         {OBJECT_FUTEX, 2, 0x2000, "own_lock"},
         "own_lock,[^,]*,1,"},
        {"accept",
         {OBJECT_SOCKET, 1, 3, "tcp 0.0.0.0:80", .inode = 11},
         {OBJECT_SOCKET, 2, 4, "tcp 0.0.0.0:80", .inode = 12},
         "tcp 0.0.0.0:80\",[^,]*,2,"},
        {"flock",
         {OBJECT_FILE_LOCK, 1, 5, "/run/lock", .device = 1, .inode = 13},
         {OBJECT_FILE_LOCK, 2, 5, "/run/lock", .device = 2, .inode = 13},
         "/run/lock,[^,]*,1,"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(pairs); index++) {
        unlink(RECORDING);
        recording = synthetic_begin_with_accounts(RECORDING);
        uint64_t other = add_process(2, 200, "app");
        sleep_on(1, "main", pairs[index].call, pairs[index].one);
        sleep_on(other, "main", pairs[index].call, pairs[index].other);
        end_after_a_second();
        assert_matches(table("objects"), pairs[index].row);
    }
}

TEST(a_recorded_peer_has_the_name_of_the_process_that_had_its_id_then)
{
    recording = synthetic_begin_with_accounts(RECORDING);
    add_process(2, 200, "gzip");
    emit(recording, RECORD_TITLE, .title = {2, "gzip: packer 7 idle"});
    sleep_on(1, "main", "write",
             (struct record_object){OBJECT_PIPE, 1, 1, "pipe:[7]", .inode = 7, .is_write_end = 1,
                                    .peer = {200, "sh", 1}});
    synthetic_tick(recording, 5 * SECOND_US);
    emit(recording, RECORD_THREAD_END, .thread_end = {2});
    emit(recording, RECORD_PROCESS_END, .process_end = {2});
    add_process(3, 200, "later");
    end_after_a_second();
    assert_matches(report("-v", "stacks"),
                   "^waits for +pipe to gzip: packer \\(PID 200\\), which is full$");
}

TEST(a_lock_that_is_not_the_c_librarys_has_no_holder)
{
    recording = synthetic_begin_with_accounts(RECORDING);
    sleep_on(1, "main;syscall", "futex", (struct record_object){OBJECT_FUTEX, 1, 64, "gate"});
    emit(recording, RECORD_LOCK, .lock = {1, 64, LOCK_MUTEX, 0, 1});
    end_after_a_second();
    assert_matches(report("-v", "stacks"), "^waits for +gate$");
    assert_lacks(report(), "Deadlock");
}

TEST(file_locks_have_holders_but_make_no_deadlock)
{
    recording = synthetic_begin_with_accounts(RECORDING);
    uint64_t other = add_process(2, 200, "other"), third = add_process(3, 300, "third");
    sleep_on(1, "main", "flock", (struct record_object){OBJECT_FILE_LOCK, 1, 3, "/a", .inode = 1});
    sleep_on(other, "main", "flock",
             (struct record_object){OBJECT_FILE_LOCK, 2, 3, "/b", .inode = 2});
    sleep_on(third, "main", "flock",
             (struct record_object){OBJECT_FILE_LOCK, 3, 3, "/c", .inode = 3});
    synthetic_tick(recording, SECOND_US);
    emit(recording, RECORD_FILE_LOCK, .file_lock = {SECOND_US, 0, 1, {200, "other", 1}});
    emit(recording, RECORD_FILE_LOCK, .file_lock = {SECOND_US, 0, 2, {100, "app", 1}});
    emit(recording, RECORD_FILE_LOCK, .file_lock = {SECOND_US, 0, 3, {900, "backup", 1}});
    synthetic_end(recording);
    const char *text = report("-v", "stacks");
    assert_matches(text, "^waits for +/a, held by other \\(200\\)");
    assert_matches(text, "^waits for +/c, held by backup \\(PID 900\\)$");
    assert_lacks(text, "deadlock");
    assert_matches(report("-v", "waits"), "third waited .* for /c.*held by backup \\(PID 900\\)");
}

/* Two seconds, with requests in the first so many looks. */
static void record_requests(unsigned looks, uint64_t count, uint64_t longest_us)
{
    unlink(RECORDING);
    recording = synthetic_begin_with_accounts(RECORDING);
    sleep_on(1, "main", "epoll_wait", (struct record_object){OBJECT_DESCRIPTOR, 1, 3, "events"});
    for (unsigned look = 0; look < 2 * SECOND_US / LOOK_US; look++) {
        synthetic_tick(recording, LOOK_US);
        if (look < looks)
            emit(recording, RECORD_REQUESTS,
                 .requests = {1, LOOK_US, "127.0.0.1:81", {12, "backend", 1}, count, longest_us});
    }
    synthetic_end(recording);
}

TEST(slow_and_frequent_requests_are_named_in_the_summary)
{
    record_requests(10, 4, 200000);
    assert_matches(report(), "^Upstream +requests from app waited 4.00 s for answers from "
                             "127.0.0.1:81 \\(backend, PID 12\\), 2.0 at a time and up to 200 ms");
    assert_matches(table("requests"),
                   "^4000000,2(\\.0*)?,200000,false,app,127.0.0.1:81,12,backend");
    assert_matches(report(), "^Worst wait +that of the requests above");
    assert_lacks(report("--from", "1s"), "requests above");
    assert_contains(report("--from", "0.5s"), "waited 2.00 s for answers");
    assert_lacks(report("--from", "1s"), "Upstream");
    assert_lacks(report("-v", "stacks"), "Upstream");
    assert_matches(report("-v", "stacks", "--to", "0.55s"), "^Upstream +4 requests from app to ");
}

TEST(fast_or_rare_requests_are_only_in_the_table)
{
    record_requests(20, 50, 2000);
    assert_lacks(report(), "Upstream");
    assert_contains(table("requests"), "127.0.0.1:81");
    record_requests(1, 1, 80000);
    assert_lacks(report(), "Upstream");
}

static const char *pid_of_child(pid_t parent, unsigned index, const char *name, unsigned sleepers)
{
    pid_t child = 0;
    struct task_stat stat;
    await(({
        g_autoptr(GArray) children = procfs_children(parent, parent);
        child = index < children->len ? g_array_index(children, pid_t, index) : 0;
        child &&procfs_stat(child, &stat) && g_str_equal(stat.name, name) &&
            threads_in_state(child, "S") == sleepers;
    }));
    return scratch_printf("%d", child);
}

TEST(a_pipe_is_named_by_a_process_that_is_not_dumped)
{
    run("mkfifo", "fifo");
    struct child *shell = start("sh", "-c", "yes | sleep 600 >fifo | cat fifo");
    const char *writer = pid_of_child(shell->pid, 0, "yes", 1);
    const char *sleeper = pid_of_child(shell->pid, 1, "sleep", 1);
    const char *reader = pid_of_child(shell->pid, 2, "cat", 1);
    assert_matches(
        dump(writer),
        scratch_printf("^waits for +pipe to sleep \\(PID %s\\), which is full$", sleeper));
    await(strstr(dump(reader), "which is empty"));
    assert_matches(dump(reader),
                   scratch_printf("/fifo from sleep \\(PID %s\\), which is empty$", sleeper));
}

static void await_shared_waits(const struct child *target)
{
    pid_of_child(target->pid, 0, "accept", 5);
    pid_of_child(target->pid, 1, "accept", 5);
    await(threads_in_state(target->pid, "S") == 3 && threads_in_state(target->pid, "D") == 1);
}

static void expect_join_and_no_more(const struct child *target)
{
    const char *threads = dump(target->pid_text, "--format", "csv");
    assert_matches(threads, ",joiner,sleeping,futex,join,[^,]*,[1-9]\\d*,[1-9]\\d*,0,");
    assert_matches(threads, ",counter,sleeping,futex,condition,[^,]*,0,0,0,");
    assert_matches(threads, ",forker,disk," BY_ARCHITECTURE("vfork", "clone") ",child,");
}

TEST(real_processes_share_their_objects)
{
    struct child *target = start_target(TARGET("shared_waits"));
    await_shared_waits(target);
    expect_join_and_no_more(target);
    struct child *recorder = attach(target, EVERY_TICK);
    await_ticks(50);
    end_recorder(recorder);
    child_finish(target);
    const char *objects = table("objects");
    for (const char *const *name = ARGUMENTS("/memory\\+0x40", "semaphore 1 of set \\d+", "/whole",
                                             "/range", "unix door");
         *name; name++)
        assert_matches(objects, scratch_printf("%s\"?,[^,]*,2,", *name));
    const char *text = report("-v", "stacks");
    assert_matches(text, "/memory\\+0x40, held by shared_waits ");
    for (const char *const *name = ARGUMENTS("whole", "range"); *name; name++)
        assert_matches(
            text, scratch_printf("/%s, held by shared_waits \\(PID %d\\)", *name, target->pid));
}

TEST(a_dump_names_the_holder_of_a_file_lock)
{
    struct child *target = start_target(TARGET("shared_waits"));
    await_shared_waits(target);
    const char *text = dump(pid_of_child(target->pid, 0, "accept", 5));
    child_finish(target);
    for (const char *const *name = ARGUMENTS("whole", "range"); *name; name++)
        assert_matches(
            text, scratch_printf("/%s, held by shared_waits \\(PID %d\\)", *name, target->pid));
}

TEST(a_join_is_recognized_on_musl)
{
    require_programs("musl-gcc");
    const char *source = SOURCE_DIRECTORY "/tests/targets/shared_waits.c";
    run("musl-gcc", "-D_GNU_SOURCE", "-iquote", SOURCE_DIRECTORY, "-DSYS_close_range=436", "-o",
        "on_musl", source);
    struct child *target = start_target("./on_musl");
    await_shared_waits(target);
    expect_join_and_no_more(target);
    child_finish(target);
}

static const char *dump_proxy(const char *transport, const char *state)
{
    struct child *proxy = start_target(TARGET("proxy"), transport, state);
    await(threads_in_state(proxy->pid, "S") == 1);
    const char *text = dump(proxy->pid_text, "--no-children");
    child_finish(proxy);
    return text;
}

TEST(a_polling_process_shows_its_unanswered_request)
{
    assert_matches(
        dump_proxy("tcp", "waiting"),
        "^Upstream +1 request from proxy to 127.0.0.1:\\d+ \\(proxy, PID .*\\) is unanswered");
    assert_matches(dump_proxy("unix", "waiting"),
                   "^Upstream +1 request from proxy to server.sock ");
    assert_lacks(dump_proxy("tcp", "idle"), "Upstream");
    assert_lacks(dump_proxy("unix", "idle"), "Upstream");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(only_a_wait_with_evidence_for_it_is_for_the_disk),
        scratch_test(what_processes_share_is_one_row),
        scratch_test(a_recorded_peer_has_the_name_of_the_process_that_had_its_id_then),
        scratch_test(a_lock_that_is_not_the_c_librarys_has_no_holder),
        scratch_test(file_locks_have_holders_but_make_no_deadlock),
        scratch_test(slow_and_frequent_requests_are_named_in_the_summary),
        scratch_test(fast_or_rare_requests_are_only_in_the_table),
        scratch_test(a_pipe_is_named_by_a_process_that_is_not_dumped),
        scratch_test(real_processes_share_their_objects),
        scratch_test(a_dump_names_the_holder_of_a_file_lock),
        scratch_test(a_join_is_recognized_on_musl),
        scratch_test(a_polling_process_shows_its_unanswered_request),
    };
    return run_test_group(tests);
}
