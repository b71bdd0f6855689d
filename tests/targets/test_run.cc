// A threaded C++ test run that never ends: its workers spin on a flag that nobody sets.
#include <atomic>
#include <thread>
#include <vector>

namespace suite
{
std::atomic<bool> released;

__attribute__((noinline)) void wait_for_fixture()
{
    while (!released)
        continue;
}
} // namespace suite

int main()
{
    std::vector<std::thread> workers(4);
    for (auto &worker : workers)
        worker = std::thread([] { suite::wait_for_fixture(); });
    for (auto &worker : workers)
        worker.join();
}
