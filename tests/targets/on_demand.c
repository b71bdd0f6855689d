/* For each byte of input it works for 0.1 s, and then says the byte and "done". For an 's' it does
 * that in `secret`, and so do a child that exits, and a thread and a child that stay. */
#include <sys/wait.h>

#include "tests/targets/target.h"

static const int64_t WORK_US = 100000;
static int finished[2];

KEEP_FRAME static void secret(void)
{
    burn(WORK_US);
}

KEEP_FRAME static void public(void)
{
    burn(WORK_US);
}

static void *work_and_stay(void *unused)
{
    secret();
    CHECK(write(finished[1], "", 1) == 1);
    poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, -1);
    return unused;
}

static void work_with_others(void)
{
    for (int stays = 0; stays < 2; stays++) {
        if (fork() != 0)
            continue;
        if (stays)
            work_and_stay(NULL);
        else
            secret();
        _exit(0);
    }
    pthread_detach(start_thread(work_and_stay, NULL));
    secret();
    CHECK(wait(NULL) > 0);
    for (int stayers = 0; stayers < 2; stayers++)
        CHECK(read(finished[0], &(char){0}, 1) == 1);
}

int main(void)
{
    CHECK(pipe(finished) == 0);
    say("ready");
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        (order == 's' ? work_with_others : public)();
        putchar(order);
        say(" done");
    }
    return 0;
}
