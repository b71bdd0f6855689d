/* A thread runs on while an interrupt is on its way, and the next system call catches it. */
#include "tests/support/observe.h"

/* From another core, the call gets about half on a VM. It deserves a twentieth. */
TEST(precise_stops_give_a_frequent_call_its_own_share)
{
    struct child *target = start_target(TARGET("frequent_calls"));
    struct child *recorder = attach(target, "--precise", EVERY_TICK, "-F", "500");
    await_stops(1200);
    end_recorder(recorder);
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, ";call\\b"), 0, 0.25);
    assert_between(folded_share(folded, ";work\\b"), 0.7, 1);
    struct recording_facts facts = read_facts(RECORDING);
    assert_between((double)facts.user_us / (double)facts.totals.cpu_us, 0.5, 1.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(precise_stops_give_a_frequent_call_its_own_share),
    };
    return run_test_group(tests);
}
