/* Downloads of debug files, from a server of the test's own and into a cache of its own. */
#include "tests/support/binaries.h"
#include "tests/support/observe.h"

#define NAMED "^outer;middle;inner \\d+$"
#define UNNAMED "\\Aprogram\\+0x[0-9a-f]+ \\d+\n\\z"

#define fold(server, ...)                                                                          \
    run("env", "-i", urls_of(server), scratch_printf("DEBUGINFOD_CACHE_PATH=%s/cache", here()),    \
        STOPFRAME, "report", "-f", "folded", ##__VA_ARGS__)

static const char *here(void)
{
    return scratch_keep(g_get_current_dir());
}

static const char *urls_of(struct child *server)
{
    return scratch_printf("DEBUGINFOD_URLS=http://127.0.0.1:%.0f",
                          number_after(child_await_output(server, "ready"), "port"));
}

static void publish(const char *path, const char *build_id)
{
    shell(scratch_printf("mkdir -p buildid/%s; cp %s buildid/%s/debuginfo", build_id, path,
                         build_id));
}

static struct child *record_and_serve(const char *manner)
{
    shell(
        "strip -o program $TARGETS/inlined_c; objcopy --only-keep-debug $TARGETS/inlined_c debug");
    uint64_t bytes, address = address_of("debug", "outer", &bytes);
    record_range("program", address, bytes, 1, true);
    publish("debug", build_id_of("program"));
    return start_target(TARGET("debug_server"), manner);
}

static void publish_with_supplement(void)
{
    require_programs("dwz");
    shell("cp debug twin; dwz -m shared -M /nowhere/shared debug twin");
    publish("debug", build_id_of("program"));
    publish("shared", build_id_of("shared"));
    shell("rm shared");
}

static const char *requests_to(const struct child *server)
{
    return scratch_read(server->output_path, NULL);
}

TEST(a_debug_file_is_downloaded_once)
{
    struct child *server = record_and_serve("");
    struct child *report = fold(server, "--debuginfod");
    assert_matches(report->output, NAMED);
    assert_matches(report->errors, "asking debuginfod for the debug file of /.*/program$");
    assert_matches(fold(server, "--debuginfod")->output, NAMED);
    assert_matches(requests_to(server), "ready\nGET buildid/\\w+/debuginfo\n\\z");
}

TEST(a_supplement_is_downloaded_too)
{
    struct child *server = record_and_serve("");
    publish_with_supplement();
    assert_matches(fold(server, "--debuginfod")->output, NAMED);
}

TEST(the_environment_alone_asks_nothing)
{
    struct child *server = record_and_serve("");
    assert_matches(fold(server)->output, UNNAMED);
    publish_with_supplement();
    shell("cp debug program.debug");
    assert_contains(fold(server)->errors, "/nowhere/shared");
    assert_lacks(requests_to(server), "GET");
}

TEST(what_is_here_is_not_asked_for)
{
    struct child *server = record_and_serve("");
    shell("cp debug program.debug");
    assert_matches(fold(server, "--debuginfod")->output, NAMED);
    assert_lacks(requests_to(server), "GET");
}

TEST(a_download_of_another_build_is_not_used)
{
    struct child *server = record_and_serve("");
    publish(TARGET("inlined_cxx"), build_id_of("program"));
    struct child *report = fold(server, "--debuginfod");
    assert_matches(report->output, UNNAMED);
    assert_contains(report->errors, "from another build");
}

TEST(a_file_that_the_server_lacks_is_no_failure)
{
    struct child *server = record_and_serve("");
    shell("rm -r buildid");
    struct child *report = fold(server, "--debuginfod");
    assert_matches(report->output, UNNAMED);
    assert_lacks(report->errors, "warning");
    assert_contains(requests_to(server), "GET");
}

TEST(a_server_that_never_answers_costs_one_timeout)
{
    struct child *server = record_and_serve("silent");
    shell("mv stopframe.rec first.rec; strip -o second $TARGETS/inlined_cxx");
    record_range("second", 1, 1, 1, true);
    struct child *report =
        fold(server, "--debuginfod", "--debuginfod-timeout=1", "first.rec", "stopframe.rec");
    assert_contains(report->errors, "debuginfod timed out");
    assert_matches(report->output, "^second\\+0x1 ");
    assert_lacks(requests_to(server), build_id_of("second"));
    struct child *good_server = start_target(TARGET("debug_server"));
    assert_matches(fold(good_server, "--debuginfod", "first.rec")->output, NAMED);
}

TEST(a_stalled_download_shows_progress_and_ends)
{
    struct child *report =
        fold(record_and_serve("stalled"), "--debuginfod", "--debuginfod-timeout=6");
    assert_matches(report->errors, "[0-9.]+ of [0-9.]+ MB\n(.*\n)*.*debuginfod timed out");
    assert_matches(report->output, UNNAMED);
}

TEST(without_a_server_the_option_is_misuse)
{
    assert_contains(run_expecting(2, "env", "-i", STOPFRAME, "report", "--debuginfod")->errors,
                    "DEBUGINFOD_URLS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_debug_file_is_downloaded_once),
        scratch_test(a_supplement_is_downloaded_too),
        scratch_test(the_environment_alone_asks_nothing),
        scratch_test(what_is_here_is_not_asked_for),
        scratch_test(a_download_of_another_build_is_not_used),
        scratch_test(a_file_that_the_server_lacks_is_no_failure),
        scratch_test(a_server_that_never_answers_costs_one_timeout),
        scratch_test(a_stalled_download_shows_progress_and_ends),
        scratch_test(without_a_server_the_option_is_misuse),
    };
    return run_test_group(tests);
}
