/* Calls every function of every unit in turn, and prints how many there are. */
#include <stdio.h>

#include "tests/targets/work.h"

extern uint64_t (*const functions[])(uint64_t) __asm__("__start_functions");
extern uint64_t (*const functions_end[])(uint64_t) __asm__("__stop_functions");

int main(int argc, char **argv)
{
    uint64_t value = 1;
    for (int64_t end_ns = monotonic_ns() + duration_argument_ns(argc, argv);
         monotonic_ns() < end_ns;)
        for (uint64_t (*const *function)(uint64_t) = functions; function != functions_end;
             function++)
            value = (*function)(value);
    printf("functions %td\n", functions_end - functions);
    return 0;
}
