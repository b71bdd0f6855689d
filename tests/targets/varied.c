/* Two threads that run through many kinds of frame: callbacks, recursion, alloca, aligned locals,
 * the PLT, the vDSO, system calls and signal handlers, also on an alternate stack. */
#include <alloca.h>
#include <signal.h>

#include "tests/targets/target.h"

KEEP_FRAME static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

KEEP_FRAME static void sort_texts(void)
{
    char texts[200][24];
    for (size_t index = 0; index < COUNT_OF(texts); index++)
        snprintf(texts[index], sizeof *texts, "%g", (double)(index * 7919 % 211) / 3);
    qsort(texts, COUNT_OF(texts), sizeof *texts, compare);
}

KEEP_FRAME static void read_clock(void)
{
    for (int round = 0; round < 2000; round++)
        now_us(CLOCK_MONOTONIC);
}

KEEP_FRAME static unsigned recurse(unsigned depth)
{
    volatile char *scratch = alloca(depth + 1);
    _Alignas(64) volatile char aligned[64];
    aligned[0] = scratch[0] = (char)depth;
    return depth ? recurse(depth - 1) + recurse(depth / 2) + aligned[0] : 1;
}

KEEP_FRAME static void handler(int signal)
{
    spin(5000 * signal);
}

KEEP_FRAME static void *work(void *unused)
{
    char alternate[1 << 16];
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    while (input_is_open()) {
        sort_texts();
        read_clock();
        recurse(60);
        raise(SIGUSR1);
        raise(SIGUSR2);
    }
    return unused;
}

int main(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    pthread_t other = start_thread(work, NULL);
    say("ready");
    work(NULL);
    return pthread_join(other, NULL);
}
