/* An AArch64 kernel runs 32-bit ARM programs too. They are refused, and never stopped. */
#include <elf.h>
#include <sys/stat.h>

#include "tests/support/binaries.h"
#include "tests/support/observe.h"

#define PROGRAM "./arm32"
#define REFUSAL "it is built for 32-bit ARM, an architecture that is not supported"

enum {
    BASE = 0x10000
};

/* It says that it is ready, and then computes until it is killed. */
static void write_program(void)
{
    require_architecture("aarch64");
    struct image {
        Elf32_Ehdr header;
        Elf32_Phdr segment;
        uint32_t code[6];
        char text[8];
    } image = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, 1},
                   .e_type = ET_EXEC,
                   .e_machine = EM_ARM,
                   .e_version = EV_CURRENT,
                   .e_entry = BASE + offsetof(struct image, code),
                   .e_phoff = offsetof(struct image, segment),
                   .e_flags = EF_ARM_EABI_VER5 | EF_ARM_ABI_FLOAT_HARD,
                   .e_ehsize = sizeof image.header,
                   .e_phentsize = sizeof image.segment,
                   .e_phnum = 1},
        .segment = {PT_LOAD, 0, BASE, BASE, sizeof image, sizeof image, PF_R | PF_X, BASE},
        /* mov r0, #1; adr r1, text; mov r2, #6; mov r7, #__NR_write; svc #0; b . */
        .code = {0xe3a00001, 0xe28f100c, 0xe3a02006, 0xe3a07004, 0xef000000, 0xeafffffe},
        .text = "ready\n",
    };
    assert_true(g_file_set_contents(PROGRAM, (const char *)&image, sizeof image, NULL));
    assert_int_equal(chmod(PROGRAM, 0755), 0);
}

static void require_running_it(void)
{
    write_program();
    if (child_finish(start("setarch", "linux32", "true"))->status != 0)
        skip_because("this processor runs no 32-bit code");
}

TEST(a_launch_is_refused_before_the_program_runs)
{
    write_program();
    struct child *refused = run_expecting(125, STOPFRAME, "record", "--", PROGRAM);
    assert_contains(refused->errors, "cannot sample " PROGRAM ", so it was not run: " REFUSAL);
    assert_string_equal(refused->output, "");
}

TEST(an_attach_is_refused_by_every_command)
{
    require_running_it();
    const char *pid = start_target(PROGRAM)->pid_text;
    assert_contains(run_expecting(1, STOPFRAME, "record", "-p", pid)->errors, REFUSAL);
    assert_contains(run_expecting(1, STOPFRAME, "dump", "-p", pid)->errors, REFUSAL);
    assert_contains(run_expecting(1, STOPFRAME, "doctor", "-p", pid)->output, "32-bit ARM");
    assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
}

static double sleeps_of(pid_t pid)
{
    return number_after(scratch_read(scratch_printf("/proc/%d/status", pid), NULL),
                        "\nvoluntary_ctxt_switches:");
}

TEST(after_an_exec_the_program_is_left_alone_and_the_user_is_told)
{
    require_running_it();
    struct child *target = start("sh", "-c", "echo waiting; read line; exec " PROGRAM);
    child_await_output(target, "waiting");
    struct child *recorder = attach(target, EVERY_TICK);
    await_ticks(1);
    child_send(target, "\n");
    await_stack("cpu", "^\\[unsampled");
    child_await_output(target, "ready");
    await_ticks(read_facts(RECORDING).totals.ticks + 10);
    double sleeps = sleeps_of(target->pid);
    await_ticks(read_facts(RECORDING).totals.ticks + 100);
    assert_between(sleeps_of(target->pid), sleeps, sleeps); /* a stop would count as one */
    assert_contains(end_recorder(recorder)->errors,
                    scratch_printf("process %d could not be read: " REFUSAL, target->pid));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_launch_is_refused_before_the_program_runs),
        scratch_test(an_attach_is_refused_by_every_command),
        scratch_test(after_an_exec_the_program_is_left_alone_and_the_user_is_told),
    };
    return run_test_group(tests);
}
