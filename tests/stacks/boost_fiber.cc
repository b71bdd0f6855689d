// Computes in a fiber of Boost.Context.
#include <boost/context/fiber.hpp>
#include <cstdio>

__attribute__((noipa)) static void leaf()
{
    for (volatile unsigned round = 0; round < 100000; round = round + 1)
        continue;
}

int main()
{
    std::puts("ready");
    std::fflush(stdout);
    boost::context::fiber([](boost::context::fiber &&caller) {
        for (;;)
            leaf();
        return std::move(caller);
    }).resume();
}
