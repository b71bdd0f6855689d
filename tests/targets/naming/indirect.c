/* A library of indirect functions. Two share an implementation, and one resolver handles the
 * address of a function that it does not return. */
#define FUNCTION(name, factor)                                                                     \
    static int name(int value)                                                                     \
    {                                                                                              \
        return value * (factor);                                                                   \
    }

FUNCTION(scale_narrow, 3)
FUNCTION(scale_wide, 5)
FUNCTION(shared, 7)
FUNCTION(callback, 11)

static volatile int level;
int (*volatile registered)(int);

__attribute__((used)) static void *choose_scale(void)
{
    registered = callback;
    return level > 2 ? shared : level ? scale_wide : scale_narrow;
}

__attribute__((used)) static void *choose_grow(void)
{
    return shared;
}

int scale(int value) __attribute__((ifunc("choose_scale")));
int grow(int value) __attribute__((ifunc("choose_grow")));
