/* Two children, each with a thread for every kind of object that they share with their parent. The
 * parent holds the locks. It also has a thread in vfork, and one that waits for a count which
 * equals the id of the thread that joins it. It makes its files in the current directory. */
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "tests/targets/target.h"

enum {
    PAGE_BYTES = 4096,
    LOCK_OFFSET = 64,
    SHARED_FUTEX_WAIT = 0,
};

static int memory_file, semaphores, listener;
static pthread_mutex_t *lock;

static void map_lock(void)
{
    char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file, 0);
    CHECK(page != MAP_FAILED);
    lock = (void *)(page + LOCK_OFFSET);
}

static void *wait_as_named(void *name)
{
    prctl(PR_SET_NAME, name);
    if (strcmp(name, "mutex") == 0)
        pthread_mutex_lock(lock);
    else if (strcmp(name, "semaphore") == 0)
        semop(semaphores, &(struct sembuf){1, -1, 0}, 1);
    else if (strcmp(name, "flock") == 0)
        flock(open("whole", O_RDONLY), LOCK_EX);
    else if (strcmp(name, "fcntl") == 0)
        fcntl(open("range", O_RDWR), F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    else
        accept(listener, NULL, NULL);
    return NULL;
}

static void start_child(int locked_file)
{
    static char *const names[] = {"mutex", "semaphore", "flock", "fcntl"};
    map_lock();
    if (fork() != 0)
        return;
    close(locked_file);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (size_t index = 0; index < COUNT_OF(names); index++)
        start_thread(wait_as_named, names[index]);
    wait_as_named("accept");
    _exit(1);
}

static void *await_count(void *count)
{
    prctl(PR_SET_NAME, "counter");
    syscall(SYS_futex, count, SHARED_FUTEX_WAIT, *(int *)count, NULL);
    return NULL;
}

static void *join_counter(void *unused)
{
    static int count;
    count = (int)syscall(SYS_gettid);
    prctl(PR_SET_NAME, "joiner");
    pthread_join(start_thread(await_count, &count), NULL);
    return unused;
}

static void *stay_in_vfork(void *unused)
{
    prctl(PR_SET_NAME, "forker");
    if (vfork() == 0) {
        syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
        await_end_of_input();
        _exit(0);
    }
    return unused;
}

int main(void)
{
    memory_file = open("memory", O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(memory_file, PAGE_BYTES) == 0);
    map_lock();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(lock, &attributes) == 0 && pthread_mutex_lock(lock) == 0);
    semaphores = semget(IPC_PRIVATE, 2, 0600);
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address = {AF_UNIX, "door"};
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
          listen(listener, 1) == 0);
    CHECK(fcntl(creat("range", 0600), F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    int whole = creat("whole", 0600);
    CHECK(flock(whole, LOCK_EX) == 0);
    start_child(whole);
    start_child(whole);
    start_thread(join_counter, NULL);
    start_thread(stay_in_vfork, NULL);
    say("ready");
    await_end_of_input();
    semctl(semaphores, 0, IPC_RMID);
    _exit(0);
}
