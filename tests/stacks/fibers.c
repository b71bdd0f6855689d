/* Runs on a stack of its own, whose first return address is as the first argument says. With a
 * second argument, that stack is a part of the main thread's, or with "thread" of another's. */
#include "tests/targets/target.h"

enum {
    STACK_WORDS = 16 << 10
};

static uintptr_t static_stack[STACK_WORDS] __attribute__((aligned(16)));
static void *saved_pc;

#define STUB(name, code)                                                                           \
    __asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name)

/* The table of `undescribed` omits a frame of 16 KiB, whose size its instructions do not tell
 * either. The last three have no tables, and call the fiber. loading_stub loads a stack pointer of
 * its own, and so does returning_stub, which could go back to the old one. */
void exit_stub(void), undescribed(size_t frame_bytes);
void entry_stub(void), loading_stub(void), returning_stub(void);

#ifdef __aarch64__
__asm__(".text; nop");
STUB(exit_stub, "nop; brk 0");
STUB(undescribed, ".cfi_startproc; sub sp, sp, x0; mov x30, 0; 1: b 1b; .cfi_endproc");
STUB(entry_stub, "bl fiber; bl abort");
STUB(loading_stub, "mov x9, sp; eor x9, x9, x0; eor x9, x9, x0; mov sp, x9; bl fiber; brk 0");
STUB(returning_stub, "mov x9, sp; adrp x19, saved_sp; str x9, [x19, :lo12:saved_sp];"
                     "ldr x9, [x19, :lo12:saved_sp]; mov sp, x9; bl fiber;"
                     "ldr x9, [x19, :lo12:saved_sp]; mov sp, x9; ret;"
                     ".local saved_sp; .comm saved_sp, 8, 8");
#define RETURN_ADDRESS_SLOT ((void *volatile *)__builtin_frame_address(0) + 1)
#else
/* The nops keep the end of the function before it from looking like a call. */
__asm__(".text; .fill 8, 1, 0x90");
STUB(exit_stub, "nop; ud2");
STUB(undescribed, ".cfi_startproc; sub %rdi, %rsp; 1: jmp 1b; .cfi_endproc");
STUB(entry_stub, "call fiber; call abort@PLT");
STUB(loading_stub,
     "mov %rsp, %rax; xor %rdi, %rax; xor %rdi, %rax; mov %rax, %rsp; call fiber; ud2");
STUB(returning_stub, "mov %rsp, saved_sp(%rip); mov saved_sp(%rip), %rsp; call fiber;"
                     "mov saved_sp(%rip), %rsp; ret; .local saved_sp; .comm saved_sp, 8");
#define RETURN_ADDRESS_SLOT ((void *volatile *)__builtin_dwarf_cfa() - 1)
#endif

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
    *RETURN_ADDRESS_SLOT = NULL;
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

KEEP_FRAME static void large_fiber(void)
{
    volatile char room[8 << 10] = {0};
    smashed();
    room[0]++;
}

KEEP_FRAME static void misled_fiber(void)
{
    undescribed(16 << 10);
}

/* It makes no call, like a switch that stores the registers of a fiber. */
KEEP_FRAME static void save_context(void)
{
    saved_pc = __builtin_return_address(0);
}

static void *switch_to_fiber(void *arguments)
{
    char **argv = arguments;
    const struct {
        const char *name;
        uintptr_t return_address;
        void (*body)(void);
    } ways[] = {
        {"stub", (uintptr_t)exit_stub, fiber}, {"zero", 0, fiber},
        {"poison", 0xdeaddeaddeaddead, fiber}, {"smashed", 0, outer_fiber},
        {"entry", 0x51, entry_stub},           {"loading", 0x51, loading_stub},
        {"returning", 0x51, returning_stub},   {"large", 0, large_fiber},
        {"misled", 0, misled_fiber},
    };
    uintptr_t local_stack[STACK_WORDS] __attribute__((aligned(16))) = {0};
    __auto_type way = FIND_NAMED(ways, argv[1]);
    uintptr_t *top = &(argv[2] ? local_stack : static_stack)[STACK_WORDS / 2 - 1];
    *top = way->return_address;
    save_context();
    top[8] = (uintptr_t)saved_pc; /* as in the next fiber's block of memory */
    say("ready");
#ifdef __aarch64__
    __asm__ volatile("mov x9, %1; ldr x30, [%0]; add sp, %0, 8; br x9"
                     :
                     : "r"(top), "r"(way->body)
                     : "x9", "x30", "memory");
#else
    __asm__ volatile("mov %0, %%rsp; jmp *%1" : : "r"(top), "r"(way->body) : "memory");
#endif
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (argc > 2 && strcmp(argv[2], "thread") == 0)
        pthread_join(start_thread(switch_to_fiber, argv), NULL);
    switch_to_fiber(argv);
}
