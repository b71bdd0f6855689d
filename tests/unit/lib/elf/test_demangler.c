#include <string.h>

#include "lib/elf/demangler.h"
#include "tests/support/child.h"

static const char *name_of(const char *symbol)
{
    struct text_pool *texts = text_pool_create();
    struct demangler *demangler = demangler_create(texts);
    const char *name = scratch_printf("%s", demangle(demangler, text_pool_add(texts, symbol)));
    demangler_destroy(demangler);
    text_pool_destroy(texts);
    return name;
}

TEST(symbols_become_qualified_names)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"_Zebra", "_Zebra"},
        {"_ZN3geo5Shape4areaEv", "geo::Shape::area"},
        {"_ZN3geo5Shape4areaEv.cold", "geo::Shape::area"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar.llvm.123", "mycrate::foo::bar"},
        {"_Znwm@plt", "operator new@plt"},
        {"puts@plt", "puts@plt"},
        {"__shapes_MOD_total_area", "shapes::total_area"},
        {"__Pyx_MOD_x", "__Pyx_MOD_x"},
        {"runtime.goexit.abi0", "runtime.goexit"},
        {"main.(*squares).area", "main.(*squares).area"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_string_equal(name_of(cases[index][0]), cases[index][1]);
}

/* A type in which each level holds the one inside it twice. `before` substitutions precede it. */
static const char *doubling_type(int levels, int before)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *type = "1x";
    for (int level = 0; level < levels; level++) {
        int inner = before + levels + level - 1;
        type = scratch_printf("1pI%sS%c%c_E", type, digits[inner / 36], digits[inner % 36]);
    }
    return type;
}

TEST(a_symbol_that_stands_for_too_much_text_stays)
{
    assert_string_equal(name_of(scratch_printf("_Z1fI%sEvv", doubling_type(2, 1))),
                        "f<p<p<x, x>, p<x, x> > >");
    const char *bomb = scratch_printf("_Z1fI%sEvv", doubling_type(60, 1));
    assert_string_equal(name_of(bomb), bomb);
}

/* libiberty searches the whole of the first for a pack, and counts out the second's lifetimes. */
TEST(a_symbol_that_takes_forever_without_any_text_stays)
{
    const char *search = scratch_printf("_Z1fIDp%sEvv", doubling_type(60, 1));
    assert_string_equal(name_of(search), search);
    const char *count = "_RNvMINvC1a1fFGzzzzzzzzzz_EuEu1g";
    assert_string_equal(name_of(count), count);
}

TEST(a_symbol_of_many_kilobytes_is_demangled)
{
    GString *symbol = g_string_new("_Z1fI"), *name = g_string_new("f<");
    for (int index = 0; index < 1000; index++) {
        g_string_append_printf(symbol, "4t%03dIiE", index);
        g_string_append_printf(name, "%st%03d<int>", index ? ", " : "", index);
    }
    g_string_append(symbol, "Evv");
    g_string_append(name, " >");
    assert_string_equal(name_of(scratch_keep(g_string_free(symbol, false))),
                        scratch_keep(g_string_free(name, false)));
}

static const char *repeated(const char *part, int count)
{
    GString *text = g_string_new(NULL);
    while (count-- > 0)
        g_string_append(text, part);
    return scratch_keep(g_string_free(text, false));
}

TEST(deep_nesting_does_not_overflow_the_stack)
{
    const char *pointers = scratch_keep(g_strnfill(16000, 'P'));
    const char *symbols[] = {
        scratch_printf("_Z1fI%siEvv", pointers),
        scratch_printf("_RINvC1a1f%suE", pointers),
        scratch_printf("_Z1fI%si%sEvv", repeated("1aI", 4000), repeated("E", 4000)),
        scratch_printf("_Z1fI%si%sEvv", repeated("F", 8000), repeated("E", 8000)),
        scratch_printf("_Z1fIX%sLi1EEEvv", repeated("ng", 8000)),
        scratch_printf("_Z1fI%s", repeated("J", 16000)),
        scratch_printf("_Z%s", repeated("Z", 16000)),
        scratch_printf("_ZZ1fIiEv%s%sE1g", repeated("1aIiE", 1500), repeated("RT_", 2500)),
        "_RNvB_1a",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(symbols); index++)
        assert_string_equal(name_of(symbols[index]), symbols[index]);
}

TEST(many_long_names_use_up_the_budget)
{
    struct text_pool *texts = text_pool_create();
    struct demangler *demangler = demangler_create(texts);
    const char *type = doubling_type(10, 1);
    size_t bytes = 0;
    for (int count = 0; count < 20000; count++) {
        const char *symbol = text_pool_take(texts, g_strdup_printf("_Z6f%05dI%sEvv", count, type));
        bytes += strlen(demangle(demangler, symbol));
    }
    assert_between(bytes, 4 << 20, 40 << 20);
    demangler_destroy(demangler);
    text_pool_destroy(texts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(symbols_become_qualified_names),
        scratch_test(a_symbol_that_stands_for_too_much_text_stays),
        scratch_test(a_symbol_that_takes_forever_without_any_text_stays),
        scratch_test(a_symbol_of_many_kilobytes_is_demangled),
        scratch_test(deep_nesting_does_not_overflow_the_stack),
        scratch_test(many_long_names_use_up_the_budget),
    };
    return run_test_group(tests);
}
