/* report --view lines: hot lines, annotated source, and instructions. */
#include <inttypes.h>
#include <string.h>

#include "tests/support/binaries.h"
#include "tests/support/observe.h"

#define lines(...) run(STOPFRAME, "report", "--view", "lines", ##__VA_ARGS__)->output

#define CALL BY_ARCHITECTURE("call", "bl")
#define INDIRECT_CALL BY_ARCHITECTURE("call *0x10", "blr x9")
/* Where in a call a return address less one lies. */
#define IN_CALL BY_ARCHITECTURE(4, 3)

/* Each statement is one instruction, at a label. */
static const char source[] = "static inline __attribute__((always_inline)) void inner(void)\n"
                             "{\n"
                             "\t__asm__ volatile(\"in_inner: nop\");\n"
                             "}\n"
                             "void leaf(void)\n" /* line 5 */
                             "{\n"
                             "\t__asm__ volatile(\"in_leaf: nop\");\n"
                             "}\n"
                             "void outer(void)\n"
                             "{\n" /* line 10 */
                             "\t__asm__ volatile(\"in_outer: nop\");\n"
                             "\tinner();\n"
                             "\t__asm__ volatile(\"direct: " CALL " leaf\");\n"
                             "\t__asm__ volatile(\"again: " CALL " outer\");\n"
                             "\t__asm__ volatile(\"indirect: " INDIRECT_CALL "\");\n" /* line 15 */
                             "}\n"
                             "int main(void) { return 0; }\n";

static const char *symbols; /* of app, as from nm -P */

static uint64_t find_symbol(const char *name, uint64_t *bytes)
{
    const char *line = strstr(symbols, scratch_printf("\n%s ", name));
    if (!line)
        fail_test("app has no symbol %s\n", name);
    char *rest;
    uint64_t address = g_ascii_strtoull(line + strlen(name) + strlen("\n T "), &rest, 16);
    if (bytes)
        *bytes = g_ascii_strtoull(rest, NULL, 16);
    return address;
}

static uint64_t frame_at(struct synthetic *recording, uint64_t caller, const char *function,
                         const char *label, unsigned offset)
{
    uint64_t bytes, start = find_symbol(function, &bytes);
    uint64_t number =
        emit(recording, RECORD_FUNCTION, .function = {recording->module, start, bytes, function});
    uint64_t location =
        emit(recording, RECORD_LOCATION,
             .location = {recording->module, number, find_symbol(label, NULL) + offset - start});
    return synthetic_frame(recording, caller, location);
}

/* 10% on line 11, 20% inlined on line 12, 30% under line 13 and 40% under lines 14 and 15. */
static void build_and_record(const char *flags)
{
    shell("mkdir -p tree/src");
    write_bytes_to("tree/src/app.c", source, strlen(source));
    symbols = shell(scratch_printf(
        "touch -d @1 tree/src/app.c; gcc -O0 %s -o app tree/src/app.c; echo; nm -P app", flags));
    struct synthetic *recording = synthetic_begin(RECORDING);
    recording->module =
        emit(recording, RECORD_MODULE,
             .module = {MODULE_FILE, scratch_keep(g_canonicalize_filename("app", NULL)),
                        build_id_of("app")});
    synthetic_run(recording, frame_at(recording, 0, "outer", "in_outer", 0), 10000);
    synthetic_run(recording, frame_at(recording, 0, "outer", "in_inner", 0), 20000);
    uint64_t stack = frame_at(recording, 0, "outer", "direct", IN_CALL);
    synthetic_run(recording, frame_at(recording, stack, "leaf", "in_leaf", 0), 30000);
    stack = frame_at(recording, frame_at(recording, 0, "outer", "again", IN_CALL), "outer", "again",
                     IN_CALL);
    stack = frame_at(recording, stack, "outer", "indirect", IN_CALL);
    synthetic_run(recording, frame_at(recording, stack, "leaf", "in_leaf", 0), 40000);
    synthetic_end(recording);
}

TEST(lines_rank_by_self_time_and_recursion_counts_once)
{
    build_and_record("-g");
    assert_matches(lines(), "LINE +FUNCTION +MODULE\n"
                            "70.0% +70.0 ms +70.0% +app.c:7 +leaf +app\n"
                            "20.0% +20.0 ms +20.0% +app.c:3 +inner +app\n"
                            "10.0% +10.0 ms +10.0% +app.c:11 +outer +app\n"
                            " +- +- +40.0% +app.c:14 +outer +app\n"
                            " +- +- +40.0% +app.c:15 .*\n"
                            " +- +- +30.0% +app.c:13 .*\n"
                            " +- +- +20.0% +app.c:12 .*\n\\z");
    assert_matches(lines("--limit", "2"), "inner +app\n5 more lines are not shown");
    assert_matches(lines("--format", "csv"),
                   "\\Aself_share,self_us,total_share,total_us,function,module,file,line\r\n"
                   "0.7,70000,0.7,70000,leaf,app,/.*/tree/src/app.c,7\r\n");
}

TEST(source_is_annotated_from_the_definition_to_its_end)
{
    build_and_record("-g");
    const char *text = lines("--function", "outer");
    assert_matches(text, "SOURCE\n +- +- +- +9  void outer\\(void\\)\n.* 10  \\{\n"
                         "10.0% +10.0 ms +10.0% +11 {10}__asm__.*\n"
                         "20.0% +20.0 ms +20.0% +12 {10}inner\\(\\);\n"
                         " +- +- +30.0% +13 .*\n +- +- +40.0% +14 .*\n.* 15 .*\n.* 16  \\}\n"
                         "SELF includes 20.0 ms in inlined calls.*\n\\z");
    assert_lacks(text, "newer");
    assert_matches(lines("--function", "inner"), "^20.0% +20.0 ms +20.0% +3 .*in_inner");
    assert_matches(lines("--function", "er"), "(?s)\\Aouter in app: .*\ninner, inlined in app: ");
    assert_contains(
        run_expecting(1, STOPFRAME, "report", "-v", "lines", "--function", "absent")->errors,
        "no function with CPU time has 'absent'");
}

TEST(moved_or_changed_source_is_told)
{
    build_and_record("-g");
    shell("mv tree 'new home'");
    const char *text = lines("--function", "outer");
    assert_matches(text, "tree/src/app.c was not found; name its folder with --source-dir");
    assert_matches(text, "^20.0% +20.0 ms +20.0% +12$");
    assert_contains(lines("--function", "outer", "--source-dir", "new home"), "inner();");
    shell("touch -d tomorrow 'new home/src/app.c'");
    assert_contains(lines("--function", "outer", "--source-dir", "new home"), "is newer than app");
    shell("sed -i '13,$d' 'new home/src/app.c'");
    text = lines("--function", "outer", "--source-dir", "new home");
    assert_contains(text, "it ends at line 12, and the code refers to line 15");
    assert_matches(text, "40.0% +15$");
}

TEST(what_is_missing_is_named)
{
    build_and_record("");
    assert_matches(lines(), "No lines for 100.0%, in app: app has no debug info; build it with -g");
    assert_contains(lines("--function", "outer"), "app has no debug info");
    assert_matches(lines("--function", "outer", "--asm"), "^20.0% .* nop$");
    shell("objcopy --only-keep-debug app app.debug; rm app");
    assert_matches(lines("--function", "outer", "--asm"), "No instructions: /.*/app was not found");
    shell("rm app.debug; cp /bin/true app");
    assert_matches(lines("--function", "outer", "--asm"),
                   "No instructions: /.*/app is not the file that was recorded");
}

static void check_instructions(const char *flags)
{
    build_and_record(flags);
    assert_matches(lines("--function", "outer", "--asm"),
                   scratch_printf(" app.c:12  inner\\(\\);\n"
                                  ".* in inner, app.c:3  __asm__.*\n"
                                  "20.0%% +20.0 ms +20.0%% +0x%" PRIx64 " +nop\n"
                                  "(.*\n)* +- +- +30.0%% +0x\\w+ +" CALL ".? +0x%" PRIx64
                                  " <leaf>\n"
                                  ".* app.c:14 .*\n +- +- +40.0%% .* <outer>\n"
                                  ".*\n.* 40.0%% .*(call. +\\*0x10|blr +x9) <leaf>\n",
                                  find_symbol("in_inner", NULL), find_symbol("leaf", NULL)));
    const char *inlined = lines("--function", "inner", "--asm");
    assert_matches(inlined, "<outer>:\n.* app.c:3 .*\n20.0% .* nop\n");
    assert_lacks(inlined, "<leaf>");
}

TEST(instructions_lie_between_their_lines)
{
    check_instructions("-g");
}

TEST(so_they_do_on_i386)
{
    require_architecture("x86_64");
    check_instructions("-g -m32");
}

/* The addresses, and the start of each mnemonic that capstone knows: the suffixes differ. */
static void compare_with_objdump(const char *path, const char *function, unsigned least)
{
    uint64_t bytes, address = address_of(path, function, &bytes);
    record_range(path, address, 1, 1, true);
    run(STOPFRAME, "report", "-v", "lines", "--function", function, "--asm", "--limit", "0", "-o",
        "ours.txt");
    g_auto(GStrv) theirs =
        g_strsplit(shell(scratch_printf("objdump -d --no-show-raw-insn --start-address=%" PRIu64
                                        " --stop-address=%" PRIu64
                                        " %s | sed -n 's/^ *\\([0-9a-f]*\\):\t/\\1 /p'",
                                        address, address + bytes, path)),
                   "\n", -1);
    g_auto(GStrv) ours = g_strsplit(
        shell("sed -n 's/^[-0-9.% mus]*  0x\\([0-9a-f]*\\)  */\\1 /p' ours.txt"), "\n", -1);
    assert_true(g_strv_length(theirs) > least);
    assert_int_equal(g_strv_length(ours), g_strv_length(theirs));
    for (unsigned row = 0; *ours[row]; row++) {
        bool padding = strstr(ours[row], " nop") || strstr(ours[row], "(vector instruction");
        size_t start = strcspn(ours[row], " ") + 1;
        size_t length = start + (padding ? 0 : MIN(3, strcspn(ours[row] + start, " ")));
        if (strncmp(ours[row], theirs[row], length) != 0)
            fail_test("'%s', where objdump has '%s'\n", ours[row], theirs[row]);
    }
}

TEST(instructions_are_those_of_objdump)
{
    compare_with_objdump(TARGET("hot_line"), "main", 20);
}

TEST(so_they_are_on_i386)
{
    require_architecture("x86_64");
    shell("gcc -m32 -O2 -g -o narrow $SOURCES/inlined_c.c");
    compare_with_objdump("narrow", "outer", 20);
}

TEST(vector_instructions_keep_decoding_in_step)
{
    require_architecture("x86_64");
    shell("cat >vector.c <<'E'\n"
          "int main(void) { __asm__(\n"
          "\"kmovd %k1,%ecx; kmovq 0x12345(%rip),%k2; kortestd %k0,%k1; kshiftlq $3,%k1,%k2;\"\n"
          "\"vpcmpeqb (%rsi),%ymm17,%k1{%k2}; vpcmpub $1,0x40(%rdi,%rcx),%zmm16,%k1;\"\n"
          "\"vptestmb 0x1234(,%rax,4),%ymm17,%k2; vpternlogd $0xde,0x1001(%rbp),%ymm1,%ymm22;\"\n"
          "\"vpshufd $1,%zmm17,%zmm18; vzeroupper; vpdpbusd %zmm1,%zmm2,%zmm3; add $1,%eax\"); }\n"
          "E\n"
          "gcc -o vector vector.c");
    compare_with_objdump("vector", "main", 12);
}

TEST(so_do_those_that_came_after_armv8_0)
{
    require_architecture("aarch64");
    shell("cat >later.c <<'E'\n"
          "int main(void) { __asm__(\n"
          "\"bti c; paciasp; autibsp; xpaclri; retaa; ldaddal x1, x2, [x3]; swpb w1, w2, [sp];\"\n"
          "\"casa w0, w1, [x2]; caspal x0, x1, x2, x3, [x4]; ldapr x5, [x6]\"); }\n"
          "E\n"
          "gcc -march=armv8.5-a -o later later.c");
    compare_with_objdump("later", "main", 10);
}

TEST(the_hot_line_of_a_real_program_comes_first)
{
    struct child *recorder = attach(start_target(TARGET("hot_line")), EVERY_TICK, "-F", "500");
    await_stops(200);
    end_recorder(recorder);
    const char *line = shell("grep -n '/. hot ./' $SOURCES/hot_line.c | cut -d: -f1 | tr -d '\\n'");
    assert_matches(lines(), scratch_printf("MODULE\n.* hot_line.c:%s +churn ", line));
    assert_matches(lines("--function", "churn"), "^ *([7-9].|100)\\..%.* /\\* hot \\*/$");
    assert_matches(lines("--function", "churn", "--asm"), "^ *[0-9.]+% .* (decq|jne|subs|b\\.ne) ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(lines_rank_by_self_time_and_recursion_counts_once),
        scratch_test(source_is_annotated_from_the_definition_to_its_end),
        scratch_test(moved_or_changed_source_is_told),
        scratch_test(what_is_missing_is_named),
        scratch_test(instructions_lie_between_their_lines),
        scratch_test(so_they_do_on_i386),
        scratch_test(instructions_are_those_of_objdump),
        scratch_test(so_they_are_on_i386),
        scratch_test(vector_instructions_keep_decoding_in_step),
        scratch_test(so_do_those_that_came_after_armv8_0),
        scratch_test(the_hot_line_of_a_real_program_comes_first),
    };
    return run_test_group(tests);
}
