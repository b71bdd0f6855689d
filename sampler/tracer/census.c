#include "sampler/tracer/census.h"

#include "sampler/clock.h"
#include "sampler/tracer/survey.h"

/* The kernel adds up a process's clock from all its threads, at about 0.2 us each. So each dormant
 * thread puts off the next reading by this much, and all of them cost a bounded share of a core. */
#define RESPITE_A_THREAD_NS (5 * NS_PER_US)

enum {
    /* After so many ticks at rest a thread is dormant, as is one that was never seen to move. */
    DORMANT_LOOKS = 100,
    /* So many dormant threads are looked at in each tick anyway, in turn: one that has only just
     * got a core does not show in its process's clock yet. */
    DORMANT_LOOKS_A_TICK = 32,
    /* With fewer dormant threads there is no respite. */
    MANY_DORMANT = 500,
};

static bool is_dormant(const struct thread *thread)
{
    return thread->at_rest && (!thread->has_moved || thread->still_looks >= DORMANT_LOOKS);
}

struct round {
    struct roster *roster;
    enum stop_policy policy;
    GPtrArray *runners;
    GPtrArray *skipped;
    bool moved;
    int64_t clocks_ns; /* of the process's threads */
};

static void visit(struct round *round, struct thread *thread)
{
    if (survey_thread(round->roster, thread, round->policy))
        g_ptr_array_add(round->runners, thread);
    round->moved |= thread->still_looks == 0;
    outbox_send_if_large(round->roster->outbox);
}

static void visit_all_but_dormant(struct round *round, struct process *process)
{
    unsigned count = process->threads->len;
    unsigned first_in_turn = count ? round->roster->ticks * DORMANT_LOOKS_A_TICK % count : 0;
    for (unsigned index = 0; index < count; index++) {
        struct thread *thread = process->threads->pdata[index];
        bool in_turn = (index + count - first_in_turn) % count < DORMANT_LOOKS_A_TICK;
        if (is_dormant(thread) && !in_turn)
            g_ptr_array_add(round->skipped, thread);
        else
            visit(round, thread);
        round->clocks_ns += (int64_t)thread->clock.cpu_ns;
    }
}

/* A process's clock is the sum of its threads', the dead ones' included. So while the threads that
 * were read explain all that it has gained, none of the others can have run. It is read first: what
 * they gain in between can only hide a gain until the next tick. */
static void survey_process(struct round *round, struct process *process)
{
    g_ptr_array_set_size(round->skipped, 0);
    round->clocks_ns = 0;
    round->moved = ledger_read(process) || !process->listed || process->moved_in_respite;
    process->moved_in_respite = false;
    visit_all_but_dormant(round, process);
    if (round->skipped->len == 0 ||
        process->ledger.read_ns - round->clocks_ns > process->unexplained_ns) {
        for (unsigned index = 0; index < round->skipped->len; index++) {
            struct thread *thread = round->skipped->pdata[index];
            uint64_t before_ns = thread->clock.cpu_ns;
            visit(round, thread);
            round->clocks_ns += (int64_t)(thread->clock.cpu_ns - before_ns);
        }
        process->unexplained_ns = process->ledger.read_ns - round->clocks_ns;
    }
    if (!round->moved)
        return;
    /* The known threads went first: one that has ended may have hidden a new one in the count. */
    unsigned known = process->threads->len;
    roster_discover(round->roster, process);
    for (unsigned index = known; index < process->threads->len; index++) {
        struct thread *thread = process->threads->pdata[index];
        visit(round, thread);
        process->unexplained_ns -= (int64_t)thread->clock.cpu_ns;
    }
}

static void begin_respite(struct process *process)
{
    void **threads = process->threads->pdata;
    unsigned active = 0;
    for (unsigned index = 0; index < process->threads->len; index++) {
        struct thread *thread = threads[index];
        if (is_dormant(thread))
            continue;
        threads[index] = threads[active];
        threads[active++] = thread;
    }
    process->active_threads = active;
    process->respite_end_ns =
        monotonic_ns() + (process->threads->len - active) * RESPITE_A_THREAD_NS;
}

static void visit_active(struct round *round, struct process *process)
{
    round->moved = false;
    for (unsigned index = 0; index < MIN(process->active_threads, process->threads->len); index++)
        visit(round, process->threads->pdata[index]);
    process->moved_in_respite |= round->moved;
}

void census_take(struct roster *roster, struct kin *kin, const struct sampler_options *options,
                 GPtrArray *runners)
{
    g_autoptr(GPtrArray) skipped = g_ptr_array_new();
    struct round round = {roster, options->stop_policy, runners, .skipped = skipped};
    roster->ticks++;
    roster_sweep(roster);
    kin_begin_tick(kin, roster);
    for (unsigned index = 0; index < roster->processes->len; index++) {
        struct process *process = roster->processes->pdata[index];
        if (monotonic_ns() < process->respite_end_ns) {
            visit_active(&round, process);
        } else {
            survey_process(&round, process);
            if (round.skipped->len >= MANY_DORMANT && !options->single_moment)
                begin_respite(process);
        }
        kin_discover(kin, roster, process, round.moved);
    }
}
