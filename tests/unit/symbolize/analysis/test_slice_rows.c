/* What a slice does to the rows of a profile that is put together by hand. */
#include "lib/base/row_index.h"
#include "report.h"
#include "slice.h"
#include "symbolize/analysis/slice/threshold.h"
#include "tests/support/testing.h"

static void add_sample(struct profile *profile, uint32_t first_frame, uint32_t frame_count,
                       uint64_t cpu_us)
{
    struct profile_location location = {
        .symbol = "", .first_frame = first_frame, .frame_count = frame_count};
    struct profile_stack stack = {.location = rows_append(profile->locations, &location)};
    struct profile_sample sample = {
        .weight_us[MODE_CPU] = cpu_us, .thread = 1, .stack = rows_append(profile->stacks, &stack)};
    rows_append(profile->samples, &sample);
}

static struct profile *create_profile(void)
{
    struct profile *profile = profile_create();
    rows_append(profile->threads, &(struct profile_thread){.name = "app"});
    uint32_t first_frame = profile->frames->len;
    profile_add_label(profile, "real");
    profile_add_label(profile, "outer");
    profile_add_label(profile, "inner");
    add_sample(profile, first_frame, 1, 60);
    add_sample(profile, first_frame, 2, 30);
    add_sample(profile, first_frame, 3, 10);
    return profile;
}

/* Destroys the profile. */
static void expect_folded(struct profile *profile, const char *expected)
{
    g_autofree char *text = NULL;
    size_t length;
    struct report_options options = {.format = report_format_for_path(".folded")};
    FILE *stream = open_memstream(&text, &length);
    assert_true(report_write(profile, &options, stream, NULL, NULL));
    fclose(stream);
    profile_destroy(profile);
    assert_string_equal(text, expected);
}

TEST(focus_and_ignore_see_inlined_calls)
{
    g_autoptr(GPtrArray) focus = g_ptr_array_new();
    g_autoptr(GPtrArray) ignore = g_ptr_array_new();
    g_ptr_array_add(focus, "outer");
    g_ptr_array_add(ignore, "inner");
    struct profile *profile = create_profile();
    assert_true(
        profile_slice(profile, &(struct slice){.focus = focus, .ignore = ignore}, NULL, NULL));
    expect_folded(profile, "real;outer 30\n");
}

TEST(a_threshold_keeps_the_outer_frames_of_a_location)
{
    struct profile *profile = create_profile();
    assert_true(prune_stacks(profile, 0.2, 1U << MODE_CPU, NULL));
    expect_folded(profile, "real 60\nreal;outer 30\nreal;outer;[other] 10\n");
    profile = create_profile();
    assert_true(prune_stacks(profile, 0.5, 1U << MODE_CPU, NULL));
    expect_folded(profile, "real 60\nreal;[other] 40\n");
}

TEST(a_time_range_clips_holds_and_lifetimes)
{
    struct profile *profile = profile_create();
    rows_append(profile->recordings,
                &(struct profile_recording){.start.unix_time_us = 1000, .duration_us = 100});
    rows_append(profile->processes, &(struct profile_process){.recording = 1});
    rows_append(profile->threads,
                &(struct profile_thread){.process = 1, .start_unix_us = 1030, .end_unix_us = 1100});
    rows_append(profile->samples,
                &(struct profile_sample){.time_unix_us = 1030, .duration_us = 70, .thread = 1});
    for (uint64_t time_us = 1000; time_us < 1100; time_us += 20)
        rows_append(profile->holds, &(struct profile_hold){time_us, 20, .object = 1, .thread = 1});
    assert_true(profile_slice(profile, &(struct slice){.from_us = 25, .to_us = 60}, NULL, NULL));

    const struct profile_hold expected[] = {{0}, {1025, 15, 1, 1}, {1040, 20, 1, 1}};
    assert_int_equal(profile->holds->len, G_N_ELEMENTS(expected));
    assert_memory_equal(profile->holds->data, expected, sizeof expected);
    assert_int_equal(profile_thread(profile, 1)->start_unix_us, 1030);
    assert_int_equal(profile_thread(profile, 1)->end_unix_us, 1060);
    assert_int_equal(profile_sample(profile, 1)->duration_us, 30);
    assert_int_equal(profile_elapsed_us(profile), 35);
    profile_destroy(profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(focus_and_ignore_see_inlined_calls),
        cmocka_unit_test(a_threshold_keeps_the_outer_frames_of_a_location),
        cmocka_unit_test(a_time_range_clips_holds_and_lifetimes),
    };
    return run_test_group(tests);
}
