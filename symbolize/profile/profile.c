#include "symbolize/profile/profile.h"

#include <stdlib.h>

#include "symbolize/names/labels.h"
#include "symbolize/tables/row_index.h"
#include "symbolize/tables/text_pool.h"

uint32_t profile_add_label(struct profile *profile, const char *label)
{
    const char *empty = text_pool_add(profile->texts, "");
    struct profile_function function = {
        .name = text_pool_add(profile->texts, label),
        .file_name = empty,
        .file = empty,
        .namesake = profile->functions->len,
        .is_label = true,
    };
    uint32_t number = rows_append(profile->functions, &function);
    uint32_t frame =
        rows_append(profile->frames, &(struct profile_frame){.function = number, .file = empty});
    return rows_append(
        profile->locations,
        &(struct profile_location){.symbol = empty, .first_frame = frame, .frame_count = 1});
}

static void add_fixed_rows(struct profile *profile, const char *label)
{
    rows_append(profile->stacks,
                &(struct profile_stack){.location = profile_add_label(profile, label)});
}

struct profile *profile_create(void)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .recordings = rows_create(sizeof(struct profile_recording)),
        .processes = rows_create(sizeof(struct profile_process)),
        .threads = rows_create(sizeof(struct profile_thread)),
        .modules = rows_create(sizeof(struct profile_module)),
        .functions = rows_create(sizeof(struct profile_function)),
        .frames = rows_create(sizeof(struct profile_frame)),
        .locations = rows_create(sizeof(struct profile_location)),
        .stacks = rows_create(sizeof(struct profile_stack)),
        .calls = rows_create(sizeof(const char *)),
        .objects = rows_create(sizeof(struct profile_object)),
        .samples = rows_create(sizeof(struct profile_sample)),
        .holds = rows_create(sizeof(struct profile_hold)),
        .texts = text_pool_create(),
    };
    const char *empty = text_pool_add(profile->texts, "");
    *profile_module(profile, 0) = (struct profile_module){
        .path = empty,
        .build_id = empty,
        .kind = MODULE_ANONYMOUS,
        .name = text_pool_add(profile->texts, LABEL_NO_MODULE),
    };
    profile->slice = empty;
    add_fixed_rows(profile, LABEL_TRUNCATED);
    add_fixed_rows(profile, LABEL_UNSAMPLED);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    GArray *tables[] = {
        profile->recordings, profile->processes, profile->threads,   profile->modules,
        profile->functions,  profile->frames,    profile->locations, profile->stacks,
        profile->calls,      profile->objects,   profile->samples,   profile->holds,
    };
    for (size_t index = 0; index < G_N_ELEMENTS(tables); index++)
        g_array_unref(tables[index]);
    text_pool_destroy(profile->texts);
    g_free(profile);
}

uint64_t profile_weight_us(const struct profile *profile, const struct selection *selection)
{
    uint64_t total_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++)
        total_us += sample_weight_us(profile_sample(profile, number), selection);
    return total_us;
}

static int compare_starts(const void *left_pointer, const void *right_pointer)
{
    uint64_t left = ((const struct profile_recording *)left_pointer)->start.unix_time_us;
    uint64_t right = ((const struct profile_recording *)right_pointer)->start.unix_time_us;
    return (left > right) - (left < right);
}

uint64_t profile_elapsed_us(const struct profile *profile)
{
    g_autoptr(GArray) recordings = g_array_copy(profile->recordings);
    g_array_sort(recordings, compare_starts);
    uint64_t elapsed_us = 0, reached_us = 0;
    for (unsigned index = 0; index < recordings->len; index++) {
        const struct profile_recording *recording =
            &g_array_index(recordings, struct profile_recording, index);
        uint64_t from_us = MAX(reached_us, recording->start.unix_time_us);
        reached_us = MAX(from_us, recording->start.unix_time_us + recording->duration_us);
        elapsed_us += reached_us - from_us;
    }
    return elapsed_us;
}
