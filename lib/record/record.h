/* The records that the sampler produces and everything else consumes. A recording is a stream of
 * them, and stopframe-rec(5) describes how they are stored in a file.
 *
 * A stream begins with RECORD_START and ends with RECORD_END. RECORD_TICK advances its clock, and
 * every other record happens at the time that the ticks before it add up to. The main record is
 * RECORD_SAMPLE. It refers to other records by their numbers, where 0 means none:
 *
 *     sample -> thread -> process
 *            -> stack -> location -> function -> module
 *            -> call, object
 *
 * Modules, functions, locations, stacks, calls and objects are called definitions. Each type is
 * numbered from 1 in the order of its records. A definition comes before its first use, and may be
 * repeated under a new number, so the sampler need not remember it for ever. Processes and threads
 * carry their number, since a later record may update them; a new one takes the next unused number.
 *
 * Every value here is stored in files. Append to the enums and structs, and never reorder them. A
 * new field or record also needs its entry in fields.c. */
#pragma once

#include <inttypes.h>

#include "lib/base/failure.h"

enum {
    RECORD_MAX_STACK_DEPTH = 16384,
    RECORD_MAX_KERNEL_DEPTH = 65,    /* kernel frames in a stack; they are its innermost */
    RECORD_MAX_CGROUP_LEVELS = 32,   /* a cgroup and its nearest ancestors */
    RECORD_MAX_INLINED_DEPTH = 1024, /* frames at one address */
    RECORD_MAX_TEXT_BYTES = 16384,
    /* The sampler emits RECORD_FORGET after about this many definitions, and always well before
     * there are twice as many of one type. */
    RECORD_FORGET_INTERVAL = 1 << 17,
};

/* The reader guarantees that no sum of times or counts over one recording exceeds this. That holds
 * also for the elapsed time and the ticks when they are added up over all threads. */
#define RECORDING_MAX_TOTAL (UINT64_C(1) << 56)

/* The path of the kernel's module, and the name of the outermost kernel frame in a page fault. */
#define RECORD_KERNEL "[kernel]"
#define RECORD_PAGE_FAULT "[page fault]"
/* The file and the function of script code that was freed before it could be read. */
#define RECORD_FREED_CODE "[freed code]"
/* The file of the code that a JVM generates for its own use. */
#define RECORD_JVM_STUBS "[JVM stubs]"

enum record_type {
    RECORD_START = 1,
    RECORD_TICK,
    RECORD_PROCESS,
    RECORD_PROCESS_CPU,
    RECORD_PROCESS_END,
    RECORD_THREAD,
    RECORD_THREAD_END,
    RECORD_MODULE,
    RECORD_MAPPING,
    RECORD_UNMAPPING,
    RECORD_FUNCTION,
    RECORD_LOCATION,
    RECORD_STACK,
    RECORD_CALL,
    RECORD_OBJECT,
    RECORD_SAMPLE,
    RECORD_COST,
    RECORD_END,
    RECORD_LOCK,
    RECORD_PAUSE, /* has no fields. The clock stands still until RECORD_RESUME. */
    RECORD_RESUME,
    RECORD_FORGET, /* has no fields. No later record refers to an earlier module, function,
                    * location, stack, call or object, or to a process that has ended. */
    RECORD_CGROUP,
    RECORD_QUOTA,
    RECORD_STEAL,
    RECORD_CHECKPOINT, /* only in files: the writer adds it, and the reader takes it out */
    RECORD_GOROUTINE,
    RECORD_GOROUTINE_WAIT,
    RECORD_GOROUTINES_UNKNOWN,
    RECORD_LATE_NAME,
    RECORD_LINE,
    RECORD_REQUESTS,
    RECORD_FILE_LOCK,
    RECORD_TITLE,
    RECORD_CORE_FILE,
    RECORD_TYPE_LIMIT,
};

enum architecture_id {
    ARCHITECTURE_UNKNOWN,
    ARCHITECTURE_X86_64,
    ARCHITECTURE_I386,
    ARCHITECTURE_AARCH64,
};

enum stop_policy {
    STOP_RUNNING, /* sleeping threads are read through procfs, without a stop */
    STOP_ALL,     /* they are stopped too, if their system call is not disturbed by that */
};

enum unwinder_id {
    UNWINDER_CACHED,
    UNWINDER_LIBUNWIND,
};

enum thread_state {
    THREAD_RUNNING,  /* on a core, or preempted */
    THREAD_WOKEN,    /* woken and waiting for a core: it has used no CPU time on this stack */
    THREAD_SLEEPING, /* in an interruptible wait */
    THREAD_DISK,     /* in an uninterruptible wait, which need not be for a disk */
    THREAD_STOPPED,  /* by job control or a debugger */
    THREAD_STATE_LIMIT,
};

static inline const char *thread_state_name(enum thread_state state)
{
    static const char *const names[THREAD_STATE_LIMIT] = {"running", "woken", "sleeping", "disk",
                                                          "stopped"};
    return names[state];
}

/* Why unwinding ended at a stack's outermost frame. */
enum stack_end {
    STACK_WHOLE,
    STACK_NO_RULE,          /* no call-frame rule or frame pointer gives the caller */
    STACK_COPY_ENDED,       /* the caller lies beyond the bytes that were copied */
    STACK_TOO_DEEP,         /* RECORD_MAX_STACK_DEPTH */
    STACK_UNKNOWN_REGISTER, /* the rule needs a register whose value is not known */
    STACK_BAD_FRAME,        /* the rule gave an impossible caller */
    STACK_LOST,             /* the callers were in a damaged part of the file */
    STACK_END_LIMIT,
};

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_ANONYMOUS, /* code with no ELF file behind it: addresses are the process's own */
    MODULE_KERNEL,    /* its functions have real names but made-up addresses */
    MODULE_SCRIPT,    /* a source file that is interpreted or compiled just in time: addresses are
                         lines */
};

enum object_kind {
    OBJECT_DESCRIPTOR, /* any that is not a pipe or a socket */
    OBJECT_FUTEX,      /* or the lock or channel of a goroutine */
    OBJECT_PIPE,
    OBJECT_SOCKET,
    OBJECT_FILE_LOCK, /* a descriptor, in a call that waits to lock its file */
    OBJECT_SEMAPHORE, /* of System V */
    OBJECT_KIND_LIMIT,
};

enum lock_kind {
    LOCK_UNKNOWN,
    LOCK_MUTEX,
    LOCK_RWLOCK,      /* only a writer is known as its holder */
    LOCK_THREAD,      /* what pthread_join waits on, held by the thread until it exits */
    LOCK_INTERPRETER, /* what a thread needs to run script code, such as Python's GIL */
    LOCK_MONITOR,     /* of a Java object */
    LOCK_KIND_LIMIT,
};

enum end_reason {
    END_TARGET_EXITED,
    END_DURATION,
    END_REQUESTED,
    END_FAILURE,
    END_SIZE_LIMIT,
    END_ROTATED, /* the recording continues in the next file of its series */
    END_REASON_LIMIT,
};

enum ending_kind {
    ENDING_UNKNOWN,
    ENDING_EXIT,
    ENDING_SIGNAL,
};

/* How a process ended. ending.h says what that means. */
struct ending {
    uint64_t kind; /* enum ending_kind */
    uint64_t code; /* the exit status, or the number of the signal */
};

/* The first record. */
struct record_start {
    uint64_t unix_time_us;
    uint64_t interval_ns; /* the mean time between ticks that was asked for */
    uint64_t stop_policy; /* enum stop_policy */
    uint64_t unwinder;    /* enum unwinder_id */
    uint64_t launched;    /* 1 if stopframe started the target */
    const char *host;
    const char *version; /* of stopframe */
    /* The files of one run with --rotate share a random `series`, and `part` counts them from 1.
     * Otherwise both are 0. Before its first tick, a later part restates the state so far. */
    uint64_t series;
    uint64_t part;
    /* 1 if the samples have the fields from age_us on, so that all totals can come from the
     * kernel's accounting of time. It is 0 in format 1. */
    uint64_t has_accounts;
};

/* Advances the clock. A tick in which nothing changed has no record, and is counted in the next. */
struct record_tick {
    uint64_t elapsed_us;
    uint64_t taken;
    uint64_t dropped; /* ticks that were due but not taken */
};

/* A new process, or a known one after exec. */
struct record_process {
    uint64_t process;
    uint64_t pid;
    uint64_t parent;       /* a process number, 0 if the parent is not recorded */
    uint64_t architecture; /* enum architecture_id */
    uint64_t cores;        /* how many it may run on */
    const char *name;
    const char *command;    /* quoted as for a shell */
    uint64_t rank_plus_one; /* in a parallel job; 0 outside one */
    const char *program;    /* the base name of the binary or script that it really runs */
};

/* What a process has written over its arguments. It holds until the next one, or an exec. */
struct record_title {
    uint64_t process;
    const char *text;
};

/* The CPU time of all the process's threads, sampled or not, since its previous such record. */
struct record_process_cpu {
    uint64_t process;
    uint64_t cpu_us;
    /* What the kernel counted for the threads that were seen: */
    uint64_t user_us;
    uint64_t kernel_us;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t children_us; /* the part of cpu_us that children used unseen, before it reaped them */
};

struct record_process_end {
    uint64_t process;
    struct ending ending;
    uint64_t is_target; /* 1 if it was launched or attached to, and is not only a descendant */
};

/* A new thread, or a known one under a new name. */
struct record_thread {
    uint64_t thread;
    uint64_t process;
    uint64_t tid;
    const char *name;
};

/* The thread exited, or the recording is ending. */
struct record_thread_end {
    uint64_t thread;
    uint64_t cpu_us; /* these three as in a sample, since its last one and as far as known */
    uint64_t core_wait_us;
    uint64_t stayed_awake;
};

/* An executable, a library or other code. */
struct record_module {
    uint64_t kind;        /* enum module_kind */
    const char *path;     /* as the target sees it, or a name in brackets */
    const char *build_id; /* lower-case hexadecimal, empty if it has none */
    uint64_t file_bytes;  /* these two identify a file that has no build ID */
    uint64_t modified_unix_ns;
    uint64_t archive_offset; /* at which it lies in the file at path, if that is an archive */
};

/* A text that is the same for all records of one build. Free it with g_free. */
static inline char *module_build_key(const struct record_module *module)
{
    return *module->build_id ? g_strdup(module->build_id)
                             : g_strdup_printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64, module->path,
                                               module->archive_offset, module->file_bytes,
                                               module->modified_unix_ns);
}

/* Executable memory appeared. A module address is a process address less the bias. */
struct record_mapping {
    uint64_t process;
    uint64_t module;
    uint64_t start;
    uint64_t bytes;
    uint64_t file_offset;
    uint64_t bias;
};

struct record_unmapping {
    uint64_t process;
    uint64_t start;
};

struct record_function {
    uint64_t module;
    uint64_t address; /* a virtual address of the module's ELF file */
    uint64_t bytes;
    const char *name; /* the symbol, still mangled; empty where only the range is known */
    const char *unit; /* the name of the source file, for a symbol that is local to it */
    /* Only for a region of generated code without names: its process, and that one's real user. */
    uint64_t pid, user;
    /* A function that line records refer to has no bytes, but what its debug info says: */
    const char *source_name; /* demangled and qualified */
    const char *parameters;  /* where the symbol does not tell it from its overloads */
    const char *file;        /* these three are of its definition, and the column a lambda's */
    uint64_t line;
    uint64_t column;
    uint64_t outranks_symbol; /* 1 if source_name is better than the symbol of the code */
};

/* One of the frames that a module's debug info gives for an address: the real function, and then
 * each call that is inlined there. It may come long after the address's location, or not at all. */
struct record_line {
    uint64_t module;
    uint64_t address; /* as in the module */
    uint64_t level;   /* from 0, for the real function */
    uint64_t levels;
    uint64_t function; /* 0 if unknown */
    uint64_t line;     /* of the instruction, or of the next frame's call; 0 if unknown */
    const char *file;  /* empty if it is the function's */
};

/* An address in the instruction that a frame was executing. For a caller it is the return address
 * less one, which lies in the call instruction, so it can be looked up without adjustment. */
struct record_location {
    uint64_t module;   /* 0 outside every mapping */
    uint64_t function; /* 0 if no known function covers it */
    uint64_t address;  /* from the start of the function if there is one, else as in the module */
};

/* A stack is stored as its innermost frame and a reference to the stack of its caller. */
struct record_stack {
    uint64_t location;
    uint64_t caller_distance; /* this stack's number less its caller's; 0 for an outermost frame */
    uint64_t end;             /* enum stack_end, for an outermost frame */
};

/* A system call. It is stored by name, because the numbers differ between architectures. */
struct record_call {
    const char *name;
};

/* A process that need not be recorded. It is all zero if none is known. */
struct record_peer {
    uint64_t pid;
    const char *name;
    uint64_t count; /* of the processes that share its part, itself included */
};

/* What a system call waits on. */
struct record_object {
    uint64_t kind; /* enum object_kind */
    uint64_t process;
    uint64_t value;   /* the descriptor, the address, or the id of a set of semaphores */
    const char *name; /* a path, a peer, or a variable's mangled symbol; empty if it has none */
    uint64_t module;  /* for a futex in a global variable, the module of that variable */
    /* Of a futex: in its variable, in the module if it has no name, or in its shared memory. Of a
     * semaphore: in its set. */
    uint64_t offset;
    /* With the offset, these are the same in all processes that share it. Both are 0 if unknown.
     * For a semaphore they are its IPC namespace and its set. */
    uint64_t device, inode;
    const char *file_system; /* the type, for a file */
    uint64_t is_write_end;   /* 1 for that end of a pipe */
    struct record_peer peer; /* at the other end of a pipe or a socket */
};

/* Who holds the lock that a futex is part of, until the next such record for that futex. There are
 * records only while threads sleep on it. */
struct record_lock {
    uint64_t process;
    uint64_t address; /* of the futex */
    uint64_t kind;    /* enum lock_kind */
    uint64_t offset;  /* of the futex in the lock */
    uint64_t holder;  /* a thread number; 0 if none is known */
};

/* One observation of a thread. It counts as staying in this state until its next sample or end. */
struct record_sample {
    uint64_t thread;
    uint64_t state;          /* enum thread_state */
    uint64_t stack;          /* 0 if none could be taken */
    uint64_t cpu_us;         /* on a core since its previous sample, whatever the state is now */
    uint64_t core_wait_us;   /* waiting for a core since its previous sample */
    uint64_t pause_ns;       /* how long it was stopped for this sample; 0 if it was not */
    uint64_t call;           /* the system call that it is in */
    uint64_t object;         /* what that call waits on */
    uint64_t timed;          /* 1 if it waits on a futex with a time limit */
    uint64_t waits_for_core; /* 1 if it was waiting for a core */
    uint64_t age_us;         /* how long before this record's time the thread was observed */
    /* The sample's weight: the mean time between ticks, times the number of ticks that it stands
     * for. A sample with a weight of 0 only gives the thread's state. */
    uint64_t period_us;
    uint64_t is_remote;    /* 1 if it was stopped from another core, and so perhaps a little late */
    uint64_t stayed_awake; /* 1 if it is known not to have blocked since its previous sample */
    uint64_t wchan;        /* the location of the kernel function that it sleeps in, or 0 */
    uint64_t backs_off;    /* 1 if the stop disturbed it, so that it is not stopped for a while */
};

/* What sampling cost since the previous such record. */
struct record_cost {
    uint64_t profiler_cpu_us;
    uint64_t repaired_calls;
    uint64_t unrepaired_calls;
};

/* Ends a pause. No other record counts the pause's time, or the CPU time used during it. */
struct record_resume {
    uint64_t paused_us;
};

/* The CPU limits of a process, until its next such record. It is absent if there never were any. */
struct record_cgroup {
    uint64_t process;
    const char *path;      /* of its cgroup, if that or an ancestor has had a quota; else empty */
    uint64_t cpuset_cores; /* 0 unless its cpuset has fewer cores than the machine */
};

/* The throttling of a cgroup with a quota of its own, over the span of time that ends now. */
struct record_quota {
    uint64_t span_us;
    const char *path;
    uint64_t quota_us; /* of CPU time in each period */
    uint64_t period_us;
    uint64_t periods; /* in which it had work */
    uint64_t throttled_periods;
    uint64_t throttled_us; /* added up over the cores */
};

/* The times of all cores of a virtual machine, over the span of time that ends now. */
struct record_steal {
    uint64_t span_us;
    uint64_t steal_us; /* in which they had work, and the host ran something else */
    uint64_t busy_us;
};

/* Counts what came before it in the file, so that a reader can resume here after damage. */
struct record_checkpoint {
    uint64_t frames;  /* that began with a start or a checkpoint */
    uint64_t time_us; /* of the ticks and the pauses */
    uint64_t processes, threads, modules, functions, locations, stacks, calls, objects;
    /* As in the start record, or all 0: */
    uint64_t unix_time_us, interval_ns, has_accounts;
};

/* A goroutine of a Go program, at the moment of a dump. */
struct record_goroutine {
    uint64_t process;
    uint64_t id;
    const char *state;  /* in the runtime's words: "running", "chan receive" and the like */
    uint64_t stack;     /* 0 if it was on a thread, or did not keep still */
    uint64_t object;    /* the lock or channel that it waits for */
    uint64_t creator;   /* a stack of one frame, at the `go` statement */
    uint64_t is_locked; /* 1 if it is locked to a thread */
    uint64_t tid;       /* of the thread on which it runs or is in a system call, or 0 */
};

/* What the goroutines of a process waited at one place, over the span of time that ends now. */
struct record_goroutine_wait {
    uint64_t process;
    uint64_t span_us;
    const char *state; /* these three as for one goroutine */
    uint64_t stack;
    uint64_t object;
    uint64_t wait_us; /* added up over the goroutines */
    uint64_t wakeups; /* how often one that was seen there had run by the next look */
};

/* The process has a Go runtime whose goroutines cannot be read. */
struct record_goroutines_unknown {
    uint64_t process;
};

/* Names an address in a region of generated code, for all of its samples that had no name. */
struct record_late_name {
    uint64_t pid;
    uint64_t address;
    uint64_t function_address; /* or its first line, if there is a file */
    const char *name;
    uint64_t is_sure; /* 1 if the function is known to have been there since the first sample */
    const char *file; /* its source; empty if unknown */
    uint64_t line;
};

/* Requests that a polling process had sent to one address and that were unanswered, while a client
 * of its own was too. It is one look, which stands for the span of time that ends now. */
struct record_requests {
    uint64_t process;
    uint64_t span_us;
    const char *address;
    struct record_peer peer; /* that listens there */
    uint64_t count;
    uint64_t longest_us;  /* that one of them had waited so far */
    uint64_t is_inferred; /* 1 if the kernel does not tell who sent last, as for a Unix socket */
};

/* Who had locked a file that threads waited to lock, over the span of time that ends now. */
struct record_file_lock {
    uint64_t span_us;
    uint64_t device, inode;
    struct record_peer holder;
};

/* The process was read from a core file, and so all its samples are of one instant. */
struct record_core_file {
    uint64_t process;
    uint64_t signal;   /* 0 if there was none, as for gcore */
    uint64_t tid;      /* of the thread that took it */
    uint64_t has_code; /* 1 if the next three are known */
    uint64_t code;     /* si_code, as 32 bits without a sign */
    uint64_t address;  /* these two only with the codes that have them: see signal_cause.h */
    uint64_t sender;
    uint64_t bytes;         /* that the file should have, uncompressed */
    uint64_t missing_bytes; /* at its end */
};

/* The last record. A recording without one was cut off. */
struct record_end {
    uint64_t reason; /* enum end_reason */
};

struct record {
    enum record_type type;
    union {
        struct record_start start;
        struct record_tick tick;
        struct record_process process;
        struct record_title title;
        struct record_process_cpu process_cpu;
        struct record_process_end process_end;
        struct record_thread thread;
        struct record_thread_end thread_end;
        struct record_module module;
        struct record_mapping mapping;
        struct record_unmapping unmapping;
        struct record_function function;
        struct record_line line;
        struct record_location location;
        struct record_stack stack;
        struct record_call call;
        struct record_object object;
        struct record_sample sample;
        struct record_cost cost;
        struct record_end end;
        struct record_lock lock;
        struct record_resume resume;
        struct record_cgroup cgroup;
        struct record_quota quota;
        struct record_steal steal;
        struct record_checkpoint checkpoint;
        struct record_goroutine goroutine;
        struct record_goroutine_wait goroutine_wait;
        struct record_goroutines_unknown goroutines_unknown;
        struct record_late_name late_name;
        struct record_requests requests;
        struct record_file_lock file_lock;
        struct record_core_file core_file;
    };
};

/* A consumer of records. A record and its texts are valid only during the call. No text from the
 * sampler or the reader is NULL. The writer and a profile take NULL as empty. */
struct record_sink {
    void (*accept)(void *context, const struct record *record);
    void *context;
};
