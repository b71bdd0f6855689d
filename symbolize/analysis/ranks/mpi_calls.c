#include "symbolize/analysis/ranks/mpi_calls.h"

#include <string.h>

#include "lib/base/prefix.h"
#include "lib/base/text_pool.h"

/* The first match wins. */
static const struct spelling {
    const char *prefix;
    const char *suffix;
    const char *standard_prefix;
} spellings[] = {
    {"MPI_", "", "MPI_"},
    {"PMPI_", "", "MPI_"},
    {"MPIX_", "", "MPIX_"},
    {"PMPIX_", "", "MPIX_"},
    {"MPI::", "", "MPI::"},
    /* Fortran. The suffix tells them from multi-precision integers, which are called mpi too. */
    {"mpi_", "_f08_", "MPI_"},
    {"mpi_", "_f08", "MPI_"},
    {"mpi_", "_f08ts", "MPI_"},
    {"mpi_", "__", "MPI_"},
    {"mpi_", "_", "MPI_"},
    {"pmpi_", "__", "MPI_"},
    {"pmpi_", "_", "MPI_"},
    {"pmpi_", "", "MPI_"},
    /* Open MPI's own names for its Fortran entries, and for what MPI_Finalize jumps to. */
    {"ompi_", "_f", "MPI_"},
    {"ompi_mpi_", "", "MPI_"},
};

/* For where the entry point has left the stack by a tail call, or the stack is cut short of it. */
static const char *const libraries[] = {"libmpi.so", "libmpi_", "libmpich", "libmpifort", NULL};

static const struct spelling *spelling_of(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(spellings); index++) {
        const struct spelling *spelling = &spellings[index];
        size_t length = strlen(spelling->prefix);
        if (strncmp(name, spelling->prefix, length) == 0 &&
            g_str_has_suffix(name + length, spelling->suffix))
            return spelling;
    }
    return NULL;
}

static bool is_mpi(const struct profile *profile, const struct profile_function *function)
{
    if (!function->is_label && !function->unnamed && spelling_of(function->name))
        return true;
    return starts_with_any(profile_module(profile, function->module)->name, libraries);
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

const char *mpi_call_name(const struct profile *profile, uint32_t frame)
{
    const char *name = frame_function(profile, frame)->name;
    const struct spelling *spelling = spelling_of(name);
    char text[96];
    g_strlcpy(text, name, sizeof text);
    if (spelling) {
        const char *stem = name + strlen(spelling->prefix);
        g_snprintf(text, sizeof text, "%s%.*s", spelling->standard_prefix,
                   (int)(strlen(stem) - strlen(spelling->suffix)), stem);
        char *initial = text + strlen(spelling->standard_prefix);
        *initial = g_ascii_toupper(*initial);
    }
    return text_pool_add(profile->texts, text);
}

uint32_t charged_function(const struct profile *profile, const struct frame_walk *calls,
                          uint32_t stack)
{
    return profile_frame(profile, calls[stack].frame ?: program_frame(profile, stack))->function;
}
