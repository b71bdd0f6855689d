/* Runs on a stack of its own, whose first return address is as the argument says. */
#include "tests/targets/target.h"

static uintptr_t stack[16 << 10] __attribute__((aligned(16)));

/* The nops keep the end of the function before it from looking like a call. */
__asm__(
    ".text; .fill 8, 1, 0x90; .type exit_stub, @function; exit_stub: nop; ud2; .size exit_stub, 3");
void exit_stub(void);

KEEP_FRAME static void leaf(void)
{
    for (;;)
        spin(1000);
}

KEEP_FRAME static void fiber(void)
{
    leaf();
}

/* Its own return address is lost, but those of its callers are still above it. */
KEEP_FRAME static void smashed(void)
{
    ((void *volatile *)__builtin_dwarf_cfa())[-1] = NULL;
    leaf();
}

KEEP_FRAME static void smashing_fiber(void)
{
    smashed();
}

KEEP_FRAME static void outer_fiber(void)
{
    smashing_fiber();
}

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        uintptr_t return_address;
        void (*body)(void);
    } ways[] = {
        {"stub", (uintptr_t)exit_stub, fiber},
        {"zero", 0, fiber},
        {"poison", 0xdeaddeaddeaddead, fiber},
        {"smashed", 0, outer_fiber},
    };
    CHECK(argc == 2);
    __auto_type way = FIND_NAMED(ways, argv[1]);
    uintptr_t *top = &stack[COUNT_OF(stack) / 2 - 1];
    *top = way->return_address;
    say("ready");
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(way->body) : "memory");
}
