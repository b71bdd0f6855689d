#include <inttypes.h>
#include <string.h>
#include <zstd.h>

#include "lib/record/format.h"
#include "lib/record/reader/reader.h"
#include "lib/record/rotation/renumber.h"
#include "tests/support/synthetic.h"

struct outcome {
    const char *records; /* a line for each */
    const char *failure; /* NULL after success */
    struct recording_extent extent;
};

static void describe(void *lines, const struct record *record)
{
    g_string_append_printf(lines, "%d", record->type);
    for (const struct field_layout *field = record_layouts[record->type]; field->kind; field++) {
        if (field->kind == FIELD_NUMBER)
            g_string_append_printf(lines, " %" PRIu64, *field_number(record, field));
        else
            g_string_append_printf(lines, " '%s'", *field_text(record, field) ?: "");
    }
    g_string_append_c(lines, '\n');
}

static struct outcome read_file(const char *path)
{
    struct outcome outcome = {0};
    GString *lines = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!recording_read(path, (struct record_sink){describe, lines}, &outcome.extent, &error))
        outcome.failure = scratch_printf("%s", error->message);
    outcome.records = scratch_keep(g_string_free(lines, false));
    return outcome;
}

static struct outcome read_bytes(const void *bytes, size_t length)
{
    write_bytes_to("bytes.rec", bytes, length);
    return read_file("bytes.rec");
}

static bool is_damaged(struct outcome outcome)
{
    return outcome.failure || outcome.extent.damage.places > 0;
}

/* Small numbers and large ones are equally likely. */
static uint64_t any_number(GRand *random, int bits)
{
    uint64_t number = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return number >> (64 - bits) >> g_rand_int_range(random, 0, bits);
}

static const char *any_text(GRand *random)
{
    size_t length = g_rand_int_range(random, 0, 50) ? any_number(random, 6) : RECORD_MAX_TEXT_BYTES;
    char *text = scratch_keep(g_malloc0(length + 1));
    for (size_t index = 0; index < length; index++)
        text[index] = (char)g_rand_int_range(random, 1, 256);
    return text;
}

static struct record any_record(GRand *random, const uint64_t *counts)
{
#define UP_TO(last) (uint64_t) g_rand_int_range(random, 0, (int)(last) + 1)
    switch (UP_TO(7)) {
    case 0:
        return (struct record){RECORD_TICK, .tick = {any_number(random, 30), UP_TO(3), UP_TO(1)}};
    case 1:
        return (struct record){RECORD_MODULE,
                               .module = {UP_TO(MODULE_ANONYMOUS), any_text(random), "0a1b",
                                          any_number(random, 64), any_number(random, 64)}};
    case 2:
        return (struct record){
            RECORD_FUNCTION, .function = {1, any_number(random, 63), UP_TO(999), any_text(random)}};
    case 3:
        return (struct record){
            RECORD_LOCATION, .location = {UP_TO(counts[RECORD_MODULE]), 0, any_number(random, 64)}};
    case 4:
        return (struct record){RECORD_STACK, .stack = {1 + UP_TO(counts[RECORD_LOCATION] - 1),
                                                       UP_TO(counts[RECORD_STACK]), UP_TO(2)}};
    case 5:
        return (struct record){RECORD_CALL, .call = {any_text(random)}};
    case 6:
        return (struct record){RECORD_THREAD, .thread = {1, 1, UP_TO(99999), any_text(random)}};
    default:
        return (struct record){RECORD_SAMPLE,
                               .sample = {1, UP_TO(THREAD_STOPPED), UP_TO(counts[RECORD_STACK]),
                                          any_number(random, 30), any_number(random, 30),
                                          any_number(random, 30), UP_TO(counts[RECORD_CALL])}};
    }
#undef UP_TO
}

TEST(random_records_come_back_as_written)
{
    for (unsigned seed = 1; seed <= 12; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) written = g_string_new(NULL);
        struct synthetic *recording = synthetic_begin("random.rec");
        synthetic_location(recording, "first");
        for (unsigned count = 0; count < 150 * seed * seed; count++) {
            struct record record = any_record(random, recording->counts);
            describe(written, &record);
            synthetic_add(recording, record);
            if (seed % 2 && g_rand_int_range(random, 0, 200) == 0)
                synthetic_flush(recording);
        }
        synthetic_end(recording);
        describe(written, &(struct record){.type = RECORD_END});
        struct outcome outcome = read_file("random.rec");
        assert_null(outcome.failure);
        assert_false(outcome.extent.cut_off);
        assert_true(g_str_has_suffix(outcome.records, written->str));
    }
}

TEST(very_compressible_content_is_padded_enough)
{
    struct synthetic *recording = synthetic_begin("same.rec");
    const char *name = scratch_keep(g_strnfill(RECORD_MAX_TEXT_BYTES, 'x'));
    for (int count = 0; count < 500; count++)
        emit(recording, RECORD_CALL, .call = {name});
    synthetic_end(recording);
    struct outcome outcome = read_file("same.rec");
    assert_null(outcome.failure);
    assert_false(outcome.extent.cut_off);
    assert_between(strlen(outcome.records), 500 * RECORD_MAX_TEXT_BYTES,
                   501 * RECORD_MAX_TEXT_BYTES);
    assert_between(outcome.extent.file_bytes, 200000, 250000);
}

enum {
    FRAMES = 4
};

struct specimen {
    const char *bytes;
    size_t length;
    size_t frame_ends[FRAMES];
    const char *records[FRAMES]; /* up to the end of each frame */
};

static struct specimen make_specimen(void)
{
    struct specimen specimen;
    struct synthetic *recording = synthetic_begin("specimen.rec");
    for (int frame = 0; frame < FRAMES; frame++) {
        synthetic_run(recording, synthetic_stack(recording, "main;work;work;work;leaf"), 1000);
        (frame < FRAMES - 1 ? synthetic_flush : synthetic_end)(recording);
        specimen.bytes = scratch_read("specimen.rec", &specimen.length);
        specimen.frame_ends[frame] = specimen.length;
        specimen.records[frame] = read_file("specimen.rec").records;
    }
    return specimen;
}

static const char *records_within(const struct specimen *specimen, size_t length)
{
    for (int frame = FRAMES - 1; frame >= 0; frame--)
        if (specimen->frame_ends[frame] <= length)
            return specimen->records[frame];
    return "";
}

TEST(every_prefix_gives_its_whole_frames)
{
    struct specimen specimen = make_specimen();
    for (size_t length = 1; length < RECORDING_HEADER_BYTES; length++)
        assert_string_equal(read_bytes(specimen.bytes, length).failure,
                            "bytes.rec ends within its header");
    for (size_t length = RECORDING_HEADER_BYTES; length <= specimen.length; length++) {
        struct outcome outcome = read_bytes(specimen.bytes, length);
        assert_false(is_damaged(outcome));
        assert_int_equal(outcome.extent.cut_off, length < specimen.length);
        assert_string_equal(outcome.records, records_within(&specimen, length));
    }
}

TEST(zeros_after_any_prefix_are_a_cut)
{
    struct specimen specimen = make_specimen();
    for (size_t length = RECORDING_HEADER_BYTES; length <= specimen.length; length++) {
        size_t padded = length % 100 ? 4096 : 5 << 20;
        g_autofree char *bytes = memcpy(g_malloc0(padded), specimen.bytes, length);
        struct outcome outcome = read_bytes(bytes, padded);
        assert_false(is_damaged(outcome));
        assert_true(g_str_has_prefix(outcome.records, records_within(&specimen, length)));
        bytes[padded - 1] = 1;
        assert_true(is_damaged(read_bytes(bytes, padded)));
    }
}

TEST(a_flipped_bit_is_noticed_and_spares_the_other_frames)
{
    struct specimen specimen = make_specimen();
    char *bytes = scratch_keep(g_memdup2(specimen.bytes, specimen.length));
    size_t noticed = 0;
    for (size_t bit = 0; bit < 8 * specimen.length; bit++) {
        size_t byte = bit / 8;
        bytes[byte] ^= 1 << bit % 8;
        struct outcome outcome = read_bytes(bytes, specimen.length);
        bytes[byte] ^= 1 << bit % 8;
        assert_true(g_str_has_prefix(outcome.records, records_within(&specimen, byte)));
        assert_true(is_damaged(outcome) || outcome.extent.cut_off ||
                    g_str_equal(specimen.records[FRAMES - 1], outcome.records));
        noticed += is_damaged(outcome);
        if (byte == RECORDING_MAGIC_BYTES)
            continue; /* another version */
        assert_null(outcome.failure);
        assert_true(byte >= specimen.frame_ends[FRAMES - 2] || !outcome.extent.cut_off);
    }
    assert_between(noticed, 0.95 * 8 * specimen.length, 8 * specimen.length);
}

TEST(damage_is_named_by_the_offset_of_its_frame)
{
    struct specimen specimen = make_specimen();
    char *bytes = scratch_keep(g_memdup2(specimen.bytes, specimen.length));
    bytes[specimen.frame_ends[1] - 1] ^= 1;
    struct recording_damage damage = read_bytes(bytes, specimen.length).extent.damage;
    assert_int_equal(damage.places, 1);
    assert_int_equal(damage.first_offset, specimen.frame_ends[0]);
    assert_int_equal(damage.skipped_bytes, specimen.frame_ends[1] - specimen.frame_ends[0]);
    assert_string_equal(damage.first_fault, "a frame does not match its checksum");
    assert_int_equal(damage.lost_us, 1000);
}

/* A header and `frames` copies of a frame, made without the writer. `without` is turned off. */
static struct outcome read_content(const void *content, size_t length, int frames,
                                   ZSTD_cParameter without)
{
    g_autoptr(GString) file = g_string_new_len(RECORDING_MAGIC "\1\0\0\0", RECORDING_HEADER_BYTES);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(compressor, without, 0);
    char frame[4096];
    size_t frame_bytes = ZSTD_compress2(compressor, frame, sizeof frame, content, length);
    ZSTD_freeCCtx(compressor);
    assert_false(ZSTD_isError(frame_bytes));
    while (frames-- > 0)
        g_string_append_len(file, frame, frame_bytes);
    return read_bytes(file->str, file->len);
}

#define read_literal(content) read_content(content, sizeof(content) - 1, 1, ZSTD_c_dictIDFlag)

TEST(unknown_types_and_fields_are_skipped)
{
    struct outcome outcome = read_literal("\1\0"
                                          "\x63\3abc"
                                          "\2\6\7\1\0\xff\xff\xff"
                                          "\x12\0");
    assert_null(outcome.failure);
    assert_string_equal(outcome.records, "1 0 0 0 0 0 '' '' 0 0 0\n2 7 1 0\n18 0\n");
}

TEST(malformed_records_are_refused)
{
    assert_contains(read_literal("\2\0").failure, "lacks a start record");
    assert_contains(read_literal("\1\5\0").failure, "runs past the end");
    assert_contains(read_literal("\1\1\x80").failure, "a number has no end");
    assert_contains(read_literal("\1\n\xff\xff\xff\xff\xff\xff\xff\xff\xff\2").failure, "64 bits");
    assert_contains(read_literal("\1\0\x0e\2ab").failure, "a text has no end");
    char long_call[4 + RECORD_MAX_TEXT_BYTES + 2] = "\x0e\x82\x80\x01";
    memset(long_call + 4, 'x', RECORD_MAX_TEXT_BYTES + 1);
    assert_contains(read_content(long_call, sizeof long_call, 1, ZSTD_c_dictIDFlag).failure,
                    "a text is longer");
}

TEST(frames_must_be_checked_and_bounded)
{
    enum {
        MOST = RECORDING_MAX_FRAME_CONTENT_BYTES
    };
    const char *zeros = scratch_keep(g_malloc0(MOST + 2));
    assert_contains(read_content("\1\0", 2, 1, ZSTD_c_checksumFlag).failure, "no checksum");
    assert_contains(read_content("\1\0", 2, 1, ZSTD_c_contentSizeFlag).failure, "state its size");
    assert_null(read_content(zeros, MOST, 1, ZSTD_c_dictIDFlag).failure);
    assert_contains(read_content(zeros, MOST + 2, 1, ZSTD_c_dictIDFlag).failure, "holds more");
    assert_contains(read_content(zeros, MOST, 2, ZSTD_c_dictIDFlag).failure, "for its size");
}

/* Each follows one process, thread, module, function of 256 bytes, location and stack. */
static const struct {
    const char *complaint;
    struct record records[2];
} broken_rules[] = {
    {"starts a second time", {{.type = RECORD_START}}},
    {"records follow its end", {{.type = RECORD_END}, {.type = RECORD_TICK}}},
    {"thread 2 is not defined", {{RECORD_LOCK, .lock = {1, .holder = 2}}}},
    {"not a valid offset in a lock", {{RECORD_LOCK, .lock = {1, 4, LOCK_RWLOCK, 8}}}},
    {"not a valid kind of lock", {{RECORD_LOCK, .lock = {1, 4, LOCK_KIND_LIMIT}}}},
    {"not a valid reason", {{RECORD_END, .end = {9}}}},
    {"impossibly large", {{RECORD_TICK, .tick = {1}}, {RECORD_TICK, .tick = {UINT64_MAX}}}},
    {"impossibly large",
     {{RECORD_THREAD, .thread = {2, 1}}, {RECORD_TICK, .tick = {RECORDING_MAX_TOTAL}}}},
    {"impossibly large", {{RECORD_SAMPLE, .sample = {1, .cpu_us = UINT64_MAX}}}},
    {"impossibly large", {{RECORD_COST, .cost = {UINT64_MAX}}}},
    {"process 3 is not defined", {{RECORD_PROCESS, .process = {3}}}},
    {"process 2 is not defined", {{RECORD_PROCESS, .process = {2, .parent = 2}}}},
    {"process 0 is not defined", {{.type = RECORD_PROCESS_CPU}}},
    {"process 2 is not defined", {{RECORD_MAPPING, .mapping = {2}}}},
    {"process 2 is not defined", {{RECORD_OBJECT, .object = {.process = 2}}}},
    {"process 1 is used after its end",
     {{RECORD_PROCESS_END, .process_end = {1}}, {RECORD_SAMPLE, .sample = {1}}}},
    {"thread 3 is not defined", {{RECORD_THREAD, .thread = {3, 1}}}},
    {"changes its process", {{RECORD_PROCESS, .process = {2}}, {RECORD_THREAD, .thread = {1, 2}}}},
    {"thread 1 is used after its end",
     {{RECORD_THREAD_END, .thread_end = {1}}, {RECORD_SAMPLE, .sample = {1}}}},
    {"not a valid kind of module", {{RECORD_MODULE, .module = {7}}}},
    {"not hexadecimal", {{RECORD_MODULE, .module = {.build_id = "../x"}}}},
    {"module 2 is not defined", {{RECORD_FUNCTION, .function = {2}}}},
    {"size of a function", {{RECORD_FUNCTION, .function = {1, UINT64_MAX, 2}}}},
    {"function 2 is not defined", {{RECORD_LOCATION, .location = {1, 2}}}},
    {"outside its function", {{RECORD_LOCATION, .location = {1, 1, 256}}}},
    {"location 0 is not defined", {{.type = RECORD_STACK}}},
    {"distance to a caller", {{RECORD_STACK, .stack = {1, 2}}}},
    {"end of a stack", {{RECORD_STACK, .stack = {1, 0, STACK_END_LIMIT}}}},
    {"thread state", {{RECORD_SAMPLE, .sample = {1, THREAD_STATE_LIMIT}}}},
    {"stack 2 is not defined", {{RECORD_SAMPLE, .sample = {1, .stack = 2}}}},
    {"call 1 is not defined", {{RECORD_SAMPLE, .sample = {1, .call = 1}}}},
    {"object 1 is not defined", {{RECORD_SAMPLE, .sample = {1, .object = 1}}}},
    {"location 2 is not defined", {{RECORD_SAMPLE, .sample = {1, .wchan = 2}}}},
    {"thread 0 is not defined", {{.type = RECORD_SAMPLE}}},
    {"age of a sample", {{RECORD_SAMPLE, .sample = {1, .age_us = RECORDING_MAX_TOTAL + 1}}}},
    {"not a valid flag", {{RECORD_SAMPLE, .sample = {1, .backs_off = 2}}}},
    {"impossibly large", {{RECORD_SAMPLE, .sample = {1, .period_us = UINT64_MAX}}}},
    {"impossibly large",
     {{RECORD_SAMPLE, .sample = {1, .core_wait_us = RECORDING_MAX_TOTAL}},
      {RECORD_THREAD_END, .thread_end = {1, .core_wait_us = 1}}}},
    {"impossibly large", {{RECORD_RESUME, .resume = {UINT64_MAX}}}},
    {"impossibly large", {{RECORD_STEAL, .steal = {1, RECORDING_MAX_TOTAL, 1}}}},
    {"process 1 is used after its end",
     {{RECORD_PROCESS_END, .process_end = {1}}, {RECORD_PROCESS, .process = {1}}}},
    {"process 1 is used after its end",
     {{RECORD_PROCESS_END, .process_end = {1}}, {RECORD_THREAD, .thread = {2, 1}}}},
    {"thread 1 is used after its end",
     {{RECORD_THREAD_END, .thread_end = {1}}, {RECORD_THREAD_END, .thread_end = {1}}}},
    {"not a valid process id", {{RECORD_PROCESS, .process = {2, INT32_MAX + UINT64_C(1)}}}},
    {"not a valid architecture", {{RECORD_PROCESS, .process = {2, .architecture = 99}}}},
    {"not a valid kind of object", {{RECORD_OBJECT, .object = {OBJECT_KIND_LIMIT, 1}}}},
    {"module 2 is not defined", {{RECORD_OBJECT, .object = {.process = 1, .module = 2}}}},
    {"module 2 is not defined", {{RECORD_MAPPING, .mapping = {1, 2}}}},
    {"size of a mapping", {{RECORD_MAPPING, .mapping = {1, 1, UINT64_MAX, 1}}}},
    {"process 2 is not defined", {{RECORD_UNMAPPING, .unmapping = {2}}}},
    {"process 2 is not defined", {{RECORD_CGROUP, .cgroup = {2}}}},
    {"quota or its period is 0", {{RECORD_QUOTA, .quota = {.quota_us = 1}}}},
    {"count of throttled periods", {{RECORD_QUOTA, .quota = {1, "", 1, 1, 1, 2}}}},
};

TEST(records_that_break_a_rule_are_refused)
{
    for (size_t index = 0; index < G_N_ELEMENTS(broken_rules); index++) {
        struct synthetic *recording = synthetic_begin("broken.rec");
        synthetic_stack(recording, "main");
        for (int step = 0; step < 2 && broken_rules[index].records[step].type; step++)
            synthetic_add(recording, broken_rules[index].records[step]);
        synthetic_cut(recording);
        assert_contains(read_file("broken.rec").failure ?: "", broken_rules[index].complaint);
    }
}

TEST(a_stack_may_be_as_deep_as_the_limit_and_no_deeper)
{
    struct synthetic *recording = synthetic_begin("deep.rec");
    uint64_t stack = synthetic_stack(recording, "main");
    while (stack < RECORD_MAX_STACK_DEPTH)
        stack = synthetic_frame(recording, stack, 1);
    synthetic_flush(recording);
    assert_null(read_file("deep.rec").failure);
    synthetic_frame(recording, stack, 1);
    synthetic_end(recording);
    assert_contains(read_file("deep.rec").failure, "deeper than 16384");
}

TEST(every_list_of_fields_has_its_end)
{
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++)
        assert_int_equal(record_layouts[type][RECORD_MAX_FIELDS].kind, FIELD_NONE);
}

/* A field that is skipped in the table, or listed out of order, would be lost or swapped. */
TEST(the_table_lists_each_struct_in_order_and_without_gaps)
{
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++) {
        size_t offset = offsetof(struct record, start), dependencies = 0;
        for (const struct field_layout *field = record_layouts[type]; field->kind; field++) {
            assert_int_equal(field->offset, offset);
            offset += sizeof(uint64_t);
            dependencies += is_definition(field->refers_to);
        }
        assert_true(dependencies <= MAX_DEPENDENCIES);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_list_of_fields_has_its_end),
        cmocka_unit_test(the_table_lists_each_struct_in_order_and_without_gaps),
        scratch_test(random_records_come_back_as_written),
        scratch_test(very_compressible_content_is_padded_enough),
        scratch_test(every_prefix_gives_its_whole_frames),
        scratch_test(zeros_after_any_prefix_are_a_cut),
        scratch_test(a_flipped_bit_is_noticed_and_spares_the_other_frames),
        scratch_test(damage_is_named_by_the_offset_of_its_frame),
        scratch_test(unknown_types_and_fields_are_skipped),
        scratch_test(malformed_records_are_refused),
        scratch_test(frames_must_be_checked_and_bounded),
        scratch_test(records_that_break_a_rule_are_refused),
        scratch_test(a_stack_may_be_as_deep_as_the_limit_and_no_deeper),
    };
    return run_test_group(tests);
}
