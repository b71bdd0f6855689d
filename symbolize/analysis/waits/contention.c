#include "symbolize/analysis/waits/contention.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/waits/overlap.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/sample_rows.h"
#include "symbolize/profile/waiting.h"

/* A thread begins or ends a wait. */
struct wait_edge {
    uint64_t time_us;
    uint32_t wait;
    int32_t change;
};

struct sweep {
    const struct profile *profile;
    GArray *held_stacks;
    struct row_index *index;
    uint32_t wait;
    uint32_t waiters;
};

static bool waits_for_holder(const struct profile_sample *sample)
{
    return sample->weight_us[MODE_WAIT] && sample->object &&
           (sample->cause == CAUSE_LOCK || sample->cause == CAUSE_JOIN);
}

/* A wait that was seen for no time still had a holder at that moment. */
static uint64_t seen_us(const struct profile_sample *sample)
{
    return MAX(sample->duration_us, 1);
}

static struct lock_wait key_of(const struct contention *contention,
                               const struct profile_sample *sample)
{
    return (struct lock_wait){sample->object, thread_pool(contention->sets, sample->thread),
                              .cause = sample->cause};
}

static int compare_waits(const void *left_pointer, const void *right_pointer)
{
    const struct lock_wait *left = left_pointer, *right = right_pointer;
    return (left->cause == CAUSE_JOIN) - (right->cause == CAUSE_JOIN)
               ?: DESCENDING(left->time_us, right->time_us);
}

static void find_waits(struct contention *contention, GArray *waits)
{
    const struct profile *profile = contention->profile;
    struct row_index *index = row_index_create(waits, offsetof(struct lock_wait, cause));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!waits_for_holder(sample))
            continue;
        struct lock_wait key = key_of(contention, sample);
        uint32_t row = row_index_add(index, &key);
        struct lock_wait *wait = &g_array_index(waits, struct lock_wait, row);
        uint64_t wait_us = sample->weight_us[MODE_WAIT];
        wait->time_us += wait_us;
        wait->seen_us += seen_us(sample);
        thread_set_add(contention->sets, &wait->waiters, sample->thread, wait_us);
        if (wait_us > wait->longest_us) {
            wait->longest_us = wait_us;
            wait->frame = program_frame(profile, sample->stack);
        }
    }
    row_index_destroy(index);
    g_array_sort(g_array_remove_index(waits, 0), compare_waits);
}

static int compare_edges(const void *left_pointer, const void *right_pointer)
{
    const struct wait_edge *left = left_pointer, *right = right_pointer;
    return ASCENDING(left->wait, right->wait) ?: ASCENDING(left->time_us, right->time_us);
}

/* Also fills in the waits, in their final order. */
static GArray *list_edges(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    g_autoptr(GArray) ranked = rows_create(sizeof(struct lock_wait));
    find_waits(contention, ranked);
    struct row_index *index =
        row_index_create(contention->waits, offsetof(struct lock_wait, cause));
    for (unsigned rank = 0; rank < ranked->len; rank++)
        row_index_add(index, &g_array_index(ranked, struct lock_wait, rank));
    GArray *edges = g_array_new(false, false, sizeof(struct wait_edge));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!waits_for_holder(sample))
            continue;
        struct lock_wait key = key_of(contention, sample);
        uint32_t row = row_index_add(index, &key);
        struct wait_edge pair[] = {{sample->time_unix_us, row, 1},
                                   {sample->time_unix_us + seen_us(sample), row, -1}};
        g_array_append_vals(edges, pair, G_N_ELEMENTS(pair));
    }
    row_index_destroy(index);
    g_array_sort(edges, compare_edges);
    return edges;
}

static void add_held_stack(void *context, uint32_t holder, const struct profile_sample *sample,
                           uint64_t duration_us)
{
    struct sweep *sweep = context;
    struct held_stack key = {sweep->wait, holder, .activity = HOLDER_UNSEEN};
    if (sample) {
        key.stack = sample->stack;
        key.activity = sample_is_on_core(sweep->profile, sample) ? HOLDER_RUNNING : sample->cause;
    }
    uint32_t row = row_index_add(sweep->index, &key);
    g_array_index(sweep->held_stacks, struct held_stack, row).time_us +=
        duration_us * sweep->waiters;
}

/* A thousand waiters cost no more than one, because one sweep over time serves them all. */
static bool find_held_stacks(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    g_autoptr(GArray) edges = list_edges(contention);
    struct sweep sweep = {
        profile, contention->held_stacks,
        .index = row_index_create(contention->held_stacks, offsetof(struct held_stack, time_us))};
    struct overlap overlap;
    overlap_init(&overlap, profile);
    bool fits = true;
    for (unsigned index = 0; fits && index < edges->len; index++) {
        const struct wait_edge *edge = &g_array_index(edges, struct wait_edge, index);
        sweep.wait = edge->wait;
        sweep.waiters += edge->change;
        if (sweep.waiters)
            overlap_visit(&overlap, lock_wait_at(contention, edge->wait)->object, edge->time_us,
                          edge[1].time_us, add_held_stack, &sweep);
        fits = overlap.steps <= limit_frames(profile);
    }
    overlap_deinit(&overlap);
    row_index_destroy(sweep.index);
    return fits;
}

/* Holders were found by the durations of the waiters' samples. This scales those times, so that
 * they add up to the samples' weights. */
static void scale_held_stacks(struct contention *contention)
{
    uint64_t left_us = 0, seen_left_us = 0;
    for (uint32_t number = 1; number < contention->held_stacks->len; number++) {
        struct held_stack *held =
            &g_array_index(contention->held_stacks, struct held_stack, number);
        if (held->wait != held[-1].wait) {
            left_us = lock_wait_at(contention, held->wait)->time_us;
            seen_left_us = lock_wait_at(contention, held->wait)->seen_us;
        }
        uint64_t share_us = (unsigned __int128)left_us * held->time_us / MAX(seen_left_us, 1);
        seen_left_us -= held->time_us;
        left_us -= held->time_us = share_us;
    }
}

static int compare_shares(const void *left_pointer, const void *right_pointer)
{
    const struct holder_share *left = left_pointer, *right = right_pointer;
    return ASCENDING(left->wait, right->wait) ?: DESCENDING(left->time_us, right->time_us);
}

static void find_shares(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    struct row_index *index =
        row_index_create(contention->shares, offsetof(struct holder_share, time_us));
    for (uint32_t number = 1; number < contention->held_stacks->len; number++) {
        const struct held_stack *held =
            &g_array_index(contention->held_stacks, struct held_stack, number);
        struct lock_wait *wait = lock_wait_at(contention, held->wait);
        wait->first_held_stack = wait->first_held_stack ?: number;
        wait->held_stacks_end = number + 1;
        struct holder_share key = {
            .wait = held->wait,
            .pool = thread_pool(contention->sets, held->holder),
            .function = held->stack ? program_function(profile, held->stack) : 0,
            .activity = held->activity,
            .stack = held->stack,
        };
        uint32_t row = row_index_add(index, &key);
        struct holder_share *share = &g_array_index(contention->shares, struct holder_share, row);
        share->time_us += held->time_us;
        thread_set_add(contention->sets, &share->holders, held->holder, held->time_us);
    }
    row_index_destroy(index);
    g_array_sort(contention->shares, compare_shares);
}

bool contention_init(struct contention *contention, const struct profile *profile, GError **error)
{
    *contention = (struct contention){
        profile,
        thread_sets_create(profile),
        rows_create(sizeof(struct lock_wait)),
        rows_create(sizeof(struct holder_share)),
        rows_create(sizeof(struct held_stack)),
    };
    if (!find_held_stacks(contention)) {
        contention_deinit(contention);
        return fail(error,
                    "matching waits with holders takes more than %" PRIu64
                    " steps, which is the limit for a recording of this size; narrow it with "
                    "--thread, --from or --to",
                    limit_frames(profile));
    }
    scale_held_stacks(contention);
    find_shares(contention);
    return true;
}

void contention_deinit(struct contention *contention)
{
    thread_sets_destroy(contention->sets);
    g_array_unref(contention->waits);
    g_array_unref(contention->shares);
    g_array_unref(contention->held_stacks);
}
