/* Runs tests/stacks/steps.c one instruction at a time, and unwinds its stack at each. The true
 * stack comes from watching its calls and returns, so a caller that is skipped or doubled shows. */
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/arch/decoder.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/copy/libunwind_walk.h"
#include "sampler/tracer/trace.h"
#include "sampler/unwind/libunwind_frames.h"
#include "sampler/unwind/process_code.h"
#include "tests/support/binaries.h"
#include "tests/support/builds.h"

enum {
    MAX_DEPTH = 64,
    MAX_STEPS = 50000,
    STACK_BYTES = 256 << 10,
};

struct build {
    const char *name;
    const char *command;
    const char *needs;
    double may_be_cut;        /* a share of the instructions */
    double libunwind_may_cut; /* the same; 0 leaves libunwind out */
    const char *architecture; /* NULL for all */
};

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define SIGNING " -mbranch-protection=standard"
#define FAR " -DFAR -Wl,--section-start=.far=0x20000000"
#define ARM .architecture = "aarch64"

// clang-format off
static const struct build builds[] = {
    {"gcc", "gcc -O2", "gcc", 0, 0.02},
    {"gcc_without_frame_pointers", "gcc -O2 -fomit-frame-pointer", "gcc", ARM},
    {"gcc_unoptimized", "gcc -O0", "gcc", ARM},
    {"gcc_with_stack_probes", "gcc -O2 -fstack-clash-protection", "gcc", ARM},
    {"gcc_without_tables", "gcc -O2" NO_TABLES, "gcc", ARM},
    {"gcc_without_tables_stripped", "gcc -O2 -s" NO_TABLES, "gcc", 0.02, ARM},
    {"gcc_signing", "gcc -O2" SIGNING, "gcc", 0, 0.02, ARM},
    {"gcc_signing_leaves_with_key_b", "gcc -O2 -mbranch-protection=pac-ret+leaf+b-key", "gcc", 0, 0.02, ARM},
    {"gcc_signing_with_debug_frame", "gcc -O2 -g" SIGNING NO_TABLES, "gcc", ARM},
    {"gcc_signing_without_tables", "gcc -O2" SIGNING NO_TABLES, "gcc", ARM},
    {"gcc_with_sve", "gcc -O2 -march=armv8.2-a+sve", "gcc", 0, 0.05, ARM},
    {"clang", "clang -O2", "clang", 0, 0.1, ARM},
    {"clang_stripped", "clang -O2 -s", "clang", ARM},
    {"clang_without_frame_pointers", "clang -O2 -fomit-frame-pointer", "clang", ARM},
    {"clang_signing_by_lld", "clang -O2 -fuse-ld=lld" SIGNING, "clang ld.lld", ARM},
    {"clang_with_sve", "clang -O2 -march=armv8.2-a+sve", "clang", ARM},
    {"veneers_by_bfd", "gcc -O2 -s" FAR, "gcc", ARM},
    {"veneers_by_gold", "gcc -O2 -fuse-ld=gold" FAR, "gcc ld.gold", ARM},
    {"veneers_by_lld", "gcc -O2 -no-pie -s -fuse-ld=lld" FAR, "gcc ld.lld", ARM},
    {"veneers_by_mold", "gcc -O2 -fuse-ld=mold" FAR, "gcc ld.mold", ARM},
};
// clang-format on

struct stepper {
    pid_t pid;
    struct module_cache *modules;
    struct address_space *space;
    struct rule_cache *rules;
    struct decoder decoder;
    GStringChunk *texts;
    struct snapshot snapshot;
    /* The callers, outermost first: where each goes on, and its address in a struct call_stack. */
    struct caller {
        uint64_t resumes_at, sp, address;
    } callers[MAX_DEPTH];
    unsigned depth;
    unsigned steps, signals, cut, libunwind_cut;
};

static struct stepper stepper;
static const struct build *current_build;

static int await_stop(void)
{
    int status;
    assert_int_equal(waitpid(stepper.pid, &status, 0), stepper.pid);
    if (WIFSTOPPED(status))
        return WSTOPSIG(status);
    stepper.pid = 0;
    assert_int_equal(status, 0);
    return 0;
}

static void launch(void)
{
    stepper.pid = fork();
    if (stepper.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execle("./program", "./program", NULL, (char *[]){NULL});
        _exit(1);
    }
    if (await_stop() != SIGTRAP)
        fail_test("the program did not start\n");
    ptrace(PTRACE_CONT, stepper.pid, 0, 0);
    assert_int_equal(await_stop(), SIGSTOP);
}

static uint64_t value_of(unsigned number)
{
    return stepper.snapshot.registers.value[number];
}

static void take_snapshot(void)
{
    static uint8_t bytes[STACK_BYTES];
    struct register_set set;
    assert_true(trace_read_registers(stepper.pid, &set));
    const struct architecture *architecture = set.architecture;
    stepper.snapshot = (struct snapshot){
        architecture, register_set_for_unwinding(&set),
        .signature_mask = architecture->own_signature_mask ? architecture->own_signature_mask() : 0,
        .vector_granules = trace_read_vector_granules(stepper.pid, &set)};
    uint64_t low = value_of(architecture->sp) - architecture->red_zone_bytes;
    stepper.snapshot.ranges[0] = (struct memory_range){
        low, bytes, process_read_memory(stepper.pid, low, bytes, sizeof bytes)};
}

static void add_caller(struct caller caller)
{
    assert_true(stepper.depth < MAX_DEPTH);
    stepper.callers[stepper.depth++] = caller;
}

static void print_address(uint64_t address)
{
    const struct mapping *mapping = address_space_find(stepper.space, address);
    uint64_t offset = address - (mapping ? mapping->bias : 0);
    print_error(" %s:%" PRIx64, mapping ? module_function(mapping->module, offset).name : "",
                offset);
}

static void print_stack(const char *unwinder, const struct call_stack *stack)
{
    print_error("%s gives, and ends for reason %d:", unwinder, stack->end);
    for (unsigned index = 0; index < stack->depth; index++)
        print_address(stack->addresses[index]);
    print_error("\n");
}

/* The frames that are there at the start are taken on trust. */
static void begin(void)
{
    static struct call_stack stack;
    launch();
    take_snapshot();
    const struct architecture *architecture = stepper.snapshot.architecture;
    struct task_stat status;
    assert_true(procfs_stat(stepper.pid, &status));
    stepper.modules = module_cache_create();
    stepper.space = address_space_create(stepper.modules, stepper.pid, NULL, architecture,
                                         status.image.initial_sp);
    address_space_refresh(stepper.space);
    stepper.rules = rule_cache_create();
    stepper.texts = g_string_chunk_new(BUFSIZ);
    assert_true(decoder_init(&stepper.decoder, architecture, NULL));
    struct code code = process_code(stepper.space);
    unwind(&stepper.snapshot, &code, stepper.rules, &stack);
    if (stack.end != STACK_WHOLE) {
        print_stack("the cached unwinder", &stack);
        fail_test("the first stack is cut\n");
    }
    for (unsigned index = stack.depth; --index > 0;)
        add_caller(
            (struct caller){stack.addresses[index] + 1, stack.sps[index], stack.addresses[index]});
}

/* Returns whether the stack is whole. Whatever it has must be true. */
static bool check_stack(const char *unwinder, const struct call_stack *stack)
{
    bool is_true = stack->depth > 0 && stack->depth <= stepper.depth + 1 &&
                   (stack->end != STACK_WHOLE || stack->depth == stepper.depth + 1);
    for (unsigned index = 1; is_true && index < stack->depth; index++)
        is_true = stack->addresses[index] == stepper.callers[stepper.depth - index].address;
    if (is_true && (stack->end == STACK_WHOLE || !g_getenv("VERBOSE")))
        return stack->end == STACK_WHOLE;
    print_stack(unwinder, stack);
    if (is_true)
        return false;
    for (unsigned index = stepper.depth; index-- > 0;)
        print_address(stepper.callers[index].address);
    fail_test(" are the true callers\n");
}

/* On AArch64 the table for lazy binding is wrong, and libunwind's stacks must end there. */
static bool ends_at_loaders_table(const struct call_stack *stack)
{
    uint64_t last = stack->addresses[stack->depth - 1];
    const struct mapping *mapping = address_space_find(stepper.space, last);
    struct code code = process_code(stepper.space);
    return mapping && strstr(mapping->module->path, "/ld-linux-aarch64") &&
           code.rule(code.context, last).overrules_table;
}

static void check_unwinders(void)
{
    static struct call_stack stack;
    uint64_t pcs[MAX_DEPTH];
    struct code code = process_code(stepper.space);
    unwind(&stepper.snapshot, &code, stepper.rules, &stack);
    stepper.cut += !check_stack("the cached unwinder", &stack);
    if (!current_build->libunwind_may_cut)
        return;
    unsigned count = libunwind_walk(stepper.pid, &stepper.snapshot, stepper.pid, 1, pcs, MAX_DEPTH);
    libunwind_frames_to_stack(stepper.snapshot.architecture, pcs, count, &code, &stack);
    stepper.libunwind_cut += !check_stack("libunwind", &stack) && !ends_at_loaders_table(&stack);
}

/* Returns the address after the instruction at the pc if that is a call, or else 0. */
static uint64_t end_of_call(uint64_t pc)
{
    uint8_t bytes[16];
    struct memory_range code = {pc, bytes,
                                process_read_memory(stepper.pid, pc, bytes, sizeof bytes)};
    struct instruction instruction;
    return stepper.snapshot.architecture->disassemble(&stepper.decoder, code, stepper.texts,
                                                      &instruction) &&
                   instruction.calls
               ? pc + instruction.bytes
               : 0;
}

/* A handler has two callers: the trampoline, and the interrupted code. */
static void enter_handler(uint64_t pc, uint64_t sp)
{
    ptrace(PTRACE_SINGLESTEP, stepper.pid, 0, SIGUSR1);
    assert_int_equal(await_stop(), SIGTRAP);
    take_snapshot();
    const struct architecture *architecture = stepper.snapshot.architecture;
    uint64_t handler_sp = value_of(architecture->sp),
             trampoline = value_of(architecture->link_register);
    if (!architecture->link_register)
        assert_true(snapshot_read_word(&stepper.snapshot, handler_sp, &trampoline));
    add_caller((struct caller){pc, sp, pc});
    add_caller((struct caller){trampoline, handler_sp + architecture_pushed_by_call(architecture),
                               trampoline});
    stepper.signals++;
}

/* Returns false once the program has exited. */
static bool step(void)
{
    const struct architecture *architecture = stepper.snapshot.architecture;
    uint64_t old_sp = value_of(architecture->sp),
             after_call = end_of_call(value_of(architecture->pc));
    ptrace(PTRACE_SINGLESTEP, stepper.pid, 0, 0);
    int signal = await_stop();
    if (!signal)
        return false;
    take_snapshot();
    uint64_t pc = value_of(architecture->pc), sp = value_of(architecture->sp);
    const struct caller *last = &stepper.callers[stepper.depth - 1];
    if (after_call && signal == SIGTRAP)
        add_caller((struct caller){after_call, old_sp, after_call - 1});
    else if (pc == last->resumes_at && sp == last->sp)
        stepper.depth--;
    if (signal == SIGUSR1)
        enter_handler(pc, sp);
    else
        assert_int_equal(signal, SIGTRAP);
    return true;
}

TEST(every_stack_is_true)
{
    const struct build *build = current_build;
    build_once(scratch_printf("%s -D_GNU_SOURCE -iquote $ROOT -Wl,-z,lazy -o program $S/steps.c",
                              build->command),
               build->needs, build->architecture);
    if (is_prebuilding())
        return;
    if (strstr(build->command, "+sve"))
        require_sve();
    for (begin(); step(); stepper.steps++) {
        assert_true(stepper.steps < MAX_STEPS);
        check_unwinders();
    }
    print_message("%u instructions; cut at %u, and by libunwind at %u\n", stepper.steps,
                  stepper.cut, stepper.libunwind_cut);
    assert_true(stepper.steps > 500);
    assert_int_equal(stepper.signals, 1);
    assert_between(stepper.cut, 0, build->may_be_cut * stepper.steps);
    assert_between(stepper.libunwind_cut, 0, build->libunwind_may_cut * stepper.steps);
}

static int enter(void **state)
{
    current_build = *state;
    stepper = (struct stepper){0};
    return scratch_enter(state);
}

static int leave(void **state)
{
    if (stepper.pid > 0 && kill(stepper.pid, SIGKILL) == 0)
        waitpid(stepper.pid, NULL, 0);
    if (stepper.decoder.architecture) {
        decoder_deinit(&stepper.decoder);
        g_string_chunk_free(stepper.texts);
        rule_cache_destroy(stepper.rules);
        address_space_destroy(stepper.space);
        module_cache_destroy(stepper.modules);
    }
    return scratch_leave(state);
}

int main(void)
{
    struct CMUnitTest tests[G_N_ELEMENTS(builds)];
    for (size_t index = 0; index < G_N_ELEMENTS(builds); index++)
        tests[index] = (struct CMUnitTest){builds[index].name, every_stack_is_true, enter, leave,
                                           (void *)&builds[index]};
    return run_chosen_tests(tests, G_N_ELEMENTS(tests), builds_enter, builds_leave);
}
