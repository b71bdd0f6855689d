/* What every test program includes: cmocka, and assertions that show the values on failure. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* failure.h has one of its own */

#include "lib/base/failure.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* Runs an array of tests: those whose names match one of the shell patterns in $ONLY, if that is
 * set, and none of those in $EXCEPT. */
#define run_test_group(tests) run_chosen_tests(tests, G_N_ELEMENTS(tests), NULL, NULL)
int run_chosen_tests(const struct CMUnitTest *tests, size_t count, CMFixtureFunction setup,
                     CMFixtureFunction teardown);

/* Ends the test. Unlike cmocka's own, the compiler knows that it does not return. */
#define fail_test(...) (print_error(__VA_ARGS__), _fail(__FILE__, __LINE__), __builtin_abort())

#define skip_because(reason) (print_message("skipped: %s\n", reason), skip())

#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)
#define assert_matches(text, pattern) check_matches(text, pattern, __FILE__, __LINE__)
#define assert_between(value, low, high) check_between(#value, value, low, high, __FILE__, __LINE__)

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);
/* In pattern, ^ and $ match at each line. */
void check_matches(const char *text, const char *pattern, const char *file, int line);
void check_between(const char *name, double value, double low, double high, const char *file,
                   int line);
