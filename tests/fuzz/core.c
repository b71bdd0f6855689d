/* The input is a core file. It is read to the end, and its records must make a valid recording. */
#include <sys/mman.h>
#include <unistd.h>

#include "core_sampler.h"
#include "lib/record/validator.h"
#include "tests/fuzz/fuzzer.h"

static void check(void *validator, const struct record *record)
{
    g_autoptr(GError) error = NULL;
    if (!validator_check(validator, record, &error))
        g_error("%s", error->message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* No path in the input is opened. */
    static const struct file_search search = {.opens_nothing = true};
    int descriptor = memfd_create("core", MFD_CLOEXEC);
    g_assert(write(descriptor, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    struct core_sampler *core = core_sampler_open(path, &search, warnings, &error);
    g_assert(!core == (error != NULL));
    struct validator *validator = validator_create();
    if (core)
        core_sampler_run(core, (struct record_sink){check, validator}, false, NULL);
    validator_destroy(validator);
    core_sampler_close(core);
    close(descriptor);
    return 0;
}
