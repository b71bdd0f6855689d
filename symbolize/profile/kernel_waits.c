#include "symbolize/profile/kernel_waits.h"

#include "lib/base/prefix.h"
#include "symbolize/profile/kernel_frames.h"

/* What the name of a kernel function says, in rising order of weight: a lock that is taken in NFS's
 * code is a wait for a lock, and a page that FUSE's code waits for does not come from a disk. */
enum evidence {
    EVIDENCE_NOT_SOUGHT,
    EVIDENCE_NONE,
    EVIDENCE_LOCKER, /* it takes a lock, and waits for nothing else but in its callees */
    EVIDENCE_DISK,
    EVIDENCE_FILE_SERVER,
    EVIDENCE_LOCK,
    EVIDENCE_RCU,
    EVIDENCE_MEMORY,
    EVIDENCE_FIFO,
    EVIDENCE_VFORK,
    EVIDENCE_USERFAULT,
    EVIDENCE_CORE_DUMP,
    EVIDENCE_FROZEN,
    EVIDENCE_LIMIT,
};

/* A name here stands for all that start with it, after any underscores. The weightiest match wins.
 */
// clang-format off
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
static const struct {
    enum wait_cause cause;
    bool is_interruptible; /* it may also be the reason of an interruptible sleep */
    const char *const *names;
} rules[EVIDENCE_LIMIT] = {
    [EVIDENCE_FROZEN] = {CAUSE_FROZEN, true, NAMES("do_freezer_trap", "refrigerator")},
    [EVIDENCE_CORE_DUMP] = {CAUSE_CORE_DUMP, true, NAMES(
        "coredump_", "do_coredump", "vfs_coredump", "elf_core_dump", "dump_user_range")},
    [EVIDENCE_USERFAULT] = {CAUSE_USERFAULT, true, NAMES("handle_userfault", "userfaultfd_event_")},
    [EVIDENCE_VFORK] = {CAUSE_CHILD, false, NAMES("wait_for_vfork_done")},
    [EVIDENCE_FIFO] = {CAUSE_PIPE, true, NAMES("wait_for_partner", "fifo_open")},
    [EVIDENCE_MEMORY] = {CAUSE_MEMORY, true, NAMES(
        "mem_cgroup_handle_over_high", "mem_cgroup_oom", "mem_cgroup_out_of_memory", "try_charge",
        "reclaim_throttle", "throttle_direct_reclaim", "try_to_free_", "shrink_inactive_list",
        "shrink_node", "alloc_pages_slowpath", "out_of_memory", "compact_zone", "migrate_pages",
        "migration_entry_wait", "lru_add_drain_all")},
    [EVIDENCE_RCU] = {CAUSE_RCU, false, NAMES(
        "synchronize_rcu", "synchronize_srcu", "synchronize_net", "wait_rcu_gp", "rcu_barrier",
        "rcu_sync_enter", "exp_funnel_lock")},
    /* wchan skips most of these, since they count as part of the scheduler. */
    [EVIDENCE_LOCK] = {CAUSE_KERNEL_LOCK, false, NAMES(
        "mutex_lock", "rwsem_down_", "down_read", "down_write", "percpu_rwsem_wait", "percpu_down_",
        "rt_mutex_slowlock", "mmap_read_lock", "mmap_write_lock", "vma_start_write",
        "vma_enter_locked", "lock_sock")},
    [EVIDENCE_FILE_SERVER] = {CAUSE_FILE_SERVER, true, NAMES(
        "request_wait_answer", "fuse_get_req", "fuse_simple_request", "fuse_direct_", "fuse_read",
        "fuse_wait_", "fuse_lock_inode", "fuse_set_nowrite", "fuse_file_", "nfs_", "nfs4_", "rpc_",
        "cifs_", "smb2_", "wait_for_response", "p9_", "v9fs_", "ceph_", "afs_", "netfs_",
        "ptlrpc_", "autofs_")},
    [EVIDENCE_DISK] = {CAUSE_DISK, false, NAMES(
        "io_schedule", "blk_", "blkdev_", "submit_bio", "bio_", "rq_qos_wait", "wbt_wait",
        "folio_wait_", "folio_lock", "wait_on_page_", "lock_page", "wait_on_buffer", "lock_buffer",
        "sync_dirty_buffer", "filemap_fault", "filemap_read", "filemap_get_pages",
        "filemap_update_page", "filemap_fdatawait", "generic_file_buffered_read", "iomap_dio_",
        "dio_await", "do_blockdev_direct_IO", "inode_dio_wait", "balance_dirty_pages",
        "wb_wait_for_completion", "inode_wait_for_writeback", "jbd2_", "wait_transaction_locked",
        "do_get_write_access", "xlog_", "xfs_buf_iowait", "xfs_log_force", "btrfs_commit_",
        "btrfs_sync_log", "btrfs_start_ordered_extent", "wait_current_trans", "wait_for_commit",
        "wait_log_commit", "write_all_supers", "read_extent_buffer_pages", "f2fs_issue_",
        "txg_wait_", "zil_commit", "zio_wait", "md_write_start", "md_flush_request",
        "swap_read", "do_swap_page")},
    /* Those of the address space, of pipes, of open files, of inodes, and the network's. */
    [EVIDENCE_LOCKER] = {CAUSE_KERNEL_LOCK, false, NAMES(
        "vm_mmap_pgoff", "vm_munmap", "do_mprotect_pkey", "do_madvise", "madvise_lock",
        "do_sys_brk", "x64_sys_brk", "arm64_sys_brk", "do_sys_mremap", "do_mremap", "do_mlock",
        "dup_mm", "mm_populate", "lock_mm_and_find_vma", "do_user_addr_fault", "do_page_fault",
        "access_remote_vm", "process_vm_rw", "pipe_read", "pipe_write", "pipe_lock", "pipe_release",
        "anon_pipe_", "fdget_pos",
        "ext4_buffered_write_iter", "ext4_file_write_iter", "generic_file_write_iter",
        "shmem_file_write_iter", "xfs_ilock", "btrfs_inode_lock", "ovl_write_iter", "path_openat",
        "open_last_lookups", "lookup_slow", "walk_component", "d_alloc_parallel", "iterate_dir",
        "filename_create", "do_unlinkat", "filename_unlinkat", "do_rmdir", "lock_rename",
        "start_dirop", "do_truncate", "rtnl_lock", "rtnetlink_rcv_msg")},
};
// clang-format on

static const char *const served_file_systems[] = {"fuse", "nfs",    "cifs", "smb",      "9p",
                                                  "ceph", "lustre", "afs",  "virtiofs", NULL};
static const char *const memory_file_systems[] = {"tmpfs", "ramfs",  "devtmpfs", "devpts",  "proc",
                                                  "sysfs", "cgroup", "hugetlb",  "debugfs", NULL};

/* Since Linux 6.1, cgroup v1 freezes a sleeper where it is, and only its state changes. These
 * sleeps are otherwise interruptible. */
static const char *const freezable_sleeps[] = {
    "futex_wait", "futex_do_wait", "hrtimer_nanosleep", "do_nanosleep", "do_sigtimedwait", NULL};

static const char *const forking_calls[] = {"vfork", "clone", NULL};
static const char *const syncing_calls[] = {"fsync", "fdatasync", "sync", "msync", NULL};
static const char *const transferring_calls[] = {
    "read", "pread", "write", "pwrite", "fallocate", "getdents", "copy_file_range", NULL};

struct kernel_waits {
    const struct profile *profile;
    uint8_t *evidence; /* by location */
};

struct kernel_waits *kernel_waits_create(const struct profile *profile)
{
    struct kernel_waits waits = {profile, g_new0(uint8_t, profile->locations->len)};
    return g_memdup2(&waits, sizeof waits);
}

void kernel_waits_destroy(struct kernel_waits *waits)
{
    g_free(waits->evidence);
    g_free(waits);
}

/* Each kernel renames and adds functions, but those of the block layer keep to a few words. */
static bool is_named_for_disk(const char *name)
{
    static const char *const disk_words[] = {"bio",     "dio",       "blk", "iowait",
                                             "journal", "writeback", NULL};
    g_auto(GStrv) words = g_strsplit_set(name, "_.", -1);
    bool found = false;
    for (char **word = words; *word; word++)
        found |= g_strv_contains(disk_words, *word);
    return found;
}

static enum evidence evidence_at(struct kernel_waits *waits, uint32_t location)
{
    if (!location)
        return EVIDENCE_NONE;
    if (waits->evidence[location] != EVIDENCE_NOT_SOUGHT)
        return waits->evidence[location];
    const char *name = profile_location(waits->profile, location)->symbol;
    name += strspn(name, "_");
    enum evidence evidence = EVIDENCE_LIMIT - 1;
    while (evidence > EVIDENCE_NONE && !starts_with_any(name, rules[evidence].names))
        evidence--;
    if (evidence == EVIDENCE_NONE && is_named_for_disk(name))
        evidence = EVIDENCE_DISK;
    return waits->evidence[location] = evidence;
}

/* Of wchan and the kernel's frames. A function that takes a lock counts only where the thread
 * sleeps right in it. */
static enum evidence find_evidence(struct kernel_waits *waits, const struct profile_sample *sample)
{
    const struct profile *profile = waits->profile;
    enum evidence best = evidence_at(waits, sample->wchan);
    uint32_t outside = user_stack(profile, sample->stack);
    for (uint32_t stack = sample->stack; stack != outside;
         stack = profile_stack(profile, stack)->caller) {
        enum evidence evidence = evidence_at(waits, profile_stack(profile, stack)->location);
        best = evidence == EVIDENCE_LOCKER ? best : MAX(best, evidence);
    }
    return best;
}

static enum wait_cause cause_of_storage(const struct profile_object *object)
{
    if (starts_with_any(object->file_system, served_file_systems))
        return CAUSE_FILE_SERVER;
    return starts_with_any(object->file_system, memory_file_systems) ? CAUSE_OTHER : CAUSE_DISK;
}

/* For an uninterruptible wait whose kernel function is unknown, or says nothing. */
static enum wait_cause cause_by_call(const struct profile *profile,
                                     const struct profile_sample *sample)
{
    const char *call = profile_call(profile, sample->call), *wchan = wchan_name(profile, sample);
    const struct profile_object *object = profile_object(profile, sample->object);
    if (starts_with_any(wchan + strspn(wchan, "_"), freezable_sleeps))
        return CAUSE_FROZEN;
    if (starts_with_any(call, forking_calls))
        return CAUSE_CHILD;
    if (object->kind != OBJECT_DESCRIPTOR || g_str_has_prefix(object->name, "anon_inode:"))
        return CAUSE_OTHER;
    enum wait_cause storage = cause_of_storage(object);
    bool moves_data = starts_with_any(call, transferring_calls) ||
                      (!*call && is_in_page_fault(profile, sample->stack));
    return storage == CAUSE_FILE_SERVER || starts_with_any(call, syncing_calls) ||
                   (moves_data && !*wchan)
               ? storage
               : CAUSE_OTHER;
}

bool kernel_waits_find_cause(struct kernel_waits *waits, const struct profile_sample *sample,
                             enum wait_cause *cause)
{
    const struct profile *profile = waits->profile;
    enum evidence evidence = find_evidence(waits, sample);
    if (sample->state != THREAD_DISK) {
        /* The freezer of cgroup v2 is often inlined there, and nothing else sleeps in it. */
        if (evidence == EVIDENCE_NONE && g_str_equal(wchan_name(profile, sample), "get_signal"))
            evidence = EVIDENCE_FROZEN;
        *cause = rules[evidence].cause;
        /* A file lock on a server is still a wait for its holder. */
        return rules[evidence].is_interruptible &&
               (evidence != EVIDENCE_FILE_SERVER ||
                profile_object(profile, sample->object)->kind != OBJECT_FILE_LOCK);
    }
    if (evidence == EVIDENCE_NONE)
        *cause = cause_by_call(profile, sample);
    else if (evidence == EVIDENCE_DISK)
        *cause = cause_of_storage(profile_object(profile, sample->object));
    else
        *cause = rules[evidence].cause;
    return true;
}
