/* Stacks of programs as people build and deploy them. The sources are in tests/stacks/. */
#include <stdio.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/binaries.h"
#include "tests/support/builds.h"
#include "tests/support/cores.h"
#include "tests/support/users.h"

enum {
    ENOUGH_STOPS = 150,
    LONGEST_RECORDING_MS = 20000,
    SETTLING_CPU_MS = 20,
};

/* The commands are for sh. $S is the folder of sources, and $C has the usual flags. */
struct stack_case {
    const char *name;
    const char *build;
    const char *run;
    const char *all;   /* every stack matches this, or is one of the few that may be cut */
    const char *some;  /* at least one stack matches this */
    const char *needs; /* programs, besides gcc */
    const char *then;  /* runs once the target is ready */
    const char *never; /* no stack matches this */
    double may_be_cut; /* a share of the time */
    bool waits;        /* judge the stacks of wall time, as it uses no CPU */
    bool libunwind, as_alice, in_namespace, needs_map_files, needs_sve;
    const char *architecture; /* NULL for all */
};

/* A row gives only the fields that it needs. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SOURCES " $S/shapes.c $S/bare.S $S/tables.S -o program"
#define GCC(flags) "gcc $C " flags SOURCES
#define CLANG(flags) "clang $C " flags SOURCES
#define PLUGIN(name, flags)                                                                        \
    "gcc $C -shared -fPIC -DNAME=" name " " flags " $S/plugin.c -o " name ".so"
#define PLUGINS(flags) GCC("") " && " PLUGIN("alpha", flags) " && " PLUGIN("omega", flags)
#define SIGNING "-mbranch-protection=standard "
#define ON_ARM .architecture = "aarch64"
#define PRELOADING "env LD_PRELOAD=./alpha.so ./program library"

#define MAIN "^_start;[^[]*;main;outer;middle;"
#define THREAD "^[^[]*;outer;middle;"
#define THUNK "(;[^;]*(_pc_thunk|program\\+0x)[^;]*)?" /* tells 32-bit code its own address */
#define CALLS                                                                                      \
    MAIN "calls(;saver(;tiny)?" THUNK "|;now_us.*|;[^;]*(strlen|plt|\\+0x|_pc_thunk)[^;]*)?$"
#define RUNS_CALLS "./program calls", CALLS, "clock_gettime.*;.*(vdso|clock_gettime)"
#define DEEP "deep;(?=.{40008}leaf)[recus;]+leaf" /* recurse, 5,001 times */
#define SIGNALS MAIN "signals;.*;outer_handler;.*;inner_handler;leaf"
#define ASSEMBLY MAIN "assembly(;bare_outer(;bare_frameless(;bare_leaf|;tiny" THUNK ")?)?)?$"
#define COROUTINE "^[^[;]+;huge;leaf"
#define LIBRARY MAIN "library(;plugin_work(;[^;]+){0,2})?$"
#define SWAPPED "use_alpha.*omega$|use_omega.*alpha$"
#define BOTH_PLUGINS "^_start;", "use_omega;plugin_work;omega$", .never = SWAPPED, .may_be_cut = 0.9
#define CUT_AT(function) "./program " function, "^\\[truncated\\];" function "$", function
#define WHOLE_AT(function) "./program " function, MAIN function "$", function
#define IN_OWN_TMP(setup)                                                                          \
    "unshare --mount --pid --kill-child sh -c 'mount -t tmpfs none /tmp && " setup "'"
#define FIBERS "gcc $C $S/fibers.c -o program"
#define SWITCHES(flags) "gcc $C " flags " $S/switches.c $S/switches.S -o program"
#define START_THREAD "(start_thread|libc.so.6\\+0x\\w+)" /* only a debug file names it */
#define OUTER "^(_start;[^[]*;main|[^[;]+;" START_THREAD ");outer;"
#define NESTED                                                                                     \
    "nested;by_frame_pointer;first;by_register;second;by_saved_word;third;by_false_signal;fourth;"
#define RUNS_NESTED(how) "./program nested" how, OUTER NESTED "leaf", "leaf", .may_be_cut = 0.5
#define RUNS_ASLEEP                                                                                \
    "./program asleep", OUTER "(asleep;" NESTED "sleeper|(?!.*sleeper))", "outer;.*sleeper",       \
        .waits = true, .may_be_cut = 0.5
#define SPLIT(compiler) compiler " $C -fsplit-stack $S/split.c -o program"
#define RUNS_SPLIT                                                                                 \
    "./program", "^_start;[^[]*;main;((__morestack;)?recurse;){40}(__morestack;)?leaf$",           \
        "recurse;__morestack;recurse;.*leaf"
#define LUA(arguments, pattern)                                                                    \
    "true", "luajit " arguments, "^[^[;]+;__libc_start_main;.*;lua_pcall;", pattern, "luajit",     \
        .may_be_cut = 0.03
#define TRACE "\\[anonymous\\][^;]*"
#define HASKELL(flags) "ghc -v0 -O -outputdir . " flags " $S/spin.hs -o program"
#define RUNS_HASKELL                                                                               \
    "./program", "^_start;.*;hs_main;", "schedule[^;]*;[^;]+;__gmpn_add", "ghc", .may_be_cut = 0.03
#define GO(flags) "CGO_ENABLED=0 go build " flags " -o program $S/spin.go"
#define CGO "CGO_ENABLED=1 go build -o program $S/cgo.go"
#define GO_ROOTS "^runtime\\.(goexit|mstart|mcall|morestack|rt0_go|clone)"
#define GO_FAULT                                                                                   \
    "./program fault", GO_ROOTS, "^runtime.goexit;.*;main.fault;runtime.sigpanic;.*main.leaf",     \
        "go", .may_be_cut = 0.05

// clang-format off
static const struct stack_case cases[] = {
    {"bfd", GCC(""), RUNS_CALLS},
    {"bfd_32", GCC("-m32"), RUNS_CALLS},
    {"no_pie", GCC("-no-pie"), RUNS_CALLS},
    {"gold", GCC("-fuse-ld=gold"), RUNS_CALLS, "ld.gold"},
    {"lld", CLANG("-fuse-ld=lld"), RUNS_CALLS, "clang ld.lld"},
    {"lld_32", GCC("-m32 -fuse-ld=lld"), RUNS_CALLS, "ld.lld"},
    {"mold", GCC("-fuse-ld=mold"), RUNS_CALLS, "ld.mold"},
    {"static", GCC("-static"), RUNS_CALLS},
    {"static_32", GCC("-m32 -static"), RUNS_CALLS},
    {"static_pie", GCC("-static-pie -Wl,-z,max-page-size=0x200000"), RUNS_CALLS},
    {"long_build_id", GCC("-Wl,--build-id=0x$(printf %080d 7)"), RUNS_CALLS},
    {"run_by_the_loader", GCC("-Wl,--build-id=none"), LOADER " ./program calls", CALLS, "tiny"},
    {"no_frame_index", GCC("-Wl,--no-eh-frame-hdr"), RUNS_CALLS},
    {"no_frame_index_stripped", GCC("-s -Wl,--no-eh-frame-hdr"), "./program huge",
     "^program\\+0x\\w+;.*(;program\\+0x\\w+){5}$", "program"},
    {"debug_frame", GCC(NO_TABLES), RUNS_CALLS},
    {"debug_frame_32", GCC(NO_TABLES "-m32"), RUNS_CALLS},
    {"debug_frame_compressed", GCC(NO_TABLES "-gz"), RUNS_CALLS},
    {"debug_frame_zstd", GCC(NO_TABLES) " && objcopy --compress-debug-sections=zstd program", RUNS_CALLS},
    {"no_tables", GCC(NO_TABLES "-g0"), "./program calls", MAIN "calls", "calls;saver;tiny"},
    {"no_tables_32", GCC(NO_TABLES "-g0 -m32"), "./program calls", MAIN "calls", "calls;saver;tiny"},
    {"no_tables_framed", GCC(NO_TABLES "-g0 -O0"), "./program calls", MAIN "calls", "calls;saver;tiny",
     .never = "calls;tiny"},
    {"assembly", GCC(""), "./program assembly", ASSEMBLY, "bare_leaf"},
    {"assembly_32", GCC("-m32"), "./program assembly", ASSEMBLY, "bare_leaf"},
    {"scratch_base", GCC(""), "./program scratch_base", MAIN "scratch_base;modest_leaf$", "modest_leaf"},
    {"scratch_base_32", GCC("-m32"), "./program scratch_base", MAIN "scratch_base;modest_leaf$", "modest_leaf"},
    {"init_section", "gcc $C $S/startup.c -o program", "./program", "^_start;[^[]*;early", "early"},
    {"signals", GCC(""), "./program signals", SIGNALS, "leaf"},
    {"signals_32", GCC("-m32"), "./program signals", SIGNALS, "leaf"},
    {"signals_static", GCC("-static"), "./program signals", SIGNALS, "leaf"},
    {"signals_with_a_restorer", GCC(""), "./program restorer", MAIN "restorer;.*;own_restorer;inner_handler;leaf", "leaf",
     ON_ARM},
    {"signals_with_long_vectors", GCC(""), "./program vectors", MAIN "vectors(;[^;]+;inner_handler;leaf.*)?$", "leaf",
     ON_ARM, .needs_sve = true},
    {"signed", GCC(SIGNING), RUNS_CALLS, ON_ARM},
    {"signed_signals", GCC(SIGNING), "./program signals", SIGNALS, "leaf", ON_ARM},
    {"signed_coroutine", GCC(SIGNING), "./program coroutine", COROUTINE, "leaf", ON_ARM},
    {"signed_switches", SWITCHES(SIGNING), RUNS_NESTED(""), ON_ARM},
    {"signed_switches_asleep", SWITCHES(SIGNING), RUNS_ASLEEP, ON_ARM},
    {"signed_libunwind", GCC(SIGNING), "./program signals", SIGNALS, "leaf", ON_ARM, .libunwind = true},
    {"coroutine", GCC(""), "./program coroutine", COROUTINE, "leaf"},
    {"coroutine_32", GCC("-m32"), "./program coroutine", COROUTINE, "leaf"},
    {"coroutine_past_the_first_window", GCC(""), "./program vast_coroutine", "^[^[;]+;vast;huge;leaf", "vast.*leaf",
     .may_be_cut = 0.9},
    {"fiber_with_an_exit_stub", FIBERS, "./program stub", "^exit_stub;fiber;leaf;spin$", "leaf"},
    {"fiber_from_zero", FIBERS, "./program zero", "^fiber;leaf;spin$", "leaf"},
    {"fiber_from_poison", FIBERS, "./program poison", "^fiber;leaf;spin$", "leaf"},
    {"fiber_smashed", FIBERS, "./program smashed", "^\\[truncated\\];smashed;leaf;spin$", "leaf"},
    {"fiber_from_zero_framed", FIBERS " -fno-omit-frame-pointer", "./program zero", "^fiber;leaf;spin$", "leaf"},
    {"fiber_from_an_entry_stub", FIBERS, "./program entry", "^entry_stub;fiber;leaf;spin$", "leaf"},
    {"fiber_from_a_loading_stub", FIBERS, "./program loading", "^loading_stub;fiber;leaf;spin$", "leaf"},
    {"fiber_from_a_returning_stub", FIBERS, "./program returning", "^\\[truncated\\];returning_stub;fiber;leaf;spin$", "leaf"},
    {"fiber_within_the_stack", FIBERS, "./program stub local", "^exit_stub;fiber;leaf;spin$", "leaf"},
    {"fiber_smashed_below_a_large_frame", FIBERS, "./program large local", "^\\[truncated\\];smashed;leaf;spin$", "leaf"},
    {"fiber_smashed_in_a_thread", FIBERS, "./program large thread", "^\\[truncated\\];smashed;leaf;spin$", "leaf"},
    {"fiber_with_a_wrong_table", FIBERS, "./program misled", "^\\[truncated\\];undescribed$", "undescribed"},
    {"fiber_of_boost", "g++ $C $S/boost_fiber.cc -o program -lboost_context", "./program",
     "^make_fcontext;[^[]*fiber_entry", ";leaf$", "g++"},
    {"switch", SWITCHES(""), "./program single", OUTER "single;by_frame_pointer;leaf", "leaf"},
    {"switch_in_thread", SWITCHES(""), "./program single thread", OUTER "single;by_frame_pointer;leaf", "leaf"},
    {"switch_within_the_stack", SWITCHES(""), "./program inside", OUTER "inside;by_register;leaf", "leaf",
     .may_be_cut = 0.5},
    {"switch_below_the_stack", SWITCHES(""), "./program adjacent thread", OUTER "adjacent;by_register;leaf", "leaf"},
    {"switches", SWITCHES(""), RUNS_NESTED("")},
    {"switches_in_thread", SWITCHES(""), RUNS_NESTED(" thread")},
    {"switches_without_tables", SWITCHES("-DBARE"), RUNS_NESTED("")},
    {"switches_without_tables_stripped", SWITCHES("-DBARE -s"), "./program nested",
     "^program[^[]*;__libc_start_main(;[^;]+){13,15}$", "main", .may_be_cut = 0.5},
    {"switches_asleep", SWITCHES(""), RUNS_ASLEEP},
    {"switches_around_a_signal", SWITCHES(""), "./program interrupted",
     OUTER "interrupted;" NESTED "interrupt;.*;handler;by_frame_pointer;leaf", "outer", .may_be_cut = 0.5},
    {"switches_from_many_stacks", SWITCHES(""), "./program roaming", OUTER "roaming", "visit;by_saved_word;brief",
     .never = "roaming;(visit|brief|by_saved)", .may_be_cut = 0.3},
    {"split_stack_bfd", SPLIT("gcc"), RUNS_SPLIT, .may_be_cut = 0.5},
    {"split_stack_32", SPLIT("gcc -m32"), RUNS_SPLIT, .may_be_cut = 0.5},
    {"split_stack_gold", SPLIT("gcc -fuse-ld=gold -DFRAME_BYTES=100000"), RUNS_SPLIT, "ld.gold", .may_be_cut = 0.5},
    {"split_stack_clang", SPLIT("clang"), RUNS_SPLIT, "clang", .may_be_cut = 0.5},
    {"jumped_to", SWITCHES(""), "./program hosted", OUTER "hosted;" TRACE ";leaf", "leaf"},
    {"own_robust_list", SWITCHES(""), "./program robust thread", OUTER "robust;leaf", "leaf"},
    {"luajit_interpreted", LUA("-joff $S/spin.lua arithmetic", "lua_pcall;[^;]+;[^;]+$")},
    {"luajit_compiled", LUA("$S/spin.lua arithmetic", "lua_pcall;" TRACE "$")},
    {"luajit_spills", LUA("$S/spin.lua spills", "lua_pcall;" TRACE ";[^;]*sin")},
    {"luajit_exits", LUA("$S/spin.lua exits", "lua_pcall(;[^;]+){3}")},
    {"luajit_coroutine", LUA("$S/spin.lua coroutine", "lua_pcall;[^;]+;" TRACE "$")},
    {"luajit_callback", LUA("$S/spin.lua callback", "qsort.*;" TRACE "$")},
    {"luajit_called_from_c", LUA("$S/spin.lua replace", "lua_pcall;[^[]+;" TRACE ";[^;]*sin")},
    {"haskell", HASKELL(""), RUNS_HASKELL},
    {"haskell_with_tables", HASKELL("-g"), RUNS_HASKELL},
    {"ocaml", "cp $S/spin.ml . && ocamlopt -g spin.ml -o program", "./program", "^_start;.*;caml_program;",
     "Spin.*caml_format_float", "ocamlopt", .may_be_cut = 0.3},
    {"deep", GCC(""), "./program deep", MAIN DEEP, "leaf"},
    {"deep_thread", GCC(""), "./program deep thread", THREAD DEEP, "leaf"},
    {"deep_thread_32", GCC("-m32"), "./program deep thread", THREAD DEEP, "leaf"},
    {"too_deep", GCC(""), "./program bottomless", "^\\[truncated\\];recurse;", "leaf"},
    {"huge_frame", GCC(""), "./program huge", MAIN "huge;leaf", "leaf"},
    {"huge_frame_thread", GCC(""), "./program huge thread", THREAD "huge;leaf", "leaf"},
    {"main_thread_exited", GCC(""), "./program assembly orphan", THREAD "assembly", "bare_leaf"},
    {"cxx", "g++ $C $S/throwing.cc -o program", "./program", "^_start;[^[]*;main", "work::fail.*__cxa_throw",
     "g++", .never = ";main[^;]*;(.*;)?main|;main[^;]*;(?!work::fail).*_Unwind_Raise", .may_be_cut = 0.05},
    {"rust", "rustc -O -g $S/spin.rs -o program", "./program", "^_start;.*spin::main;spin::outer", "spin::leaf",
     "rustc"},
    {"fortran", "gfortran -O1 -g -fno-inline $S/spin.f90 -o program", "./program", "^_start;.*;main;", "leaf",
     "gfortran"},
    {"go", GO(""), "./program", GO_ROOTS, "main.outer;.*nanotime", "go",
     .never = "func1;main.leaf", .may_be_cut = 0.05},
    {"go_stripped", GO("-ldflags='-s -w'"), "./program", GO_ROOTS,
     "main.outer;.*nanotime", "go", .never = "func1;main.leaf", .may_be_cut = 0.05},
    {"go_growing_stacks", GO(""), "./program grow", GO_ROOTS, "^runtime.morestack;runtime.newstack;runtime.copystack",
     "go", .never = "truncated.*morestack", .may_be_cut = 0.3},
    {"go_fault", GO(""), GO_FAULT},
    {"go_fault_stripped", GO("-ldflags='-s -w'"), GO_FAULT},
    {"go_sleepers", GO(""), "./program sleep", GO_ROOTS, "^runtime.goexit;main.main.func.;main.reader;.*syscall", "go",
     .waits = true, .may_be_cut = 0.3},
    {"go_stripped_collecting", GO("-ldflags='-s -w'"), "./program collect", GO_ROOTS,
     "^runtime.goexit;(runtime.gcBgMarkStartWorkers.gowrap1;)?runtime.gcBgMarkWorker;runtime.systemstack;",
     "go", .may_be_cut = 0.1},
    {"cgo_callback", CGO, "./program", GO_ROOTS "|^[^[;]+;start_thread", "main.main;.*;in_c;.*cgocallback;.*main.inGo", "go",
     .may_be_cut = 0.2},
    {"cgo_sleeper", CGO, "./program sleep", GO_ROOTS "|^[^[;]+;start_thread", "^runtime.goexit;.*main.main;.*;sleep_in_c;", "go",
     .waits = true, .may_be_cut = 0.5},
    {"node", "true", "node --perf-basic-prof --no-turbo-inlining $S/spin.cjs", "^_start;.*node::Start|^[^[;]+;start_thread;",
     "outer.*spin.cjs.*;.*leaf.*spin.cjs", "node", .may_be_cut = 0.05},
    {"generated", GCC(""), "./program generated", MAIN "generated", "generated;jit outer;jit_inner$",
     .never = "stale|unfinished|generated;jit_inner"},
    {"generated_32", GCC("-m32"), "./program generated", MAIN "generated", "generated;jit outer;jit_inner$",
     .never = "generated;jit_inner"},
    {"generated_in_namespace", GCC(""), IN_OWN_TMP("exec ./program generated"), MAIN "generated",
     "generated;jit outer;jit_inner$", .in_namespace = true},
    {"interpreted", GCC(""), "./program interpreted", MAIN "interpreted(;first(;second(;third)?)?|;(?!first|second|third).*)?$",
     "first;second;third", .may_be_cut = 0.5},
    {"perf_map_is_a_fifo", GCC(""), IN_OWN_TMP("mkfifo /tmp/perf-1.map && exec ./program generated"),
     MAIN "generated", "generated;[^;]*0x\\w+;[^;]*0x\\w+$", .in_namespace = true},
    {"wild_frame", GCC(""), CUT_AT("wild_frame")},
    {"wild_frame_framed", GCC("-O0"), CUT_AT("wild_frame")},
    {"wrong_table", GCC(""), WHOLE_AT("wrong_table")},
    {"wrong_table_32", GCC("-m32"), WHOLE_AT("wrong_table")},
    {"endless_table", GCC(""), WHOLE_AT("endless_table")},
    {"wrong_register", GCC(""), "./program wrong_register", MAIN "wrong_register;modest_leaf$", "leaf"},
    {"wrong_and_opaque", GCC(""), WHOLE_AT("wrong_and_opaque")},
    {"libunwind_wrong_table", GCC(""), CUT_AT("wrong_table"), .libunwind = true},
    {"libunwind_endless_table", GCC(""), CUT_AT("endless_table"), .libunwind = true},
    {"libunwind_aborts", GCC(""), CUT_AT("alien_table"), .libunwind = true},
    {"libunwind_lld_deleted", GCC("-fuse-ld=lld"), "./program signals", SIGNALS, "leaf", "ld.lld",
     "rm program && mkfifo 'program (deleted)'", .libunwind = true},
    {"odd_path", PLUGINS("") " && mkdir 'a b\nжук' && mv alpha.so 'a b\nжук'",
     "env LD_LIBRARY_PATH='a b\nжук' LD_PRELOAD=alpha.so ./program library", LIBRARY, "plugin_work;alpha$",
     .as_alice = true},
    {"odd_path_no_build_id", PLUGINS("-Wl,--build-id=none") " && mkdir 'a\nb' && mv alpha.so 'a\nb'",
     "env LD_LIBRARY_PATH='a\nb' LD_PRELOAD=alpha.so ./program library orphan", THREAD "library", "plugin_work;alpha$"},
    {"loaded_twice", PLUGINS(""), "./program namespaces", MAIN "namespaces", "plugin_work;alpha$", .may_be_cut = 0.2},
    {"deleted", PLUGINS(""), PRELOADING, LIBRARY, "plugin_work;alpha$", .then = "rm program alpha.so",
     .needs_map_files = true},
    {"deleted_unprivileged", PLUGINS(""), PRELOADING, LIBRARY, "plugin_work;alpha.so\\+0x",
     .then = "rm program alpha.so", .as_alice = true},
    {"replaced_unprivileged", PLUGINS(""), PRELOADING, LIBRARY, "plugin_work;alpha.so\\+0x",
     .then = "mv omega.so alpha.so && rm program", .never = "omega", .as_alice = true},
    {"replaced_unprivileged_no_build_id", PLUGINS("-Wl,--build-id=none"), PRELOADING, LIBRARY,
     "plugin_work;alpha.so\\+0x", .then = "mv omega.so alpha.so", .never = "omega", .as_alice = true},
    {"fifo_unprivileged_32", GCC("-m32") " && " PLUGIN("alpha", "-m32"), PRELOADING, LIBRARY,
     "plugin_work;alpha.so\\+0x", .then = "rm alpha.so && mkfifo alpha.so", .as_alice = true},
    {"other_namespace", PLUGINS(""),
     IN_OWN_TMP("cp alpha.so program /tmp && cd /tmp && exec " PRELOADING), LIBRARY, "plugin_work;alpha$",
     .in_namespace = true},
    {"exec", "gcc $C -no-pie $S/execs.c -o alpha && gcc $C -no-pie -DNAME=omega -DDEPTH=3 $S/execs.c -o omega",
     "./alpha ./omega 5000", "^[^[]", "main[^;]*;omega;omega;omega;",
     .never = "alpha;alpha|main[^;]*;omega;burn", .may_be_cut = 0.5},
    {"reused_address", PLUGINS(""), "./program plugins", BOTH_PLUGINS},
    {"reused_address_no_build_id", PLUGINS("-Wl,--build-id=none"), "./program plugins", BOTH_PLUGINS},
    {"reused_address_32", GCC("-m32") " && " PLUGIN("alpha", "-m32") " && " PLUGIN("omega", "-m32"),
     "./program plugins", BOTH_PLUGINS},
    {"libunwind_reused_address", PLUGINS(""), "./program plugins", BOTH_PLUGINS, .libunwind = true},
    {"rebuilt_in_place", PLUGINS(""), "./program rebuilds", BOTH_PLUGINS},
    {"rebuilt_in_place_no_build_id", PLUGINS("-Wl,--build-id=none"), "./program rebuilds", BOTH_PLUGINS},
};
// clang-format on

/* Only root needs to become Alice to be without privileges. */
static bool changes_user(const struct stack_case *row)
{
    return row->as_alice && getuid() == 0;
}

static void build(const struct stack_case *row)
{
    bool is_for_x86 = strstr(row->build, "-m32") || strstr(row->build, "-fsplit-stack");
    build_once(row->build, row->needs ?: "gcc", is_for_x86 ? "x86_64" : row->architecture);
    if (row->needs_sve && !is_prebuilding())
        require_sve();
}

static void require(const struct stack_case *row)
{
    if (row->in_namespace)
        require_namespaces();
    if (row->needs_map_files &&
        child_finish(start("sh", "-c", "set -- /proc/$$/map_files/*; : <$1"))->status != 0)
        skip_because("opening a deleted library needs CAP_CHECKPOINT_RESTORE");
    if (changes_user(row))
        require_users();
    if (row->as_alice)
        require_classic_ptrace();
}

static const char *others_than(const struct stack_case *row)
{
    return scratch_printf("^(?!\\[unsampled\\]|.*(?:%s))", row->all);
}

static void expect_none(const char *folded, const char *pattern, double allowed_share)
{
    if (folded_weight(folded, pattern) == 0 || folded_share(folded, pattern) <= allowed_share)
        return;
    for (char *rest = (char *)scratch_printf("%s", folded), *line; (line = strsep(&rest, "\n"));)
        if (*line && folded_weight(line, pattern) > 0)
            fprintf(stderr, "%.1000s\n", line);
    fail_test("those stacks match %s\n", pattern);
}

static void expect_no_wrong_stack(const struct stack_case *row, const char *folded)
{
    expect_none(folded, scratch_printf("%s(?!\\[truncated\\])", others_than(row)), 0);
    if (row->never)
        expect_none(folded, row->never, 0);
}

/* The kernel may take a page away under any instruction. */
static const char *without_page_faults(const char *folded)
{
    GString *text = g_string_new(folded);
    g_string_replace(text, ";" RECORD_PAGE_FAULT " ", " ", 0);
    return scratch_keep(g_string_free(text, false));
}

/* Doubles the length of the recording until it has enough samples and the stack that must be there.
 * Some stacks are cut until the recorder has answered the tracer, and their share shrinks with the
 * length. A wrong stack fails the test in any round. */
static const char *record_enough(const struct stack_case *row, pid_t pid)
{
    for (unsigned duration_ms = 300;; duration_ms *= 2) {
        const char *options = scratch_printf(
            "record -p %d -F 1000 -d %u.%03u --max-overhead 100 --unwind=%s", pid,
            duration_ms / 1000, duration_ms % 1000, row->libunwind ? "libunwind" : "cached");
        if (changes_user(row))
            run(AS(ALICE), WITHOUT_LEAK_CHECK, "sh", "-c",
                scratch_printf("./stopframe %s", options));
        else
            run("sh", "-c", scratch_printf("\"$0\" %s", options), STOPFRAME);
        bool is_last = duration_ms > LONGEST_RECORDING_MS / 4;
        const char *folded =
            without_page_faults(folded_report(RECORDING, row->waits ? "wall" : "cpu"));
        expect_no_wrong_stack(row, folded);
        if ((row->waits || read_facts(RECORDING).totals.stops >= ENOUGH_STOPS) &&
            folded_weight(folded, row->some) > 0 &&
            (is_last || !row->may_be_cut ||
             folded_share(folded, others_than(row)) <= row->may_be_cut))
            return folded;
        if (is_last)
            fail_test("too few stacks match %s in:\n%.4000s\n", row->some, folded);
    }
}

/* A target reports that it is ready just before it calls the functions under test. */
static void await_workload(pid_t pid)
{
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
    int64_t settled_ns = clock_read_ns(clock) + SETTLING_CPU_MS * NS_PER_MS;
    await(clock_read_ns(clock) >= settled_ns);
}

static void run_case(void **state)
{
    const struct stack_case *row = *state;
    build(row);
    if (is_prebuilding())
        return;
    require(row);
    const char *command = scratch_printf("exec %s", row->run);
    struct child *target = changes_user(row) ? start_target(AS(ALICE), "sh", "-c", command)
                                             : start_target("sh", "-c", command);
    pid_t pid = row->in_namespace ? first_child(target->pid) : target->pid;
    if (!row->waits)
        await_workload(pid);
    if (row->then)
        run("sh", "-c", row->then);
    const char *folded = record_enough(row, pid);
    unlink(scratch_printf("/tmp/perf-%d.map", target->pid));
    expect_none(folded, others_than(row), row->may_be_cut);
}

/* In these, gdb and eu-stack agree on something that the source rules out. */
static const char *const misleading_cores[] = {
    /* They take a planted word for a return address. */
    "fiber_from_poison",
    "wild_frame*",
    "wrong_table*",
    "wrong_and_opaque",
    /* They skip the caller of generated code that has no frame. */
    "generated*",
    "interpreted",
    /* They go on above the root of a scheduler's stack, and across a callback from C. */
    "go",
    "go_*",
    "cgo_*",
    NULL,
};

static bool misleads_other_tools(const struct stack_case *row)
{
    for (const char *const *pattern = misleading_cores; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, row->name))
            return true;
    return false;
}

static void expect_own_pattern(const struct stack_case *row, const char *core)
{
    dump_core(core, "-o", RECORDING);
    const char *folded = folded_report(RECORDING, "wall");
    if (row->never)
        expect_none(folded, row->never, 0);
    if (folded_weight(folded, row->all) == 0 &&
        !(row->may_be_cut && folded_weight(folded, "^\\[truncated\\]") > 0))
        fail_test("no stack matches %s in:\n%.4000s\n", row->all, folded);
}

/* The same programs, dead. Go handles every signal, so only gcore writes its cores. */
static void run_core_case(void **state)
{
    const struct stack_case *row = *state;
    if (g_getenv("GCORE") && strstr(row->run, " orphan"))
        skip_because("gcore cannot attach once the main thread has exited");
    build(row);
    struct child *target = start_target("sh", "-c", scratch_printf("exec %s", row->run));
    if (!row->waits)
        await_workload(target->pid);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", procfs_live_thread(target->pid));
    const char *program = scratch_keep(g_file_read_link(link, NULL));
    bool is_go = g_strcmp0(row->needs, "go") == 0;
    const char *core = is_go || g_getenv("GCORE") ? run_gcore(target) : kill_for_core(target);
    unlink(scratch_printf("/tmp/perf-%d.map", target->pid));
    expect_own_pattern(row, core);
    if (g_str_has_prefix(row->name, "endless_table"))
        skip_because("the other tools evaluate that table for ever");
    enum core_agreement agreement = compare_core(core, program);
    static const char *const verdicts[] = {"the same as both", "the same as one", "goes further",
                                           "differs"};
    print_message("against gdb and eu-stack: %s\n", verdicts[agreement]);
    assert_true(agreement != CORE_DIFFERS || misleads_other_tools(row));
}

/* The other rows are about the sampler's privileges, or about files that change under it. */
static bool has_core_case(const struct stack_case *row)
{
    static const char *const routine[] = {"bfd",       "static_32",   "signals",
                                          "coroutine", "deep_thread", NULL};
    return !row->libunwind && !row->as_alice && !row->in_namespace && !row->then &&
           !strstr(row->run, " rebuilds") &&
           (g_getenv("ALL_CORES") || g_strv_contains(routine, row->name) ||
            g_str_has_prefix(row->name, "fiber_smashed"));
}

int main(void)
{
    g_setenv("GOCACHE", BUILD_DIRECTORY "/tests/go-cache", true);
    g_setenv("GOPROXY", "off", true);
    g_setenv("C",
             "-D_GNU_SOURCE -O2 -g -pthread -fno-optimize-sibling-calls -iquote " SOURCE_DIRECTORY,
             true);
    struct CMUnitTest tests[2 * G_N_ELEMENTS(cases)];
    g_autoptr(GStringChunk) names = g_string_chunk_new(BUFSIZ);
    size_t count = 0;
    for (const struct stack_case *row = cases; row < cases + G_N_ELEMENTS(cases); row++) {
        tests[count++] =
            (struct CMUnitTest){row->name, run_case, scratch_enter, scratch_leave, (void *)row};
        g_autofree char *name = g_strconcat("core_of_", row->name, NULL);
        if (has_core_case(row) && !is_prebuilding())
            tests[count++] = (struct CMUnitTest){g_string_chunk_insert(names, name), run_core_case,
                                                 scratch_enter, scratch_leave, (void *)row};
    }
    return run_chosen_tests(tests, count, builds_enter, builds_leave);
}
