#include "symbolize/profile/weights/partition.h"

#include <glib.h>

static uint64_t subtract(uint64_t amount, uint64_t taken)
{
    return amount - MIN(amount, taken);
}

static uint64_t held_us(const struct interval *interval)
{
    return interval->role == ROLE_SLEEPING ? 0 : interval->pause_us;
}

/* The kernel credits a wait for a core when it ends, and a running thread's CPU time at its own
 * ticks. If the thread then blocks, the late gain fits in the later interval, and would count
 * twice. The accounts of a thread that was displaced from its core are up to date. */
static void move_late_gains_back(struct interval *intervals, unsigned count)
{
    uint64_t owed_us = 0;
    for (struct interval *interval = intervals; interval < intervals + count; interval++) {
        uint64_t *account_us = interval->account_us;
        bool ran = interval->role == ROLE_RUNNING;
        if (ran && !interval->is_remote)
            owed_us = 0;
        if (owed_us) {
            enum time_kind kind = ran ? TIME_ON_CORE : TIME_CORE_WAIT;
            uint64_t late_us = MIN(owed_us, account_us[kind]);
            account_us[kind] -= late_us;
            interval[-1].account_us[kind] += late_us;
            owed_us -= late_us;
        }
        uint64_t known_us =
            account_us[TIME_ON_CORE] + account_us[TIME_CORE_WAIT] + held_us(interval);
        owed_us = interval->stayed_awake ? subtract(owed_us + interval->duration_us, known_us) : 0;
    }
}

/* Adds what is carried to an account, and returns what does not fit. */
static uint64_t fill(struct interval *interval, enum time_kind kind, uint64_t carried_us)
{
    uint64_t room_us =
        interval->duration_us - (kind == TIME_CORE_WAIT ? interval->account_us[TIME_ON_CORE] : 0);
    uint64_t wanted_us = interval->account_us[kind] + carried_us;
    interval->account_us[kind] = MIN(wanted_us, room_us);
    return wanted_us - interval->account_us[kind];
}

/* A wait for a core that is left over at the start began before the recording. */
static void carry_overflow(struct interval *intervals, unsigned count)
{
    uint64_t on_core_us = 0, core_wait_us = 0;
    for (unsigned index = count; index-- > 0;)
        on_core_us = fill(&intervals[index], TIME_ON_CORE, on_core_us);
    for (unsigned index = 0; index < count; index++)
        on_core_us = fill(&intervals[index], TIME_ON_CORE, on_core_us);
    for (unsigned index = count; index-- > 0;)
        core_wait_us = fill(&intervals[index], TIME_CORE_WAIT, core_wait_us);
}

void partition_intervals(struct interval *intervals, unsigned count)
{
    move_late_gains_back(intervals, count);
    carry_overflow(intervals, count);
    for (struct interval *interval = intervals; interval < intervals + count; interval++) {
        uint64_t *account_us = interval->account_us;
        uint64_t rest_us =
            interval->duration_us - account_us[TIME_ON_CORE] - account_us[TIME_CORE_WAIT];
        account_us[TIME_BLOCKED] =
            interval->stayed_awake ? 0 : subtract(rest_us, held_us(interval));
        account_us[TIME_CORE_WAIT] += rest_us - account_us[TIME_BLOCKED];
    }
}
