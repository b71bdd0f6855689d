/* Code that is replaced at its address, or on disk, while its samples wait to be named. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/elf/binaries.h"
#include "tests/support/binaries.h"
#include "tests/support/observe.h"

enum {
    SOME_STOPS = 10 /* of the twenty that each run of code lasts */
};

/* The steps are for tests/stacks/host.c, but for these: `record` attaches, `lag` stops the recorder
 * and leaves its tracer running, `catch up` lets it go on, `settle` waits until it has named some
 * samples, and `!` starts a shell command. */
struct scenario {
    const char *name;
    const char *flags; /* of the plugins */
    const char *steps;
    const char *some[2]; /* each matches at least one stack */
};

#define NO_ID "-Wl,--build-id=none"
#define UNSEEN(first, between, second)                                                             \
    "record;lag;load " first ";alpha;unload;" between "load " second ";omega;catch up;omega"
#define SWAP UNSEEN("./alpha.so", "", "./omega.so")
#define REBUILD "!cp alpha.so same.so;" UNSEEN("./same.so", "!cp omega.so same.so;", "./same.so")
#define RENAME "!cp alpha.so same.so;" UNSEEN("./same.so", "!mv omega.so same.so;", "./same.so")
/* The recorder has opened the file, and has yet to read its tables. */
#define DAMAGE(command)                                                                            \
    "load ./alpha.so;record;lag;alpha;unload;!" command ";catch up;load ./omega.so;omega"
#define OMEGA "main;use_omega;plugin_work;omega$"
#define UNNAMED "^\\[truncated\\];[^;]*0x\\w+$"

static const struct scenario scenarios[] = {
    {"a_plugin_never_seen_gets_no_name_of_its_successor", "", SWAP, {OMEGA, UNNAMED}},
    {"nor_without_a_build_id", NO_ID, SWAP, {OMEGA, UNNAMED}},
    {"nor_when_rebuilt_in_place", "", REBUILD, {OMEGA, UNNAMED}},
    {"nor_when_rebuilt_in_place_without_a_build_id", NO_ID, REBUILD, {OMEGA, UNNAMED}},
    {"nor_when_renamed_over_without_a_build_id", NO_ID, RENAME, {OMEGA, UNNAMED}},
    {"a_successor_gets_no_name_of_a_plugin_that_has_returned",
     "",
     "load ./alpha.so;record;alpha;lag;unload;load ./omega.so;omega;unload;load ./alpha.so;catch "
     "up",
     {"use_alpha;plugin_work;alpha$", UNNAMED}},
    {"a_plugin_that_stays_is_named_however_late",
     "",
     "record;lag;load ./omega.so;omega;catch up",
     {OMEGA, OMEGA}},
    {"a_small_plugin_keeps_its_names_when_cut_short",
     "",
     DAMAGE("truncate -s 0 alpha.so"),
     {OMEGA, "use_alpha;plugin_work;alpha$"}},
    {"a_large_plugin_is_cut_short",
     "-DLARGE",
     DAMAGE("truncate -s 5000 alpha.so"),
     {OMEGA, UNNAMED}},
    {"a_large_plugin_is_written_over", "-DLARGE", DAMAGE("cp omega.so alpha.so"), {OMEGA, UNNAMED}},
    {"a_perf_map_is_read_as_it_grows",
     "",
     "record;generate alpha;alpha;settle;generate omega;omega",
     {"use_alpha;alpha$", "use_omega;omega$"}},
    {"generated_code_gets_no_name_from_a_later_line",
     "",
     "record;lag;generate alpha;alpha;generate omega;omega;catch up",
     {"use_alpha;[^;]*0x\\w+$", "use_omega;omega$"}},
};

struct processes {
    struct child *host, *recorder;
    unsigned commands;
};

static void take_step(struct processes *processes, const char *step)
{
    if (g_str_equal(step, "record")) {
        processes->recorder = attach(processes->host, "-F", "500", EVERY_TICK);
        await_ticks(1);
    } else if (processes->recorder && g_str_equal(step, "lag")) {
        kill(processes->recorder->pid, SIGSTOP);
        await(threads_in_state(processes->recorder->pid, "T") > 0);
    } else if (processes->recorder && g_str_equal(step, "catch up")) {
        kill(processes->recorder->pid, SIGCONT);
    } else if (g_str_equal(step, "settle")) {
        await_stops(SOME_STOPS);
    } else if (*step == '!') {
        shell(step + 1);
    } else {
        dprintf(processes->host->input, "<%u> %s\n", ++processes->commands, step);
        child_await_output(processes->host, scratch_printf("<%u>", processes->commands));
    }
}

static void run_scenario(void **state)
{
    const struct scenario *scenario = *state;
    shell(scratch_printf(
        "S=$SOURCES/../stacks C='gcc -D_GNU_SOURCE -O2 -g -fno-optimize-sibling-calls';"
        "$C -iquote $S/../.. $S/host.c -o host;"
        "for name in alpha omega; do $C -shared -fPIC -DNAME=$name %s $S/plugin.c "
        "-o $name.so; done",
        scenario->flags));
    struct processes processes = {.host = start_target("./host")};
    for (char *rest = (char *)scratch_printf("%s", scenario->steps), *step;
         (step = strsep(&rest, ";"));)
        take_step(&processes, step);
    end_recorder(processes.recorder);
    unlink(scratch_printf("/tmp/perf-%d.map", processes.host->pid));
    const char *folded = folded_report(RECORDING, "wall");
    if (folded_weight(folded, "use_alpha.*;omega$|use_omega.*;alpha$") > 0)
        fail_test("a function has the name of another in:\n%s", folded);
    for (size_t index = 0; index < G_N_ELEMENTS(scenario->some); index++)
        if (folded_weight(folded, scenario->some[index]) == 0)
            fail_test("no stack matches %s in:\n%s", scenario->some[index], folded);
}

TEST(a_report_survives_a_file_that_is_cut_short_under_it)
{
    shell("g++ -O2 -g -o program $SOURCES/inlined_cxx.cc");
    uint64_t address = address_of("program", "main", NULL);
    struct record_module module = {.kind = MODULE_FILE,
                                   .path = scratch_keep(g_canonicalize_filename("program", NULL)),
                                   .build_id = build_id_of("program")};
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) frames = g_array_new(false, true, sizeof(struct source_frame));
    struct text_pool *texts = text_pool_create();
    struct demangler *demangler = demangler_create(texts);
    struct file_search search = {0};
    struct binaries *binaries = binaries_create(&search, texts, demangler, warnings);
    struct binary *binary = binaries_find(binaries, &module, &(bool){false});
    assert_false(binary_has_changed(binary));

    assert_int_equal(truncate("program", 8192), 0);
    debug_info_find(binary_debug_info(binary), address, frames);
    binary_symbol(binary, address);
    assert_true(binary_has_changed(binary));
    binaries_destroy(binaries);
    demangler_destroy(demangler);
    text_pool_destroy(texts);
}

int main(void)
{
    struct CMUnitTest tests[1 + G_N_ELEMENTS(scenarios)] = {
        scratch_test(a_report_survives_a_file_that_is_cut_short_under_it),
    };
    for (size_t index = 0; index < G_N_ELEMENTS(scenarios); index++)
        tests[1 + index] = (struct CMUnitTest){scenarios[index].name, run_scenario, scratch_enter,
                                               scratch_leave, (void *)&scenarios[index]};
    return run_test_group(tests);
}
