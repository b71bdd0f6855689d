// Spends its time in the C++ runtime, throwing.
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

namespace work
{
__attribute__((noinline)) void fail()
{
    throw std::runtime_error("thrown");
}
} // namespace work

int main()
{
    alarm(120);
    std::puts("ready");
    std::fflush(stdout);
    for (;;) {
        try {
            work::fail();
        } catch (const std::exception &) {
        }
    }
}
