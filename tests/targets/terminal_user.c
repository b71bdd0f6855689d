/* Reads a line from its terminal, then counts interrupts until the next line. */
#include <signal.h>

#include "tests/targets/target.h"

static volatile sig_atomic_t interrupts;

static void count(int signal)
{
    interrupts += write(STDOUT_FILENO, "interrupted\n", strlen("interrupted\n")) > 0 && signal;
}

int main(void)
{
    char line[64];
    signal(SIGINT, count);
    say("ready");
    CHECK(fgets(line, sizeof line, stdin));
    printf("read %s", line);
    CHECK(fgets(line, sizeof line, stdin));
    printf("interrupts %d\n", interrupts);
    return 0;
}
