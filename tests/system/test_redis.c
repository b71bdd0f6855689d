/* A real server, as the distribution builds it: optimized, stripped, and under load. */
#include "tests/support/observe.h"

#define SOCKET "redis.sock"
#define UNDER_EVENT_LOOP "^_start;.*;main;aeMain\\b"

/* Returns the folded CPU report. */
static const char *profile_redis(const char *stop, const char *unwind)
{
    struct child *server =
        start("redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "");
    await(g_file_test(SOCKET, G_FILE_TEST_EXISTS));
    assert_string_equal(run("redis-cli", "-s", SOCKET, "ping")->output, "PONG\n");
    start("redis-benchmark", "-s", SOCKET, "-q", "-l", "-t", "set,get,incr,lpush,lpop,sadd");
    struct child *recorder = attach(server, EVERY_TICK, "-F", "500", stop, unwind);
    await(read_facts(RECORDING).totals.cpu_us >= 2000000);
    end_recorder(recorder);

    assert_false(is_traced(server->pid));
    assert_string_equal(run("redis-cli", "-s", SOCKET, "ping")->output, "PONG\n");
    const char *folded = folded_report(RECORDING, "cpu");
    assert_true(folded_weight(folded, ";processCommand;") > 0);
    assert_matches(folded_report(RECORDING, "wait"),
                   "^[^[].*;bioProcessBackgroundJobs;pthread_cond_wait");
    return folded;
}

TEST(its_cpu_time_lies_under_the_event_loop)
{
    assert_between(
        folded_share(profile_redis("--stop=running", "--unwind=cached"), UNDER_EVENT_LOOP), 0.98,
        1);
}

TEST(the_classic_mode_finds_the_cpu_time_under_the_event_loop_too)
{
    /* This mode wakes the idle threads at every tick, which costs them CPU time of their own. So
     * the measure is the main thread's stacks, and any that are cut. */
    const char *folded = profile_redis("--stop=all", "--unwind=libunwind");
    double in_loop = folded_weight(folded, UNDER_EVENT_LOOP);
    assert_between(in_loop / folded_weight(folded, "^(_start|\\[truncated\\])"), 0.98, 1);
    assert_between(in_loop / folded_weight(folded, ""), 0.7, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(its_cpu_time_lies_under_the_event_loop),
        scratch_test(the_classic_mode_finds_the_cpu_time_under_the_event_loop_too),
    };
    return run_test_group(tests);
}
