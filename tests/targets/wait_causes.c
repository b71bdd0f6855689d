/* A thread for each cause of waiting, named after it. It makes its files in the current directory.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "tests/targets/target.h"

static pthread_mutex_t inbox_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t inbox_filled = PTHREAD_COND_INITIALIZER;
static sem_t free_slots;
static char buffer[1 << 20];

KEEP_FRAME static void on_condition(void)
{
    pthread_mutex_lock(&inbox_lock);
    pthread_cond_wait(&inbox_filled, &inbox_lock);
}

KEEP_FRAME static void on_semaphore(void)
{
    sem_init(&free_slots, 0, 0);
    sem_wait(&free_slots);
}

KEEP_FRAME static void *linger(void *unused)
{
    pthread_setname_np(pthread_self(), "signal");
    pause();
    return unused;
}

KEEP_FRAME static void on_join(void)
{
    pthread_join(start_thread(linger, NULL), NULL);
}

KEEP_FRAME static void on_full_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0 && write(ends[1], buffer, sizeof buffer) < 0);
}

KEEP_FRAME static void on_named_pipe(void)
{
    CHECK(mkfifo("a fifo", 0600) == 0 && read(open("a fifo", O_RDWR), buffer, 1) < 0);
}

KEEP_FRAME static void on_terminal(void)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(unlockpt(master) == 0 && read(open(ptsname(master), O_RDWR | O_NOCTTY), buffer, 1) < 0);
}

KEEP_FRAME static void on_file_lock(void)
{
    CHECK(flock(creat("guard", 0600), LOCK_EX) == 0 && flock(open("guard", O_RDONLY), LOCK_EX) < 0);
}

/* flock is a leaf. On AArch64 its caller is found only if that was called directly. */
KEEP_FRAME static void start_file_lock(void)
{
    on_file_lock();
}

static int listen_at(void *address, socklen_t bytes)
{
    int listener = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)address, bytes) == 0 && listen(listener, 1) == 0);
    return listener;
}

static void ask(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t bytes = sizeof address;
    CHECK(getsockname(listener, (struct sockaddr *)&address, &bytes) == 0);
    int client = socket(address.ss_family, SOCK_STREAM, 0);
    CHECK(connect(client, (struct sockaddr *)&address, bytes) == 0 &&
          accept(listener, NULL, NULL) >= 0);
    if (address.ss_family == AF_INET)
        printf("port %d\n", ntohs(((struct sockaddr_in *)&address)->sin_port));
    fflush(stdout);
    CHECK(recv(client, buffer, 1, 0) < 0);
}

KEEP_FRAME static void on_tcp(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ask(listen_at(&address, sizeof address));
}

KEEP_FRAME static void on_unix(void)
{
    struct sockaddr_un address = {AF_UNIX, "data base.sock"};
    ask(listen_at(&address, sizeof address));
}

KEEP_FRAME static void on_accept(void)
{
    struct sockaddr_un address = {AF_UNIX, "front.sock"};
    CHECK(accept(listen_at(&address, sizeof address), NULL, NULL) < 0);
}

KEEP_FRAME static void on_sleep(void)
{
    sleep(3600);
}

KEEP_FRAME static void on_poll(void)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
}

KEEP_FRAME static void on_child(void)
{
    if (fork() == 0) {
        await_end_of_input();
        _exit(0);
    }
    wait(NULL);
    pause();
}

static const struct cause {
    const char *name;
    void (*wait)(void);
} causes[] = {
    {"condition", on_condition},
    {"semaphore", on_semaphore},
    {"join", on_join},
    {"full-pipe", on_full_pipe},
    {"named-pipe", on_named_pipe},
    {"terminal", on_terminal},
    {"file-lock", start_file_lock},
    {"tcp", on_tcp},
    {"unix", on_unix},
    {"accept", on_accept},
    {"sleep", on_sleep},
    {"poll", on_poll},
    {"child", on_child},
};

static void *run(void *argument)
{
    const struct cause *cause = argument;
    pthread_setname_np(pthread_self(), cause->name);
    cause->wait();
    check_failed("the wait goes on", __FILE__, __LINE__);
}

int main(void)
{
    for (size_t index = 0; index < COUNT_OF(causes); index++)
        start_thread(run, (void *)&causes[index]);
    say("ready");
    await_end_of_input();
    _exit(0);
}
