/* How a profile's CPU time divides between user code and the kernel. */
#pragma once

#include "symbolize/profile/profile.h"

struct kernel_time {
    uint64_t user_us; /* these two add up to the CPU time, or are 0 if the split is unknown */
    uint64_t kernel_us;
    bool is_counted; /* by the kernel; otherwise it is estimated from the samples */
    bool has_faults; /* the kernel's counts can follow the slice */
    uint64_t minor_faults;
    uint64_t major_faults;
    /* On AArch64 a stop does not show a fault. There this is the counted kernel time that no sample
     * was seen in, if faults can account for it. Otherwise it is 0. */
    uint64_t unseen_fault_us;
};

/* False with a recording of format 1, which has no page faults and too many samples in calls. */
bool knows_kernel_time(const struct profile *profile);

struct kernel_time kernel_time_measure(const struct profile *profile);
