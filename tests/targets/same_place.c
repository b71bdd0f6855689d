/* Sleeps equally long under each of three callers. By alloca, the sleep has the same instruction
 * and the same stack pointer under all, and the frames of the earlier ones still lie in its own. */
#include <alloca.h>

#include "tests/targets/target.h"

static char *bottom;

KEEP_FRAME static void rest(void)
{
    char *volatile padding = alloca((char *)__builtin_frame_address(0) - bottom);
    nanosleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
    (void)padding;
}

static void (*volatile rest_by_pointer)(void) = rest;

KEEP_FRAME static void directly(void)
{
    volatile char space[2048];
    space[0] = 0;
    rest();
    (void)space[0];
}

KEEP_FRAME static void by_pointer(void)
{
    volatile char space[1024];
    space[0] = 0;
    rest_by_pointer();
    (void)space[0];
}

KEEP_FRAME static void by_pointer_again(void)
{
    rest_by_pointer();
}

int main(void)
{
    static void (*volatile const callers[])(void) = {directly, by_pointer, by_pointer_again};
    bottom = (char *)__builtin_frame_address(0) - 8192;
    for (size_t index = 0; index < COUNT_OF(callers); index++)
        callers[index]();
    return 0;
}
