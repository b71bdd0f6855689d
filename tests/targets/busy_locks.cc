/* Four workers spend half of their time under a std::mutex, in sections of microseconds. With
 * "calls", one thread seeks and reads instead. */
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <thread>

namespace store
{
std::mutex table_mutex;
}

extern "C" {
__attribute__((noinline)) void under_lock()
{
    for (volatile int round = 0; round < 20000; round = round + 1)
        continue;
}

__attribute__((noinline)) void outside_lock()
{
    for (volatile int round = 0; round < 20001; round = round + 1)
        continue;
}
}

static void work()
{
    pthread_setname_np(pthread_self(), "worker");
    for (;;) {
        outside_lock();
        std::lock_guard<std::mutex> guard(store::table_mutex);
        under_lock();
    }
}

__attribute__((noinline)) static void scan_file()
{
    static char block[1 << 16];
    for (int file = open("/proc/self/exe", O_RDONLY);
         lseek(file, 0, SEEK_SET) == 0 && read(file, block, sizeof block) > 0;)
        continue;
}

int main(int argc, char **)
{
    for (int index = 0; index < (argc > 1 ? 1 : 4); index++)
        std::thread(argc > 1 ? scan_file : work).detach();
    puts("ready");
    fflush(stdout);
    getchar();
    _exit(0);
}
