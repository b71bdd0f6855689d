/* Many threads in few words: "main (100), worker-* (101-164, 170)". */
#pragma once

#include "symbolize/profile/profile.h"

/* Keeps their order. Free it with g_free. */
char *thread_list(const struct profile *profile, const uint32_t *threads, unsigned count);
