/* Modules that are not a whole, plain file at a path, or not for long. */
#include <inttypes.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/observe.h"

/* `program OPTIONS` builds ./program, and `library NAME OPTIONS` builds NAME.so. */
#define BUILD                                                                                      \
    "program() { gcc -D_GNU_SOURCE -O2 -g \"$@\" -o program $SOURCES/naming/relocating.c; };"      \
    "library() { n=$1; shift; gcc -D_GNU_SOURCE -O2 -g -shared -fPIC -nostdlib -Wl,-e,enter "      \
    "-DLIBRARY=$n "                                                                                \
    "\"$@\" -o $n.so $SOURCES/naming/relocating.c; };"                                             \
    "store() { dd status=none conv=notrunc bs=4096 if=$1 of=archive seek=$2; };"
#define WHOLE "^_start;.*;main;"
#define OWN_CODE WHOLE "own_code;count$"

static struct child *record_until(struct child *target, const char *stack)
{
    struct child *recorder = start(STOPFRAME, "record", "-p", target->pid_text);
    await_stack("cpu", stack);
    return recorder;
}

/* Runs the script once the recording has ended, and the target has too. */
static void check_after(const char *script, const char *stack)
{
    shell(script);
    assert_true(folded_share(folded_report("stopframe.rec", "cpu"), stack) > 0);
    struct child *lines = run(STOPFRAME, "report", "--view", "lines", "--no-source");
    assert_matches(lines->output, "relocating\\.c:\\d+ +count");
    assert_string_equal(lines->errors, "");
}

static void record_briefly(const char *const *command, const char *stack)
{
    struct child *target = start_ready(command);
    end_recorder(record_until(target, stack));
    child_expect(target, 0);
}

static void check_archive(const char *options)
{
    shell(scratch_printf(BUILD "program; library first %s; library second %s; echo index >archive;"
                               "store first.so 48; store second.so 1024; rm *.so",
                         options, options));
    struct child *target =
        start_ready(ARGUMENTS("./program", "members", "archive", "0x30000", "0x400000"));
    struct child *recorder = record_until(target, WHOLE "enter;first;count$");
    await_stack("cpu", WHOLE "enter;second;count$");
    end_recorder(recorder);
    const char *modules = run(STOPFRAME, "report", "--view", "modules")->output;
    assert_matches(modules, "archive@0x30000 +found");
    assert_matches(modules, "archive@0x400000 +found");
}

TEST(libraries_in_an_archive_are_modules)
{
    check_archive("");
    check_after("rm archive", WHOLE "enter;second;count$");
}

TEST(so_are_large_ones_without_a_build_id)
{
    check_archive("-DLARGE -Wl,--build-id=none");
}

TEST(so_are_those_whose_segments_share_pages)
{
    require_programs("ld.lld");
    check_archive("-fuse-ld=lld");
}

TEST(code_that_was_moved_keeps_its_module)
{
    for (const char *const *way = ARGUMENTS("move", "move-to-memfd"); *way; way++) {
        shell(BUILD "rm -f stopframe.rec; program");
        record_briefly(ARGUMENTS("./program", *way), OWN_CODE);
    }
}

/* No header leads to its unwind table. */
TEST(a_static_program_without_section_headers_has_whole_stacks_and_functions)
{
    require_architecture("x86_64");
    shell(BUILD
          "program -m32 -static -Wl,--no-eh-frame-hdr 2>&1; cp program reference;"
          "erase() { dd status=none conv=notrunc bs=4 count=1 if=/dev/zero of=program seek=$1; };"
          "erase 8; erase 12"); /* e_shoff, and e_shnum with e_shstrndx */
    const char *stack = "^program";
    for (const char *const *name = ARGUMENTS("_start", "main", "own_code"); *name; name++)
        stack =
            scratch_printf("%s.*\\+0x%" PRIx64 "\\b", stack, address_of("reference", *name, NULL));
    record_briefly(ARGUMENTS("./program", "stay"), stack);
}

TEST(a_library_in_anonymous_memory_is_known_by_its_build_id)
{
    shell(BUILD "program; library first");
    record_briefly(ARGUMENTS("./program", "anonymous", "first.so"), WHOLE "enter;.*\\+0x\\w+$");
    const char *id = build_id_of("first.so");
    shell(scratch_printf("mkdir -p debug/%s; mv first.so debug/%s/debuginfo", id, id));
    assert_matches(run(STOPFRAME, "report", "--debug-dir", "debug", "-f", "folded")->output,
                   WHOLE "enter;first;count ");
}

/* Without these capabilities, only the target's descriptor leads to the file. */
static void check_nameless_file(const char *way)
{
    require_programs("setpriv");
    shell(BUILD "program; library first");
    struct child *target = start_ready(ARGUMENTS("./program", way, "first.so"));
    shell("rm first.so");
    const char *const *command =
        ARGUMENTS("setpriv", "--bounding-set=-sys_admin,-checkpoint_restore", STOPFRAME, "record",
                  "-p", target->pid_text);
    struct child *recorder = child_start(geteuid() == 0 ? command : command + 2);
    await_stack("cpu", WHOLE "enter;first(;count)?$");
    end_recorder(recorder);
    child_expect(target, 0);
    check_after("", WHOLE "enter;first;count$");
}

TEST(a_library_in_a_memfd_keeps_its_lines)
{
    check_nameless_file("memfd");
}

TEST(so_does_one_in_a_file_without_a_name)
{
    check_nameless_file("tmpfile");
}

TEST(a_program_that_is_deployed_anew_and_exits_keeps_its_lines)
{
    shell(BUILD "program -DLARGE");
    struct child *target = start_ready(ARGUMENTS("./program", "stay"));
    struct child *recorder = record_until(target, OWN_CODE);
    shell(BUILD "rm program; program -O1");
    child_expect(target, 0);
    assert_matches(child_expect(recorder, 0)->errors, "hottest: .* count$");
    check_after("", OWN_CODE);
    assert_matches(run(STOPFRAME, "report", "--view", "modules")->output, "program +recorded");
    assert_true(g_ascii_strtoull(shell("stat -c %s stopframe.rec"), NULL, 10) < 100000);
}

TEST(so_does_one_that_is_rebuilt_after_the_recording)
{
    shell(BUILD "program");
    record_briefly(ARGUMENTS("./program", "stay"), OWN_CODE);
    const char *with_file = run(STOPFRAME, "report", "--view", "lines", "-f", "csv")->output;
    check_after(BUILD "program -O1", OWN_CODE);
    assert_string_equal(run(STOPFRAME, "report", "--view", "lines", "-f", "csv")->output,
                        with_file);
}

TEST(so_does_one_whose_debug_file_goes_with_it)
{
    shell(BUILD "program; objcopy --only-keep-debug program symbols; strip program;"
                "objcopy --add-gnu-debuglink=symbols program");
    record_briefly(ARGUMENTS("./program", "stay"), OWN_CODE);
    check_after("rm program symbols", OWN_CODE);
}

TEST(dump_shows_the_lines_of_a_deleted_program)
{
    shell(BUILD "program -DLARGE");
    struct child *target = start_ready(ARGUMENTS("./program", "stay"));
    shell("rm program");
    assert_matches(run(STOPFRAME, "dump", "-p", target->pid_text)->output,
                   "main .*relocating\\.c:\\d+");
}

/* The lines come while it runs, so they outlast a recorder that is killed, and later files too. */
TEST(each_file_of_a_series_has_the_lines_that_it_needs)
{
    shell(BUILD "program -DLARGE");
    struct child *target = start_ready(ARGUMENTS("./program", "stay"));
    shell("rm program");
    struct child *recorder =
        start(STOPFRAME, "record", "-p", target->pid_text, "--rotate", "1s", "-o", "part.rec");
    const char *count = scratch_printf("for part in part*.rec; do %s report -f folded $part | "
                                       "grep -m 1 ';own_code;count ' || true; done 2>&- | wc -l",
                                       STOPFRAME);
    await(g_ascii_strtoull(shell(count), NULL, 10) >= 2);
    end_recorder(recorder);
}

TEST(lines_that_are_not_all_there_are_left_out_with_a_warning)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    uint64_t inlined = emit(recording, RECORD_FUNCTION,
                            .function = {1, .source_name = "step", .file = "/a.c", .line = 3});
    for (uint64_t levels = 2; levels <= 3; levels++) {
        uint64_t address = 0x100 * levels;
        uint64_t real = emit(recording, RECORD_FUNCTION,
                             .function = {1, address, 1, levels == 2 ? "whole" : "cut"});
        uint64_t location = emit(recording, RECORD_LOCATION, .location = {1, real});
        synthetic_run(recording, synthetic_frame(recording, 0, location), 10);
        emit(recording, RECORD_LINE, .line = {1, address, 0, levels});
        emit(recording, RECORD_LINE, .line = {1, address, 1, levels, inlined, 4});
    }
    synthetic_end(recording);
    struct child *report = run(STOPFRAME, "report", "-f", "folded");
    assert_matches(report->output, "\\Acut \\d+\nwhole;step \\d+\n\\z");
    assert_contains(report->errors, "the recording has only some of its lines");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(libraries_in_an_archive_are_modules),
        scratch_test(so_are_large_ones_without_a_build_id),
        scratch_test(so_are_those_whose_segments_share_pages),
        scratch_test(code_that_was_moved_keeps_its_module),
        scratch_test(a_static_program_without_section_headers_has_whole_stacks_and_functions),
        scratch_test(a_library_in_anonymous_memory_is_known_by_its_build_id),
        scratch_test(a_library_in_a_memfd_keeps_its_lines),
        scratch_test(so_does_one_in_a_file_without_a_name),
        scratch_test(a_program_that_is_deployed_anew_and_exits_keeps_its_lines),
        scratch_test(so_does_one_that_is_rebuilt_after_the_recording),
        scratch_test(so_does_one_whose_debug_file_goes_with_it),
        scratch_test(dump_shows_the_lines_of_a_deleted_program),
        scratch_test(each_file_of_a_series_has_the_lines_that_it_needs),
        scratch_test(lines_that_are_not_all_there_are_left_out_with_a_warning),
    };
    return run_test_group(tests);
}
