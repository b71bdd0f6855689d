/* How often a command that samples checks for signals and keys, and flushes its output. */
#pragma once

enum {
    WAKE_PERIOD_US = 100000,
    /* Records can be a tenth of a second on their way, and at most one second may be lost. */
    FLUSH_PERIOD_US = 800000,
};
