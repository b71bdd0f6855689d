#include "sampler/target/steal.h"

#include "lib/base/clock.h"

static uint64_t increase_us(uint64_t before_ticks, uint64_t now_ticks)
{
    return (now_ticks - MIN(before_ticks, now_ticks)) * (procfs_tick_ns() / NS_PER_US);
}

bool steal_meter_add(struct steal_meter *meter, const char *text, uint64_t now_us,
                     struct record_steal *record)
{
    struct core_ticks ticks;
    if (!g_str_has_prefix(text, "cpu ") || !parse_core_ticks(text + strlen("cpu "), &ticks))
        return false;
    struct steal_meter before = *meter;
    *meter = (struct steal_meter){true, now_us, ticks};
    *record = (struct record_steal){now_us - before.read_at_us,
                                    increase_us(before.ticks.steal, ticks.steal),
                                    increase_us(before.ticks.busy, ticks.busy)};
    return before.has_reading && record->span_us > 0 && ticks.steal > 0;
}
