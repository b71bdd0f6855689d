/* The tables of system calls, against the kernel's headers. */
#include "lib/arch/aarch64/aarch64.h"
#include "lib/arch/x86/x86.h"
#include "tests/support/binaries.h"

/* The headers may be newer or older than the table. Each has at least this many calls. */
#define FEWEST_CALLS 290

static void expect_names(const struct architecture *architecture, const char *header,
                         const char *options)
{
    g_auto(GStrv) words = g_strsplit_set(
        shell(scratch_printf(
            "calls() { cc -E -P -imacros %s %s \"$@\" -; };"
            "calls -dM </dev/null | sed -n 's/^#define __NR_\\(\\w*\\) .*/\\1 __NR_\\1/p' |"
            "  calls | grep -x '\\w* [0-9][0-9]*' | grep -v '^syscalls \\|^arch_specific'",
            header, options)),
        " \n", -1);
    unsigned count = 0;
    for (char **word = words; word[0] && word[1]; word += 2) {
        uint64_t number = g_ascii_strtoull(word[1], NULL, 10);
        if (number < CALL_NUMBER_LIMIT && architecture->call_names[number]) {
            assert_string_equal(architecture->call_names[number], word[0]);
            count++;
        }
    }
    assert_between(count, FEWEST_CALLS, CALL_NUMBER_LIMIT);
}

TEST(x86_has_the_kernels_numbers)
{
    require_architecture("x86_64");
    expect_names(&architecture_x86_64, "asm/unistd_64.h", "");
    expect_names(&architecture_i386, "asm/unistd_32.h", "");
}

TEST(aarch64_has_the_kernels_generic_numbers)
{
    expect_names(&architecture_aarch64, "asm-generic/unistd.h",
                 "-D__ARCH_WANT_RENAMEAT -D__ARCH_WANT_NEW_STAT -D__ARCH_WANT_SET_GET_RLIMIT "
                 "-D__ARCH_WANT_SYS_CLONE3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(x86_has_the_kernels_numbers),
        scratch_test(aarch64_has_the_kernels_generic_numbers),
    };
    return run_test_group(tests);
}
