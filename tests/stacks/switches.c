/* Runs calls on other stacks than their callers', in the way that the first argument names. With a
 * second argument it does so in a thread. */
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tests/stacks/generated.h"

enum {
    STACK_BYTES = 64 << 10,
    SPACING_BYTES = 16 << 20, /* so that no copy of one stack reaches the next */
    STACK_COUNT = 64,
};

typedef void switcher(void *top, void (*body)(void));
switcher by_frame_pointer, by_register, by_saved_word, by_false_signal, host;

static char *area;
static void (*innermost)(void);

static void *stack_top(unsigned number)
{
    return area + (size_t)number * SPACING_BYTES + STACK_BYTES;
}

KEEP_FRAME static void leaf(void)
{
    for (;;)
        spin(1000);
}

KEEP_FRAME static void sleeper(void)
{
    for (;;)
        pause();
}

KEEP_FRAME static void fourth(void)
{
    innermost();
}

KEEP_FRAME static void third(void)
{
    by_false_signal(stack_top(5), fourth);
}

KEEP_FRAME static void second(void)
{
    by_saved_word(stack_top(1), third);
}

KEEP_FRAME static void first(void)
{
    by_register(stack_top(7), second);
}

/* The stacks lie both above and below their callers'. */
KEEP_FRAME static void nested(void)
{
    innermost = innermost ?: leaf;
    by_frame_pointer(stack_top(3), first);
}

KEEP_FRAME static void asleep(void)
{
    innermost = sleeper;
    nested();
}

KEEP_FRAME static void handler(int number __attribute__((unused)))
{
    by_frame_pointer(stack_top(11), leaf);
}

static void interrupt(void)
{
    stack_t stack = {(char *)stack_top(9) - STACK_BYTES, 0, STACK_BYTES};
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
}

KEEP_FRAME static void interrupted(void)
{
    innermost = interrupt;
    nested();
}

KEEP_FRAME static void single(void)
{
    by_frame_pointer(stack_top(0), leaf);
}

/* The new stack lies far below, with untouched pages between, as one that is mapped next does. */
KEEP_FRAME static void adjacent(void)
{
    by_register((char *)__builtin_frame_address(0) - 16 * (size_t)STACK_BYTES, leaf);
}

/* The new stack lies above the frame that switches to it. */
KEEP_FRAME static void inside(void)
{
    char stack[STACK_BYTES] __attribute__((aligned(16)));
    by_register(stack + sizeof stack, leaf);
}

KEEP_FRAME static void brief(void)
{
    spin(100000);
}

KEEP_FRAME static void visit(void)
{
    by_saved_word(stack_top(0), brief);
}

/* The stack in the middle is seldom the same. */
KEEP_FRAME static void roaming(void)
{
    for (unsigned round = 0;; round++)
        by_frame_pointer(stack_top(1 + round % (STACK_COUNT - 1)), visit);
}

/* Generated code with no frame pointer and no return. It lowers the stack pointer by 16, calls
 * leaf, and traps. */
KEEP_FRAME static void hosted(void)
{
    void (*callee)(void) = leaf;
#ifdef __aarch64__
    code_unit code[6] = {0xd10043ff, 0x58000069, 0xd63f0120, 0xd4200000};
    memcpy(code + 4, &callee, sizeof callee);
#else
    code_unit code[] = {0x48, 0x83, 0xec, 0x10, 0x48, 0xb8, [14] = 0xff, 0xd0, 0x0f, 0x0b};
    memcpy(code + 6, &callee, sizeof callee);
#endif
    host(NULL, (void (*)(void))load_code(NULL, code, sizeof code));
}

/* It registers a robust list that lies on its stack, far below the top. */
KEEP_FRAME static void robust(void)
{
    struct robust_list_head head = {.list.next = &head.list};
    CHECK(syscall(SYS_set_robust_list, &head, sizeof head) == 0);
    leaf();
}

KEEP_FRAME static void *outer(void *name)
{
    const struct {
        const char *name;
        void (*body)(void);
    } ways[] = {
        {"single", single}, {"inside", inside},           {"nested", nested},
        {"asleep", asleep}, {"interrupted", interrupted}, {"roaming", roaming},
        {"hosted", hosted}, {"robust", robust},           {"adjacent", adjacent},
    };
    __auto_type way = FIND_NAMED(ways, name);
    say("ready");
    way->body();
    return NULL;
}

int main(int argc, char **argv)
{
    area = mmap(NULL, (size_t)STACK_COUNT * SPACING_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(area != MAP_FAILED && argc > 1);
    pthread_t thread;
    if (argc == 2)
        outer(argv[1]);
    else
        CHECK(pthread_create(&thread, NULL, outer, argv[1]) == 0 && !pthread_join(thread, NULL));
}
