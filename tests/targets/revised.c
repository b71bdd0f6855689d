/* Spends a known CPU time in each of two functions. A test builds it again with another PARSE_MS.
 */
#include <time.h>

#ifndef PARSE_MS
#define PARSE_MS 200
#endif

enum {
    EMIT_MS = 200,
    STEPS_BETWEEN_LOOKS = 500000,
};

static long used_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void burn(long time_ms)
{
    for (long end_ms = used_ms() + time_ms; used_ms() < end_ms;)
        for (volatile int step = 0; step < STEPS_BETWEEN_LOOKS; step++)
            continue;
}

/* Their constant arguments make GCC rename them at -O3. */
static __attribute__((noinline)) void parse(long time_ms)
{
    burn(time_ms);
}

static __attribute__((noinline)) void emit(long time_ms)
{
    burn(time_ms);
}

int main(void)
{
    parse(PARSE_MS);
    emit(EMIT_MS);
    return 0;
}
