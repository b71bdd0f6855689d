#include "symbolize/analysis/concurrency/lanes.h"

#include <math.h>

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"
#include "symbolize/profile/weighed_rows.h"
#include "symbolize/profile/weights/account_range.h"

enum {
    WORK_CLASSES = 4
};

/* What the threads of a shared lane have in common. */
struct likeness {
    const char *stem;
    uint32_t work_class;
    uint32_t is_main;
};

uint64_t thread_use_alive_us(const struct thread_use *use)
{
    uint64_t alive_us = 0;
    for (int activity = ACTIVITY_WORK; activity < ACTIVITY_LIMIT; activity++)
        alive_us += use->activity_us[activity];
    return alive_us;
}

double thread_use_work_share(const struct thread_use *use)
{
    return MIN((double)use->work_us / MAX(thread_use_alive_us(use), 1), 1);
}

static void add_legacy_part(struct thread_use *use, const struct lanes *lanes, uint32_t number,
                            uint64_t time_us)
{
    const struct profile_sample *sample = profile_sample(lanes->profile, number);
    use->activity_us[lanes->activities[number]] += time_us;
    if (lanes->activities[number] != ACTIVITY_WORK || time_us == 0)
        return;
    double part = (double)time_us / sample->duration_us;
    use->work_us += llround(part * lanes->cpu_us[number]);
    use->core_wait_us += llround(part * sample->weight_us[MODE_WAIT]);
}

static void add_times(struct thread_use *use, enum activity activity, uint64_t cpu_us,
                      uint64_t core_wait_us)
{
    use->activity_us[activity] += cpu_us + core_wait_us;
    if (activity == ACTIVITY_WORK) {
        use->work_us += cpu_us;
        use->core_wait_us += core_wait_us;
    }
}

/* Adds a part of a sample's duration, as the accounts divide it. */
static void add_part(struct thread_use *use, const struct lanes *lanes, uint32_t number,
                     uint64_t offset_us, uint64_t time_us)
{
    const struct profile_sample *sample = profile_sample(lanes->profile, number);
    if (!thread_has_accounts(lanes->profile, sample->thread)) {
        add_legacy_part(use, lanes, number, time_us);
        return;
    }
    struct interval interval = interval_of_row(sample);
    uint64_t from_us = interval.time_us + offset_us;
    struct account_range part = {from_us, .to_us = from_us + time_us};
    account_range_measure(&part, &interval);
    enum activity seen = lanes->activities[number], missed = lanes->missed[number];
    add_times(use, sample_is_awake(sample) ? seen : missed, part.within_us[TIME_ON_CORE],
              part.within_us[TIME_CORE_WAIT]);
    use->activity_us[sample_is_awake(sample) ? missed : seen] += part.within_us[TIME_BLOCKED];
}

/* Totals go by the weights, so that they agree with every other view. */
static void add_whole(struct thread_use *use, const struct lanes *lanes, uint32_t number)
{
    const struct profile_sample *sample = profile_sample(lanes->profile, number);
    if (!thread_has_accounts(lanes->profile, sample->thread))
        add_legacy_part(use, lanes, number, sample->duration_us);
    else if (!sample_is_lifelong(lanes->profile, sample))
        add_times(use, lanes->activities[number], sample->weight_us[MODE_CPU],
                  sample->weight_us[MODE_WAIT]);
}

/* Between two ticks a thread is taken to have worked, or waited, as it was last seen to. */
static uint8_t *find_missed(const struct profile *profile, const uint8_t *activities)
{
    uint8_t *missed = g_new0(uint8_t, profile->samples->len);
    g_autofree uint32_t *last_awake = g_new0(uint32_t, profile->threads->len);
    g_autofree uint32_t *last_asleep = g_new0(uint32_t, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        bool is_awake = sample_is_awake(sample);
        uint32_t unlike = (is_awake ? last_asleep : last_awake)[sample->thread];
        missed[number] = unlike ? activities[unlike] : is_awake ? ACTIVITY_WAITING : ACTIVITY_WORK;
        (is_awake ? last_awake : last_asleep)[sample->thread] = number;
    }
    return missed;
}

/* "worker-*" for "worker-12". Free it with g_free. */
static char *stem_of(const char *name)
{
    GString *stem = g_string_new(NULL);
    for (; *name; name++)
        if (!g_ascii_isdigit(*name))
            g_string_append_c(stem, *name);
        else if (!g_ascii_isdigit(name[1]))
            g_string_append_c(stem, '*');
    return g_string_free(stem, false);
}

static struct likeness likeness_of(struct lanes *lanes, uint32_t number,
                                   const struct thread_use *use)
{
    const struct profile_thread *thread = profile_thread(lanes->profile, number);
    double share = (double)use->activity_us[ACTIVITY_WORK] / thread_use_alive_us(use);
    return (struct likeness){
        .stem = text_pool_take(lanes->names, stem_of(thread->name)),
        .work_class = (uint32_t)ceil(share * (WORK_CLASSES - 1) - 0.05),
        .is_main = thread->tid == profile_process(lanes->profile, thread->process)->pid,
    };
}

static struct lane *lane_at(const struct lanes *lanes, unsigned index)
{
    return &g_array_index(lanes->rows, struct lane, index);
}

/* Returns its lane's number, from 1. Without an index of likenesses, each thread has its own. */
static uint32_t place_thread(struct lanes *lanes, struct row_index *index, uint32_t thread,
                             const struct thread_use *use)
{
    const char *name = profile_thread(lanes->profile, thread)->name;
    struct likeness likeness = likeness_of(lanes, thread, use);
    uint32_t number = index ? row_index_add(index, &likeness) : lanes->rows->len + 1;
    if (number > lanes->rows->len)
        g_array_append_vals(lanes->rows, &(struct lane){thread, .name = name}, 1);
    struct lane *lane = lane_at(lanes, number - 1);
    lane->thread_count++;
    if (lane->name != name)
        lane->name = likeness.stem;
    return number;
}

/* By thread, its lane's number or 0. Free it with g_free. */
static uint32_t *place_threads(struct lanes *lanes, unsigned limit)
{
    const struct profile *profile = lanes->profile;
    g_autofree struct thread_use *uses = g_new0(struct thread_use, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        add_whole(&uses[sample->thread], lanes, number);
    }
    unsigned count = 0;
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        count += thread_use_alive_us(&uses[thread]) > 0;

    g_autoptr(GArray) likenesses = rows_create(sizeof(struct likeness));
    struct row_index *index = row_index_create(likenesses, sizeof(struct likeness));
    uint32_t *places = g_new0(uint32_t, profile->threads->len);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        if (thread_use_alive_us(&uses[thread]) > 0)
            places[thread] =
                place_thread(lanes, limit && count > limit ? index : NULL, thread, &uses[thread]);
    row_index_destroy(index);
    return places;
}

static void link_samples(struct lanes *lanes, const uint32_t *places)
{
    for (uint32_t number = 1; number < lanes->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(lanes->profile, number);
        if (!places[sample->thread] || sample->left_out)
            continue;
        struct lane *lane = lane_at(lanes, places[sample->thread] - 1);
        add_whole(&lane->use, lanes, number);
        lanes->next_samples[number] = lane->first_sample;
        lane->first_sample = number;
    }
}

static int compare_work(const void *left_pointer, const void *right_pointer)
{
    uint64_t left = ((const struct lane *)left_pointer)->use.work_us;
    uint64_t right = ((const struct lane *)right_pointer)->use.work_us;
    return (left < right) - (left > right);
}

static int compare_threads(const void *left_pointer, const void *right_pointer)
{
    const struct lane *left = left_pointer, *right = right_pointer;
    return (left->thread > right->thread) - (left->thread < right->thread);
}

static void keep_busiest(struct lanes *lanes, unsigned limit)
{
    g_array_sort(lanes->rows, compare_work);
    for (unsigned index = limit; index < lanes->rows->len; index++)
        lanes->omitted_threads += lane_at(lanes, index)->thread_count;
    g_array_sort(g_array_set_size(lanes->rows, limit), compare_threads);
}

struct lanes *lanes_create(const struct profile *profile, unsigned limit)
{
    struct lanes *lanes = g_new(struct lanes, 1);
    *lanes = (struct lanes){
        .profile = profile,
        .rows = g_array_new(false, false, sizeof(struct lane)),
        .activities = sample_activities(profile),
        .cpu_us = cpu_while_lasting(profile),
        .next_samples = g_new0(uint32_t, profile->samples->len),
        .starts_us = g_new0(uint64_t, profile->recordings->len),
        .names = text_pool_create(),
    };
    lanes->missed = find_missed(profile, lanes->activities);
    lanes->elapsed_us = profile_line_up(profile, lanes->starts_us);
    g_autofree uint32_t *places = place_threads(lanes, limit);
    link_samples(lanes, places);
    if (limit && lanes->rows->len > limit)
        keep_busiest(lanes, limit);
    return lanes;
}

void lanes_destroy(struct lanes *lanes)
{
    g_array_unref(lanes->rows);
    g_free(lanes->activities);
    g_free(lanes->missed);
    g_free(lanes->cpu_us);
    g_free(lanes->next_samples);
    g_free(lanes->starts_us);
    text_pool_destroy(lanes->names);
    g_free(lanes);
}

static uint64_t position_us(const struct lanes *lanes, const struct profile_sample *sample)
{
    const struct profile *profile = lanes->profile;
    uint32_t recording =
        profile_process(profile, profile_thread(profile, sample->thread)->process)->recording;
    return lanes->starts_us[recording] + sample->time_unix_us -
           profile_recording(profile, recording)->start.unix_time_us;
}

struct thread_use *lane_parts(const struct lanes *lanes, const struct lane *lane, unsigned count)
{
    struct thread_use *parts = g_new0(struct thread_use, count);
    for (uint32_t number = lane->first_sample; number; number = lanes->next_samples[number]) {
        const struct profile_sample *sample = profile_sample(lanes->profile, number);
        uint64_t start_us = position_us(lanes, sample), end_us = start_us + sample->duration_us;
        for (unsigned part = (unsigned __int128)start_us * count / MAX(lanes->elapsed_us, 1);
             part < count && start_us < end_us; part++) {
            uint64_t next_us =
                MIN(end_us, (unsigned __int128)lanes->elapsed_us * (part + 1) / count);
            add_part(&parts[part], lanes, number, sample->duration_us - (end_us - start_us),
                     next_us - start_us);
            start_us = next_us;
        }
    }
    return parts;
}
