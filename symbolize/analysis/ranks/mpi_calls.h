/* Which stacks are inside a call to MPI. */
#pragma once

#include "symbolize/profile/waiting.h"

/* By stack, a walk that stands at its outermost frame in MPI; zeros where it has none. Free it with
 * g_free. */
struct frame_walk *find_mpi_calls(const struct profile *profile);

/* What the standard calls such a frame's function: MPI_Send for PMPI_Send and for mpi_send_. The
 * text goes into the profile's pool. */
const char *mpi_call_name(const struct profile *profile, uint32_t frame);

/* The function that a stack's time counts for: its call to MPI, or else the program's own innermost
 * one. calls is from find_mpi_calls. */
uint32_t charged_function(const struct profile *profile, const struct frame_walk *calls,
                          uint32_t stack);
