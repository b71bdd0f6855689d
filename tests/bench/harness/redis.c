#include "tests/bench/harness/redis.h"

#include <unistd.h>

#define SOCKET "redis.socket"

struct child *start_loaded_redis(struct table *table)
{
    benchmark_require(table, "redis-server");
    benchmark_require(table, "redis-benchmark");
    struct child *server =
        start(TRACEABLE, "redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "");
    await(access(SOCKET, F_OK) == 0);
    /* Each command takes a fraction of a second, so that every part of a run sees the same mix. */
    struct child *load = start("redis-benchmark", "-s", SOCKET, "-q", "-l", "-n", "20000", "-r",
                               "10000", "-t", "set,get,incr,lpush,lpop,sadd,hset,zadd");
    child_await_output(load, "requests per second");
    return server;
}
