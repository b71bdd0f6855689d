#include "symbolize/profile/kernel_frames.h"

static bool ends_in_kernel(const struct profile *profile, uint32_t stack)
{
    return profile_module(profile, stack_location(profile, stack)->module)->kind == MODULE_KERNEL;
}

bool has_kernel_frames(const struct profile *profile)
{
    for (uint32_t function = 1; function < profile->functions->len; function++)
        if (is_kernel_function(profile, function))
            return true;
    return false;
}

/* The stack that ends with the outermost kernel frame, or 0. */
static uint32_t kernel_entry(const struct profile *profile, uint32_t stack)
{
    uint32_t entry = 0;
    for (unsigned depth = 0; depth < RECORD_MAX_KERNEL_DEPTH && ends_in_kernel(profile, stack);
         depth++) {
        entry = stack;
        stack = profile_stack(profile, stack)->caller;
    }
    return entry;
}

uint32_t user_stack(const struct profile *profile, uint32_t stack)
{
    uint32_t entry = kernel_entry(profile, stack);
    return entry ? profile_stack(profile, entry)->caller ?: entry : stack;
}

bool is_in_page_fault(const struct profile *profile, uint32_t stack)
{
    uint32_t entry = kernel_entry(profile, stack);
    return entry && g_str_equal(stack_location(profile, entry)->symbol, RECORD_PAGE_FAULT);
}

bool is_in_kernel(const struct profile *profile, const struct profile_sample *sample)
{
    return profile_stack(profile, sample->stack)->location != PROFILE_UNSAMPLED &&
           (sample->call || sample->state != THREAD_RUNNING ||
            ends_in_kernel(profile, sample->stack));
}

const char *wchan_name(const struct profile *profile, const struct profile_sample *sample)
{
    return sample->wchan ? profile_location(profile, sample->wchan)->symbol : "";
}
