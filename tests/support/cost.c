#include "tests/support/cost.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"

/* The least that the budget charges for a stop, and for how long it keeps what went unused. */
#define STOP_NS (50 * NS_PER_US)
#define SAVINGS_NS (500 * NS_PER_MS)
/* The last ticks are not paid for yet, and a host's stall can show as their CPU time. */
#define UNPAID_CPU_NS (30 * NS_PER_MS)

uint64_t count_switches(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    assert_non_null(threads);
    uint64_t count = 0;
    for (const char *name; (name = g_dir_read_name(threads));) {
        int64_t switches = procfs_status_number(atoi(name), "voluntary_ctxt_switches");
        count += MAX(switches, 0);
    }
    return count;
}

static int64_t cpu_time_ns(pid_t pid)
{
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(pid, &clock), 0);
    return clock_read_ns(clock);
}

void await_cpu_time(pid_t pid, int64_t cpu_ns)
{
    int64_t goal_ns = cpu_time_ns(pid) + cpu_ns;
    await(cpu_time_ns(pid) >= goal_ns);
}

struct cost_meter cost_meter_start(const struct child *recorder, pid_t target)
{
    await_ticks(3);
    struct cost_meter meter = {target, first_child(recorder->pid), .start_ns = monotonic_ns()};
    meter.tracer_cpu_ns = cpu_time_ns(meter.tracer);
    meter.switches = count_switches(target);
    return meter;
}

/* The time is read first at the start and last here, so a delay of the test counts as time. */
void expect_cost_within(struct cost_meter meter, double budget, unsigned busy_threads)
{
    await(count_switches(meter.target) > meter.switches);
    double stops = (double)(count_switches(meter.target) - meter.switches);
    double tracer_cpu_ns = (double)(cpu_time_ns(meter.tracer) - meter.tracer_cpu_ns);
    double allowed_ns = budget * (double)(monotonic_ns() - meter.start_ns + SAVINGS_NS);
    assert_between(stops, 1, busy_threads * allowed_ns / STOP_NS);
    assert_between(tracer_cpu_ns, 1, 1.25 * g_get_num_processors() * allowed_ns + UNPAID_CPU_NS);
}
