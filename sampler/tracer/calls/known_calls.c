#include "sampler/tracer/calls/known_calls.h"

#include <stdio.h>
#include <string.h>

/* These never look at a signal that is not fatal, or else start again with nothing lost. */
static const char harmless[] =
    " access acct add_key adjtimex alarm arch_prctl brk cachestat capget capset chdir chroot "
    "clock_adjtime clock_getres clock_gettime clock_nanosleep clock_settime clone clone3 close "
    "close_range dup dup2 dup3 epoll_create epoll_create1 epoll_ctl eventfd eventfd2 execve "
    "execveat exit exit_group faccessat faccessat2 fadvise fanotify_init fanotify_mark fchdir "
    "fcntl fdatasync fgetxattr file_getattr flistxattr flock fork fsopen fspick fstat fstatat "
    "fstatfs fsync ftruncate futex futex_requeue futex_wait futex_waitv futex_wake get_mempolicy "
    "get_robust_list get_thread_area getcpu getcwd getegid geteuid getgid getgroups getitimer "
    "getpeername getpgid getpgrp getpid getppid getpriority getresgid getresuid getrlimit "
    "getrusage getsid getsockname getsockopt gettid gettimeofday getuid getxattr getxattrat "
    "inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_setup "
    "io_uring_setup ioperm iopl ioprio_get ioprio_set kcmp kexec_file_load kexec_load keyctl kill "
    "landlock_add_rule landlock_create_ruleset landlock_restrict_self lgetxattr listen listmount "
    "listns listxattr listxattrat llistxattr llseek lseek lsm_get_self_attr lsm_list_modules "
    "lstat madvise map_shadow_stack mbind membarrier memfd_create memfd_secret migrate_pages "
    "mincore mlock mlock2 mlockall mmap mmap_pgoff modify_ldt mount_setattr move_mount move_pages "
    "mprotect mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink mremap mseal "
    "msgctl msgget msgrcv msgsnd msync munlock munlockall munmap name_to_handle_at nanosleep "
    "newfstat newfstatat newlstat newstat newuname open_tree open_tree_attr pause personality "
    "pidfd_getfd pidfd_open pidfd_send_signal pipe pipe2 pivot_root pkey_alloc pkey_free "
    "pkey_mprotect poll ppoll prctl prlimit process_madvise process_mrelease process_vm_readv "
    "process_vm_writev pselect6 quotactl quotactl_fd readahead readlink readlinkat reboot "
    "remap_file_pages request_key restart_syscall rseq rseq_slice_yield rt_sigaction "
    "rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_tgsigqueueinfo "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
    "sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
    "sched_setscheduler sched_yield seccomp select semctl semget set_mempolicy "
    "set_mempolicy_home_node set_robust_list set_thread_area set_tid_address setdomainname "
    "setfsgid setfsuid setgid setgroups sethostname setitimer setns setpgid setpriority setregid "
    "setresgid setresuid setreuid setrlimit setsid settimeofday setuid shmat shmctl shmdt shmget "
    "shutdown sigaltstack signalfd signalfd4 socket socketpair stat statfs statmount statx swapon "
    "sync sync_file_range syncfs sysfs sysinfo syslog tee tgkill time timer_create timer_delete "
    "timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime "
    "times tkill umask umount umount2 uname unshare uprobe uretprobe userfaultfd ustat vfork "
    "vhangup wait4 waitid waitpid ";

/* These can fail with EINTR before they have done anything, those on paths only on overlayfs. Or
 * they can return short from a file or a device, and the rest can be asked for. */
static const char repairable[] =
    " accept accept4 bind chmod chown copy_file_range creat epoll_pwait epoll_pwait2 epoll_wait "
    "fchmod fchmodat fchmodat2 fchown fchownat fremovexattr fsetxattr futimesat getrandom "
    "io_getevents io_pgetevents io_uring_register lchown link linkat lremovexattr lsetxattr mkdir "
    "mkdirat mknod mknodat open open_by_handle_at openat openat2 perf_event_open pread preadv "
    "preadv2 pwrite pwritev read readv removexattr rename renameat renameat2 rmdir "
    "rt_sigtimedwait semop semtimedop setsockopt setxattr symlink symlinkat truncate unlink "
    "unlinkat utime utimensat utimes ";

bool call_is_known_safe(const char *family)
{
    char word[40];
    snprintf(word, sizeof word, " %s ", family);
    return strstr(harmless, word) || strstr(repairable, word);
}
