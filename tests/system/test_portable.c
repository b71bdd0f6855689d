/* Recordings of each architecture, and a core, read on whichever this is. The addresses are those
 * that objdump gives for the programs in tests/recordings/portable. */
#include "tests/support/cores.h"

#define KEPT SOURCE_DIRECTORY "/tests/recordings/portable"
#define report(machine, ...)                                                                       \
    run(STOPFRAME, "report", scratch_printf(KEPT "/%s.rec", machine), ##__VA_ARGS__)->output
#define UNSAMPLED "[- ]+"

static const char *root_of(const char *machine)
{
    return scratch_printf(KEPT "/%s", machine);
}

static const char *instructions(const char *machine, const char *root, const char *function)
{
    return report(machine, "--view", "lines", "--asm", "--function", function, "--sysroot",
                  root_of(root), "--source-dir", (KEPT));
}

TEST(stacks_and_lines_need_no_program)
{
    for (const char *const *machine = ARGUMENTS("aarch64", "x86_64"); *machine; machine++) {
        assert_matches(report(*machine), "100.0% of the CPU time is in mix(.|\n)* 100.0% whole");
        assert_matches(report(*machine, "--format", "folded"),
                       "\\A_start;run;outer;leaf;mix \\d+\n\\z");
        assert_matches(report(*machine, "--view", "lines"),
                       "^100.0% .* spin.c:6 +mix .*\n.* _start .*\n.* spin.c:12 +leaf .*\n"
                       ".* spin.c:17 +outer .*\n.* spin.c:36 +run ");
    }
}

TEST(aarch64s_instructions_come_from_its_sysroot)
{
    assert_matches(instructions("aarch64", "aarch64", "outer"),
                   "0x400214 +paciasp\n" UNSAMPLED "0x400218 +stp +x29, x30, .*\n(.*\n)+" UNSAMPLED
                   "spin.c:17  leaf\\(\\);\n" UNSAMPLED "100.0% +0x400220 +bl +0x4001e4 <leaf>\n"
                   "(.*\n)+" UNSAMPLED "0x40022c +autiasp\n(.*\n)+" UNSAMPLED "0x40023c +ret\n\\z");
    assert_matches(instructions("aarch64", "aarch64", "leaf"),
                   "in mix, spin.c:6  sink \\^= step;\n100.0% .* 0x4001f8 +ldr +w1, \\[x2\\]\n"
                   "(.*\n)+" UNSAMPLED "0x40020c +b.ne +0x4001f8 <leaf\\+0x14>$");
}

TEST(and_so_do_those_of_x86_64)
{
    assert_matches(instructions("x86_64", "x86_64", "outer"),
                   "spin.c:17  leaf\\(\\);\n" UNSAMPLED "100.0% +0x400194 +callq +0x400160 <leaf>\n"
                   "(.*\n)+" UNSAMPLED "0x4001ac +retq\n\\z");
    assert_matches(
        instructions("x86_64", "x86_64", "leaf"),
        "in mix, spin.c:6  sink \\^= step;\n100.0% .* 0x400168 +movl +0xe92\\(%rip\\), %edx\n"
        "(.*\n)+" UNSAMPLED "0x40017e +jne +0x400168 <leaf\\+0x8>$");
}

TEST(the_other_architectures_program_is_not_used)
{
    const char *refusal = "No instructions: /opt/spin is not the file that was recorded";
    assert_contains(instructions("aarch64", "x86_64", "outer"), refusal);
    assert_contains(instructions("x86_64", "aarch64", "outer"), refusal);
}

/* The leaf's caller is in the link register, and the return addresses on the stack are signed. */
TEST(a_core_of_aarch64_has_its_whole_stack)
{
    struct child *dump = dump_core((KEPT "/aarch64.core.zst"), "--sysroot", root_of("aarch64"));
    assert_string_equal(dump->errors, "");
    assert_contains(dump->output, "took SIGABRT, in mix at spin.c:6.");
    assert_matches(dump->output, "^0 +mix .*\n1 +leaf +spin.c:12 .*\n2 +outer +spin.c:17 .*\n"
                                 "3 +run +spin.c:36 .*\n4 +_start +spin\\+0x4001e3\n*\\z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(stacks_and_lines_need_no_program),
        scratch_test(aarch64s_instructions_come_from_its_sysroot),
        scratch_test(and_so_do_those_of_x86_64),
        scratch_test(the_other_architectures_program_is_not_used),
        scratch_test(a_core_of_aarch64_has_its_whole_stack),
    };
    return run_test_group(tests);
}
