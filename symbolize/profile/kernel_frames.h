/* The kernel's frames, which are the innermost ones of a stack that has any. */
#pragma once

#include "symbolize/profile/profile.h"

static inline bool is_kernel_function(const struct profile *profile, uint32_t function)
{
    return profile_module(profile, profile_function(profile, function)->module)->kind ==
           MODULE_KERNEL;
}

bool has_kernel_frames(const struct profile *profile);

/* The same stack without them. One that has no other frames keeps its outermost. */
uint32_t user_stack(const struct profile *profile, uint32_t stack);

bool is_in_page_fault(const struct profile *profile, uint32_t stack);

/* Whether the thread was seen in a system call or a page fault, or blocked. */
bool is_in_kernel(const struct profile *profile, const struct profile_sample *sample);

/* The kernel function that the thread sleeps in; empty if none is known. */
const char *wchan_name(const struct profile *profile, const struct profile_sample *sample);
