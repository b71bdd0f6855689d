/* Spins for ever, with no C library. The recordings beside it count its lines: see record.sh. */
static volatile unsigned sink;

static inline __attribute__((always_inline)) void mix(unsigned step)
{
    sink ^= step;
}

__attribute__((noipa)) static void leaf(void) // NOLINT(clang-diagnostic-unknown-attributes)
{
    for (unsigned step = 0; step < 1000000; step++)
        mix(step);
}

__attribute__((noipa)) static void outer(void) // NOLINT(clang-diagnostic-unknown-attributes)
{
    leaf();
    sink++;
}

/* Unmaps all between the program and its stack, so that a core has none of the kernel's code. */
static void drop_vdso(void)
{
#ifdef __aarch64__
    register long start __asm__("x0") = 1L << 32;
    register long bytes __asm__("x1") =
        ((long)__builtin_frame_address(0) >> 24 << 24) - (1L << 24) - start;
    __asm__ volatile("mov x8, 215; svc 0" : "+r"(start) : "r"(bytes) : "x8", "memory");
#endif
}

__attribute__((noreturn, used)) static void run(void)
{
    drop_vdso();
    for (;;)
        outer();
}

#ifdef __aarch64__
#define ENTER ".cfi_undefined x30; bl run"
#else
#define ENTER ".cfi_undefined rip; call run"
#endif
__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; " ENTER
        "; .cfi_endproc; .size _start, . - _start");
