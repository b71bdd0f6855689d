/* Spins for ever in the shape of stack that its argument names, under main;outer;middle. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

#include "tests/stacks/generated.h"

enum {
    LIFETIME_SECONDS = 120,
    STACK_BYTES = 1 << 20,
};

/* In bare.S and tables.S. */
void bare_outer(void (*callback)(void)), wild_frame(void), endless_table(void), alien_table(void);
void wrong_table(void), wrong_register(void), wrong_and_opaque(void), scratch_base(void);

static const char *shape;
static volatile size_t sink;

KEEP_FRAME static void tiny(void)
{
    sink++;
}

KEEP_FRAME static void saver(void)
{
    volatile char room[40];
    room[0] = 1;
    tiny();
    sink += room[0];
}

KEEP_FRAME static void leaf(void)
{
    for (;;)
        spin(1000);
}

KEEP_FRAME static void calls(void)
{
    for (;;) {
        sink += now_us(CLOCK_MONOTONIC);
        for (int round = 0; round < 8; round++) {
            saver();
            sink += strlen(*(const char *volatile *)&shape);
        }
    }
}

KEEP_FRAME static void recurse(unsigned depth)
{
    volatile char room[64];
    room[0] = 1;
    if (depth)
        recurse(depth - 1);
    else if (room[0])
        leaf();
    sink += room[0];
}

KEEP_FRAME static void deep(void)
{
    recurse(5000);
}

KEEP_FRAME static void bottomless(void)
{
    recurse(20000);
}

KEEP_FRAME static void huge(void)
{
    volatile char room[256 << 10];
    room[0] = 1;
    leaf();
    sink += room[0];
}

KEEP_FRAME static void inner_handler(int number)
{
    leaf();
    sink += number;
}

KEEP_FRAME static void outer_handler(int number)
{
    raise(SIGUSR2);
    sink += number;
}

KEEP_FRAME static void signals(void)
{
    stack_t alternate = {.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    CHECK(sigaltstack(&alternate, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = outer_handler}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

#ifdef __aarch64__
/* The C library passes no restorer on, so this makes the system call itself. */
KEEP_FRAME static void restorer(void)
{
    enum {
        HAS_RESTORER = 0x04000000
    };
    extern void own_restorer(void);
    const uintptr_t action[4] = {(uintptr_t)inner_handler, HAS_RESTORER, (uintptr_t)own_restorer};
    CHECK(syscall(SYS_rt_sigaction, SIGUSR2, action, NULL, sizeof *action) == 0);
    raise(SIGUSR2);
}

/* A system call would drop the state of SVE, so a timer sends the signals. With the longest vectors
 * their record overflows the room in the frame, and the kernel adds an extra one. */
KEEP_FRAME static void vectors(void)
{
    stack_t alternate = {.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    CHECK(sigaltstack(&alternate, NULL) == 0 && prctl(PR_SVE_SET_VL, 256) > 0);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = inner_handler, .sa_flags = SA_ONSTACK},
              NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
    for (;;)
        __asm__ volatile(".inst 0x2518e3e0"); /* ptrue p0.b */
}
#endif

KEEP_FRAME static void vast(void)
{
    volatile char room[STACK_BYTES / 2];
    room[0] = 1;
    huge();
    sink += room[0];
}

static void run_as_coroutine(void (*function)(void))
{
    static ucontext_t context, back;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    context.uc_link = &back;
    makecontext(&context, function, 0);
    swapcontext(&back, &context);
}

KEEP_FRAME static void coroutine(void)
{
    run_as_coroutine(huge);
}

KEEP_FRAME static void vast_coroutine(void)
{
    run_as_coroutine(vast);
}

KEEP_FRAME static void assembly(void)
{
    for (;;)
        bare_outer(tiny);
}

static FILE *create_perf_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return fopen(path, "wx");
}

/* A function with a frame, which calls one with none. */
KEEP_FRAME static void generated(void)
{
    static const code_unit code[] = {
#ifdef __aarch64__
        0xa9be7bfd,     0x910003fd, /* stp x29, x30, [sp, -32]!; mov x29, sp */
        0x94000003,                 /* bl to the loop */
        0xa8c27bfd,     0xd65f03c0, /* ldp x29, x30, [sp], 32; ret */
#else
        0x55,           0x54, 0x5d,       /* push %rbp; push %rsp; pop %rbp, in either width */
        0xe8,           2,    0,    0, 0, /* call the loop */
        0x5d,           0xc3,             /* pop %rbp; ret */
#endif
        COUNT_DOWN(50),
    };
    const size_t outer_bytes = sizeof code - COUNT_DOWN_BYTES;
    char *page = load_code(NULL, code, sizeof code);
    FILE *map = create_perf_map();
    if (map) {
        fprintf(map, "%p %zx stale\njunk\n\n%p %zx jit outer\r\n%p %x jit_inner\n%p %zx unfinished",
                page, sizeof code, page, outer_bytes, page + outer_bytes, COUNT_DOWN_BYTES, page,
                sizeof code);
        fclose(map);
    }
    for (;;)
        ((void (*)(void))page)();
}

/* It makes a frame, sets up a return address, and jumps to the code after its own. */
#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; adr x30, 1f; add x9, x30, 8; br x9;
 * 1: ldp x29, x30, [sp], 16; ret */
#define JUMPING_CALLER                                                                             \
    0xa9bf7bfd, 0x910003fd, 0x1000007e, 0x910023c9, 0xd61f0120, 0xa8c17bfd, 0xd65f03c0
#else
/* push %rbp; mov %rsp, %rbp; lea 1f(%rip), %rax; push %rax; add $2, %rax; jmp *%rax;
 * 1: pop %rbp; ret */
#define JUMPING_CALLER                                                                             \
    0x55, 0x48, 0x89, 0xe5, 0x48, 0x8d, 0x05, 7, 0, 0, 0, 0x50, 0x48, 0x83, 0xc0, 2, 0xff, 0xe0,   \
        0x5d, 0xc3
#endif

/* Two such functions, and one with no frame. */
KEEP_FRAME static void interpreted(void)
{
    static const code_unit code[] = {JUMPING_CALLER, JUMPING_CALLER, COUNT_DOWN(1024)};
    const size_t bytes = (sizeof code - COUNT_DOWN_BYTES) / 2;
    char *page = load_code(NULL, code, sizeof code);
    FILE *map = create_perf_map();
    CHECK(map);
    fprintf(map, "%p %zx first\n%p %zx second\n%p %x third\n", page, bytes, page + bytes, bytes,
            page + 2 * bytes, COUNT_DOWN_BYTES);
    fclose(map);
    for (;;)
        ((void (*)(void))page)();
}

KEEP_FRAME static void library(void)
{
    void (*work)(void) = dlsym(RTLD_DEFAULT, "plugin_work");
    for (;;)
        work();
}

KEEP_FRAME static void call_plugin(const char *path, void (*caller)(void (*)(void)))
{
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    caller(dlsym(plugin, "plugin_work"));
    dlclose(plugin);
}

KEEP_FRAME static void use_alpha(void (*work)(void))
{
    for (int64_t end_us = now_us(CLOCK_MONOTONIC) + 30000; now_us(CLOCK_MONOTONIC) < end_us;)
        work();
}

KEEP_FRAME static void use_omega(void (*work)(void))
{
    for (int64_t end_us = now_us(CLOCK_MONOTONIC) + 31000; now_us(CLOCK_MONOTONIC) < end_us;)
        work();
}

/* The same library twice, and the C library too. */
KEEP_FRAME static void namespaces(void)
{
    void *first = dlmopen(LM_ID_NEWLM, "./alpha.so", RTLD_NOW);
    void *second = dlmopen(LM_ID_NEWLM, "./alpha.so", RTLD_NOW);
    CHECK(first && second);
    for (;;) {
        use_alpha(dlsym(first, "plugin_work"));
        use_alpha(dlsym(second, "plugin_work"));
    }
}

KEEP_FRAME static void plugins(void)
{
    for (;;) {
        call_plugin("./alpha.so", use_alpha);
        call_plugin("./omega.so", use_omega);
    }
}

static void overwrite(const char *path, const char *source)
{
    static char bytes[1 << 20];
    FILE *from = fopen(source, "r"), *to = fopen(path, "w");
    CHECK(from && to);
    fwrite(bytes, 1, fread(bytes, 1, sizeof bytes, from), to);
    fclose(from);
    fclose(to);
}

KEEP_FRAME static void rebuilds(void)
{
    for (;;) {
        overwrite("same.so", "alpha.so");
        call_plugin("./same.so", use_alpha);
        overwrite("same.so", "omega.so");
        call_plugin("./same.so", use_omega);
    }
}

#define SHAPE(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }

static const struct {
    const char *name;
    void (*function)(void);
} shapes[] = {
    SHAPE(calls),
    SHAPE(deep),
    SHAPE(bottomless),
    SHAPE(huge),
    SHAPE(signals),
    SHAPE(coroutine),
    SHAPE(assembly),
    SHAPE(generated),
    SHAPE(library),
    SHAPE(plugins),
    SHAPE(rebuilds),
    SHAPE(wild_frame),
    SHAPE(endless_table),
    SHAPE(alien_table),
    SHAPE(wrong_table),
    SHAPE(wrong_register),
    SHAPE(wrong_and_opaque),
    SHAPE(vast_coroutine),
    SHAPE(namespaces),
    SHAPE(scratch_base),
    SHAPE(interpreted),
#ifdef __aarch64__
    SHAPE(restorer),
    SHAPE(vectors),
#endif
};

KEEP_FRAME static void middle(void)
{
    say("ready");
    for (size_t index = 0; index < COUNT_OF(shapes); index++)
        if (strcmp(shapes[index].name, shape) == 0)
            shapes[index].function();
}

KEEP_FRAME static void *outer(void *argument)
{
    middle();
    sink++;
    return argument;
}

static char main_thread_state(void)
{
    char state;
    FILE *stat = fopen("/proc/self/stat", "r");
    CHECK(stat && fscanf(stat, "%*d %*s %c", &state) == 1);
    fclose(stat);
    return state;
}

/* Until the main thread is in one of these states, it would give stacks of its own. */
static void *run_alone(void *states)
{
    while (!strchr(states, main_thread_state()))
        usleep(100);
    return outer(NULL);
}

/* A second argument, "thread" or "orphan", runs it in a thread. An orphan's main thread exits. */
KEEP_FRAME int main(int argc, char **argv)
{
    alarm(LIFETIME_SECONDS);
    shape = argv[1];
    if (argc == 2)
        outer(NULL);
    else if (strcmp(argv[2], "thread") == 0)
        pthread_join(start_thread(run_alone, "S"), NULL);
    else
        pthread_exit((void *)start_thread(run_alone, "Z"));
    return 1;
}
