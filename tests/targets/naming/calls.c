/* Calls the C library through every kind of PLT stub. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int plain(void)
{
    return 0;
}

__attribute__((used)) static void *choose(void)
{
    return plain;
}

int indirect(void) __attribute__((ifunc("choose")));

int main(int argc, char **argv)
{
    /* A function whose address is taken too has its stub in .plt.got. */
    int (*volatile pointer)(const char *) = puts;
    puts(argv[0]);
    if (argc > 1)
        return pointer(getenv(argv[1])) + getpid() + (int)strlen(argv[1]);
    return indirect();
}
