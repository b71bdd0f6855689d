#include "symbolize/output/exports/export.h"

#include <string.h>

#include "symbolize/analysis/lookups.h"
#include "symbolize/profile/limits.h"

bool export_fits(const struct profile *profile, const char *what, uint64_t bytes, GError **error)
{
    uint64_t limit_bytes = limit_output_bytes(profile);
    return bytes <= limit_bytes ||
           fail(error,
                "the %s would take more than %s bytes, which is the limit for a recording of "
                "this size; try --view functions as text",
                what, figure_count(limit_bytes).text);
}

bool has_any_weight(const struct profile_sample *sample)
{
    return sample->weight_us[MODE_CPU] || sample->weight_us[MODE_WALL] ||
           sample->weight_us[MODE_WAIT];
}

bool is_in_own_file(const struct profile *profile, const struct profile_frame *frame)
{
    const char *slash = strrchr(frame->file, '/');
    return g_str_equal(slash ? slash + 1 : frame->file,
                       profile_function(profile, frame->function)->file_name);
}

const char *export_title(const struct profile *profile)
{
    return *first_command(profile) ? first_command(profile) : "stopframe";
}

uint64_t export_start_unix_us(const struct profile *profile)
{
    uint64_t earliest_us = 0;
    for (uint32_t number = 1; number < profile->recordings->len; number++) {
        uint64_t start_us = profile_recording(profile, number)->start.unix_time_us;
        if (start_us && (!earliest_us || start_us < earliest_us))
            earliest_us = start_us;
    }
    return earliest_us;
}

uint64_t export_interval_us(const struct profile *profile, uint32_t recording)
{
    return MAX(profile_recording(profile, recording)->start.interval_ns / 1000, 1);
}
