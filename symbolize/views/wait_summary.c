#include "symbolize/views/wait_summary.h"

#include "lib/base/brief_name.h"
#include "lib/base/figure.h"
#include "lib/base/row_index.h"
#include "symbolize/profile/waiting.h"

enum {
    MAX_CALLERS = 64
};

/* What has this share of a time is named for all of it. */
static const double MOST = 0.6;
static const double NEARLY_ALL = 0.85;

static const char *const waits_for[CAUSE_LIMIT] = {
    [CAUSE_CORE] = "for a core",
    [CAUSE_LOCK] = "for a lock",
    [CAUSE_CONDITION] = "on a condition or semaphore",
    [CAUSE_JOIN] = "for a thread to exit",
    [CAUSE_FILE] = "on a file",
    [CAUSE_PIPE] = "on a pipe",
    [CAUSE_SOCKET] = "on a socket",
    [CAUSE_SLEEP] = "for time to pass",
    [CAUSE_POLL] = "for events",
    [CAUSE_CHILD] = "for a child process",
    [CAUSE_DISK] = "for the disk",
    [CAUSE_SIGNAL] = "for a signal",
    [CAUSE_STOPPED] = "to be continued",
    [CAUSE_OTHER] = "in the kernel",
};

const char *activity_name(uint32_t activity)
{
    return activity == HOLDER_RUNNING  ? "running"
           : activity == HOLDER_UNSEEN ? ""
                                       : wait_cause_name(activity);
}

static char *shown_name(const struct profile_function *function, bool brief)
{
    return brief ? brief_name(function->name) : g_strdup(function->name);
}

char *site_name(const struct profile *profile, uint32_t stack, bool brief)
{
    struct frame_walk walk = program_walk(profile, stack);
    const struct profile_function *site = frame_function(profile, walk.frame);
    for (unsigned level = 0;
         site->unnamed && level < MAX_CALLERS && frame_walk_next(profile, &walk); level++) {
        const struct profile_function *caller = frame_function(profile, walk.frame);
        if (!caller->unnamed && !caller->in_runtime && !caller->is_label) {
            g_autofree char *name = shown_name(caller, brief);
            return g_strdup_printf("%s (under %s)", site->name, name);
        }
    }
    return shown_name(site, brief);
}

static void append_function(GString *text, const struct profile *profile, uint32_t function,
                            bool brief)
{
    const struct profile_function *row = profile_function(profile, function);
    if (!function || row->is_label)
        return;
    g_autofree char *name = shown_name(row, brief);
    g_string_append_printf(text, " in %s", name);
}

static void append_crowd(GString *text, const struct census *census, const struct crowd *crowd)
{
    g_autofree char *label = census_label(census, crowd);
    g_string_append(text, label);
}

/* The parts of one contest that have a holder. */
struct evidence {
    const struct contention *contention;
    GPtrArray *stacks; /* of struct held_stack */
    uint64_t time_us;
};

/* Narrows the evidence to one value of a key, if one has most of the time. */
static bool keep_majority(struct evidence *evidence,
                          uint32_t (*key_of)(const struct evidence *, const struct held_stack *))
{
    g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
    uint32_t winner = 0;
    uint64_t winner_us = 0;
    for (unsigned index = 0; index < evidence->stacks->len; index++) {
        const struct held_stack *held = evidence->stacks->pdata[index];
        void *key = GUINT_TO_POINTER(key_of(evidence, held));
        uint64_t sum_us = GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key)) + held->time_us;
        g_hash_table_insert(sums, key, GSIZE_TO_POINTER(sum_us));
        winner = sum_us > winner_us ? GPOINTER_TO_UINT(key) : winner;
        winner_us = MAX(winner_us, sum_us);
    }
    if ((double)winner_us < MOST * (double)evidence->time_us)
        return false;
    for (unsigned index = evidence->stacks->len; index-- > 0;)
        if (key_of(evidence, evidence->stacks->pdata[index]) != winner)
            g_ptr_array_remove_index_fast(evidence->stacks, index);
    evidence->time_us = winner_us;
    return true;
}

static uint32_t holder_of(const struct evidence *evidence G_GNUC_UNUSED,
                          const struct held_stack *held)
{
    return held->holder;
}

static uint32_t family_of(const struct evidence *evidence, const struct held_stack *held)
{
    return census_family(evidence->contention->census, held->holder);
}

static uint32_t activity_of(const struct evidence *evidence G_GNUC_UNUSED,
                            const struct held_stack *held)
{
    return held->activity;
}

struct presence {
    uint32_t function; /* the key */
    uint64_t time_us;
    double levels; /* above the innermost frame, times the time */
    unsigned last_stack;
};

/* The innermost function that the holders were under for most of the time, or 0. */
static uint32_t common_function(const struct evidence *evidence)
{
    const struct profile *profile = evidence->contention->profile;
    g_autoptr(GArray) presences = rows_create(sizeof(struct presence));
    struct row_index *by_function = row_index_create(presences, sizeof(uint32_t));
    for (unsigned index = 0; index < evidence->stacks->len; index++) {
        const struct held_stack *held = evidence->stacks->pdata[index];
        if (!held->stack)
            continue;
        struct frame_walk walk = program_walk(profile, held->stack);
        for (unsigned level = 0;
             level < MAX_CALLERS && (level == 0 || frame_walk_next(profile, &walk)); level++) {
            uint32_t function = profile_frame(profile, walk.frame)->function,
                     row = row_index_add(by_function, &(struct presence){.function = function});
            struct presence *presence = &g_array_index(presences, struct presence, row);
            if (presence->last_stack != index + 1)
                *presence =
                    (struct presence){function, presence->time_us + held->time_us,
                                      presence->levels + level * (double)held->time_us, index + 1};
        }
    }
    row_index_destroy(by_function);
    uint32_t best = 0;
    double best_level = MAX_CALLERS;
    for (uint32_t row = 1; row < presences->len; row++) {
        const struct presence *presence = &g_array_index(presences, struct presence, row);
        if ((double)presence->time_us >= MOST * (double)evidence->time_us &&
            !profile_function(profile, presence->function)->in_runtime &&
            presence->levels / (double)presence->time_us < best_level) {
            best = presence->function;
            best_level = presence->levels / (double)presence->time_us;
        }
    }
    return best;
}

static void append_holders(GString *text, struct evidence *evidence, const struct contest *contest,
                           bool brief)
{
    const struct contention *contention = evidence->contention;
    if (!keep_majority(evidence, holder_of))
        keep_majority(evidence, family_of);
    struct crowd holders = {0};
    for (unsigned index = 0; index < evidence->stacks->len; index++) {
        const struct held_stack *held = evidence->stacks->pdata[index];
        census_add(contention->census, &holders, held->holder, held->time_us);
    }
    double share = (double)evidence->time_us / (double)contest->time_us;
    if (contest->cause == CAUSE_JOIN)
        g_string_append(text,
                        share < NEARLY_ALL ? "threads to exit, most of all " : "the exit of ");
    else if (share < NEARLY_ALL)
        g_string_append_printf(text, ", held for %s of that by ", figure_share(share).text);
    else
        g_string_append(text, ", held by ");
    append_crowd(text, contention->census, &holders);
    append_function(text, contention->profile, common_function(evidence), brief);
    if (!keep_majority(evidence, activity_of))
        return;
    uint32_t activity = ((const struct held_stack *)evidence->stacks->pdata[0])->activity;
    if (activity < CAUSE_LIMIT)
        g_string_append_printf(text, ", which waited %s", waits_for[activity]);
}

char *contest_verdict(const struct contention *contention, uint32_t row, bool brief)
{
    const struct contest *contest = contest_at(contention, row);
    const struct profile_object *object = profile_object(contention->profile, contest->object);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    struct evidence evidence = {contention, stacks, 0};
    for (uint32_t number = contest->first_held_stack; number < contest->held_stacks_end; number++) {
        struct held_stack *held =
            &g_array_index(contention->held_stacks, struct held_stack, number);
        if (held->holder) {
            g_ptr_array_add(stacks, held);
            evidence.time_us += held->time_us;
        }
    }
    GString *text = g_string_new(NULL);
    append_crowd(text, contention->census, &contest->waiters);
    g_string_append_printf(text, " waited %s for %s", figure_us(contest->time_us).text,
                           contest->cause == CAUSE_JOIN && evidence.time_us ? "" : object->name);
    if (evidence.time_us) {
        append_holders(text, &evidence, contest, brief);
    } else {
        append_function(text, contention->profile,
                        profile_frame(contention->profile, contest->frame)->function, brief);
        g_string_append(text, contest->cause == CAUSE_JOIN ? ""
                              : object->lock == LOCK_RWLOCK
                                  ? "; readers held it, and it does not record which"
                                  : "; its holder is not known");
    }
    return g_string_free(text, false);
}

char *wait_verdict(const struct profile *profile, const struct census *census,
                   const struct wait_group *group, bool brief)
{
    GString *text = g_string_new(NULL);
    append_crowd(text, census, &group->threads);
    if (group->cause == CAUSE_SLEEP)
        g_string_append_printf(text, " slept %s", figure_us(group->time_us).text);
    else
        g_string_append_printf(text, " waited %s %s", figure_us(group->time_us).text,
                               waits_for[group->cause]);
    if (*group->object_name && group->cause != CAUSE_JOIN)
        g_string_append_printf(text, " (%s)", group->object_name);
    g_autofree char *site = site_name(profile, group->stack, brief);
    if (group->cause != CAUSE_CORE && !frame_function(profile, group->frame)->is_label)
        g_string_append_printf(text, " in %s", site);
    return g_string_free(text, false);
}
