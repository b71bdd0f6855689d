#include "symbolize/profile/profile.h"

#include "lib/base/compare.h"
#include "lib/base/labels.h"
#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"

const char *const time_mode_names[] = {"cpu", "wall", "wait", NULL};

uint32_t profile_add_label(struct profile *profile, const char *label)
{
    const char *empty = text_pool_add(profile->texts, "");
    struct profile_function function = {
        .name = text_pool_add(profile->texts, label),
        .file_name = empty,
        .symbol = empty,
        .parameters = empty,
        .file = empty,
        .unit = empty,
        .namesake = profile->functions->len,
        .is_label = true,
    };
    function.plain_name = function.brief = function.name;
    uint32_t number = rows_append(profile->functions, &function);
    uint32_t frame =
        rows_append(profile->frames, &(struct profile_frame){.function = number, .file = empty});
    return rows_append(profile->locations,
                       &(struct profile_location){
                           .symbol = empty, .first_frame = frame, .frame_count = 1, .unit = empty});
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
        .names = rows_create(sizeof(struct profile_name)),
        .modules = rows_create(sizeof(struct profile_module)),
        .functions = rows_create(sizeof(struct profile_function)),
        .frames = rows_create(sizeof(struct profile_frame)),
        .locations = rows_create(sizeof(struct profile_location)),
        .stacks = rows_create(sizeof(struct profile_stack)),
        .calls = rows_create(sizeof(const char *)),
        .objects = rows_create(sizeof(struct profile_object)),
        .samples = rows_create(sizeof(struct profile_sample)),
        .holds = rows_create(sizeof(struct profile_hold)),
        .pauses = rows_create(sizeof(struct profile_pause)),
        .goroutines = rows_create(sizeof(struct profile_goroutine)),
        .core_files = rows_create(sizeof(struct record_core_file)),
        .usages = g_array_new(false, false, sizeof(struct usage_row)),
        .cgroups = g_array_new(false, false, sizeof(struct cgroup_row)),
        .quotas = g_array_new(false, false, sizeof(struct quota_row)),
        .steals = g_array_new(false, false, sizeof(struct steal_row)),
        .requests = g_array_new(false, false, sizeof(struct profile_requests)),
        .file_locks = g_array_new(false, false, sizeof(struct profile_file_lock)),
        .saved_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                             (GDestroyNotify)g_hash_table_unref),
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
    g_array_index(profile->calls, const char *, 0) = empty;
    *profile_object(profile, 0) =
        (struct profile_object){.name = empty, .file_system = empty, .peer.name = empty};
    *profile_name(profile, 0) = (struct profile_name){empty, empty, empty, empty};
    profile_process(profile, 0)->program = profile_process(profile, 0)->title =
        profile_process(profile, 0)->role = empty;
    add_fixed_rows(profile, LABEL_TRUNCATED);
    add_fixed_rows(profile, LABEL_UNSAMPLED);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    GArray *tables[] = {
        profile->recordings, profile->processes,  profile->threads,   profile->modules,
        profile->functions,  profile->frames,     profile->locations, profile->stacks,
        profile->calls,      profile->objects,    profile->samples,   profile->holds,
        profile->pauses,     profile->usages,     profile->cgroups,   profile->quotas,
        profile->steals,     profile->goroutines, profile->requests,  profile->file_locks,
        profile->core_files, profile->names,
    };
    for (size_t index = 0; index < G_N_ELEMENTS(tables); index++)
        g_array_unref(tables[index]);
    g_hash_table_unref(profile->saved_lines);
    text_pool_destroy(profile->texts);
    g_free(profile);
}

struct definition_table profile_definitions(const struct profile *profile, enum record_type type)
{
    switch (type) {
    case RECORD_MODULE:
        return (struct definition_table){profile->modules,
                                         offsetof(struct profile_module, file_status)};
    case RECORD_LOCATION:
        return (struct definition_table){profile->locations,
                                         offsetof(struct profile_location, first_frame)};
    case RECORD_STACK:
        return (struct definition_table){profile->stacks, sizeof(struct profile_stack)};
    case RECORD_CALL:
        return (struct definition_table){profile->calls, sizeof(const char *)};
    case RECORD_OBJECT:
        return (struct definition_table){profile->objects, offsetof(struct profile_object, lock)};
    default:
        return (struct definition_table){0};
    }
}

uint32_t profile_define(struct profile *profile, enum record_type type, struct row_index *index,
                        const void *row)
{
    return index ? row_index_add(index, row)
                 : rows_append(profile_definitions(profile, type).rows, row);
}

uint64_t profile_weight_us(const struct profile *profile, const struct selection *selection)
{
    uint64_t total_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++)
        total_us += sample_weight_us(profile_sample(profile, number), selection);
    return total_us;
}

static int compare_starts(const void *left_number, const void *right_number, void *profile)
{
    uint64_t left = profile_recording(profile, *(const uint32_t *)left_number)->start.unix_time_us;
    uint64_t right =
        profile_recording(profile, *(const uint32_t *)right_number)->start.unix_time_us;
    return COMPARE(left, right);
}

uint64_t profile_line_up(const struct profile *profile, uint64_t *starts_us)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        g_array_append_val(order, number);
    g_array_sort_with_data(order, compare_starts, (void *)profile);
    uint64_t elapsed_us = 0, reached_us = 0;
    for (unsigned rank = 0; rank < order->len; rank++) {
        uint32_t number = g_array_index(order, uint32_t, rank);
        const struct profile_recording *recording = profile_recording(profile, number);
        uint64_t from_us = MAX(reached_us, recording->start.unix_time_us);
        starts_us[number] = elapsed_us - (from_us - recording->start.unix_time_us);
        reached_us = MAX(from_us, recording->start.unix_time_us + recording->duration_us);
        elapsed_us += reached_us - from_us;
    }
    return elapsed_us;
}

uint64_t profile_elapsed_us(const struct profile *profile)
{
    g_autofree uint64_t *starts_us = g_new(uint64_t, profile->recordings->len);
    return profile_line_up(profile, starts_us);
}
