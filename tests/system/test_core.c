/* stopframe dump --core on the cores of real programs. */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "tests/support/binaries.h"
#include "tests/support/cores.h"
#include "tests/support/runs.h"
#include "tests/support/users.h"

#define refuse(status, ...) run_expecting(status, STOPFRAME, "dump", "--core", __VA_ARGS__)->errors
#define csv_of(path, table) without_returns(dump_core(path, "-f", "csv", "--table", table)->output)

#define FRAME(name) " *[0-9,]+ +" name " .*\n"
#define FRAMES "( *[0-9,]+ .*\n)*"
#define TO_START FRAME("main") FRAMES FRAME("_start") "\n"
#define ABORTED FRAMES FRAME("abort") FRAME("give_up")
#define RECURSION FRAME("descend") FRAME("descend") FRAME("\\[the last frame [0-9,]+ more")
#define WAITERS                                                                                    \
    "^2 threads waiting for a lock, in futex\nthreads .*\nwaits for +ledger, held by "             \
    ".*\n#.*\n" FRAMES FRAME("wait_for_ledger")

enum {
    CRASH_THREADS = 3
};

static struct child *start_asleep(unsigned sleepers, const char *const *arguments)
{
    struct child *target = start_ready(arguments);
    await(threads_in_state(target->pid, "S") == sleepers);
    return target;
}

static const char *crash(const char *program, const char *way)
{
    struct child *target = start_asleep(CRASH_THREADS, ARGUMENTS(program, way));
    allow_core(target->pid);
    return await_core(target);
}

/* With a copy of the program, which the test may change. */
static const char *crash_app(void)
{
    shell("cp $TARGETS/crashes app");
    return crash("./app", "abort");
}

static const char *without_heading(const char *text)
{
    return strchr(text, '\n');
}

TEST(the_signal_and_its_thread_come_first)
{
    struct child *target =
        start_asleep(CRASH_THREADS, ARGUMENTS(TARGET("crashes"), "fault", "a b"));
    allow_core(target->pid);
    const char *core = await_core(target);
    struct child *dump = dump_core(core);
    assert_string_equal(dump->errors, "");
    assert_matches(dump->output,
                   scratch_printf("\\AStacks: 3 threads of crashes \\(process %d\\), at .*\n\n"
                                  "Thread %d of crashes took SIGSEGV, in write_nowhere at "
                                  "crashes.c:\\d+. The address is 0x10: nothing is mapped there "
                                  "\\(SEGV_MAPERR\\).\n\n"
                                  "1 thread that took SIGSEGV while running\n.*\n"
                                  "holds +ledger, for which 2 threads wait\n",
                                  target->pid, target->pid));
    assert_matches(dump->output, WAITERS);
    assert_matches(csv_of(core, "threads"), "\\A.*,signal\n1,.*,write_nowhere,.*,SIGSEGV\n2,.*,\n");
    assert_matches(
        csv_of(core, "cores"),
        scratch_printf(
            "^%d,crashes,\".*/crashes fault 'a b'\",SIGSEGV,11,SEGV_MAPERR,0x10,0,%d,\\d+,0$",
            target->pid, target->pid));
    assert_matches(dump_core(core, "-f", "json")->output,
                   "\"cores\": \\[[^]]*\"signal\": \"SIGSEGV\",[^]]*\"address\": \"0x10\"");
}

TEST(a_signal_from_outside_names_its_sender)
{
    const char *core =
        kill_for_core(start_asleep(CRASH_THREADS, ARGUMENTS(TARGET("crashes"), "fault")));
    const char *text = dump_core(core)->output;
    assert_matches(text,
                   scratch_printf("took SIGXCPU, .* Process %d sent it \\(SI_USER\\)", getpid()));
    assert_contains(text, "1 thread that took SIGXCPU while waiting");
}

static void expect_each_way(const char *program)
{
    static const struct {
        const char *way, *finding, *stack;
    } cases[] = {
        {"null_call", "SIGSEGV at 0x0, where there is no code, called by call_back",
         FRAME("\\[unknown\\]\\+0x0") FRAME("call_back") FRAME("call_null") TO_START},
        {"data_call", "SIGSEGV at 0x\\w+, where there is no code, called by call_back",
         FRAME("call_back") FRAME("call_data") TO_START},
        {"abort", "SIGABRT, in give_up .* sent it to itself", ABORTED TO_START},
        {"overflow", "SIGSEGV, in descend", RECURSION TO_START},
        {"thread_overflow", "SIGSEGV, in descend .*SEGV_ACCERR",
         RECURSION FRAME("descend_in_thread")},
        {"in_handler", "SIGSEGV, in write_nowhere",
         FRAME("write_nowhere") FRAME("fault_in_handler") FRAMES FRAME("crash_handler") TO_START},
        {"handled_overflow", "SIGABRT",
         ABORTED FRAME("abort_in_handler") FRAMES RECURSION FRAME("handle_overflow") TO_START},
        {"handled_null_call", "SIGABRT",
         ABORTED FRAMES FRAME("\\[unknown\\]\\+0x0") FRAME("call_back") FRAME("handle_null_call")
             TO_START},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        const char *core = crash(program, cases[index].way);
        const char *text = dump_core(core)->output;
        assert_matches(text, scratch_printf("^Thread \\d+ of \\S+ took %s", cases[index].finding));
        assert_matches(text, scratch_printf("^1 thread that took .*\n(\\w.*\n)+ *#.*\n" FRAMES "%s",
                                            cases[index].stack));
        assert_matches(text, WAITERS);
        assert_lacks(text, "The stack is");
        unlink(core);
    }
}

TEST(each_way_to_crash_gives_a_whole_stack)
{
    expect_each_way(TARGET("crashes"));
}

TEST(so_it_does_in_a_32_bit_program)
{
    if (access(TARGET("crashes-32"), X_OK) != 0)
        skip_because("only x86-64 has 32-bit targets");
    expect_each_way(TARGET("crashes-32"));
}

/* A core has no names of threads. */
static const char *findings_in(const char *text)
{
    g_autoptr(GRegex) names = g_regex_new("\\w+ \\((?=\\d)", 0, 0, NULL);
    const char *start = strstr(text, "Found a deadlock") ?: "";
    const char *end = strstr(start, "\n\n") ?: start;
    return scratch_keep(g_regex_replace(names, start, end - start, 0, "(", 0, NULL));
}

static void expect_live_deadlocks(const char *(*make_core)(struct child *), size_t count)
{
    static const struct {
        const char *scenario;
        unsigned threads;
        bool is_deadlock;
    } cases[] = {
        {"pair", 4, true}, {"join", 3, true},   {"timed", 3, false},
        {"self", 2, true}, {"reader", 3, true}, {"three", 4, true},
    };
    for (size_t index = 0; index < MIN(count, G_N_ELEMENTS(cases)); index++) {
        struct child *target = start_asleep(cases[index].threads,
                                            ARGUMENTS(TARGET("lock_waits"), cases[index].scenario));
        const char *live = findings_in(run(STOPFRAME, "dump", "-p", target->pid_text)->output);
        assert_int_equal(*live != '\0', cases[index].is_deadlock);
        assert_string_equal(findings_in(dump_core(make_core(target))->output), live);
    }
}

TEST(deadlocks_are_those_of_the_live_process)
{
    expect_live_deadlocks(kill_for_core, SIZE_MAX);
}

TEST(so_they_are_in_a_core_from_gcore)
{
    expect_live_deadlocks(run_gcore, 2);
}

/* The locks have the ids of the container, and the core has those of the host. */
TEST(so_they_are_if_gcore_ran_outside_the_container)
{
    require_namespaces();
    struct child *outer = start_ready(
        ARGUMENTS("unshare", "--pid", "--fork", "--kill-child", TARGET("lock_waits"), "join"));
    struct child inner = {
        .pid = atoi(scratch_read(
            scratch_printf("/proc/%d/task/%d/children", outer->pid, outer->pid), NULL))};
    inner.pid_text = scratch_printf("%d", inner.pid);
    await(threads_in_state(inner.pid, "S") == 3);
    const char *live = findings_in(run(STOPFRAME, "dump", "-p", inner.pid_text)->output);
    assert_string_not_equal(live, "");
    assert_string_equal(findings_in(dump_core(run_gcore(&inner))->output), live);
}

TEST(a_program_that_the_loader_ran_has_its_own_name)
{
    require_programs("readelf");
    const char *loader = g_strchomp(
        (char *)shell("readelf -lW $TARGETS/crashes | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p'"));
    struct child *target =
        start_asleep(CRASH_THREADS, ARGUMENTS(loader, TARGET("crashes"), "abort"));
    allow_core(target->pid);
    assert_contains(dump_core(await_core(target))->output, "Stacks: 3 threads of crashes (");
}

TEST(gcore_gives_no_signal_and_needs_its_end)
{
    const char *core =
        run_gcore(start_asleep(CRASH_THREADS, ARGUMENTS(TARGET("crashes"), "fault")));
    const char *text = dump_core(core)->output;
    assert_lacks(text, " took ");
    assert_matches(text, WAITERS);
    assert_matches(text, "^1 thread waiting, in read\n(.+\n)+" TO_START);
    assert_matches(csv_of(core, "cores"), "fault\",,0,,,0,0,\\d+,0$");
}

TEST(a_saved_core_reports_the_same_without_its_program)
{
    const char *core = crash_app();
    shell("mv app elsewhere");
    const char *text = dump_core(core, "--exe", "elsewhere", "-o", "%p.rec", "-f", "text")->output;
    assert_matches(text, "give_up +crashes.c:\\d+");
    const char *saved = scratch_printf("%.0f.rec", number_after(text, "process "));
    shell("rm elsewhere");
    assert_string_equal(run(STOPFRAME, "report", "--view", "stacks", saved)->output, text);
    assert_string_equal(run(STOPFRAME, "report", saved)->output, text);
    assert_contains(run(STOPFRAME, "report", "--view", "waits", saved)->output, "one instant");
    assert_matches(run(STOPFRAME, "report", saved, saved, "-f", "csv", "--table", "cores")->output,
                   "SIGABRT.*\r\n.*SIGABRT");
    const char *folded = folded_report(saved, "wall");
    assert_between(folded_share(folded, ";main;give_up;abort"), 0.33, 0.34);
    assert_between(folded_share(folded, ";wait_for_ledger;"), 0.66, 0.67);
}

TEST(a_recording_replaces_neither_the_core_nor_a_binary)
{
    struct child *target = start_asleep(CRASH_THREADS, ARGUMENTS(TARGET("crashes"), "abort"));
    allow_core(target->pid);
    const char *core = scratch_printf("saved.%d", target->pid);
    shell(scratch_printf("mv %s %s; cp $TARGETS/crashes app", await_core(target), core));
    assert_contains(refuse(2, core, "-o", core), "would replace the core");
    assert_contains(refuse(2, core, "-o", "saved.%p"), "would replace the core");
    assert_contains(
        run_expecting(2, "sh", "-c", "exec \"$0\" dump --core - -o $1 <$1", STOPFRAME, core)
            ->errors,
        "would replace the core");
    assert_contains(refuse(2, core, "--exe", "app", "-o", "app"), "would replace the binary");
    assert_contains(run_expecting(1, STOPFRAME, "report", core)->errors, "but a core file");
}

TEST(a_compressed_core_and_a_pipe_give_the_same)
{
    require_programs("zstd");
    const char *core = crash(TARGET("crashes"), "handled_overflow");
    const char *text = dump_core(core)->output;
    shell(scratch_printf("zstd -q %s -o 'a core.zst'; mkdir spool", core));
    assert_string_equal(
        run("env", "TMPDIR=spool", STOPFRAME, "dump", "--core", "a core.zst")->output, text);
    shell("rmdir spool");
    assert_contains(
        run_expecting(1, "env", "TMPDIR=spool", STOPFRAME, "dump", "--core", "a core.zst")->errors,
        "cannot make a temporary file in spool");
    const char *const sources[] = {core, "a core.zst"};
    for (size_t index = 0; index < G_N_ELEMENTS(sources); index++) {
        struct child *piped =
            run("sh", "-c", "cat \"$1\" | \"$0\" dump --core -", STOPFRAME, sources[index]);
        assert_string_equal(without_heading(piped->output), without_heading(text));
    }
    shell("head -c -2000 'a core.zst' >cut.zst; head -c -4 'a core.zst' >bad.zst; echo abc "
          ">>bad.zst");
    assert_contains(dump_core("cut.zst")->errors, "cut.zst is cut short at");
    assert_matches(dump_core("bad.zst")->errors, "bad.zst is damaged.*checksum");
    shell(
        scratch_printf("head -c 20 'a core.zst' >cut.zst; split -n 3 --filter=zstd %s >frames.zst; "
                       "head -c 1000 %s | zstd --long=28 >long.zst",
                       core, core));
    assert_contains(refuse(1, "cut.zst"), "cut short within its first compressed block");
    assert_string_equal(without_heading(dump_core("frames.zst")->output), without_heading(text));
    assert_contains(refuse(1, "long.zst"), "try: zstdcat --long=31");
    shell(scratch_printf("head -c 1000 %s | gzip >core.gz", core));
    assert_contains(refuse(1, "core.gz"), "compressed with gzip; try: zcat");
}

static void *read_at(const char *path, uint64_t offset, size_t bytes)
{
    void *buffer = scratch_keep(g_malloc(bytes));
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    assert_int_equal(pread(descriptor, buffer, bytes, (off_t)offset), bytes);
    close(descriptor);
    return buffer;
}

static void write_at(const char *path, uint64_t offset, const void *buffer, size_t bytes)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(descriptor, buffer, bytes, (off_t)offset), bytes);
    close(descriptor);
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

/* The kernel's first segment has the notes. */
static Elf64_Phdr *read_segments(const char *core, unsigned *count)
{
    *count = ((Elf64_Ehdr *)read_at(core, 0, sizeof(Elf64_Ehdr)))->e_phnum;
    return read_at(core, sizeof(Elf64_Ehdr), *count * sizeof(Elf64_Phdr));
}

TEST(a_core_that_is_cut_short_gives_what_it_holds)
{
    const char *core = crash(TARGET("crashes"), "fault");
    unsigned count;
    Elf64_Phdr notes = *read_segments(core, &count);
    uint64_t bytes = size_of(core);
    assert_int_equal(truncate(core, (off_t)bytes - 1), 0);
    struct child *dump = dump_core(core);
    assert_contains(dump->errors, "is cut short at");
    assert_matches(dump->output, "is cut short: it lacks the last 1 of");
    assert_matches(dump->output, WAITERS);

    assert_int_equal(truncate(core, (off_t)(notes.p_offset + notes.p_filesz)), 0);
    dump = dump_core(core);
    assert_contains(dump->errors, "only the layout of that file could be checked");
    assert_matches(dump->output,
                   "\\AStacks: 3 threads of crashes (.|\n)* took SIGSEGV, in write_nowhere");
    /* The link register holds one more frame. */
    assert_matches(dump->output, FRAME("write_nowhere") BY_ARCHITECTURE(
                                     "", FRAME("main")) "\n?The stack is truncated");
    assert_int_equal(csv_number(csv_of(core, "cores"), "SIGSEGV", "missing_bytes"),
                     bytes - size_of(core));

    assert_int_equal(truncate(core, (off_t)notes.p_offset + 500), 0);
    dump = dump_core(core);
    assert_contains(dump->errors, "does not list the files");
    assert_matches(dump->output, "\\AStacks: 1 thread (.|\n)* took SIGSEGV");

    assert_int_equal(truncate(core, (off_t)notes.p_offset + 100), 0);
    assert_contains(refuse(1, core), "cut short before the registers of any thread");
    assert_int_equal(truncate(core, 100), 0);
    assert_contains(refuse(1, core), "cut short within its program headers");
    assert_int_equal(truncate(core, 0), 0);
    assert_contains(refuse(1, core), "it is empty");
}

/* Only with a higher vm.max_map_count does the kernel need this form. tests/guest/cores.sh has
 * that.
 */
TEST(the_count_of_segments_may_be_in_a_section_header)
{
    const char *core = crash(TARGET("crashes"), "fault");
    const char *text = without_heading(dump_core(core)->output);
    Elf64_Ehdr *header = read_at(core, 0, sizeof *header);
    header->e_shoff = size_of(core);
    write_at(core, header->e_shoff, &(Elf64_Shdr){.sh_info = header->e_phnum}, sizeof(Elf64_Shdr));
    header->e_phnum = PN_XNUM;
    write_at(core, 0, header, sizeof *header);
    assert_string_equal(without_heading(dump_core(core)->output), text);
    assert_int_equal(truncate(core, (off_t)header->e_shoff), 0);
    assert_string_equal(without_heading(dump_core(core)->output), text);
}

TEST(a_hostile_core_is_refused_with_the_reason)
{
    const char *core = crash(TARGET("crashes"), "fault");
    unsigned count;
    const Elf64_Phdr *segments = read_segments(core, &count);
    uint64_t notes = segments->p_offset, load = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr);
    const char *all_notes = read_at(core, notes, segments->p_filesz);
    const char *files = memmem(all_notes, segments->p_filesz, "ELIFCORE", strlen("ELIFCORE"));
    uint64_t file_list = notes + (files - all_notes) + sizeof(uint32_t) + 8;
    const struct {
        uint64_t offset, value;
        size_t bytes;
        const char *reason;
    } cases[] = {
        {0, 'x', 1, "it is not a core file"},
        {EI_DATA, ELFDATA2MSB, 1, "not from a little-endian machine"},
        {offsetof(Elf64_Ehdr, e_type), ET_DYN, 2, "a program or another ELF file"},
        {offsetof(Elf64_Ehdr, e_machine), EM_ARM, 2, "of a 32-bit ARM program"},
        {offsetof(Elf64_Ehdr, e_machine), EM_RISCV, 2, "of another architecture"},
        {offsetof(Elf64_Ehdr, e_phentsize), 1, 2, "program headers have the wrong size"},
        {offsetof(Elf64_Ehdr, e_phoff), UINT64_MAX - 8, 8, "within its program headers"},
        {offsetof(Elf64_Ehdr, e_phnum), 0, 2, "it has no threads"},
        {load + offsetof(Elf64_Phdr, p_offset), UINT64_MAX, 8, "an impossible size"},
        {load + offsetof(Elf64_Phdr, p_memsz), UINT64_MAX, 8, "an impossible size"},
        {load + offsetof(Elf64_Phdr, p_vaddr), segments[2].p_vaddr, 8, "its segments overlap"},
        {notes + offsetof(Elf64_Nhdr, n_descsz), UINT32_MAX, 4, "reaches beyond its segment"},
        {notes + offsetof(Elf64_Nhdr, n_descsz), 16, 4, "lacks its id or its registers"},
        {file_list, UINT64_MAX / 8, 8, "list of mapped files is not valid"},
        {file_list + 24, UINT64_MAX, 8, "list of mapped files is not valid"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        const void *original = read_at(core, cases[index].offset, cases[index].bytes);
        write_at(core, cases[index].offset, &cases[index].value, cases[index].bytes);
        assert_matches(refuse(1, core), scratch_printf("\\Astopframe: cannot read %s: .*%s.*\n\\z",
                                                       core, cases[index].reason));
        write_at(core, cases[index].offset, original, cases[index].bytes);
    }
    assert_contains(refuse(1, "."), "cannot read .: Is a directory");
    assert_contains(refuse(1, "/dev/zero"), "it is not a core file");
    assert_contains(refuse(1, "nothing"), "cannot read nothing: No such file");
}

static void expect_no_names(const char *core, const char *problem)
{
    struct child *dump = dump_core(core);
    assert_matches(dump->errors, scratch_printf("\\A.*/app %s.* with --exe FILE.*\n\\z", problem));
    assert_matches(dump->output, FRAME("abort") FRAME("app\\+0x\\w+") "\n?The stack is truncated");
}

#define expect_names(core, ...)                                                                    \
    assert_matches(dump_core(core, ##__VA_ARGS__)->output, ABORTED TO_START)

TEST(a_binary_of_another_build_is_never_used)
{
    const char *core = crash_app(), *id = build_id_of("app");
    shell("mv app original");
    expect_no_names(core, scratch_printf("was not found.*%s", id));
    shell("cp $TARGETS/lock_waits app; objcopy --only-keep-debug original app.dbg");
    expect_no_names(core, "is not the file that the process had mapped");
    assert_matches(refuse(1, core, "--exe", "app"),
                   scratch_printf("app does not match the core: its build ID is %s, .*%s",
                                  build_id_of("app"), id));
    assert_contains(refuse(1, core, "--exe", "app.dbg"), "has only debug info");
    assert_contains(refuse(1, core, "--exe", "nothing"), "cannot read nothing");
    assert_string_equal(dump_core(core, "--exe", "original")->errors, "");
    expect_names(core, "--exe", "original");
}

TEST(a_binary_is_found_under_a_sysroot_and_by_its_build_id)
{
    const char *core = crash_app(), *id = build_id_of("app");
    shell("mkdir -p \"my root$PWD\"; mv app \"my root$PWD\"; cp $TARGETS/lock_waits app");
    expect_names(core, "--sysroot", "my root/");
    shell(
        scratch_printf("mkdir -p ids/.build-id/%.2s; mv \"my root$PWD/app\" ids/.build-id/%.2s/%s",
                       id, id, id + 2));
    expect_names(core, "--debug-dir", "ids");
}

TEST(a_binary_is_downloaded_by_its_build_id)
{
    const char *core = crash_app(), *id = build_id_of("app");
    shell(scratch_printf("mkdir -p buildid/%s; cp app buildid/%s/debuginfo; strip -o "
                         "buildid/%s/executable app; rm app",
                         id, id, id));
    struct child *server = start_target(TARGET("debug_server"));
    const char *url = scratch_printf("--debuginfod=http://127.0.0.1:%.0f",
                                     number_after(child_await_output(server, "ready"), "port"));
    const char *cache =
        scratch_printf("DEBUGINFOD_CACHE_PATH=%s/cache", (char *)scratch_keep(g_get_current_dir()));
    struct child *dump = run("env", "-i", cache, STOPFRAME, "dump", "--core", core, url);
    assert_matches(dump->errors, "asking debuginfod for /.*/app$");
    assert_matches(dump->output, FRAME("give_up +crashes.c:\\d+") TO_START);
}

TEST(a_program_that_was_deleted_while_it_ran_is_given_with_exe)
{
    shell("cp $TARGETS/crashes app");
    struct child *target = start_asleep(CRASH_THREADS, ARGUMENTS("./app", "abort"));
    allow_core(target->pid);
    shell("rm app");
    const char *core = await_core(target);
    expect_no_names(core, "was not found");
    expect_names(core, "--exe", TARGET("crashes"));
}

/* Such a change leaves the first page as it is. */
TEST(without_a_build_id_a_file_must_be_older_than_the_core)
{
    shell("objcopy --remove-section .note.gnu.build-id $TARGETS/crashes app; cp -p app original");
    const char *core = crash("./app", "abort");
    expect_names(core);
    const char *from_pipe = "cat \"$1\" | \"$0\" dump --core - $2";
    assert_contains(run("sh", "-c", from_pipe, STOPFRAME, core, "--sysroot=/")->output, "give_up");
    shell(scratch_printf("LC_ALL=C sed -i s/give_up/go_down/ app; touch -r %s -d '+1 second' app",
                         core));
    expect_no_names(core, "has changed since");
    struct child *piped = run("sh", "-c", from_pipe, STOPFRAME, core);
    assert_contains(piped->errors, "has changed since");
    assert_lacks(piped->output, "go_down");
    expect_names(core, "--exe", "original");
    assert_contains(refuse(1, core, "--exe", TARGET("lock_waits")), "does not match");
}

TEST(misuse_is_named_and_exits_2)
{
    assert_contains(refuse(2, "core", "-p", "1"), "no live one can be chosen too");
    assert_contains(refuse(2, "core", "--core", "other"), "--core takes one file");
    assert_contains(refuse(2, "core", "program"), "given with --exe FILE");
    assert_contains(run_expecting(2, STOPFRAME, "dump", "-p", "1", "--exe", "app")->errors,
                    "needs --core");
    shell(": >core.7");
    assert_contains(run_expecting(2, STOPFRAME, "dump", "core.7")->errors,
                    "did you mean --core core.7?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_signal_and_its_thread_come_first),
        scratch_test(a_signal_from_outside_names_its_sender),
        scratch_test(each_way_to_crash_gives_a_whole_stack),
        scratch_test(so_it_does_in_a_32_bit_program),
        scratch_test(deadlocks_are_those_of_the_live_process),
        scratch_test(so_they_are_in_a_core_from_gcore),
        scratch_test(so_they_are_if_gcore_ran_outside_the_container),
        scratch_test(a_program_that_the_loader_ran_has_its_own_name),
        scratch_test(gcore_gives_no_signal_and_needs_its_end),
        scratch_test(a_saved_core_reports_the_same_without_its_program),
        scratch_test(a_recording_replaces_neither_the_core_nor_a_binary),
        scratch_test(a_compressed_core_and_a_pipe_give_the_same),
        scratch_test(a_core_that_is_cut_short_gives_what_it_holds),
        scratch_test(the_count_of_segments_may_be_in_a_section_header),
        scratch_test(a_hostile_core_is_refused_with_the_reason),
        scratch_test(a_binary_of_another_build_is_never_used),
        scratch_test(a_binary_is_found_under_a_sysroot_and_by_its_build_id),
        scratch_test(a_binary_is_downloaded_by_its_build_id),
        scratch_test(a_program_that_was_deleted_while_it_ran_is_given_with_exe),
        scratch_test(without_a_build_id_a_file_must_be_older_than_the_core),
        scratch_test(misuse_is_named_and_exits_2),
    };
    return run_test_group(tests);
}
