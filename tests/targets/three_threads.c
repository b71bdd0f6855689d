/* Three threads for `top` to watch: one works in grind, three quarters of it for major; one sleeps;
 * and the main one, whose name holds a terminal's escape sequence, waits for its input to end. */
#include "tests/targets/target.h"

KEEP_FRAME static void grind(void)
{
    spin(300000);
}

KEEP_FRAME static void major(void)
{
    for (int round = 0; round < 3; round++)
        grind();
}

KEEP_FRAME static void minor(void)
{
    grind();
}

static void *work(void *argument)
{
    for (;;) {
        major();
        minor();
    }
    return argument;
}

KEEP_FRAME static void *doze(void *argument)
{
    pause();
    return argument;
}

int main(void)
{
    pthread_setname_np(start_thread(work, NULL), "worker");
    pthread_setname_np(start_thread(doze, NULL), "居眠り");
    pthread_setname_np(pthread_self(), "\033]0;owned\a\n\xff");
    say("ready");
    await_end_of_input();
    return 0;
}
