#include "symbolize/ranks/mpi_calls.h"

#include <string.h>

static const struct spelling {
    const char *prefix;
    const char *suffix;
} spellings[] = {
    {"MPI_", ""},
    {"PMPI_", ""},
    {"MPIX_", ""},
    {"PMPIX_", ""},
    {"MPI::", ""},
    /* Fortran. The suffix tells them from multi-precision integers, which are called mpi too. */
    {"mpi_", "_"},
    {"mpi_", "_f08"},
    {"mpi_", "_f08ts"},
    {"pmpi_", ""},
    {"ompi_", "_f"},
};

/* For where the entry point has left the stack by a tail call, or the stack is cut short of it. */
static const char *const libraries[] = {"libmpi.so", "libmpi_", "libmpich", "libmpifort"};

static bool is_mpi(const struct profile *profile, const struct profile_function *function)
{
    for (size_t index = 0; index < G_N_ELEMENTS(spellings); index++)
        if (strncmp(function->name, spellings[index].prefix, strlen(spellings[index].prefix)) ==
                0 &&
            g_str_has_suffix(function->name, spellings[index].suffix))
            return !function->is_label && !function->unnamed;
    const char *module = profile_module(profile, function->module)->name;
    for (size_t index = 0; index < G_N_ELEMENTS(libraries); index++)
        if (strncmp(module, libraries[index], strlen(libraries[index])) == 0)
            return true;
    return false;
}

/* By location, its outermost frame in MPI, or 0. Free it with g_free. */
static uint32_t *find_mpi_frames(const struct profile *profile)
{
    g_autofree bool *functions = g_new0(bool, profile->functions->len);
    for (uint32_t number = 1; number < profile->functions->len; number++)
        functions[number] = is_mpi(profile, profile_function(profile, number));
    uint32_t *frames = g_new0(uint32_t, profile->locations->len);
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        for (uint32_t level = location->frame_count; level-- > 0;)
            if (functions[profile_frame(profile, location->first_frame + level)->function])
                frames[number] = location->first_frame + level;
    }
    return frames;
}

struct frame_walk *find_mpi_calls(const struct profile *profile)
{
    g_autofree uint32_t *frames = find_mpi_frames(profile);
    struct frame_walk *calls = g_new0(struct frame_walk, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++) {
        const struct profile_stack *stack = profile_stack(profile, number);
        if (calls[stack->caller].stack)
            calls[number] = calls[stack->caller];
        else if (frames[stack->location])
            calls[number] = (struct frame_walk){number, frames[stack->location]};
    }
    return calls;
}

const char *mpi_call_name(const struct profile *profile, struct frame_walk call)
{
    const char *name = frame_function(profile, call.frame)->name;
    return g_ascii_strncasecmp(name, "PMPI", strlen("PMPI")) == 0 ? name + 1 : name;
}

uint32_t charged_function(const struct profile *profile, const struct frame_walk *calls,
                          uint32_t stack)
{
    return profile_frame(profile, calls[stack].frame ?: program_frame(profile, stack))->function;
}
