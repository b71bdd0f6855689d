/* A made-up stream, stored whole and in parts, so that the two can be compared. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/record/reader/reader.h"
#include "lib/record/rotation/store.h"
#include "tests/support/observe.h"
#include "tests/support/synthetic.h"

enum {
    TICKS = 600,
    TICK_US = 10000,
    MUTEX = 0x5000,
};

struct stream {
    struct recording_store *store;
    uint64_t counts[RECORD_TYPE_LIMIT];
};

static uint64_t put_record(struct stream *stream, struct record record)
{
    store_add(stream->store, &record);
    return ++stream->counts[record.type];
}
#define put(...) put_record(stream, (struct record){__VA_ARGS__})

static uint64_t put_stack(struct stream *stream, const char *name)
{
    uint64_t module = put(RECORD_MODULE, .module = {MODULE_FILE, "/nowhere/app", "ab"});
    for (uint64_t depth = 0; depth < 2; depth++) {
        uint64_t function =
            put(RECORD_FUNCTION, .function = {module, 16 * depth, 16, depth ? name : "main"});
        put(RECORD_STACK, .stack = {put(RECORD_LOCATION, .location = {module, function}), depth});
    }
    return stream->counts[RECORD_STACK];
}

/* Thread 1 holds a lock and thread 2 waits for it, and neither ever moves. */
static void put_sleepers(struct stream *stream)
{
    put(RECORD_START, .start = {1000000000, TICK_US * 1000, .host = "", .version = ""});
    put(RECORD_PROCESS, .process = {1, 100, .name = "app", .command = "app"});
    put(RECORD_THREAD, .thread = {1, 1, 100, "holder"});
    put(RECORD_THREAD, .thread = {2, 1, 101, "waiter"});
    put(RECORD_SAMPLE, .sample = {1, THREAD_SLEEPING, put_stack(stream, "hold")});
    uint64_t call = put(RECORD_CALL, .call = {"futex"});
    uint64_t object = put(RECORD_OBJECT, .object = {OBJECT_FUTEX, 1, MUTEX, "the_mutex"});
    put(RECORD_SAMPLE,
        .sample = {2, THREAD_SLEEPING, put_stack(stream, "await"), .call = call, .object = object});
    put(RECORD_LOCK, .lock = {1, MUTEX, LOCK_MUTEX, 0, 1});
}

/* Beside them, one child after another works. */
static void put_life(struct stream *stream, GRand *random, uint64_t child, int ticks)
{
    put(RECORD_PROCESS, .process = {child, 200 + child, 1, .name = "job", .command = "job"});
    put(RECORD_THREAD, .thread = {child + 1, child, 200 + child, "job"});
    while (ticks-- > 0) {
        put(RECORD_TICK, .tick = {TICK_US, 1});
        if (g_rand_int_range(random, 0, 50) == 0)
            put(RECORD_FORGET);
        uint64_t stack = put_stack(stream, scratch_printf("f%u", g_rand_int(random)));
        put(RECORD_SAMPLE,
            .sample = {child + 1, THREAD_RUNNING, stack, g_rand_int_range(random, 0, TICK_US)});
        put(RECORD_PROCESS_CPU, .process_cpu = {child, TICK_US});
        put(RECORD_COST, .cost = {1});
    }
    put(RECORD_THREAD_END, .thread_end = {child + 1, 7});
    put(RECORD_PROCESS_END, .process_end = {child});
}

static struct store_status store_stream(struct store_options options)
{
    struct stream *stream = &(struct stream){store_create(&options, NULL)};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    put_sleepers(stream);
    for (int life = 0; life < TICKS / 75; life++)
        put_life(stream, random, life + 2, 75);
    put(RECORD_END, .end = {END_DURATION});
    assert_true(store_flush(stream->store, NULL));
    struct store_status status = store_status(stream->store);
    store_destroy(stream->store);
    return status;
}

static char **parts(void)
{
    glob_t found;
    assert_int_equal(glob("part-*.rec", 0, NULL, &found), 0);
    char **paths = scratch_keep(g_new0(char *, found.gl_pathc + 1));
    for (size_t index = 0; index < found.gl_pathc; index++)
        paths[index] = scratch_keep(g_strdup(found.gl_pathv[index]));
    globfree(&found);
    return paths;
}

static const char *report(const char *options, const char *files)
{
    const char *command = scratch_printf("\"$0\" report %s %s", options, files);
    return run("sh", "-c", command, STOPFRAME)->output;
}

static void expect_parts_to_equal_whole(void)
{
    static const char *const reports[] = {"-f folded", "-f folded --mode wall",
                                          "-f csv --view waits", "-f csv --view threads"};
    store_stream((struct store_options){"whole.rec"});
    for (size_t index = 0; index < G_N_ELEMENTS(reports); index++)
        assert_string_equal(report(reports[index], "$(ls -r part-*)"),
                            report(reports[index], "whole.rec"));
}

static off_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    return status.st_size;
}

TEST(parts_cut_by_time_merge_to_the_whole_in_any_order)
{
    store_stream((struct store_options){"part.rec", .rotation_us = 1000000});
    assert_true(g_strv_length(parts()) >= 6);
    expect_parts_to_equal_whole();
}

TEST(parts_cut_by_size_merge_to_the_whole_and_keep_the_limit)
{
    store_stream((struct store_options){"part", .max_bytes = 2000, .rotation_us = 100000000});
    assert_true(g_strv_length(parts()) >= 4);
    for (char **path = parts(); *path; path++)
        assert_between(size_of(*path), 24, 2000);
    expect_parts_to_equal_whole();
}

TEST(a_late_part_alone_has_the_sleepers_and_the_holder)
{
    store_stream((struct store_options){"part.rec", .rotation_us = 1000000});
    const char *folded = folded_report(parts()[4], "wall");
    assert_int_equal(folded_weight(folded, "main;hold"), 1000000);
    assert_int_equal(folded_weight(folded, "main;await"), 1000000);
    assert_matches(report("--view waits", parts()[4]), "the_mutex(.|\n)*\\bhold\\b");
}

static void describe_state(void *text, const struct record *record)
{
    if (record->type == RECORD_PROCESS)
        g_string_append_printf(text, "process %" PRIu64 " of %" PRIu64 "; ",
                               record->process.process, record->process.parent);
    else if (record->type == RECORD_MODULE)
        g_string_append_printf(text, "%s; ", record->module.path);
    else if (record->type == RECORD_MAPPING)
        g_string_append_printf(text, "module %" PRIu64 " at %" PRIu64 "; ", record->mapping.module,
                               record->mapping.start);
    else if (record->type == RECORD_CGROUP)
        g_string_append_printf(text, "%" PRIu64 " in %s; ", record->cgroup.process,
                               record->cgroup.path);
    else if (record->type == RECORD_PAUSE)
        g_string_append(text, "pause; ");
}

TEST(a_part_restates_what_still_holds_under_numbers_of_its_own)
{
    struct store_options options = {"part.rec", .rotation_us = TICK_US};
    struct stream *stream = &(struct stream){store_create(&options, NULL)};
    put(RECORD_START, .start = {1000000000, TICK_US * 1000, .host = "", .version = ""});
    for (uint64_t process = 1; process <= 3; process++)
        put(RECORD_PROCESS,
            .process = {process, 100 + process, process - 1, .name = "", .command = ""});
    put(RECORD_MAPPING,
        .mapping = {3, put(RECORD_MODULE, .module = {.path = "/gone", .build_id = ""}), 100});
    put(RECORD_MAPPING,
        .mapping = {3, put(RECORD_MODULE, .module = {.path = "/kept", .build_id = ""}), 200});
    put(RECORD_UNMAPPING, .unmapping = {3, 100});
    put(RECORD_CGROUP, .cgroup = {3, "/old"});
    put(RECORD_CGROUP, .cgroup = {3, "/new"});
    put(RECORD_PROCESS_END, .process_end = {1});
    put(RECORD_FORGET);
    put(RECORD_TICK, .tick = {TICK_US, 1});
    put(RECORD_PAUSE);
    put(RECORD_COST);
    put(RECORD_RESUME);
    assert_true(store_flush(stream->store, NULL));
    store_destroy(stream->store);
    g_autoptr(GString) text = g_string_new(NULL);
    assert_true(recording_read(parts()[1], (struct record_sink){describe_state, text},
                               &(struct recording_extent){0}, NULL));
    assert_string_equal(
        text->str, "process 1 of 0; process 2 of 1; /kept; module 1 at 200; 2 in /new; pause; ");
}

TEST(a_missing_part_is_left_out_of_the_time)
{
    store_stream((struct store_options){"part.rec", .rotation_us = 1000000});
    unlink(parts()[2]);
    assert_int_equal(folded_weight(report("-f folded --mode wall", "part-*"), "main;hold"),
                     5000000);
}

TEST(only_the_newest_files_of_this_run_are_kept)
{
    uint64_t earlier =
        store_stream((struct store_options){"part.rec", .rotation_us = 1000000}).files;
    char **paths = parts();
    store_stream((struct store_options){"part.rec", .rotation_us = 1000000, .keep = 2});
    assert_int_equal(g_strv_length(parts()), earlier + 2);
    for (char **path = parts(); *path; path++) {
        uint64_t series, part;
        recording_find_series(*path, &series, &part);
        if (!g_strv_contains((const char *const *)paths, *path))
            assert_between(part, earlier - 1, earlier);
    }
    for (; *paths; paths++)
        assert_false(read_facts(*paths).cut_off);
}

TEST(a_file_that_took_the_name_of_an_old_part_is_not_removed)
{
    struct store_options options = {"part.rec", .rotation_us = 1000000, .keep = 1};
    struct stream *stream = &(struct stream){store_create(&options, NULL)};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const char *first = parts()[0];
    assert_int_equal(rename(first, "saved.rec"), 0);
    write_bytes_to(first, "mine", 4);
    put_sleepers(stream);
    put_life(stream, random, 2, 250);
    store_destroy(stream->store);
    assert_string_equal(scratch_read(first, NULL), "mine");
    assert_int_equal(g_strv_length(parts()), 2);
    assert_int_equal(read_facts("saved.rec").end_reason, END_ROTATED);
}

TEST(a_single_file_ends_whole_just_below_any_limit)
{
    for (uint64_t limit = 1000; limit < 6000; limit += 331) {
        assert_true(store_stream((struct store_options){"one.rec", .max_bytes = limit}).full);
        assert_between(size_of("one.rec"), limit - 200, limit);
        assert_int_equal(read_facts("one.rec").end_reason, END_SIZE_LIMIT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(parts_cut_by_time_merge_to_the_whole_in_any_order),
        scratch_test(parts_cut_by_size_merge_to_the_whole_and_keep_the_limit),
        scratch_test(a_late_part_alone_has_the_sleepers_and_the_holder),
        scratch_test(a_part_restates_what_still_holds_under_numbers_of_its_own),
        scratch_test(a_missing_part_is_left_out_of_the_time),
        scratch_test(only_the_newest_files_of_this_run_are_kept),
        scratch_test(a_file_that_took_the_name_of_an_old_part_is_not_removed),
        scratch_test(a_single_file_ends_whole_just_below_any_limit),
    };
    return run_test_group(tests);
}
