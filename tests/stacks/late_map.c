/* Runs generated code at a fixed address. On SIGTERM it writes a perf map and exits. The map has a
 * line for that code for each argument, which is the name. With LIFE_MS in the environment, it does
 * the same after so much CPU time. */
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/stacks/generated.h"

#define ADDRESS 0x50000000

static const code_unit instructions[] = {FRAMED_LOOP};
static char path[64], lines[256];

static void write_map(int number __attribute__((unused)))
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    _exit(write(file, lines, strlen(lines)) < 0);
}

int main(int argc, char **argv)
{
    void *code = load_code((void *)ADDRESS, instructions, sizeof instructions);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    for (int index = 1; index < argc; index++)
        snprintf(lines + strlen(lines), sizeof lines - strlen(lines), "%x %zx %s\n", ADDRESS,
                 sizeof instructions, argv[index]);
    CHECK(signal(SIGTERM, write_map) != SIG_ERR && signal(SIGVTALRM, write_map) != SIG_ERR);
    struct itimerval life = {.it_value.tv_usec = 1000 * strtol(getenv("LIFE_MS") ?: "0", NULL, 10)};
    CHECK(setitimer(ITIMER_VIRTUAL, &life, NULL) == 0);
    say("ready");
    ((void (*)(void))code)();
}
