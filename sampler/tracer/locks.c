#include "sampler/tracer/locks.h"

#include <linux/futex.h>

#include "sampler/procfs/process.h"
#include "sampler/tracer/lock_layout.h"

enum {
    /* Each lengthens the pause by about a microsecond. More are read just after the stops. */
    MAX_LOCKS_IN_STOP = 16,
    /* After so many looks that showed no lock, a futex is taken for something else. */
    MAX_FRUITLESS_LOOKS = 8,
};

struct watched_lock {
    struct futex_wait wait; /* its address is the key */
    unsigned waiters;
    bool is_resident; /* so that a read cannot wait for a userfaultfd */
    unsigned fruitless_looks;
    uint64_t settled_tick; /* in which a stopped thread was found to hold it */
    struct lock_reading settled_reading;
    struct record_lock reported;
    pid_t holder_tid;
    uint64_t holder_arrivals; /* if the holder was asleep; else 0 */
};

static struct lock_reading read_lock(struct watched_lock *lock, const struct thread *reader)
{
    const struct architecture *architecture = reader->process->architecture;
    uint32_t words[LOCK_WORDS] = {0};
    uint64_t address = lock->wait.address;
    lock->is_resident =
        (lock->is_resident ? process_read_memory : process_read_resident)(
            reader->task.tid, address - LOCK_BYTES_BEFORE, words, sizeof words) == sizeof words;
    if (!lock->is_resident) /* it may lie at the very start of a mapping */
        process_read_resident(reader->task.tid, address, (char *)words + LOCK_BYTES_BEFORE,
                              LOCK_BYTES_AFTER);
    return lock_read(&lock->wait, words, architecture ? architecture->word_bytes : sizeof(void *));
}

void locks_note_wait(struct thread *thread, const struct system_call *call)
{
    struct process *process = thread->process;
    struct futex_wait wait = {call->arguments[0], call->arguments[1], call->arguments[2],
                              call->arguments[3] != 0};
    locks_forget_wait(thread);
    if (!(call->kind->traits & CALL_ON_FUTEX) || !futex_wait_may_be_for_lock(&wait))
        return;
    process->locks =
        process->locks ?: g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    struct watched_lock *lock = g_hash_table_lookup(process->locks, &wait.address);
    if (!lock) {
        lock = g_new(struct watched_lock, 1);
        *lock = (struct watched_lock){
            wait, .reported = {.process = process->number, .address = wait.address}};
        g_hash_table_add(process->locks, lock);
        read_lock(lock, thread); /* the first read is slow, and must not come in a stop */
    }
    lock->wait = wait;
    lock->fruitless_looks = 0;
    lock->waiters++;
    thread->lock = lock;
}

void locks_forget_wait(struct thread *thread)
{
    if (thread->lock)
        thread->lock->waiters--;
    thread->lock = NULL;
}

/* An id that names none of the threads that could own the lock is not believed. */
static struct thread *find_owner(struct roster *roster, struct process *process,
                                 const struct watched_lock *lock, struct lock_reading reading)
{
    struct thread *owner = roster_find_by_own_id(roster, process, (pid_t)reading.owner);
    bool shared = !(lock->wait.operation & FUTEX_PRIVATE_FLAG) && reading.kind != LOCK_THREAD;
    return owner && (owner->process == process || shared) ? owner : NULL;
}

static void report(struct roster *roster, struct watched_lock *lock, struct lock_reading reading,
                   const struct thread *holder)
{
    struct record_lock now = lock->reported;
    now.holder = holder ? holder->number : 0;
    if (holder || reading.kind == LOCK_RWLOCK) {
        now.kind = reading.kind;
        now.offset = reading.offset;
    }
    lock->holder_tid = holder ? holder->task.tid : 0;
    lock->holder_arrivals = holder && holder->state != THREAD_RUNNING ? holder->clock.arrivals : 0;
    if (memcmp(&now, &lock->reported, sizeof now) != 0)
        outbox_add_record(roster->outbox, &(struct record){RECORD_LOCK, .lock = now});
    lock->reported = now;
}

static bool needs_look(const struct roster *roster, const struct watched_lock *lock)
{
    const struct thread *holder = roster_find_thread(roster, lock->holder_tid);
    bool holder_lay_still = holder && holder->at_rest && lock->holder_arrivals &&
                            holder->clock.arrivals == lock->holder_arrivals;
    return lock->waiters > 0 && lock->settled_tick != roster->ticks && !holder_lay_still &&
           lock->fruitless_looks < MAX_FRUITLESS_LOOKS;
}

static bool is_read_in_stops(const struct process *process)
{
    return process->locks && g_hash_table_size(process->locks) <= MAX_LOCKS_IN_STOP;
}

void locks_note_stop(struct roster *roster, struct thread *thread)
{
    struct process *process = thread->process;
    if (!is_read_in_stops(process))
        return;
    thread->locks_read_tick = roster->ticks;
    GHashTableIter locks;
    g_hash_table_iter_init(&locks, process->locks);
    for (void *element; g_hash_table_iter_next(&locks, &element, NULL);) {
        struct watched_lock *lock = element;
        if (!needs_look(roster, lock) || lock->reported.kind == LOCK_THREAD)
            continue;
        struct lock_reading reading = read_lock(lock, thread);
        if (reading.owner && (pid_t)reading.owner == thread->own_id) {
            lock->settled_tick = roster->ticks;
            lock->settled_reading = reading;
        }
    }
}

void locks_note_sample(struct roster *roster, struct thread *thread)
{
    if (thread->locks_read_tick != roster->ticks)
        return;
    GHashTableIter locks;
    g_hash_table_iter_init(&locks, thread->process->locks);
    for (void *element; g_hash_table_iter_next(&locks, &element, NULL);) {
        struct watched_lock *lock = element;
        if (lock->settled_tick == roster->ticks &&
            (pid_t)lock->settled_reading.owner == thread->own_id)
            report(roster, lock, lock->settled_reading, thread);
    }
}

/* Whether it may have taken the lock only after the stack that stands for it in this tick. */
static bool has_moved_on(const struct roster *roster, struct thread *holder)
{
    struct task_clock clock;
    return holder->state == THREAD_RUNNING ? holder->locks_read_tick == roster->ticks
                                           : !task_read_clock(&holder->task, &clock) ||
                                                 clock.arrivals != holder->clock.arrivals;
}

static void look(struct roster *roster, struct watched_lock *lock, const struct thread *reader)
{
    struct lock_reading reading = read_lock(lock, reader);
    struct thread *holder = find_owner(roster, reader->process, lock, reading);
    lock->fruitless_looks = holder || lock->reported.kind ? 0 : lock->fruitless_looks + 1;
    bool is_lock = reading.kind != LOCK_THREAD;
    /* One that is waiting for a core in order to stop is reported when it has. The one before it
     * no longer holds the lock, and may by now be among its waiters. */
    if (holder && is_lock && holder->seized && is_read_in_stops(holder->process) &&
        holder->process == reader->process) {
        if (holder->number != lock->reported.holder)
            report(roster, lock, reading, NULL);
        return;
    }
    report(roster, lock, reading,
           holder && is_lock && has_moved_on(roster, holder) ? NULL : holder);
}

static const struct thread *any_live_thread(const struct process *process)
{
    for (unsigned index = 0; index < process->threads->len; index++)
        if (!((const struct thread *)process->threads->pdata[index])->ended)
            return process->threads->pdata[index];
    return NULL;
}

static void report_process(struct roster *roster, struct process *process)
{
    const struct thread *reader = any_live_thread(process);
    GHashTableIter locks;
    g_hash_table_iter_init(&locks, process->locks);
    for (void *element; g_hash_table_iter_next(&locks, &element, NULL);) {
        struct watched_lock *lock = element;
        if (needs_look(roster, lock))
            look(roster, lock, reader);
        if (lock->waiters > 0)
            continue;
        report(roster, lock, (struct lock_reading){.kind = LOCK_UNKNOWN}, NULL);
        g_hash_table_iter_remove(&locks);
    }
}

void locks_report(struct roster *roster)
{
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (process->locks)
            report_process(roster, process);
    }
}
