/* Prints what it was started with that bears on its rights. */
#include <sys/prctl.h>

#include "tests/targets/target.h"

int main(void)
{
    const char *keys[] = {"Uid:", "Gid:", "Groups:", "Cap", "NoNewPrivs:", "Seccomp"};
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    for (char line[4096]; fgets(line, sizeof line, status);)
        for (size_t index = 0; index < COUNT_OF(keys); index++)
            if (strncmp(line, keys[index], strlen(keys[index])) == 0)
                fputs(line, stdout);
    fclose(status);
    printf("dumpable %d\nsecurebits %d\n", prctl(PR_GET_DUMPABLE), prctl(PR_GET_SECUREBITS));
    printf("LD_LIBRARY_PATH=%s\nTMPDIR=%s\n", getenv("LD_LIBRARY_PATH") ?: "",
           getenv("TMPDIR") ?: "");
    return 0;
}
