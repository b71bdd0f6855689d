/* Many threads in few words: "main (100), worker-* (101-164, 170)". */
#pragma once

#include "symbolize/profile/profile.h"

/* The bytes of a name before its final number: what the threads of one pool have in common. */
size_t thread_stem_length(const char *name);

/* Keeps their order. Free it with g_free. */
char *thread_list(const struct profile *profile, const uint32_t *threads, unsigned count);
