#include "sampler/target/steal.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"

/* The numbers on the first line of /proc/stat. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    STEAL,
    FIELD_COUNT,
};

static bool parse_cpu_line(const char *text, uint64_t ticks[FIELD_COUNT])
{
    if (!g_str_has_prefix(text, "cpu "))
        return false;
    text += strlen("cpu ");
    for (unsigned field = 0; field < FIELD_COUNT; field++) {
        char *end;
        ticks[field] = strtoull(text, &end, 10);
        if (end == text)
            return false;
        text = end;
    }
    return true;
}

static uint64_t increase_us(uint64_t before_ticks, uint64_t now_ticks)
{
    return (now_ticks - MIN(before_ticks, now_ticks)) * (procfs_tick_ns() / NS_PER_US);
}

bool steal_meter_add(struct steal_meter *meter, const char *text, uint64_t now_us,
                     struct record_steal *record)
{
    uint64_t ticks[FIELD_COUNT];
    if (!parse_cpu_line(text, ticks))
        return false;
    struct steal_meter before = *meter;
    *meter = (struct steal_meter){true, now_us, ticks[STEAL],
                                  ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] +
                                      ticks[SOFTIRQ]};
    *record = (struct record_steal){now_us - before.read_at_us,
                                    increase_us(before.steal_ticks, meter->steal_ticks),
                                    increase_us(before.busy_ticks, meter->busy_ticks)};
    return before.has_reading && record->span_us > 0 && meter->steal_ticks > 0;
}
