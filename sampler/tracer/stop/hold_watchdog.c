#include "sampler/tracer/stop/hold_watchdog.h"

#include <unistd.h>

#include "sampler/target/watchdog/hang_detector.h"

#define CHECK_INTERVAL_NS (2 * HANG_CHECK_INTERVAL_NS)

enum {
    STACK_BYTES = 256 << 10
};

static bool is_stuck(struct stopper *stopper)
{
    if (!stopper)
        return false;
    if (stopper->stops.traced > 0)
        return hang_detector_check(&stopper->hang_detector, stopper->task.tid) >= HANG_TIMEOUT_NS;
    stopper->hang_detector = (struct hang_detector){0};
    return false;
}

static void *watch(void *context)
{
    struct stoppers *stoppers = context;
    for (bool stuck = false; !stuck;) {
        g_usleep(CHECK_INTERVAL_NS / NS_PER_US);
        stuck = is_stuck(stoppers->remote);
        for (unsigned core = 0; core < CPU_SETSIZE; core++)
            stuck |= is_stuck(stoppers->by_core[core]);
    }
    /* The other stoppers' threads must not be released in the middle of a repair. */
    stoppers_close(stoppers);
    stoppers_abandon_transfers(stoppers);
    g_usleep(CHECK_INTERVAL_NS / NS_PER_US);
    _exit(TRACER_STUCK);
}

bool hold_watchdog_start(struct stoppers *stoppers)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&stoppers->watchdog, &attributes, watch, stoppers);
    pthread_attr_destroy(&attributes);
    errno = failure;
    return failure == 0;
}
