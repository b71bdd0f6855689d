/* The lines in V8's jitdump files. */
#include "sampler/target/modules/jitdump.h"
#include "tests/support/testing.h"

#define PATH "/srv/shop/lib/orders.js"

enum {
    ADDRESS = 0x10000,
    V8_SHIFT = 0x40,
};

static struct jitdump dump;

#define APPEND(record, type, ...)                                                                  \
    g_byte_array_append(record, (const void *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* The function has lines 7 and 9, and both of their entries have these bytes for a path. */
static struct jit_code parse(const char *name, const char *path, size_t path_bytes)
{
    g_autoptr(GByteArray) record = g_byte_array_new();
    jitdump_clear(&dump);
    APPEND(record, uint32_t, 0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0, 0, 0, 0);
    jitdump_parse(&dump, record->data, record->len);

    APPEND(g_byte_array_set_size(record, 0), uint64_t, 2, 0, ADDRESS, 2);
    for (uint64_t index = 0; index < 2; index++) {
        APPEND(record, uint64_t, ADDRESS + V8_SHIFT + 8 * index, 7 + 2 * index);
        g_byte_array_append(record, (const void *)path, path_bytes);
    }
    jitdump_parse(&dump, record->data, record->len);

    APPEND(g_byte_array_set_size(record, 0), uint64_t, 0, 0, 0, ADDRESS, ADDRESS, 16, 0);
    g_byte_array_append(record, (const void *)name, strlen(name) + 1);
    return jitdump_parse(&dump, record->data, record->len);
}

#define parse_literal(name, path) parse(name, path, sizeof(path))

static void expect_lines(struct jit_code code)
{
    assert_non_null(code.file);
    assert_string_equal(code.file, PATH);
    assert_int_equal(code.line_count, 2);
    assert_int_equal(code.lines[1].offset, 8);
    assert_int_equal(code.lines[1].line, 9);
}

TEST(a_path_that_malloc_has_overwritten_is_taken_from_the_name)
{
    expect_lines(parse_literal("JS:*total " PATH ":6:3", PATH));
    expect_lines(parse_literal("JS:*total " PATH ":6:3", "\x11\x04\0\0\0\0\0\0garbage!ders.js"));
    expect_lines(parse_literal("LazyCompile:*total " PATH ":6", "text\0\0\0\0garbage!ders.js"));
    expect_lines(parse_literal("JS:*get total " PATH ":6:3", "text\0\0\0\0garbage!ders.js"));
}

TEST(a_damaged_path_of_another_file_gives_no_lines)
{
    assert_null(
        parse_literal("JS:*total " PATH ":6:3", "\x11\x04\0\0\0\0\0\0garbage!arts.js").file);
}

TEST(baseline_code_has_no_lines)
{
    assert_null(parse_literal("JS:^total " PATH ":6:3", PATH).file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_that_malloc_has_overwritten_is_taken_from_the_name),
        cmocka_unit_test(a_damaged_path_of_another_file_gives_no_lines),
        cmocka_unit_test(baseline_code_has_no_lines),
    };
    return run_test_group(tests);
}
