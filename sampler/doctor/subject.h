/* The child that the self-test samples. One of its threads runs and one sleeps, each in a callback
 * of a C library function, whose name is there even if stopframe itself has been stripped. */
#pragma once

#include <sys/types.h>

#include "lib/base/failure.h"

#define SUBJECT_LANDMARK "lfind"

/* Returns its pid once it may be traced, or 0. It dies with the caller. */
pid_t subject_start(GError **error);

void subject_end(pid_t pid);
