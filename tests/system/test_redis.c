/* A real server, as the distribution builds it: optimized, stripped, and under load. */
#include "tests/support/observe.h"

#define SOCKET "redis.sock"

static void profile_redis(const char *stop, const char *unwind)
{
    struct child *server =
        start("redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "");
    await(g_file_test(SOCKET, G_FILE_TEST_EXISTS));
    assert_string_equal(run("redis-cli", "-s", SOCKET, "ping")->output, "PONG\n");
    start("redis-benchmark", "-s", SOCKET, "-q", "-l", "-t", "set,get,incr,lpush,lpop,sadd");
    struct child *recorder = attach(server, stop, unwind);
    await(read_facts(RECORDING).totals.cpu_us >= 2000000);
    end_recorder(recorder);

    assert_false(is_traced(server->pid));
    assert_string_equal(run("redis-cli", "-s", SOCKET, "ping")->output, "PONG\n");
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "^_start;.*;main;aeMain\\b"), 0.98, 1);
    assert_true(folded_weight(folded, ";processCommand;") > 0);
    assert_matches(folded_report(RECORDING, "wait"),
                   "^[^[].*;bioProcessBackgroundJobs;pthread_cond_wait");
}

TEST(its_cpu_time_lies_under_the_event_loop)
{
    profile_redis("--stop=running", "--unwind=cached");
}

TEST(so_it_does_in_the_classic_mode)
{
    profile_redis("--stop=all", "--unwind=libunwind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(its_cpu_time_lies_under_the_event_loop),
        scratch_test(so_it_does_in_the_classic_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
