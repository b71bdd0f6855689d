/* Is run one instruction at a time, through functions that make and unmake their frames in many
 * ways. The run begins when it stops itself, and ends with its exit. */
#include <alloca.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include "tests/targets/target.h"

#ifdef __ARM_FEATURE_SVE
#include <arm_sve.h>
#endif

/* Unlike KEEP_FRAME, this allows tail calls. */
#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

/* With -DFAR and a linker's option, calls to this one are out of a branch's range. */
#ifdef FAR
#define DISTANT __attribute__((section(".far")))
#else
#define DISTANT
#endif

static volatile long sink, one = 1;

SEPARATE static long leaf(long value)
{
    return value * 3 + one;
}

SEPARATE static long leaf_with_room(long value)
{
    volatile long room[6];
    room[one] = value;
    return room[one];
}

/* Its early way out needs no frame. */
SEPARATE static long shrink_wrapped(long value)
{
    if (__builtin_expect(value == 0, 0))
        return 7;
    return leaf(value) + leaf(value + 1) + value;
}

SEPARATE static long recursive(long depth)
{
    if (depth == 0)
        return 1;
    long below = recursive(depth - 1);
    sink = below;
    return below + depth;
}

SEPARATE static long large(void)
{
    volatile char room[9000];
    room[one] = 1;
    return leaf(room[one]) + one;
}

SEPARATE static long vast(void)
{
    volatile char room[70000];
    room[one] = 1;
    return leaf(room[one]) + one;
}

SEPARATE static long allocating(long bytes)
{
    volatile char *room = alloca(bytes);
    room[0] = 1;
    return leaf(room[0]) + one;
}

SEPARATE static long aligned(void)
{
    volatile char room[64] __attribute__((aligned(128)));
    room[one] = 1;
    return leaf(room[one]) + one;
}

SEPARATE static long tail_calling(long value)
{
    return leaf(leaf(value));
}

static long (*volatile pointer)(long) = leaf_with_room;

SEPARATE static long tail_calling_pointer(long value)
{
    long first = leaf(value);
    return pointer(first);
}

SEPARATE DISTANT static long distant(long value)
{
    return leaf(value) + one;
}

#ifdef __ARM_FEATURE_SVE
SEPARATE static long add_up(const svint64_t *vector)
{
    return svaddv(svptrue_b64(), *vector);
}

/* The size of its frame depends on the length of a vector. */
SEPARATE static long scalable(void)
{
    svint64_t vector = svdup_s64(one);
    return add_up(&vector) + one;
}
#endif

SEPARATE static void handler(int number)
{
    sink = leaf(number) + one;
}

SEPARATE static void work(void)
{
    sink = leaf_with_room(one);
    sink = shrink_wrapped(one - 1);
    sink = shrink_wrapped(one);
    sink = recursive(one + 2);
    sink = large();
    sink = vast();
    sink = allocating(100 * one);
    sink = aligned();
    sink = tail_calling(one);
    sink = tail_calling_pointer(one);
    sink = distant(one);
#ifdef __ARM_FEATURE_SVE
    sink = scalable();
#endif
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time); /* is bound now, and ends in the vDSO */
    syscall(SYS_kill, syscall(SYS_getpid), SIGUSR1);
    sink++;
}

int main(void)
{
    signal(SIGUSR1, handler);
    syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
    work();
    syscall(SYS_exit_group, 0);
}
