/* Java's frames and threads, on Debian's JDK and on each version that `make deps` fetched. */
#include <math.h>
#include <unistd.h>

#include "tests/support/observe.h"

#define DEBIAN_JDK "/usr/lib/jvm/default-java"
#define CLASSES (BUILD_DIRECTORY "/tests/targets/java")
#define SOURCES (SOURCE_DIRECTORY "/tests/targets/java")
#define FRAME(name) "Workers\\." name " \\(Workers\\.java:[0-9]+\\)"
#define ROOT "^(clone3?|thread_start);"
#define THREAD_START ROOT "start_thread;[^;]*Thread\\.run [^;]*;"
#define WORKER "the worker with a long name"
/* So calls go through the adapters between compiled and interpreted code. */
#define INTERPRET_LAMBDAS "-XX:CompileCommand=exclude,Workers::lambda*"
#define report(...) run(STOPFRAME, "report", "--width", "0", ##__VA_ARGS__)->output
/* On one core the JVM would choose the serial collector, with which a loop has no safepoint. */
#define AS_ON_A_SERVER "-XX:+AlwaysActAsServerClassMachine"
#define start_worker(jdk, way, ...)                                                                \
    start_target(tool(jdk, "java"), AS_ON_A_SERVER, ##__VA_ARGS__, "-cp", CLASSES, "Workers", way)

enum {
    SLEEPING_THREADS = 14,
    COMPILED_CLASSES = 3,
    METHODS_A_CLASS = 6,
};

static const char *tool(const char *jdk, const char *name)
{
    const char *path = g_str_equal(jdk, "debian")
                           ? scratch_printf(DEBIAN_JDK "/bin/%s", name)
                           : scratch_printf(PROGRAMS_DIRECTORY "/openjdk-%s/bin/%s", jdk, name);
    if (access(path, X_OK) != 0)
        skip_because("`make deps test` installs this JDK only where micromamba is on PATH");
    return path;
}

static const char *replaced(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    return scratch_keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

/* The Java frames of a thread in a recording, each as "\nNAME(FILE:LINE)" or "\nNAME()". */
static const char *recorded_frames(const char *thread)
{
    const char *csv = report("dump.rec", "--view", "stacks", "--thread", thread, "--format", "csv",
                             "--table", "frames");
    g_auto(GStrv) rows = g_strsplit(csv, "\r\n", -1);
    GString *text = g_string_new(NULL);
    for (char **row = rows + 1; *row && **row; row++) {
        g_auto(GStrv) fields = g_strsplit(*row, ",", -1);
        assert_string_not_equal(fields[2], "[truncated]");
        if (strchr("/[", *fields[6])) /* the module of native code, or of a stub */
            continue;
        const char *file = strrchr(fields[4], '/') ? strrchr(fields[4], '/') + 1 : fields[4];
        g_string_append_printf(text, "\n%s(%s)", fields[2],
                               *file ? scratch_printf("%s:%s", file, fields[5]) : "");
    }
    return scratch_keep(g_string_free(text, false));
}

/* The same from one thread's paragraph of jstack. */
static const char *printed_frames(const char *paragraph)
{
    const char *frames = replaced(strchr(paragraph, '\n'), "\n\n(?s:.*)|\n(?!\tat ).*", "");
    frames = replaced(frames, "\tat ([^(]*)\\(([^)]*/)?", "\\1(");
    return replaced(frames, "\\([^:)]*\\)", "()");
}

static void expect_causes(void)
{
    static const char *const causes[][2] = {
        {"that is blocked", "lock"},     {"that waits", "condition"},
        {"that joins", "join"},          {"that another has renamed", "sleep"},
        {"at a reentrant lock", "lock"}, {"at a stamped lock", "lock"},
        {"at a read lock", "lock"},
    };
    const char *stacks =
        report("dump.rec", "--view", "stacks", "--format", "csv", "--table", "threads");
    for (size_t index = 0; index < G_N_ELEMENTS(causes); index++)
        assert_contains(stacks, scratch_printf("sleeper %s\",sleeping,futex,%s,", causes[index][0],
                                               causes[index][1]));
}

static void expect_overloads_apart(void)
{
    const char *stack = report("dump.rec", "--view", "stacks", "--thread", "in overloads");
    assert_contains(stack, "Overloaded.<init>(int[][], String)");
    assert_contains(stack, "Overloaded.<init>(java.util.Date)");
    assert_contains(stack, "Overloaded.<init>(java.sql.Date)");
}

static void expect_jstacks_stacks(const char *jdk)
{
    struct child *target = start_target(tool(jdk, "java"), "-Xbatch", "-cp", CLASSES, "Sleepers");
    const char *printed = run(tool(jdk, "jstack"), "-J-Dfile.encoding=UTF-8",
                              "-J-Dstdout.encoding=UTF-8", target->pid_text)
                              ->output;
    run(STOPFRAME, "dump", "-p", target->pid_text, "-o", "dump.rec");
    const char *threads =
        report("dump.rec", "--view", "threads", "--mode", "wall", "--format", "csv");
    g_auto(GStrv) paragraphs = g_strsplit(printed, "\n\"sleeper", -1);
    assert_int_equal(g_strv_length(paragraphs), 1 + SLEEPING_THREADS);
    for (char **paragraph = paragraphs + 1; *paragraph; paragraph++) {
        const char *name =
            scratch_printf("sleeper%.*s", (int)strcspn(*paragraph, "\""), *paragraph);
        assert_contains(threads, name);
        assert_string_equal(recorded_frames(name), printed_frames(*paragraph));
    }
    assert_contains(threads, "C1 CompilerThread0");
    assert_contains(threads, "zero \uFFFD, half \uFFFD, pair \U0001F600");
    expect_causes();
    expect_overloads_apart();
    child_finish(target);
}

/* Records so many stops after the first stack that matches, or from the start if there is no
 * pattern. */
static void record_worker(struct child *target, const char *awaited, uint64_t stops)
{
    unlink(RECORDING);
    struct child *recorder = attach(target, EVERY_TICK, "-F", "1000");
    if (awaited)
        await_stack("cpu", awaited);
    await_stops(stops + (awaited ? read_facts(RECORDING).totals.stops : 0));
    end_recorder(recorder);
    child_finish(target);
}

static const char *folded_under(const char *function)
{
    return report("--format", "folded", "--focus", function);
}

static void expect_whole_stacks(const char *folded, double share)
{
    assert_between(folded_share(folded, "^\\[truncated\\]|\\[anonymous\\]"), 0, 1 - share);
}

static void expect_inlined_methods(const char *jdk)
{
    record_worker(start_worker(jdk, "inline", "-Xbatch", "-XX:-TieredCompilation",
                               "-XX:CompileThreshold=100"),
                  NULL, 300);
    const char *folded = folded_under("Workers.inline");
    assert_between(folded_share(folded, THREAD_START
                                ".*;" FRAME("inline") ";" FRAME("prepare") ";" FRAME("crunch") "$"),
                   0.95, 1);
}

/* A frame that was skipped, or that is not there, would break this order. */
static void expect_true_callers(const char *jdk, const char *option, const char *awaited)
{
    record_worker(start_worker(jdk, "call", option), awaited, 600);
    const char *folded = folded_under("Workers.call");
    const char *order = THREAD_START
        ".*;" FRAME("call") "(;" FRAME("fibonacci") "){0,9}(;((?!Workers\\.(call|fib))[^;])*)*$";
    assert_between(folded_weight(folded, order), folded_weight(folded, ROOT), INFINITY);
    assert_between(folded_share(folded, order), 0.97, 1);
    assert_between(folded_share(folded, "applyAsInt;[^;]*applyAsInt"), 0, 0);
    assert_between(folded_share(folded, ";" FRAME("fibonacci")), 0.1, 1);
    expect_whole_stacks(report("--format", "folded", "--thread", WORKER), 0.97);
}

static void expect_no_name_of_an_unloaded_class(const char *jdk)
{
    struct child *target = start_worker(jdk, "unload", "-XX:+UseSerialGC", "-Xmx16m");
    record_worker(target, "Workers.callRight", 600);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "callLeft .*;Workers\\$Right|callRight .*;Workers\\$Left"),
                   0, 0);
    assert_true(folded_weight(folded, "callLeft .*;Workers\\$LeftOne[0-9]+\\.run") > 0);
    assert_true(folded_weight(folded, "callRight .*;Workers\\$RightOn[0-9]+\\.run") > 0);
}

static void expect_frozen_frames(const char *jdk, const char *option)
{
    record_worker(start_worker(jdk, "virtual", option), "Workers.crunch", 300);
    const char *folded = folded_under("Workers.crunch");
    const char *whole =
        ROOT ".*Continuation\\.run .*Continuation\\.enter .*Workers\\.lambda[^;]*(;" FRAME(
            "descend") "){201};" FRAME("crunch");
    assert_between(folded_share(folded, whole), 0.9, 1);
    assert_between(folded_weight(folded, whole), folded_weight(folded, ROOT), INFINITY);
}

static void write_sources(void)
{
    g_autoptr(GString) text = g_string_new("import java.util.*; import java.util.stream.*;\n");
    for (unsigned class = 0; class < COMPILED_CLASSES; class ++) {
        g_string_append_printf(text, "class Words%u {\n", class);
        for (unsigned method = 0; method < METHODS_A_CLASS; method++)
            g_string_append_printf(
                text,
                "Map<Integer, Set<String>> group%u(List<String> words) { return words.stream()"
                ".collect(Collectors.groupingBy(word -> word.length(), Collectors.toSet())); }\n",
                method);
        g_string_append(text, "}\n");
    }
    assert_true(g_file_set_contents("Words.java", text->str, -1, NULL));
}

/* It is launched, and so is seen from its start to its exit. */
static void expect_whole_named_stacks_in_javac(const char *jdk)
{
    write_sources();
    unlink(RECORDING);
    run(STOPFRAME, "record", EVERY_TICK, "-F", "500", "--", tool(jdk, "javac"), "Words.java");
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "^\\[|\\[anonymous\\]"), 0, 0.03);
    assert_between(
        folded_share(folded, ";JavaMain;.*javac\\.Main\\.main .*JavaCompiler\\.compile "), 0.15, 1);
    assert_true(folded_weight(folded, "JavaCompiler\\.generate ") > 0);
}

static void expect_holders_of_monitors(const char *jdk)
{
    struct child *target = start_target(tool(jdk, "java"), "-cp", CLASSES, "Tangle");
    /* A blocked thread spins at first, and wakes now and then. */
    const char *text = NULL;
    await((text = run(STOPFRAME, "dump", "-p", target->pid_text)->output) &&
          strstr(text, "Found a deadlock: 2 threads") && strstr(text, "for which 3 threads wait"));
    assert_matches(text, "east .* waits for the Tangle\\$Right monitor at \\w+, held by west ");
    assert_matches(text, "^waits for +the Tangle\\$Gate monitor at \\w+, held by keeper ");
}

#define EACH_VERSION(ROW) ROW(debian) ROW(21) ROW(25)
#define DEFINE_TESTS(jdk)                                                                          \
    TEST(sleeping_threads_are_as_jstack_shows_them_in_jdk_##jdk)                                   \
    {                                                                                              \
        expect_jstacks_stacks(#jdk);                                                               \
    }                                                                                              \
    TEST(running_threads_have_their_true_frames_in_jdk_##jdk)                                      \
    {                                                                                              \
        expect_inlined_methods(#jdk);                                                              \
        expect_true_callers(#jdk, INTERPRET_LAMBDAS, "\\[jint_disjoint_arraycopy");                \
        expect_true_callers(#jdk, "-Xint", "fibonacci");                                           \
    }                                                                                              \
    TEST(monitors_have_their_holders_in_jdk_##jdk)                                                 \
    {                                                                                              \
        expect_holders_of_monitors(#jdk);                                                          \
    }                                                                                              \
    TEST(an_unloaded_class_lends_its_name_to_no_other_in_jdk_##jdk)                                \
    {                                                                                              \
        expect_no_name_of_an_unloaded_class(#jdk);                                                 \
    }                                                                                              \
    TEST(javac_has_whole_named_stacks_in_jdk_##jdk)                                                \
    {                                                                                              \
        expect_whole_named_stacks_in_javac(#jdk);                                                  \
    }
#define LIST_TESTS(jdk)                                                                            \
    scratch_test(sleeping_threads_are_as_jstack_shows_them_in_jdk_##jdk),                          \
        scratch_test(running_threads_have_their_true_frames_in_jdk_##jdk),                         \
        scratch_test(an_unloaded_class_lends_its_name_to_no_other_in_jdk_##jdk),                   \
        scratch_test(monitors_have_their_holders_in_jdk_##jdk),                                    \
        scratch_test(javac_has_whole_named_stacks_in_jdk_##jdk),
EACH_VERSION(DEFINE_TESTS)

TEST(a_virtual_thread_has_its_frozen_frames)
{
    expect_frozen_frames("21", "-Xint");
    expect_frozen_frames("25", "-Xmixed");
}

TEST(threads_have_their_names_however_objects_are_stored)
{
    static const char *const ways[][2] = {{"debian", "-XX:-UseCompressedClassPointers"},
                                          {"25", "-XX:+UseCompactObjectHeaders"},
                                          {"25", "-XX:+UseZGC"}};
    for (size_t index = 0; index < G_N_ELEMENTS(ways); index++) {
        struct child *target = start_worker(ways[index][0], "inline", ways[index][1], "-Xmx32m");
        await(strstr(run(STOPFRAME, "dump", "-p", target->pid_text)->output, WORKER));
        child_finish(target);
    }
}

TEST(every_view_and_format_has_the_methods)
{
    struct child *target = start_worker("debian", "inline");
    struct child *top = start(STOPFRAME, "top", "-p", target->pid_text);
    child_await_output(top, "Workers.crunch");
    end_recorder(top);
    record_worker(target, NULL, 300);
    assert_matches(report(), "^Hottest .* is in Workers.crunch");
    assert_matches(report("--view", "functions"),
                   " Workers.crunch +Workers\\.java:11 +Workers\\.java$");
    assert_matches(report("--view", "lines", "--function", "crunch", "--source-dir", SOURCES),
                   "% +11 +for \\(int round = 0;");
    for (const char *const *format = ARGUMENTS("svg", "speedscope", "firefox", "callgrind", "json");
         *format; format++)
        assert_contains(run(STOPFRAME, "report", "--format", *format)->output, "Workers.crunch");
    assert_lacks(report("--format", "folded", "--thread", WORKER, "--focus", "Workers.crunch"),
                 "JavaCalls");
    assert_matches(report("--format", "folded", "--interpreter-frames"),
                   ";JavaCalls::call_helper;java.lang.Thread.run ");
}

TEST(a_perf_map_and_libunwind_change_nothing)
{
    struct child *target = start_worker("debian", "inline", "-XX:+PreserveFramePointer");
    run(tool("debian", "jcmd"), target->pid_text, "Compiler.perfmap");
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500", "--unwind=libunwind");
    await_stops(100);
    end_recorder(recorder);
    child_finish(target);
    assert_int_equal(unlink(scratch_printf("/tmp/perf-%d.map", target->pid)), 0);
    assert_between(folded_share(report("--format", "folded", "--thread", WORKER), THREAD_START
                                ".*;" FRAME("inline") ";" FRAME("prepare") ";" FRAME("crunch") "$"),
                   0.95, 1);
}

/* The JDK is copied as links, but for the launcher and the library, which find it by their paths.
 */
TEST(a_stripped_libjvm_gives_the_same_methods)
{
    tool("debian", "java");
    run("sh", "-c",
        "cp -rs " DEBIAN_JDK "/ jdk && cd jdk && "
        "for file in bin/java lib/libjli.so lib/server/libjvm.so; do "
        "rm $file && strip -o $file " DEBIAN_JDK "/$file; done");
    record_worker(start_target("jdk/bin/java", AS_ON_A_SERVER, "-Xshare:off", "-cp", CLASSES,
                               "Workers", "inline"),
                  NULL, 300);
    assert_lacks(report("--format", "folded", "--interpreter-frames"), "JavaCalls");
    assert_between(folded_share(folded_under("Workers.inline"),
                                THREAD_START ".*;" FRAME("inline") ";" FRAME("prepare")),
                   0.95, 1);
}

TEST(a_stack_with_too_many_frames_is_marked_as_cut)
{
    record_worker(start_worker("debian", "overflow"), "Workers.crunch", 20);
    const char *folded = folded_under("Workers.crunch");
    assert_between(folded_share(folded, "^\\[truncated\\];" FRAME("recurse")), 1, 1);
}

TEST(an_unknown_version_gives_native_frames_and_says_so)
{
    struct child *target = start_worker("11", "inline");
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_stops(100);
    end_recorder(recorder);
    child_finish(target);
    assert_lacks(folded_report(RECORDING, "wall"), "Workers");
    assert_contains(report(), "OpenJDK 17, 21 and 25");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_virtual_thread_has_its_frozen_frames),
        scratch_test(threads_have_their_names_however_objects_are_stored),
        scratch_test(every_view_and_format_has_the_methods),
        scratch_test(a_perf_map_and_libunwind_change_nothing),
        scratch_test(a_stripped_libjvm_gives_the_same_methods),
        scratch_test(a_stack_with_too_many_frames_is_marked_as_cut),
        scratch_test(an_unknown_version_gives_native_frames_and_says_so),
        EACH_VERSION(LIST_TESTS)};
    return run_test_group(tests);
}
