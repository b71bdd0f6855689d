#include "symbolize/analysis/waits/contention.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/waits/overlap.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/profile/weighed_rows.h"

/* One of a contest's threads begins or ends a wait. */
struct turn {
    uint64_t time_us;
    uint32_t contest;
    int32_t change;
};

struct sweep {
    const struct profile *profile;
    GArray *held_stacks;
    struct row_index *index;
    uint32_t contest;
    uint32_t waiters;
};

static bool is_contested(const struct profile_sample *sample)
{
    return sample->weight_us[MODE_WAIT] && sample->object &&
           (sample->cause == CAUSE_LOCK || sample->cause == CAUSE_JOIN);
}

/* A wait that was seen for no time still had a holder at that moment. */
static uint64_t seen_us(const struct profile_sample *sample)
{
    return MAX(sample->duration_us, 1);
}

static struct contest key_of(const struct contention *contention,
                             const struct profile_sample *sample)
{
    return (struct contest){sample->object, census_family(contention->census, sample->thread),
                            .cause = sample->cause};
}

static int compare_contests(const void *left_pointer, const void *right_pointer)
{
    const struct contest *left = left_pointer, *right = right_pointer;
    return (left->cause == CAUSE_JOIN) - (right->cause == CAUSE_JOIN)
               ?: (left->time_us < right->time_us) - (left->time_us > right->time_us);
}

static void find_contests(struct contention *contention, GArray *contests)
{
    const struct profile *profile = contention->profile;
    struct row_index *index = row_index_create(contests, offsetof(struct contest, cause));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!is_contested(sample))
            continue;
        struct contest key = key_of(contention, sample);
        uint32_t row = row_index_add(index, &key);
        struct contest *contest = &g_array_index(contests, struct contest, row);
        uint64_t wait_us = sample->weight_us[MODE_WAIT];
        contest->time_us += wait_us;
        contest->seen_us += seen_us(sample);
        census_add(contention->census, &contest->waiters, sample->thread, wait_us);
        if (wait_us > contest->longest_us) {
            contest->longest_us = wait_us;
            contest->frame = program_frame(profile, sample->stack);
        }
    }
    row_index_destroy(index);
    g_array_sort(g_array_remove_index(contests, 0), compare_contests);
}

static int compare_turns(const void *left_pointer, const void *right_pointer)
{
    const struct turn *left = left_pointer, *right = right_pointer;
    return (left->contest > right->contest) - (left->contest < right->contest)
               ?: (left->time_us > right->time_us) - (left->time_us < right->time_us);
}

/* Also fills in the contests, in their final order. */
static GArray *list_turns(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    g_autoptr(GArray) ranked = rows_create(sizeof(struct contest));
    find_contests(contention, ranked);
    struct row_index *index =
        row_index_create(contention->contests, offsetof(struct contest, cause));
    for (unsigned rank = 0; rank < ranked->len; rank++)
        row_index_add(index, &g_array_index(ranked, struct contest, rank));
    GArray *turns = g_array_new(false, false, sizeof(struct turn));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!is_contested(sample))
            continue;
        struct contest key = key_of(contention, sample);
        uint32_t row = row_index_add(index, &key);
        struct turn pair[] = {{sample->time_unix_us, row, 1},
                              {sample->time_unix_us + seen_us(sample), row, -1}};
        g_array_append_vals(turns, pair, G_N_ELEMENTS(pair));
    }
    row_index_destroy(index);
    g_array_sort(turns, compare_turns);
    return turns;
}

static void add_held_stack(void *context, uint32_t holder, const struct profile_sample *sample,
                           uint64_t duration_us)
{
    struct sweep *sweep = context;
    struct held_stack key = {sweep->contest, holder, .activity = HOLDER_UNSEEN};
    if (sample) {
        key.stack = sample->stack;
        key.activity = sample_is_on_core(sweep->profile, sample) ? HOLDER_RUNNING : sample->cause;
    }
    uint32_t row = row_index_add(sweep->index, &key);
    g_array_index(sweep->held_stacks, struct held_stack, row).time_us +=
        duration_us * sweep->waiters;
}

/* A thousand waiters cost no more than one, since time is gone through once for them all. */
static bool find_held_stacks(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    g_autoptr(GArray) turns = list_turns(contention);
    struct sweep sweep = {
        profile, contention->held_stacks,
        .index = row_index_create(contention->held_stacks, offsetof(struct held_stack, time_us))};
    struct overlap overlap;
    overlap_init(&overlap, profile);
    bool fits = true;
    for (unsigned index = 0; fits && index < turns->len; index++) {
        const struct turn *turn = &g_array_index(turns, struct turn, index);
        sweep.contest = turn->contest;
        sweep.waiters += turn->change;
        if (sweep.waiters)
            overlap_visit(&overlap, contest_at(contention, turn->contest)->object, turn->time_us,
                          turn[1].time_us, add_held_stack, &sweep);
        fits = overlap.steps <= limit_frames(profile);
    }
    overlap_deinit(&overlap);
    row_index_destroy(sweep.index);
    return fits;
}

/* Holders are found by when the waits were seen, and share what those waits weigh. */
static void scale_held_stacks(struct contention *contention)
{
    uint64_t left_us = 0, seen_left_us = 0;
    for (uint32_t number = 1; number < contention->held_stacks->len; number++) {
        struct held_stack *held =
            &g_array_index(contention->held_stacks, struct held_stack, number);
        if (held->contest != held[-1].contest) {
            left_us = contest_at(contention, held->contest)->time_us;
            seen_left_us = contest_at(contention, held->contest)->seen_us;
        }
        uint64_t share_us = (unsigned __int128)left_us * held->time_us / MAX(seen_left_us, 1);
        seen_left_us -= held->time_us;
        left_us -= held->time_us = share_us;
    }
}

static int compare_blames(const void *left_pointer, const void *right_pointer)
{
    const struct blame *left = left_pointer, *right = right_pointer;
    return (left->contest > right->contest) - (left->contest < right->contest)
               ?: (left->time_us < right->time_us) - (left->time_us > right->time_us);
}

static void find_blames(struct contention *contention)
{
    const struct profile *profile = contention->profile;
    struct row_index *index = row_index_create(contention->blames, offsetof(struct blame, time_us));
    for (uint32_t number = 1; number < contention->held_stacks->len; number++) {
        const struct held_stack *held =
            &g_array_index(contention->held_stacks, struct held_stack, number);
        struct contest *contest = contest_at(contention, held->contest);
        contest->first_held_stack = contest->first_held_stack ?: number;
        contest->held_stacks_end = number + 1;
        struct blame key = {
            .contest = held->contest,
            .family = census_family(contention->census, held->holder),
            .function = held->stack
                            ? profile_frame(profile, program_frame(profile, held->stack))->function
                            : 0,
            .activity = held->activity,
            .stack = held->stack,
        };
        uint32_t row = row_index_add(index, &key);
        struct blame *blame = &g_array_index(contention->blames, struct blame, row);
        blame->time_us += held->time_us;
        census_add(contention->census, &blame->holders, held->holder, held->time_us);
    }
    row_index_destroy(index);
    g_array_sort(contention->blames, compare_blames);
}

bool contention_init(struct contention *contention, const struct profile *profile,
                     struct census *census, GError **error)
{
    *contention = (struct contention){
        profile,
        census,
        rows_create(sizeof(struct contest)),
        rows_create(sizeof(struct blame)),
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
    find_blames(contention);
    return true;
}

void contention_deinit(struct contention *contention)
{
    g_array_unref(contention->contests);
    g_array_unref(contention->blames);
    g_array_unref(contention->held_stacks);
}
