/* Finding and reading source files, under names that cannot be trusted. */
#include "symbolize/analysis/lines/source_files.h"
#include "tests/support/binaries.h"

static struct file_search search;
static const char *directories[3];
static struct profile *profile;
static struct source_files *files;

static int enter(void **state)
{
    search = (struct file_search){0};
    directories[0] = NULL;
    profile = profile_create();
    files = source_files_create(profile, &search, directories);
    return scratch_enter(state);
}

static int leave(void **state)
{
    source_files_destroy(files);
    profile_destroy(profile);
    return scratch_leave(state);
}

static const char *line_of(const char *path, uint32_t line)
{
    return scratch_keep(source_file_line(source_files_find(files, path), line));
}

static const char *problem_of(const char *path)
{
    return source_files_find(files, path)->problem ?: "none";
}

TEST(the_longest_end_of_the_path_wins)
{
    shell("mkdir -p one two/net root/build/src; echo short >one/io.c; echo long >two/net/io.c;"
          "echo rooted >root/build/src/main.c; echo outside >secret.c");
    directories[0] = "one";
    directories[1] = "two";
    search.sysroots = ARGUMENTS("root");
    assert_string_equal(line_of("/build/src/net/io.c", 1), "long");
    assert_string_equal(line_of("../net/io.c", 1), "long");
    assert_string_equal(line_of("/build/src/disk/io.c", 1), "short");
    assert_string_equal(line_of("/build/src/main.c", 1), "rooted");
    assert_true(source_files_find(files, "/nowhere/../secret.c")->missing);
    assert_true(source_files_find(files, "")->missing);
}

TEST(any_text_becomes_printable_lines)
{
    shell("printf '\\357\\273\\277a\\r\\n\\tb\\tc  \\r\\n\\n\\033[2J\\377\\rlast' >odd.c;"
          "(printf x; yes é | head -n 600 | tr -d '\\n') >long.c");
    const char *const expected[] = {"", "a", "        b       c", "", "\\x1b[2J\\xff", "last", ""};
    for (uint32_t line = 0; line < G_N_ELEMENTS(expected); line++)
        assert_string_equal(line_of("odd.c", line), expected[line]);
    assert_int_equal(source_files_find(files, "odd.c")->line_count, 5);
    assert_matches(line_of("long.c", 1), "^x(é){499}\\.\\.\\.$");
}

TEST(only_regular_text_files_within_the_limit_are_read)
{
    shell("mkfifo fifo.c; truncate -s 17M huge.c; printf 'a\\0b' >binary.c; ln -s loop.c loop.c");
    assert_string_equal(problem_of("fifo.c"), "fifo.c is not a regular file");
    assert_string_equal(problem_of("/dev/zero"), "/dev/zero is not a regular file");
    assert_string_equal(problem_of("/proc/self/status"), "/proc/self/status is empty");
    assert_contains(problem_of("huge.c"), "larger than 16 MiB");
    assert_string_equal(problem_of("binary.c"), "binary.c is not a text file");
    assert_string_equal(problem_of("loop.c"), "loop.c was not found");
    assert_string_equal(line_of("fifo.c", 1), "");
}

TEST(many_names_for_a_large_file_meet_the_total_limit)
{
    shell("truncate -s 16M large.c");
    const char *path = "large.c";
    for (int count = 0; count < SOURCE_MAX_TOTAL_MIB / SOURCE_MAX_FILE_MIB; count++) {
        assert_lacks(problem_of(path), "limit");
        path = scratch_printf("./%s", path);
    }
    assert_contains(problem_of(path), "limit of 256 MiB for all source files");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_longest_end_of_the_path_wins, enter, leave),
        cmocka_unit_test_setup_teardown(any_text_becomes_printable_lines, enter, leave),
        cmocka_unit_test_setup_teardown(only_regular_text_files_within_the_limit_are_read, enter,
                                        leave),
        cmocka_unit_test_setup_teardown(many_names_for_a_large_file_meet_the_total_limit, enter,
                                        leave),
    };
    return run_test_group(tests);
}
