/* counted_harm KIND: programs that can notice a stop now and then. At the end of its input each
 * prints "noticed N of TOTAL". */
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/targets/channels.h"

enum {
    LINE_BYTES = 3000,
    READ_BYTES = 1 << 16,
};

static uint8_t inbox[READ_BYTES];
static atomic_long noticed, total;

static bool is_child(void)
{
    pid_t pid = fork();
    CHECK(pid >= 0 && (pid > 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) == 0));
    return pid == 0;
}

/* A correct write loop. Its reader is slow, and exits at the first wrong byte. */
static void slow_pipe(void)
{
    uint8_t *block = make_block();
    struct channel channel = open_pipe();
    if (is_child())
        for (uint64_t position = 0;; usleep(1000))
            position =
                check_stream(block, position, inbox, read(channel.reader, inbox, READ_BYTES));
    close(channel.reader);
    for (; input_is_open(); total++) {
        spin(100000);
        for (ssize_t done = 0, count; done < BLOCK_BYTES; done += count)
            CHECK((count = write(channel.writer, block + done, BLOCK_BYTES - done)) > 0);
    }
}

/* A terminal keeps each write in one piece, so no line can have both writers' letters. */
static void lines(void)
{
    struct channel channel = open_terminal();
    for (int letter = 'a'; letter <= 'b'; letter++) {
        if (!is_child())
            continue;
        memset(inbox, letter, LINE_BYTES - 1);
        inbox[LINE_BYTES - 1] = '\n';
        for (;;)
            CHECK(write(channel.writer, inbox, LINE_BYTES) == LINE_BYTES);
    }
    for (unsigned letters = 0; input_is_open();) {
        ssize_t length = read(channel.reader, inbox, READ_BYTES);
        for (const uint8_t *byte = inbox; byte < inbox + length; byte++) {
            if (*byte == '\n') {
                total++;
                noticed += letters == ('a' | 'b');
            }
            letters = *byte == '\n' ? 0 : letters | *byte;
        }
    }
}

static void keep_resetting(int listener)
{
    for (;;) {
        int connection = accept(listener, NULL, NULL);
        for (long left = 100000 + random() % 3000000, count = 1; left > 0 && count > 0;
             left -= count)
            count = read(connection, inbox, READ_BYTES);
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
        close(connection);
    }
}

/* The write that a reset ends returns its count, and the next one gets the error. */
static void resets(void)
{
    static char block[32 << 20];
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address, 8);
    if (is_child())
        keep_resetting(listener);
    for (; input_is_open(); total++) {
        int connection = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
        ssize_t first = write(connection, block, sizeof block);
        noticed += first <= 0 || write(connection, block, sizeof block) > 0 || errno != ECONNRESET;
        close(connection);
    }
}

static void *count_interruptions(void *unused)
{
    for (int nothing = epoll_create1(0);; noticed++)
        epoll_wait(nothing, &(struct epoll_event){0}, 1, -1);
    return unused;
}

/* It works while its children exit. Their signal is ignored, and should wake no other thread. */
static void children(void)
{
    start_thread(count_interruptions, NULL);
    for (; input_is_open(); total++) {
        if (is_child()) {
            burn(1000);
            _exit(0);
        }
        while (waitpid(-1, NULL, WNOHANG) == 0)
            spin(5000);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"slow-pipe", slow_pipe}, {"lines", lines}, {"resets", resets}, {"children", children}};
    CHECK(argc == 2);
    say("ready");
    FIND_NAMED(kinds, argv[1])->run();
    printf("noticed %ld of %ld\n", noticed, total);
    return 0;
}
