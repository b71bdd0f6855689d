/* Runs a command that its parent's other descendants may trace. */
#include <err.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2)
        errx(2, "usage: traceable COMMAND...");
    /* This fails, and is not needed, in a kernel without Yama. */
    prctl(PR_SET_PTRACER, getppid());
    execvp(argv[1], argv + 1);
    err(127, "cannot run %s", argv[1]);
}
