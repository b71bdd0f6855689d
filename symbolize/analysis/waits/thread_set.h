/* The threads that a row of a table stands for, and a few words for them. */
#pragma once

#include "symbolize/profile/profile.h"

/* Starts zeroed, and may be moved. */
struct crowd {
    uint32_t number; /* in the census */
    uint32_t count;
    uint32_t leader; /* the thread with the most time */
    uint64_t leader_us;
    bool names_differ;
    bool families_differ;
};

/* Knows which threads are alike, and which are in which crowd. */
struct census;

struct census *census_create(const struct profile *profile);
void census_destroy(struct census *census);

/* The first thread whose name differs from this one's at most in a number at its end. */
uint32_t census_family(const struct census *census, uint32_t thread);

/* A thread counts once, however often it is added. */
void census_add(struct census *census, struct crowd *crowd, uint32_t thread, uint64_t time_us);

/* "hog", "app (thread 101)" where others have that name too, "teller (3 threads)", "worker-*
 * (8 threads)" or "hog and 3 more". Free it with g_free. */
char *census_label(const struct census *census, const struct crowd *crowd);
