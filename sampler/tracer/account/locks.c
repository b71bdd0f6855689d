#include "sampler/tracer/account/locks.h"

#include <linux/futex.h>

#include "sampler/target/locks/joins.h"
#include "sampler/target/procfs/process.h"

enum {
    /* After so many reads that showed no lock, the futex is assumed not to be one. */
    MAX_FAILED_READS = 8,
    /* A stop reads the locks that were known a tick earlier. So one that is often waited for is
     * remembered through this many ticks without a waiter. */
    REMEMBERED_TICKS = 100,
};

struct watched_lock {
    struct futex_wait wait; /* its address is the key */
    /* LOCK_INTERPRETER or LOCK_MONITOR, whose waiters sleep on other addresses; else 0 */
    enum lock_kind runtime_kind;
    uint32_t joined_id;   /* of the thread in whose descriptor it lies, or 0 */
    bool has_foreign_ids; /* its owner may be of another PID namespace */
    unsigned waiters;
    bool is_resident; /* if so, reading it cannot wait for a userfaultfd */
    unsigned failed_reads;
    uint64_t awaited_tick; /* the last at which it had waiters */
    uint64_t settled_tick; /* in which a stopped thread was found to hold it */
    struct record_lock reported;
    pid_t holder_tid;
    uint64_t holder_arrivals; /* if the holder was asleep; else 0 */
};

static struct lock_reading interpret_runtime_lock(const struct watched_lock *lock,
                                                  const struct process *process,
                                                  const uint32_t *words)
{
    uint64_t state =
        script_lock_holder(process_script_runtime(process),
                           (struct script_lock){lock->runtime_kind, lock->wait.address},
                           (const char *)words + LOCK_BYTES_BEFORE);
    struct lock_reading reading = {.kind = lock->runtime_kind};
    for (unsigned index = 0; state && !reading.owner && index < process->threads->len; index++) {
        const struct thread *thread = process->threads->pdata[index];
        if (!thread->ended && thread->stack.script_state == state)
            reading.owner = thread->stack.own_id;
    }
    return reading;
}

static unsigned word_bytes_of(const struct process *process)
{
    return process->architecture ? process->architecture->word_bytes : sizeof(void *);
}

static struct lock_reading interpret(const struct watched_lock *lock, const struct process *process,
                                     const uint32_t *words)
{
    if (lock->runtime_kind)
        return interpret_runtime_lock(lock, process, words);
    if (lock->joined_id)
        return (struct lock_reading){LOCK_THREAD, .owner = lock->joined_id};
    struct lock_reading reading = lock_read(&lock->wait, words, word_bytes_of(process));
    reading.owner = lock->has_foreign_ids ? 0 : reading.owner;
    return reading;
}

static struct lock_reading read_lock(struct watched_lock *lock, const struct thread *reader)
{
    uint32_t words[LOCK_WORDS];
    lock->is_resident =
        lock_copy(live_memory(reader->task.tid), lock->wait.address, lock->is_resident, words);
    return interpret(lock, reader->process, words);
}

/* Containers count their threads from 1, so the id in a lock that two of them share would often
 * match a thread of the wrong one. */
static bool may_have_foreign_ids(const struct thread *thread, const struct futex_wait *wait)
{
    if (!thread->process->threads_by_own_id || wait->operation & FUTEX_PRIVATE_FLAG)
        return false;
    struct maps_entry entry;
    g_autofree char *maps = procfs_find_mapping(thread->task.tid, wait->address, &entry);
    return !maps || entry.shared;
}

/* If the wait is for a lock of the runtime, it gets that lock's address. */
static enum lock_kind find_runtime_lock(struct thread *thread, struct futex_wait *wait)
{
    if (!thread->sample.exists)
        task_table_program(thread); /* to find the runtime, and the thread in it */
    struct script_lock lock = script_lock_awaited(process_script_runtime(thread->process),
                                                  thread->stack.script_state, wait->address);
    wait->address = lock.kind ? lock.address : wait->address;
    return lock.kind;
}

void locks_note_wait(struct thread *thread, const struct system_call *call)
{
    struct process *process = thread->process;
    struct futex_wait wait = futex_wait_from_call(call->arguments);
    locks_forget_wait(thread);
    if (!(call->kind->traits & CALL_ON_FUTEX))
        return;
    enum lock_kind runtime_kind = find_runtime_lock(thread, &wait);
    if (!runtime_kind && !futex_wait_may_be_for_lock(&wait))
        return;
    process->locks =
        process->locks ?: g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct watched_lock *lock = g_hash_table_lookup(process->locks, &wait.address);
    /* A descriptor is used again for a later thread, so it is read for each wait. */
    uint32_t joined_id =
        runtime_kind || (lock && lock->reported.kind == LOCK_MUTEX)
            ? 0
            : join_read_thread(live_memory(thread->task.tid), &wait, word_bytes_of(process));
    if (!lock) {
        lock = g_new(struct watched_lock, 1);
        *lock = (struct watched_lock){
            wait,
            .has_foreign_ids = !runtime_kind && !joined_id && may_have_foreign_ids(thread, &wait),
            .reported = {.process = process->number, .address = wait.address}};
        g_hash_table_add(process->locks, lock);
        read_lock(lock, thread); /* to learn whether a stop may read it */
    }
    lock->wait = wait;
    lock->runtime_kind = runtime_kind;
    lock->joined_id = joined_id;
    lock->failed_reads = 0;
    lock->holder_arrivals = 0; /* another thread may have unlocked it for a holder that sleeps */
    lock->waiters++;
    thread->locks.awaited = lock;
}

void locks_forget_wait(struct thread *thread)
{
    if (thread->locks.awaited)
        thread->locks.awaited->waiters--;
    thread->locks.awaited = NULL;
}

uint64_t locks_awaited_monitor(const struct thread *thread)
{
    const struct watched_lock *lock = thread->locks.awaited;
    return lock && lock->runtime_kind == LOCK_MONITOR ? lock->wait.address : 0;
}

/* An id that names none of the threads that could own the lock is not believed. */
static struct thread *find_owner(struct task_table *table, struct process *process,
                                 const struct watched_lock *lock, struct lock_reading reading)
{
    struct thread *owner = task_table_find_by_own_id(table, process, (pid_t)reading.owner);
    bool shared = !(lock->wait.operation & FUTEX_PRIVATE_FLAG) && reading.kind != LOCK_THREAD;
    /* A monitor can be entered again, so its owner has only just stopped waiting for it. */
    if (owner && reading.kind == LOCK_MONITOR && owner->locks.awaited == lock)
        return NULL;
    return owner && (owner->process == process || shared) ? owner : NULL;
}

static void report(struct task_table *table, struct watched_lock *lock, struct lock_reading reading,
                   const struct thread *holder)
{
    struct record_lock now = lock->reported;
    now.holder = holder ? holder->number : 0;
    if (holder || lock_is_known_without_holder(reading.kind)) {
        now.kind = reading.kind;
        now.offset = reading.offset;
    }
    lock->holder_tid = holder ? holder->task.tid : 0;
    lock->holder_arrivals =
        holder && holder->poll.state != THREAD_RUNNING ? holder->poll.clock.arrivals : 0;
    if (memcmp(&now, &lock->reported, sizeof now) != 0)
        outbox_add_record(table->outbox, &(struct record){RECORD_LOCK, .lock = now});
    lock->reported = now;
}

static bool needs_reading(const struct task_table *table, const struct watched_lock *lock)
{
    const struct thread *holder = task_table_find_thread(table, lock->holder_tid);
    bool holder_has_not_run = holder && holder->sample.is_current && lock->holder_arrivals &&
                              holder->poll.clock.arrivals == lock->holder_arrivals;
    return lock->waiters > 0 && lock->settled_tick != table->ticks && !holder_has_not_run &&
           lock->failed_reads < MAX_FAILED_READS;
}

static bool is_read_in_stops(const struct process *process)
{
    return process->locks && g_hash_table_size(process->locks) <= MAX_LOCKS_IN_STOP;
}

struct lock_list locks_for_stops(const struct process *process)
{
    struct lock_list list = {0};
    if (!is_read_in_stops(process))
        return list;
    GHashTableIter locks;
    g_hash_table_iter_init(&locks, process->locks);
    for (void *element; g_hash_table_iter_next(&locks, &element, NULL);) {
        const struct watched_lock *lock = element;
        if (lock->is_resident && lock->failed_reads < MAX_FAILED_READS && !lock->joined_id &&
            !lock->holder_arrivals)
            list.addresses[list.count++] = lock->wait.address;
    }
    return list;
}

void locks_note_stop(struct task_table *table, struct thread *thread, const struct lock_list *list,
                     const uint32_t (*words)[LOCK_WORDS], int64_t tick_ns)
{
    struct process *process = thread->process;
    for (unsigned index = 0; tick_ns == table->tick_ns && index < list->count; index++) {
        struct watched_lock *lock = g_hash_table_lookup(process->locks, &list->addresses[index]);
        if (!lock || lock->waiters == 0)
            continue;
        struct lock_reading reading = interpret(lock, process, words[index]);
        bool holds = reading.owner && (pid_t)reading.owner == thread->stack.own_id;
        if (holds)
            lock->settled_tick = table->ticks;
        if (holds || lock->reported.holder == thread->number)
            report(table, lock, reading, holds ? thread : NULL);
    }
}

/* Whether the holder's current sample was taken while it held the lock. A holder that waits for a
 * core is marked, so that it is stopped for its stack before it runs again. */
static bool holds_on_its_stack(const struct poller *poller, const struct watched_lock *lock,
                               struct thread *holder)
{
    struct task_clock clock;
    if (holder->poll.state != THREAD_RUNNING)
        return task_read_clock(&holder->task, &clock) &&
               clock.arrivals == holder->poll.clock.arrivals;
    if (!is_read_in_stops(holder->process) || !lock->is_resident ||
        holder->process->number != lock->reported.process ||
        thread_sparing(poller, holder).reason != SPARE_NOT)
        return true;
    /* For a thread that is on a core, only a stop can tell. So the last stop's answer is kept. */
    if (holder->stops.tick_ns == poller->tick.time_ns || thread_is_on_core(poller, holder))
        return lock->reported.holder == holder->number;
    holder->locks.holding_tick = poller->table->ticks;
    return true;
}

static void read_and_report(const struct poller *poller, struct watched_lock *lock,
                            const struct thread *reader)
{
    struct lock_reading reading = read_lock(lock, reader);
    struct thread *holder = find_owner(poller->table, reader->process, lock, reading);
    lock->failed_reads = holder || lock->reported.kind ? 0 : lock->failed_reads + 1;
    bool is_believed =
        holder && (reading.kind == LOCK_THREAD || holds_on_its_stack(poller, lock, holder));
    report(poller->table, lock, reading, is_believed ? holder : NULL);
}

static const struct thread *any_live_thread(const struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++)
        if (!((const struct thread *)process->threads->pdata[index])->ended)
            return process->threads->pdata[index];
    return NULL;
}

static void report_process(const struct poller *poller, struct process *process)
{
    struct task_table *table = poller->table;
    const struct thread *reader = any_live_thread(process);
    GHashTableIter locks;
    g_hash_table_iter_init(&locks, process->locks);
    for (void *element; g_hash_table_iter_next(&locks, &element, NULL);) {
        struct watched_lock *lock = element;
        if (needs_reading(table, lock))
            read_and_report(poller, lock, reader);
        if (lock->waiters > 0) {
            lock->awaited_tick = table->ticks;
            continue;
        }
        report(table, lock, (struct lock_reading){.kind = LOCK_UNKNOWN}, NULL);
        if (!lock->reported.kind || lock->reported.kind == LOCK_THREAD ||
            !is_read_in_stops(process) || table->ticks - lock->awaited_tick > REMEMBERED_TICKS)
            g_hash_table_iter_remove(&locks);
    }
}

void locks_report(const struct poller *poller)
{
    for (unsigned index = 0; index < poller->table->processes->len; index++) {
        struct process *process = poller->table->processes->pdata[index];
        if (process->locks)
            report_process(poller, process);
    }
}
