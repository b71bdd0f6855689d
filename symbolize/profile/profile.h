/* The model that every command reads: any number of recordings, merged and named, or a snapshot of
 * one that is under way. builder.h makes it from records.
 *
 * Rows refer to each other by number, and row 0 of every table means none. Equal modules,
 * functions, locations, stacks and calls are one row. Texts are never NULL, are not yet printable,
 * and come from one pool, so that equal texts have equal addresses. */
#pragma once

#include "profile_loader.h"
#include "sampling_counter.h"

/* Rows that functions, locations and stacks all have. */
enum {
    PROFILE_TRUNCATED = 1, /* the outermost frame of every cut stack */
    PROFILE_UNSAMPLED,     /* carries the CPU time that no sample can */
    PROFILE_FIRST_RECORDED,
};

struct profile_recording {
    const char *title;
    struct record_start start;
    uint64_t duration_us;
    uint64_t skipped_us; /* how much later a slice has made its start */
    /* The CPU time of the threads that were seen, whatever the slice, and two parts of it: */
    uint64_t threads_us;
    uint64_t calls_us; /* what their samples show in system calls */
    uint64_t user_us;  /* what the kernel counted as user time, at the least */
    uint64_t lost_us;  /* through damage to the file; it also counts as a pause */
    bool is_damaged;   /* so that records are lost */
    bool cut_off;
    enum end_reason end_reason; /* unless it was cut off */
};

/* Times named unix_us count from 1970, which lines up the recordings of several machines. */
struct profile_process {
    uint32_t recording;
    uint32_t parent;
    uint32_t pid;
    uint32_t cores;
    uint32_t rank_plus_one; /* in a parallel job; 0 outside one, and for its launchers */
    uint32_t core_file;     /* that it was read from, or 0 */
    enum architecture_id architecture;
    const char *name; /* these three after its last exec */
    const char *command;
    const char *program; /* this and the next two are its last, as in struct profile_name */
    const char *title;
    const char *role;
    uint64_t inferred_us; /* of its CPU time, what short_children.h has given it */
    uint64_t start_unix_us;
    uint64_t end_unix_us;
    struct ending ending;        /* for lib/record/ending.h; unknown unless it has exited */
    bool has_exited;             /* during the recording */
    bool ended_as_target;        /* it has exited, and was no mere descendant of a target */
    bool left_out;               /* a slice has kept none of its samples */
    bool has_unknown_goroutines; /* it has a Go runtime that could not be read */
};

struct profile_thread {
    uint32_t process;
    uint32_t tid;     /* 0 in the stand-in for a process's threads that were never seen */
    const char *name; /* its last one; a sample has the one of its time */
    uint64_t start_unix_us;
    uint64_t end_unix_us;
    uint32_t last_sample; /* the row of its latest record, in a snapshot; 0 if it has none */
    bool left_out;        /* a slice has kept none of its samples */
    bool backed_off;      /* it was stopped less often, because stops disturbed its calls */
    bool is_children;     /* a stand-in that is for its process's children instead */
};

/* What a thread and its process were called for some time. */
struct profile_name {
    const char *thread;
    const char *program; /* the base name of the binary or script that the process really ran */
    const char *title;   /* what it had written over its arguments; empty if nothing */
    const char *role;    /* the title without client, number or state, or else the program */
};

enum file_status {
    FILE_NOT_SOUGHT,
    FILE_FOUND,
    FILE_MISSING,
    FILE_DIFFERS,
};

struct profile_module {
    const char *path;
    const char *build_id;
    uint64_t file_bytes; /* these two are 0 where there is a build ID */
    uint64_t modified_unix_ns;
    uint64_t archive_offset;
    enum module_kind kind;
    /* Not part of its identity: */
    enum file_status file_status;
    const char *name; /* short */
    bool has_debug_info;
    bool uses_saved_lines;  /* in place of debug info that was not found */
    bool lacks_saved_lines; /* for some of its addresses */
    uint64_t code_address;  /* its first executable mapping, with the address as in the module */
    uint64_t code_bytes;
    uint64_t code_file_offset;
    const char *wanted_debug_file; /* where one was missed; NULL if none was, or it has no name */
};

struct profile_function {
    const char *name;      /* its plain name, and what tells it from others that have the same */
    const char *file_name; /* the last part of file, which differs less between units */
    uint32_t line;         /* of its definition; 0 if unknown */
    uint32_t module;
    /* Not part of its identity. These are what its name is made from, and empty or 0 if unknown: */
    const char *plain_name;
    const char *symbol;
    const char *parameters; /* this and the column are as in struct source_frame */
    const char *file;
    const char *unit; /* this and the address are those of a symbol that is local to a unit */
    uint64_t address;
    uint32_t column;
    /* The rest follows from those. */
    bool needs_label;   /* another function has its name, or in a script could have */
    const char *brief;  /* its name with the fewest template arguments that no other has */
    const char *label;  /* its name and its script or module, for formats that have only names */
    uint32_t namesake;  /* the first function with this label or name; the kernel's are apart */
    bool in_runtime;    /* of the kernel, the C library or a language, and not the program's own */
    bool unnamed;       /* its name is module+0xOFFSET */
    bool is_named_late; /* as one of its locations is; its name then has a mark */
    bool is_label;      /* it stands for no code: a fixed row, a group or "[other]" */
    bool in_library;    /* of an interpreter, or of a library that the program only uses */
    bool is_wrapper;    /* it only waits on behalf of its caller */
    uint8_t known_wait; /* for known_waits.h; 0 unless it is on the stack of a wait */
};

struct profile_frame {
    uint32_t function;
    uint32_t line;    /* being executed; 0 if unknown */
    const char *file; /* empty if unknown */
};

struct profile_location {
    uint64_t address;          /* in the module */
    uint64_t function_address; /* the same as address where no function was recorded */
    const char *symbol;        /* as recorded */
    uint32_t module;
    uint32_t pid; /* in generated code that had no name when it was sampled; else 0 */
    /* Not part of its identity: a real function, and then the calls inlined in it, outermost first.
     * There are none where no sample has this location on its stack. */
    uint32_t first_frame;
    uint32_t frame_count;
    const char *unit;   /* as recorded */
    const char *name;   /* the symbol's, if it has been demangled already; else NULL */
    uint32_t user;      /* of the process with that pid */
    bool is_named_late; /* so the symbol may be that of later code at its address */
};

struct profile_stack {
    uint32_t caller; /* a lower number */
    uint32_t location;
    enum stack_end end; /* why it was cut, in a stack whose caller is PROFILE_TRUNCATED */
};

/* As struct record_peer. */
struct profile_peer {
    const char *name;
    uint32_t pid, count;
};

/* What threads waited on. One that several processes share is one row, with the first's value. */
struct profile_object {
    uint64_t value;                 /* the descriptor or the address */
    const char *name;               /* a symbol, path or peer, or else made from the value */
    uint64_t offset, device, inode; /* these five as in struct record_object */
    const char *file_system;
    struct profile_peer peer; /* or the one holder that a file lock was seen to have */
    uint32_t is_write_end;
    enum object_kind kind;
    uint32_t process; /* the first that waited on it */
    uint32_t module;
    /* Not part of its identity: */
    enum lock_kind lock;
    uint32_t peer_process;   /* the peer, if it is recorded, the only one, and not the waiter */
    bool is_shared;          /* several processes waited on it */
    bool is_described;       /* its name is a phrase, such as "a row lock" */
    bool has_inferred_holds; /* it records no holder, so its holds are only likely ones */
};

/* Why a thread was not on a core. */
enum wait_cause {
    CAUSE_CORE, /* it could have run. This is the cause in every running sample. */
    CAUSE_LOCK,
    CAUSE_CONDITION, /* also a semaphore or a barrier */
    CAUSE_JOIN,
    CAUSE_FILE,
    CAUSE_PIPE,
    CAUSE_SOCKET,
    CAUSE_SLEEP,
    CAUSE_POLL,
    CAUSE_CHILD,
    CAUSE_DISK,
    CAUSE_SIGNAL,
    CAUSE_STOPPED,
    CAUSE_OTHER,
    CAUSE_KERNEL_LOCK, /* such as that of an address space, an inode or a pipe */
    CAUSE_FILE_SERVER, /* of a FUSE or network file system */
    CAUSE_MEMORY,      /* reclaim, compaction, or a cgroup's limit */
    CAUSE_USERFAULT,
    CAUSE_RCU,
    CAUSE_FROZEN,
    CAUSE_CORE_DUMP,
    CAUSE_LIMIT,
};

/* A time for which a thread was seen to hold a lock that others waited for. Those of one object do
 * not overlap, and the table is in the order of objects and then of times. */
struct profile_hold {
    uint64_t time_unix_us;
    uint64_t duration_us;
    uint32_t object;
    uint32_t thread;
};

/* Where sampling paused. The clock stood still, so it takes up none of the profile's time. */
struct profile_pause {
    uint64_t time_unix_us;
    uint64_t duration_us;
    uint32_t recording;
};

/* Those of one thread are in the order of their times. One that a slice leaves out stays, with no
 * weight, so that what every thread did at a moment is still known. */
struct profile_sample {
    uint64_t time_unix_us;
    uint64_t duration_us;
    uint64_t weight_us[MODE_LIMIT];
    /* By the kernel's accounts, within its duration. The rest of that the thread was blocked. */
    uint64_t on_core_us;
    uint64_t core_wait_us;
    uint64_t left_out_cpu_us; /* the weights that a slice took, which the page's ranges pass over */
    uint64_t left_out_wait_us;
    uint32_t thread;
    uint32_t name;
    uint32_t stack; /* never 0 */
    uint32_t call;
    uint32_t object;
    uint32_t wchan; /* the location of the kernel function that it sleeps in, or 0 */
    enum thread_state state;
    enum wait_cause cause; /* of its waiting time */
    bool timed;            /* it waits on a futex with a time limit */
    bool waits_for_core;   /* these two as in its record */
    bool is_remote;
    /* Ticks were dropped for most of its time, so the thread may have moved on much earlier. */
    bool ends_in_gap;
    bool left_out;
    bool is_idle; /* it waits because its thread has nothing to do; see idleness.h */
};

/* The time that a row of the kernel's counts covers. It counts from the start of the recording as
 * that was before any slice. */
struct counted_span {
    uint32_t recording;
    uint64_t end_us;
    uint64_t span_us; /* it may reach back into an earlier file of a series */
};

struct usage_row {
    struct counted_span span;
    struct record_process_cpu counts; /* with the profile's number for the process */
};

struct cgroup_row {
    struct counted_span span;    /* of no length: it holds until the process's next */
    struct record_cgroup cgroup; /* with the profile's number for the process */
};

struct quota_row {
    struct counted_span span;
    struct record_quota counts;
};

struct steal_row {
    struct counted_span span;
    struct record_steal counts;
};

/* As struct record_requests. */
struct profile_requests {
    struct counted_span span;
    const char *address;
    struct profile_peer peer;
    uint32_t process, peer_process;
    uint32_t count;
    bool is_inferred;
    uint64_t longest_us;
};

/* As struct record_file_lock. */
struct profile_file_lock {
    struct counted_span span;
    uint64_t device, inode;
    struct profile_peer peer;
    uint32_t peer_process;
};

/* One goroutine of a dump, or a sum of the waits of many. A slice leaves it to the reader to clip
 * them to its range of time. */
struct profile_goroutine {
    struct counted_span span;
    const char *state;
    uint32_t process;
    uint32_t stack; /* never 0 */
    uint32_t object;
    bool is_sum;
    /* The rest is as in struct record_goroutine, or else struct record_goroutine_wait. */
    bool is_locked;
    uint32_t creator, tid;
    uint64_t id;
    uint64_t wait_us, wakeups;
};

struct profile {
    GArray *recordings;
    GArray *processes;
    GArray *threads;
    GArray *names;
    GArray *modules;
    GArray *functions;
    GArray *frames;
    GArray *locations;
    GArray *stacks;
    GArray *calls; /* of const char * */
    GArray *objects;
    GArray *samples;
    GArray *holds;
    GArray *pauses;
    GArray *goroutines;
    GArray *core_files; /* of struct record_core_file */
    /* What the kernel counted, in the order of the records. These have no row 0. */
    GArray *usages;
    GArray *cgroups;
    GArray *quotas;
    GArray *steals;
    GArray *requests;
    GArray *file_locks;
    GHashTable *saved_lines; /* for saved_lines.h */
    struct text_pool *texts;
    struct sampling_totals totals;
    uint64_t file_bytes; /* of all recordings: what a report may cost goes by it */
    /* The options that narrowed it, or empty; view_build shows them. Of the totals, only cpu_us,
     * threads and processes follow a slice. In a slice with groups a stack's root is its group, so
     * the fixed stacks must be recognized by their locations. */
    const char *slice;
    uint64_t unsliced_us[MODE_LIMIT]; /* the weights before a slice */
};

/* Holds only the fixed rows. */
struct profile *profile_create(void);

/* Adds a function that stands for no code, and returns the location whose only frame it is. */
uint32_t profile_add_label(struct profile *profile, const char *label);

struct definition_table {
    GArray *rows;     /* NULL for a type of record that defines no row */
    size_t key_bytes; /* at the start of a row, which make up its identity */
};

/* The table that holds the modules, locations, stacks, calls or objects. */
struct definition_table profile_definitions(const struct profile *profile, enum record_type type);

struct row_index;

/* Adds a row to that table, and returns its number. With an index, an equal row is used instead. */
uint32_t profile_define(struct profile *profile, enum record_type type, struct row_index *index,
                        const void *row);

/* profile_thread(profile, number) and the like. A row moves when its table grows. */
#define PROFILE_ROW(type, table)                                                                   \
    static inline struct type *type(const struct profile *profile, uint32_t number)                \
    {                                                                                              \
        return &g_array_index(profile->table, struct type, number);                                \
    }
PROFILE_ROW(profile_recording, recordings)
PROFILE_ROW(profile_process, processes)
PROFILE_ROW(profile_thread, threads)
PROFILE_ROW(profile_name, names)
PROFILE_ROW(profile_module, modules)
PROFILE_ROW(profile_function, functions)
PROFILE_ROW(profile_frame, frames)
PROFILE_ROW(profile_location, locations)
PROFILE_ROW(profile_stack, stacks)
PROFILE_ROW(profile_object, objects)
PROFILE_ROW(profile_sample, samples)
PROFILE_ROW(profile_hold, holds)
PROFILE_ROW(profile_pause, pauses)
PROFILE_ROW(profile_goroutine, goroutines)
PROFILE_ROW(profile_requests, requests)
PROFILE_ROW(profile_file_lock, file_locks)
#undef PROFILE_ROW

/* All zero for a process that was alive. */
static inline const struct record_core_file *
process_core_file(const struct profile *profile, const struct profile_process *process)
{
    return &g_array_index(profile->core_files, struct record_core_file, process->core_file);
}

static inline const struct profile_location *stack_location(const struct profile *profile,
                                                            uint32_t stack)
{
    return profile_location(profile, profile_stack(profile, stack)->location);
}

static inline const struct profile_name *sample_name(const struct profile *profile,
                                                     const struct profile_sample *sample)
{
    return profile_name(profile, sample->name);
}

/* Empty for 0. */
static inline const char *profile_call(const struct profile *profile, uint32_t number)
{
    return g_array_index(profile->calls, const char *, number);
}

static inline struct record_module profile_module_identity(const struct profile_module *module)
{
    return (struct record_module){module->kind,
                                  module->path,
                                  module->build_id,
                                  module->file_bytes,
                                  module->modified_unix_ns,
                                  module->archive_offset};
}

/* What a sample weighs in a report: 0 if it is not selected. */
static inline uint64_t sample_weight_us(const struct profile_sample *sample,
                                        const struct selection *selection)
{
    return sample->weight_us[selection->mode];
}

uint64_t profile_weight_us(const struct profile *profile, const struct selection *selection);

/* From the start of the first recording to the end of the last, without the gaps between them. */
uint64_t profile_elapsed_us(const struct profile *profile);

/* Returns the same, and fills starts_us, by recording, with where each begins in that time. */
uint64_t profile_line_up(const struct profile *profile, uint64_t *starts_us);
