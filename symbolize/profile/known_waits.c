#include "symbolize/profile/known_waits.h"

#include "lib/base/prefix.h"
#include "symbolize/profile/interpreters.h"
#include "symbolize/profile/name_words.h"
#include "symbolize/profile/sample_rows.h"
#include "symbolize/profile/waiting.h"

enum {
    MAX_FRAMES = 128,
    MAX_UNKNOWN_FRAMES = 6, /* in a row. What lies beyond them did more than wait. */
};

struct rule {
    const char *module;    /* these two are globs, and `functions` has several with "|" between */
    const char *functions; /* a glob with no "*" matches only the whole name */
    struct known_wait wait;
};

/* clang-format off */
#define PASSED {WAIT_ROLE_PASSED, CAUSE_CORE, NULL, 0}
#define HANDLER {WAIT_ROLE_HANDLER, CAUSE_CORE, NULL, 0}
#define CAUSE(cause, name, flags) {WAIT_ROLE_UNDECIDED, CAUSE_##cause, name, flags}
#define IDLE(name, flags) {WAIT_ROLE_IDLE, CAUSE_CORE, name, flags}
#define HELD_UP(cause, name, flags) {WAIT_ROLE_HELD_UP, CAUSE_##cause, name, flags}
#define LOCK(name, flags) HELD_UP(LOCK, name, flags)
#define SERVER (KNOWN_ANY_CALL | KNOWN_PER_SERVER)
#define JUC "java.util.concurrent."

/* A function goes by the first row that it matches. On a stack, an outer function corrects what an
 * inner one says, except that only a lock can correct a lock. */
static const struct rule rules[] = {
    {"", "", {0}},

    /* C and C++ */
    {"*", "*pthread_cond_*|*sem_wait*|*sem_timedwait*|*sem_clockwait*", CAUSE(CONDITION, NULL, 0)},
    {"*", "*pthread_barrier_*", {WAIT_ROLE_IDLE, CAUSE_CONDITION, NULL, 0}},
    {"*", "*pthread_join*|*join_np*|*pthread_clockjoin*|*thread::join*", CAUSE(JOIN, NULL, 0)},
    {"*", "*lll_lock_wait*|*pthread_mutex_*|*pthread_rwlock_*|*pthread_once*|*__cxa_guard_acquire*|"
          "g_mutex_lock*", LOCK(NULL, 0)},
    {"*", "*nanosleep*", CAUSE(SLEEP, NULL, 0)},
    {"*", "*__poll|*__poll_chk", CAUSE(POLL, NULL, 0)},
    {"libc*", "poll", CAUSE(POLL, NULL, 0)},
    {"*", "pause|__libc_pause", CAUSE(SIGNAL, NULL, KNOWN_IN_PPOLL)},
    {"libpq.so*", "PQgetResult|PQexec*", HELD_UP(CORE, NULL, KNOWN_ANY_CALL)},

    /* OpenMP. Distributions strip libgomp, and its entry points end in jumps, so no name tells a
     * critical section from a barrier. But it keeps barriers on the heap: a variable is a lock. */
    {"*", "*GOMP_critical*|*omp_set_lock*|*omp_set_nest_lock*", LOCK(NULL, 0)},
    {"*", "gomp_barrier_wait*|gomp_team_barrier_wait*|__kmp*_barrier*", IDLE(NULL, 0)},
    {"libgomp*", "*", LOCK(NULL, KNOWN_IF_VARIABLE)},

    /* Go's threads. Its goroutines give their states themselves. */
    {"*", "runtime.notesleep*|runtime.notetsleep*", {WAIT_ROLE_IDLE, CAUSE_CONDITION, NULL, 0}},
    {"*", "runtime.lock*", LOCK(NULL, 0)},

    /* Rust */
    {"*", "*Condvar*", CAUSE(CONDITION, NULL, 0)},
    {"*", "*parking_lot*RawMutex*", LOCK("a Mutex", KNOWN_PER_THREAD)},
    {"*", "*parking_lot*RawRwLock*", LOCK("an RwLock", KNOWN_PER_THREAD)},
    {"*", "*sync::*Mutex::lock*|*sync::*Mutex>::lock*", LOCK("a Mutex", 0)},
    {"*", "*sync::*RwLock*", LOCK("an RwLock", 0)},
    {"*", "*Mutex::lock*|*Mutex>::lock*|*RwLock*", LOCK(NULL, 0)},
    {"*", "*sync::mpmc::*::send*|*sync::mpsc::*::send*|*crossbeam_channel::*::send*|"
          "*tokio::sync::mpsc::*::blocking_send*",
          HELD_UP(CONDITION, "a full channel", KNOWN_PER_THREAD)},
    {"*", "*sync::mpmc::*::recv*|*sync::mpsc::*::recv*|*crossbeam_channel::*::recv*|"
          "*tokio::sync::mpsc::*::blocking_recv*",
          CAUSE(CONDITION, "an empty channel", KNOWN_PER_THREAD)},
    {"*", "*tokio::runtime::*::park*|*tokio::runtime::blocking::pool::Inner*::run|"
          "*rayon_core::sleep::*", IDLE(NULL, 0)},
    {"*", "*tokio::runtime::scheduler::*::run_task*", HANDLER},
    {"*", "parking_lot*|<parking_lot*|lock_api::*|<lock_api::*|crossbeam_*|<crossbeam_*|mio::*|<mio::*",
          PASSED},

    /* Python. Before 3.11 a method's name lacks its class. */
    {"*", "take_gil*", LOCK("the GIL", KNOWN_PER_THREAD)},
    {"*", "time_sleep|pysleep", CAUSE(SLEEP, NULL, KNOWN_ANY_CALL)},
    {"*", "PyThread_acquire_lock*", LOCK("a threading.Lock", KNOWN_ALSO_BUILDS)},
    {"*", "_PyMutex_LockTimed*", LOCK("a threading.Lock", KNOWN_ALSO_BUILDS | KNOWN_PER_THREAD)},
    {"_queue.*", "*", CAUSE(CONDITION, "an empty queue", 0)},
    {"*", "_queue_SimpleQueue_get*", CAUSE(CONDITION, "an empty queue", 0)},
    {"threading.py", "*join|*_wait_for_tstate_lock|_shutdown",
          CAUSE(JOIN, "a thread's exit", KNOWN_PER_THREAD)},
    {"threading.py", "*__enter__|*_acquire_restore", LOCK("a threading.Lock", 0)},
    {"threading.py", "*acquire", CAUSE(CONDITION, "a semaphore", KNOWN_PER_THREAD)},
    {"threading.py", "Barrier.*", IDLE("a barrier", 0)},
    {"threading.py", "*wait", CAUSE(CONDITION, "a condition", KNOWN_PER_THREAD)},
    {"queue.py", "*put", HELD_UP(CONDITION, "a full queue", 0)},
    {"queue.py", "*get", CAUSE(CONDITION, "an empty queue", 0)},
    {"queues.py", "*put", HELD_UP(CONDITION, "a full queue", 0)},
    {"synchronize.py", "*__enter__", LOCK("a multiprocessing lock", KNOWN_ALSO_BUILDS)},
    {"thread.py", "_worker", {WAIT_ROLE_IDLE, CAUSE_CONDITION, "an empty queue", 0}},
    {"pool.py", "worker|*_handle_results", {WAIT_ROLE_IDLE, CAUSE_CORE, NULL, KNOWN_ANY_CALL}},
    {"process.py", "_process_worker", IDLE(NULL, KNOWN_ANY_CALL)},
    {"base_events.py", "*_run_once", IDLE(NULL, KNOWN_ANY_CALL)},
    {"socketserver.py", "*serve_forever", IDLE(NULL, KNOWN_ANY_CALL)},
    {"client.py", "*_read_status", HELD_UP(CORE, NULL, KNOWN_ANY_CALL)},
    {"events.py", "*_run", HANDLER},
    {"server.py", "*handle_one_request", HANDLER},
    {"handlers.py", "BaseHandler.run", HANDLER},

    /* Java */
    {"*", "ObjectMonitor::enter*|ObjectMonitor::EnterI*|ObjectMonitor::ReenterI*",
          LOCK("a Java monitor", KNOWN_PER_THREAD)},
    {"*", JUC "locks.ReentrantLock*", LOCK("a ReentrantLock", KNOWN_PER_THREAD)},
    {"*", JUC "locks.ReentrantReadWriteLock*", LOCK("a ReentrantReadWriteLock", KNOWN_PER_THREAD)},
    {"*", JUC "locks.StampedLock*", LOCK("a StampedLock", KNOWN_PER_THREAD)},
    {"*", JUC "locks.LockSupport.park*|java.lang.Object.wait*",
          CAUSE(CONDITION, "a condition", KNOWN_PER_THREAD)},
    {"*", JUC "locks.*|" JUC "ForkJoinPool.*anagedBlock", PASSED},
    {"*", JUC "Semaphore.acquire*|" JUC "Semaphore.tryAcquire", CAUSE(CONDITION, "a semaphore", 0)},
    {"*", JUC "*Queue.put|" JUC "*Queue.offer|" JUC "*Deque.put*",
          HELD_UP(CONDITION, "a full queue", 0)},
    {"*", JUC "*Queue.take|" JUC "*Queue.poll|" JUC "*Deque.take*",
          CAUSE(CONDITION, "an empty queue", 0)},
    {"*", JUC "FutureTask.get|" JUC "CompletableFuture.get|" JUC "CompletableFuture.join",
          CAUSE(CONDITION, "a future", 0)},
    {"*", JUC "ThreadPoolExecutor.getTask|" JUC "ThreadPoolExecutor.awaitTermination|"
          JUC "ForkJoinPool.awaitWork|" JUC "CyclicBarrier.*|java.util.TimerThread.mainLoop",
          IDLE(NULL, 0)},
    {"*", "java.lang.Thread.join", CAUSE(JOIN, "a thread's exit", KNOWN_PER_THREAD)},
    {"*", "java.lang.Thread.sleep*", CAUSE(SLEEP, NULL, 0)},
    {"*", "com.sun.net.httpserver.Filter$Chain.doFilter|*.servlet.http.HttpServlet.service", HANDLER},
    {"*", "*$$Lambda*", PASSED},

    /* PostgreSQL. Distributions keep only the names of its functions that are not static. */
    {"postgres", "XactLockTableWait|LockTuple|heap_acquire_tuplock|*MultiXactIdWait",
          LOCK("a row lock", SERVER)},
    {"postgres", "LockRelationForExtension", LOCK("the lock to extend a table", SERVER)},
    {"postgres", "LockRelation*", LOCK("a table lock", SERVER)},
    {"postgres", "pg_advisory_*lock*", LOCK("an advisory lock", SERVER | KNOWN_IS_SITE)},
    {"postgres", "ProcSleep|WaitOnLock", LOCK("a heavyweight lock", SERVER)},
    {"postgres", "LWLockAcquire*|LWLockWaitForVar", LOCK("a lightweight lock", SERVER)},
    {"postgres", "s_lock|perform_spin_delay", LOCK("a spinlock", SERVER)},
    {"postgres", "SyncRepWaitForLSN", HELD_UP(POLL, "a synchronous standby", SERVER)},
    {"postgres", "secure_write", HELD_UP(POLL, "the client to read its results", SERVER)},
    {"postgres", "secure_read", IDLE("the client's next command", SERVER)},
    {"postgres", "pg_sleep", HELD_UP(SLEEP, NULL, KNOWN_ANY_CALL | KNOWN_IS_SITE)},
    {"postgres", "CheckpointWriteDelay|vacuum_delay_point|WalSndWait*|WaitForWALToBecomeAvailable",
          IDLE(NULL, KNOWN_ANY_CALL | KNOWN_IS_SITE)},
    {"postgres", "WaitEventSetWait*|WaitLatch*|PGSemaphoreLock|pg_usleep|LockAcquire*|pq_getbyte*|"
          "pq_recvbuf|ConditionVariable*Sleep", PASSED},

    /* nginx */
    {"*", "ngx_shmtx_lock", LOCK("the lock of a shared memory zone", SERVER)},
    {"*", "ngx_thread_cond_wait", IDLE(NULL, 0)},
    {"*", "ngx_http_core_run_phases|ngx_http_core_content_phase", HANDLER},
};

static const struct known_wait barrier = IDLE(NULL, 0);

/* Distributions strip these libraries, so that only the module tells what a thread is doing. Their
 * own code does little but spin at barriers and locks, and hand out work. */
static const char *const spinning_modules[] = {"libgomp", "libiomp5", "libomp.", "libomp-", NULL};

static const char *const spinning_functions[] = {
    "__kmp_", "gomp_barrier_wait", "gomp_team_barrier_wait", "gomp_mutex_lock_slow",
    "pthread_spin_lock", "__pthread_spin_lock", "sched_yield", "__sched_yield", "__GI___sched_yield",
    "runtime.osyield", "runtime.procyield", NULL,
};
/* clang-format on */

G_STATIC_ASSERT(G_N_ELEMENTS(rules) <= UINT8_MAX);

struct pattern {
    GPatternSpec *module;
    GPatternSpec *function;
    uint8_t rule;
};

static void clear_pattern(void *pointer)
{
    struct pattern *pattern = pointer;
    g_pattern_spec_free(pattern->module);
    g_pattern_spec_free(pattern->function);
}

static GArray *compile_patterns(void)
{
    GArray *patterns = g_array_new(false, false, sizeof(struct pattern));
    g_array_set_clear_func(patterns, clear_pattern);
    for (size_t rule = 1; rule < G_N_ELEMENTS(rules); rule++) {
        g_auto(GStrv) globs = g_strsplit(rules[rule].functions, "|", 0);
        for (char **glob = globs; *glob; glob++) {
            struct pattern pattern = {g_pattern_spec_new(rules[rule].module),
                                      g_pattern_spec_new(*glob), rule};
            g_array_append_val(patterns, pattern);
        }
    }
    return patterns;
}

/* A program may have a script with the name of one in the standard library. */
static uint8_t match_rule(const struct profile *profile, const GArray *patterns,
                          const struct profile_function *function)
{
    const struct profile_module *module = profile_module(profile, function->module);
    bool is_own_script = g_str_has_suffix(module->name, ".py") && !function->in_runtime;
    if (is_own_script || function->is_label || !g_utf8_validate(module->name, -1, NULL))
        return 0;
    g_autofree char *name = name_without_arguments(function->plain_name);
    for (unsigned index = 0; index < patterns->len; index++) {
        const struct pattern *pattern = &g_array_index(patterns, struct pattern, index);
        if (g_pattern_spec_match_string(pattern->module, module->name) &&
            g_pattern_spec_match_string(pattern->function, name))
            return pattern->rule;
    }
    return 0;
}

static const struct known_wait *known_at(const struct profile *profile, struct frame_walk walk)
{
    return &rules[frame_function(profile, walk.frame)->known_wait].wait;
}

static struct profile_function *function_at(const struct profile *profile, struct frame_walk walk)
{
    return profile_function(profile, profile_frame(profile, walk.frame)->function);
}

/* A function without a name between two known ones is a static part of the same wait. */
static void mark_stack(struct profile *profile, const GArray *patterns, bool *is_matched,
                       uint32_t stack)
{
    struct frame_walk walk = {.stack = stack};
    struct profile_function *inner = NULL, *between = NULL;
    for (unsigned step = 0; step < MAX_FRAMES && frame_walk_next(profile, &walk); step++) {
        struct profile_function *function = function_at(profile, walk);
        bool *was_matched = &is_matched[profile_frame(profile, walk.frame)->function];
        if (!*was_matched)
            function->known_wait = match_rule(profile, patterns, function);
        *was_matched = true;
        const struct known_wait *known = known_at(profile, walk);
        if (known->role != WAIT_ROLE_NONE && known->role != WAIT_ROLE_HANDLER) {
            function->is_wrapper = !(known->flags & KNOWN_IS_SITE);
            if (inner && inner->known_wait && between->unnamed)
                between->is_wrapper = true;
        }
        inner = between;
        between = function;
    }
}

void profile_mark_known_waits(struct profile *profile)
{
    g_autoptr(GArray) patterns = compile_patterns();
    g_autofree bool *is_matched = g_new0(bool, profile->functions->len);
    g_autofree bool *is_marked = g_new0(bool, profile->stacks->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (sample_is_awake(sample) || is_marked[sample->stack])
            continue;
        is_marked[sample->stack] = true;
        mark_stack(profile, patterns, is_matched, sample->stack);
    }
}

static bool applies(const struct profile *profile, const struct known_wait *known,
                    const struct profile_sample *sample)
{
    const struct profile_object *object = profile_object(profile, sample->object);
    bool is_futex = sample->object && object->kind == OBJECT_FUTEX;
    const char *call = profile_call(profile, sample->call);
    return is_futex || (known->flags & KNOWN_ANY_CALL) || g_str_equal(call, "restart_syscall") ||
           ((known->flags & KNOWN_IN_PPOLL) && g_str_equal(call, "ppoll"));
}

static void correct(struct known_wait *found, const struct known_wait *outer)
{
    bool is_lock = found->cause == CAUSE_LOCK;
    if (is_lock && !(found->flags & KNOWN_ALSO_BUILDS) &&
        (outer->cause != CAUSE_LOCK || (outer->flags & (KNOWN_ALSO_BUILDS | KNOWN_IF_VARIABLE))))
        return;
    bool ceases_to_be_lock = is_lock && outer->cause != CAUSE_LOCK;
    found->role = outer->role;
    found->cause = outer->cause ?: ceases_to_be_lock ? CAUSE_CONDITION : found->cause;
    found->name = outer->name ?: ceases_to_be_lock ? NULL : found->name;
    found->flags = outer->flags | (found->flags & KNOWN_PER_THREAD);
}

struct known_wait known_wait_of(const struct profile *profile, const struct profile_sample *sample)
{
    struct known_wait found = {0};
    struct frame_walk walk = {.stack = sample->stack};
    for (unsigned step = 0, unknown = 0;
         step < MAX_RUNTIME_FRAMES && unknown <= MAX_UNKNOWN_FRAMES &&
         frame_walk_next(profile, &walk);
         step++) {
        const struct profile_function *function = frame_function(profile, walk.frame);
        const struct known_wait *known = known_at(profile, walk);
        if (known->role == WAIT_ROLE_HANDLER ||
            (known->role == WAIT_ROLE_NONE && is_own_function(function)))
            break;
        if (known->role != WAIT_ROLE_NONE)
            unknown = 0;
        else if (!is_interpreter_code(profile, function))
            unknown++;
        if ((known->flags & KNOWN_IF_VARIABLE) && !profile_object(profile, sample->object)->module)
            known = &barrier;
        if (known->role > WAIT_ROLE_PASSED && applies(profile, known, sample))
            correct(&found, known);
    }
    return found;
}

bool is_in_known_handler(const struct profile *profile, uint32_t stack)
{
    struct frame_walk walk = {.stack = stack};
    bool has_left_runtime = false;
    for (unsigned step = 0; step < MAX_FRAMES && frame_walk_next(profile, &walk); step++) {
        const struct profile_function *function = frame_function(profile, walk.frame);
        if (known_at(profile, walk)->role == WAIT_ROLE_HANDLER && has_left_runtime)
            return true;
        has_left_runtime |= !function->in_runtime && !is_interpreter_code(profile, function);
    }
    return false;
}

bool is_known_to_spin(const struct profile *profile, const struct profile_location *location)
{
    for (uint32_t level = 0; level < location->frame_count; level++)
        if (starts_with_any(frame_function(profile, location->first_frame + level)->name,
                            spinning_functions))
            return true;
    return starts_with_any(profile_module(profile, location->module)->name, spinning_modules);
}
