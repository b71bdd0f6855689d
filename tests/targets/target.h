/* What the programs that tests profile have in common. Each prints "ready" once it is set up, runs
 * until its standard input closes, and exits 0 only if it noticed nothing wrong. */
#pragma once

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP_FRAME __attribute__((noinline))
#else
#define KEEP_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __FILE__, __LINE__))

__attribute__((noreturn)) static inline void check_failed(const char *condition, const char *file,
                                                          int line)
{
    fprintf(stderr, "%s:%d: noticed that not %s (errno: %s)\n", file, line, condition,
            strerror(errno));
    quick_exit(1);
}

/* The element of an array whose `name` field is that text. The program fails if there is none. */
#define FIND_NAMED(array, text)                                                                    \
    ({                                                                                             \
        size_t place = 0;                                                                          \
        while (strcmp((array)[place].name, text) != 0)                                             \
            CHECK(++place < COUNT_OF(array));                                                      \
        &(array)[place];                                                                           \
    })

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline bool input_is_open(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) <= 0;
}

static inline void await_end_of_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static inline int64_t now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

/* Works in the caller's own frame, for some nanoseconds a round. */
__attribute__((always_inline)) static inline void spin(unsigned rounds)
{
    for (volatile unsigned round = 0; round < rounds; round++)
        continue;
}

/* Works until this thread has used that much more CPU time. That clock takes a system call, so it
 * is read only when the wall clock leaves room. */
__attribute__((always_inline)) static inline void burn(int64_t cpu_us)
{
    int64_t end_us = now_us(CLOCK_THREAD_CPUTIME_ID) + cpu_us;
    for (int64_t left_us = cpu_us; left_us > 0; left_us = end_us - now_us(CLOCK_THREAD_CPUTIME_ID))
        for (int64_t until_us = now_us(CLOCK_MONOTONIC) + left_us;
             now_us(CLOCK_MONOTONIC) < until_us;)
            spin(20000);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}
