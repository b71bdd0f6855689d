/* Libraries built from this differ only in the name of a function that is not exported. */
#ifndef NAME
#define NAME alpha
#endif

void plugin_work(void);

static volatile unsigned sink;

__attribute__((noinline)) static void NAME(void)
{
    for (unsigned round = 0; round < 20000; round++)
        sink++;
}

void plugin_work(void)
{
    NAME();
    sink++;
}

#ifdef LARGE
const char padding[2 << 20] = {1};
#endif
