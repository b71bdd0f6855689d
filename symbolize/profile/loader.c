#include "profile_loader.h"

#include "lib/base/figure.h"
#include "lib/base/resources.h"
#include "lib/base/text_pool.h"
#include "lib/record/reader/reader.h"
#include "lib/record/reader/series.h"
#include "symbolize/profile/builder.h"

struct loader {
    struct profile *profile;
    struct profile_builder *builder;
    uint64_t wall_us;
    GPtrArray *warnings;
};

static void accept_record(void *builder, const struct record *record)
{
    profile_builder_add(builder, record);
}

/* While this holds, one more recording cannot make a sum overflow. */
static bool totals_are_in_range(const struct loader *loader)
{
    const struct sampling_totals *totals = &loader->profile->totals;
    uint64_t all_bits = loader->wall_us | totals->cpu_us | totals->duration_us | totals->ticks |
                        totals->dropped_ticks | totals->samples | totals->cost.profiler_cpu_us |
                        totals->cost.repaired_calls | totals->cost.unrepaired_calls;
    return all_bits < 16 * RECORDING_MAX_TOTAL;
}

static void warn_of_ending(struct loader *loader)
{
    const struct profile *profile = loader->profile;
    const struct profile_recording *recording =
        profile_recording(profile, profile->recordings->len - 1);
    if (recording->cut_off ? recording->is_damaged : recording->end_reason != END_FAILURE)
        return;
    g_ptr_array_add(loader->warnings,
                    g_strdup_printf("%s %s; reporting the %s that it holds", recording->title,
                                    recording->cut_off ? "was cut off, or is still being written"
                                                       : "ended early because its recorder failed",
                                    figure_us(recording->duration_us).text));
}

static bool load_recording(struct loader *loader, struct series *series, GError **error)
{
    const char *path = series->paths->pdata[series->next];
    struct profile *profile = loader->profile;
    uint32_t first_sample = profile->samples->len;
    struct recording_extent extent;
    profile_builder_begin_recording(loader->builder, recording_title(path));
    bool succeeded = series_read(series, (struct record_sink){accept_record, loader->builder},
                                 &extent, loader->warnings, error);
    profile_builder_end_recording(loader->builder);
    if (!succeeded)
        return false;

    const char *last_path = series->paths->pdata[series->next - 1];
    struct profile_recording *recording = profile_recording(profile, profile->recordings->len - 1);
    recording->is_damaged = extent.damage.lost_records;
    recording->lost_us = extent.damage.lost_us;
    if (last_path != path)
        recording->title =
            text_pool_take(profile->texts, g_strconcat(path, " to ", last_path, NULL));
    warn_of_ending(loader);
    profile->file_bytes += extent.file_bytes;
    for (uint32_t number = first_sample; number < profile->samples->len; number++)
        loader->wall_us += profile_sample(profile, number)->weight_us[MODE_WALL];
    return totals_are_in_range(loader) ||
           fail(error, "cannot merge %s: the recordings' times or counts are impossibly large",
                recording_title(path));
}

struct profile *profile_load(const char *const *paths, const struct file_search *search,
                             GPtrArray *warnings, GError **error)
{
    /* Without free descriptors, binaries would seem to be missing. */
    if (!resources_require_descriptors(DESCRIPTORS_TO_REPORT, error))
        return NULL;
    struct profile *profile = profile_create();
    struct loader loader = {profile, profile_builder_create(profile), .warnings = warnings};
    bool succeeded = true;
    g_autoptr(GArray) all_series = series_gather(paths);
    for (unsigned index = 0; index < all_series->len; index++) {
        struct series *series = &g_array_index(all_series, struct series, index);
        while (succeeded && series->next < series->paths->len)
            succeeded = load_recording(&loader, series, error);
    }
    if (succeeded)
        succeeded = profile_builder_finish(loader.builder, search, warnings, error);
    else
        profile_builder_destroy(loader.builder);
    if (!succeeded)
        g_clear_pointer(&profile, profile_destroy);
    return profile;
}
