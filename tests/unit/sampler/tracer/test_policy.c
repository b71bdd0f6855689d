/* Which threads are stopped, from where, and what their samples weigh. */
#include "lib/base/clock.h"
#include "sampler/tracer/plan/placement.h"
#include "sampler/tracer/plan/policy.h"
#include "tests/support/testing.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define MS NS_PER_MS
#define PERIOD (10 * MS)

TEST(a_runnable_thread_is_stopped_from_afar_only_where_no_stopper_can_speak_for_it)
{
    static const struct {
        struct runnable_thread thread;
        enum stop_reason reason;
    } table[] = {
        {{.on_core = true}, STOP_ON_CORE},
        {{.on_core = true, .stack_is_known = true}, STOP_ON_CORE},
        {{.on_core = true, .was_watched = true}, STOP_NOT_NEEDED},
        {{.on_core = true, .was_watched = true, .stack_is_due = true}, STOP_NOT_NEEDED},
        {{.on_core = false}, STOP_NOT_NEEDED},
        {{.was_watched = true}, STOP_NOT_NEEDED},
        {{.stack_is_due = true}, STOP_CORE_WAIT},
        {{.stack_is_due = true, .was_watched = true}, STOP_CORE_WAIT},
        {{.stack_is_due = true, .stack_is_known = true}, STOP_NOT_NEEDED},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        if (policy_choose(table[row].thread) != table[row].reason)
            fail_test("row %zu gives reason %d\n", row, policy_choose(table[row].thread));
}

TEST(a_sample_weighs_the_ticks_that_found_its_thread_so)
{
    static const struct {
        struct stop_facts facts;
        struct sample_weight weight;
    } table[] = {
        {{STOP_DISPLACED, PERIOD}, {THREAD_RUNNING, .period_ns = PERIOD}},
        {{STOP_DISPLACED, PERIOD, .at_sleep_site = true}, {THREAD_RUNNING, .period_ns = PERIOD}},
        {{STOP_DISPLACED, PERIOD, 4 * PERIOD}, {THREAD_RUNNING, .period_ns = 5 * PERIOD}},
        {{STOP_DISPLACED, PERIOD, .job_stopped = true}, {THREAD_STOPPED, .period_ns = PERIOD}},
        {{STOP_ON_CORE, PERIOD, PERIOD},
         {THREAD_RUNNING, .is_remote = true, .period_ns = 2 * PERIOD}},
        {{STOP_CORE_WAIT, PERIOD}, {THREAD_RUNNING, .waits_for_core = true, .period_ns = PERIOD}},
        {{STOP_CORE_WAIT, PERIOD, .at_sleep_site = true}, {THREAD_WOKEN, .period_ns = PERIOD}},
        {{STOP_CORE_WAIT, PERIOD, 3 * PERIOD}, {THREAD_RUNNING, .period_ns = 3 * PERIOD}},
        {{STOP_ASLEEP, PERIOD, .at_sleep_site = true}, {THREAD_SLEEPING, .period_ns = PERIOD}},
        {{STOP_ASLEEP, PERIOD}, {THREAD_RUNNING, .waits_for_core = true, .period_ns = 0}},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        struct sample_weight got = policy_weigh(table[row].facts), wanted = table[row].weight;
        if (got.state != wanted.state || got.waits_for_core != wanted.waits_for_core ||
            got.is_remote != wanted.is_remote || got.period_ns != wanted.period_ns)
            fail_test("row %zu gives state %d and %ld ns\n", row, got.state, got.period_ns);
    }
}

TEST(a_thread_is_spared_where_a_stop_could_cost_it_something)
{
    const struct spare_rules user = {PERIOD}, root = {PERIOD, true}, careful = {PERIOD, true, true};
    const struct {
        struct spare_rules rules;
        struct thread_history thread;
        struct sparing sparing;
    } table[] = {
        {user, {.is_main = true, .has_siblings = true}, {SPARE_NOT}},
        {careful, {.is_main = true, .has_siblings = true}, {SPARE_MAIN_THREAD, INT64_MAX}},
        {careful, {.is_main = true}, {SPARE_NOT}},
        {careful, {.has_siblings = true}, {SPARE_NOT}},
        {root, {.is_tracer = true}, {SPARE_TRACER, INT64_MAX}},
        {user, {.is_main = true, .exec_seen = true, 4 * MS}, {SPARE_EXEC, INT64_MAX}},
        {user, {.is_main = true, .exec_seen = true, 6 * MS}, {SPARE_NOT}},
        {user, {.exec_seen = true, 4 * MS}, {SPARE_NOT}},
        {root, {.is_main = true, .exec_seen = true, 4 * MS}, {SPARE_NOT}},
        {root, {.is_main = true, .is_fork = true, true, 4 * MS}, {SPARE_EXEC, INT64_MAX}},
        {root, {.is_main = true, .is_fork = true, true, 6 * MS, 90 * MS}, {SPARE_NOT}},
        {user, {.is_main = true, .is_fork = true, true, 6 * MS, 90 * MS}, {SPARE_EXEC, INT64_MAX}},
        {user, {.is_main = true, .is_fork = true, true, 6 * MS, 110 * MS}, {SPARE_NOT}},
        {root, {.stopped_ns = 2000 * MS, .transfer_ns = 1000 * MS}, {SPARE_TRANSFERS, 2100 * MS}},
        {root, {.stopped_ns = 4000 * MS, .transfer_ns = 1000 * MS}, {SPARE_NOT}},
        {user,
         {.stopped_ns = 1000 * MS, .transfer_ns = 1000 * MS, 5000 * MS},
         {SPARE_STREAMS, 5000 * MS}},
        {root, {.stopped_ns = 1000 * MS, .restarts = 1}, {SPARE_RESTARTS, 1080 * MS}},
        {root, {.stopped_ns = 1000 * MS, .restarts = 4}, {SPARE_RESTARTS, 1640 * MS}},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        struct sparing got = policy_spare(table[row].rules, table[row].thread);
        if (got.reason != table[row].sparing.reason || got.until_ns != table[row].sparing.until_ns)
            fail_test("row %zu gives reason %d until %ld\n", row, got.reason, got.until_ns);
    }
}

TEST(the_longer_a_repair_took_the_longer_stops_back_off)
{
    assert_int_equal(policy_backoff_ns(10 * MS, 0, 0), 4000 * MS);
    assert_int_equal(policy_backoff_ns(10 * MS, 40 * MS, 0), 4000 * MS);
    assert_int_equal(policy_backoff_ns(10 * MS, 1000 * MS, 0), 100000 * MS);
    assert_int_equal(policy_backoff_ns(10 * MS, 0, 1), 8000 * MS);
    assert_int_equal(policy_backoff_ns(10 * MS, 80 * MS, 99), 16000 * MS);
    assert_int_equal(policy_backoff_ns(MS, 80 * MS, 0), 800 * MS);
    assert_int_equal(policy_backoff_ns(1000 * MS, INT64_MAX, 0), 3600000 * MS);
}

static struct core_use core_drawn_as(char letter)
{
    return (struct core_use){
        .allowed = letter != 'x',
        .lately_used = strchr("bsux", letter) != NULL,
        .has_runnable = strchr("bsrx", letter) != NULL,
        .has_busy_thread = strchr("brx", letter) != NULL,
        .idle_share = strchr(".u", letter) ? 0.95
                      : letter == 'h'      ? 0.5
                                           : 0,
    };
}

/* A core has a thread that is (b)usy, (s)leeps at times or is (r)eal-time, was (u)sed lately, is
 * idle (.), (h)alf idle or another program's (#), or is forbidden (x). It gets no role (-), or
 * (S)tops, (O)ccupies or is a (P)roxy. */
TEST(a_busy_thread_gets_a_proxy_where_a_core_is_idle)
{
    static const char *const table[][2] = {
        {"b", "S"},   {"b.", "OP"}, {"bu", "OP"},     {"bb", "SS"},     {"b#", "S-"},
        {"bh", "S-"}, {"s.", "S-"}, {"su", "SS"},     {"r.", "--"},     {"x.", "--"},
        {"..", "--"}, {"bx", "S-"}, {"bh.#", "O-P-"}, {"bbb.", "OSSP"}, {"sbhh", "SOP-"},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        struct core_use cores[8];
        struct core_role roles[8];
        char got[9] = "";
        unsigned count = strlen(table[row][0]);
        for (unsigned core = 0; core < count; core++)
            cores[core] = core_drawn_as(table[row][0][core]);
        placement_assign(cores, count, roles);
        for (unsigned core = 0; core < count; core++)
            got[core] = "-SOP"[roles[core].kind];
        assert_string_equal(got, table[row][1]);
    }
}

TEST(on_256_cores_every_used_core_has_a_stopper_and_partners_agree)
{
    enum {
        COUNT = 256
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned proxies = 0;
    for (int round = 0; round < 200; round++) {
        struct core_use cores[COUNT];
        struct core_role roles[COUNT];
        for (unsigned core = 0; core < COUNT; core++)
            cores[core] = core_drawn_as("bsrxh#u."[g_rand_int_range(random, 0, 1 + round % 8)]);
        placement_assign(cores, COUNT, roles);
        for (unsigned core = 0; core < COUNT; core++) {
            struct core_role role = roles[core];
            assert_true(cores[core].allowed || role.kind == ROLE_NONE);
            assert_true(!cores[core].allowed || !cores[core].lately_used || role.kind != ROLE_NONE);
            if (role.kind != ROLE_PROXY && role.kind != ROLE_OCCUPY)
                continue;
            assert_int_equal(roles[role.partner].partner, core);
            assert_int_equal(roles[role.partner].kind,
                             role.kind == ROLE_PROXY ? ROLE_OCCUPY : ROLE_PROXY);
            assert_int_equal(cores[core].has_runnable, role.kind == ROLE_OCCUPY);
            proxies++;
        }
    }
    assert_true(proxies > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_runnable_thread_is_stopped_from_afar_only_where_no_stopper_can_speak_for_it),
        cmocka_unit_test(a_sample_weighs_the_ticks_that_found_its_thread_so),
        cmocka_unit_test(a_thread_is_spared_where_a_stop_could_cost_it_something),
        cmocka_unit_test(the_longer_a_repair_took_the_longer_stops_back_off),
        cmocka_unit_test(a_busy_thread_gets_a_proxy_where_a_core_is_idle),
        cmocka_unit_test(on_256_cores_every_used_core_has_a_stopper_and_partners_agree),
    };
    return run_test_group(tests);
}
