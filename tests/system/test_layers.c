/* scripts/check-layers, on a small source tree that keeps or breaks each of its rules. */
#include <unistd.h>

#include "tests/support/child.h"

#define CHECK_LAYERS (SOURCE_DIRECTORY "/scripts/check-layers")

static void add(const char *path, const char *text)
{
    g_mkdir_with_parents(scratch_keep(g_path_get_dirname(path)), 0700);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    if (g_str_has_suffix(path, ".c"))
        run("cc", "-c", "-iquote.", "-iquoteinclude", path, "-o",
            scratch_printf("%.*so", (int)strlen(path) - 1, path));
}

static void make_valid_tree(void)
{
    add("lib/base/clock.h", "int now(void);\n");
    add("lib/base/clock.c", "#include \"lib/base/clock.h\"\nint now(void) { return 0; }\n");
    add("include/sampler.h", "/* Part of sampler/. */\nint sample(void);\n");
    add("sampler/batch.h", "#include \"lib/base/clock.h\"\n");
    add("sampler/sampler.c", "#include \"sampler/batch.h\"\nint sample(void) { return now(); }\n");
    add("symbolize/views/view.h", "#include \"lib/base/clock.h\"\n");
    add("cli/main.c", "#include \"sampler.h\"\nint main(void) { return sample(); }\n");
    assert_string_equal(run(CHECK_LAYERS, ".")->errors, "");
}

static void expect_refusal(const char *path, const char *text, const char *reason)
{
    add(path, text);
    assert_contains(run_expecting(1, CHECK_LAYERS, ".")->errors, reason);
    unlink(path);
}

TEST(a_dependency_on_a_higher_layer_is_refused)
{
    make_valid_tree();
    expect_refusal("lib/base/up.h", "#include \"sampler/batch.h\"\n",
                   "sampler/ is above lib/base/");
    expect_refusal("sampler/tracer/up.h", "#include \"sampler.h\"\n",
                   "sampler/ is above sampler/tracer/");
    expect_refusal("lib/base/up.c", "int sample(void);\nint up(void) { return sample(); }\n",
                   "lib/base/up.c: calls sampler/sampler.c");
}

TEST(the_two_halves_are_kept_apart)
{
    make_valid_tree();
    expect_refusal("symbolize/views/across.h", "#include \"sampler/batch.h\"\n", "share only lib/");
    expect_refusal("sampler/across.h", "#include \"symbolize/views/view.h\"\n", "is above");
    expect_refusal("cli/inside.h", "#include \"sampler/batch.h\"\n", "only through include/");
    expect_refusal("include/stray.h", "#include \"lib/base/clock.h\"\n", "in no layer");
}

TEST(a_circle_is_refused)
{
    make_valid_tree();
    add("sampler/one.h", "#include \"sampler/batch.h\"\n");
    expect_refusal("sampler/batch.c", "#include \"sampler/one.h\"\n", "sampler/one");
    add("sampler/ping.c", "int pong(void);\nint ping(void) { return pong(); }\n");
    expect_refusal("sampler/pong.c", "int ping(void);\nint pong(void) { return ping(); }\n",
                   "sampler/ping");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_dependency_on_a_higher_layer_is_refused),
        scratch_test(the_two_halves_are_kept_apart),
        scratch_test(a_circle_is_refused),
    };
    return run_test_group(tests);
}
