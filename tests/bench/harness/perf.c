#include "tests/bench/harness/perf.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/record/reader/reader.h"
#include "tests/support/synthetic.h"

#define PERF_DATA "perf.data"
#define PERF_RECORD "perf", "record", "--no-buildid", "--no-bpf-event", "-o", PERF_DATA

enum {
    SAMPLE_US = 1000,
    SAMPLES_A_FLUSH = 1000,
};

const char *perf_obstacle(void)
{
    if (!scratch_keep(g_find_program_in_path("perf")))
        return "perf is not installed";
    if (child_finish(start(PERF_RECORD, "-e", "cpu-clock:k", "-a", "--", "true"))->status != 0)
        return "perf cannot sample the kernel: see kernel.perf_event_paranoid";
    return NULL;
}

static bool has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

static const char *list_of(const pid_t *pids)
{
    const char *list = scratch_printf("%d", *pids);
    while (*++pids)
        list = scratch_printf("%s,%d", list, *pids);
    return list;
}

struct child *perf_start(const pid_t *pids, const char *const *options)
{
    unlink(PERF_DATA);
    struct child *perf =
        start_joined(pids ? ARGUMENTS(PERF_RECORD, "-e", "cpu-clock", "-p", list_of(pids))
                          : ARGUMENTS(PERF_RECORD, "-e", "cpu-clock", "-a"),
                     options);
    await(has_content(PERF_DATA));
    return perf;
}

void perf_end(struct child *perf)
{
    kill(perf->pid, SIGINT);
    child_finish(perf);
}

struct conversion {
    struct synthetic *recording;
    uint64_t own_modules; /* that it had before the model's */
    GArray *mappings;     /* of all processes, which are forks of one */
    GArray *functions;
};

static void copy_definition(void *context, const struct record *original)
{
    struct conversion *conversion = context;
    struct record record = *original;
    if (record.type == RECORD_MAPPING) {
        record.mapping.module += conversion->own_modules;
        g_array_append_val(conversion->mappings, record.mapping);
    }
    if (record.type == RECORD_FUNCTION) {
        record.function.module += conversion->own_modules;
        g_array_append_val(conversion->functions, record.function);
    }
    if (record.type == RECORD_MODULE || record.type == RECORD_FUNCTION)
        synthetic_add(conversion->recording, record);
}

static struct record_location locate(const struct conversion *conversion, uint64_t address)
{
    struct record_location location = {.address = address};
    for (unsigned index = 0; index < conversion->mappings->len; index++) {
        const struct record_mapping *mapping =
            &g_array_index(conversion->mappings, struct record_mapping, index);
        if (address - mapping->start < mapping->bytes)
            location = (struct record_location){mapping->module, 0, address - mapping->bias};
    }
    for (unsigned index = 0; index < conversion->functions->len; index++) {
        const struct record_function *function =
            &g_array_index(conversion->functions, struct record_function, index);
        uint64_t offset = location.address - function->address;
        if (function->module == location.module && offset < function->bytes)
            return (struct record_location){location.module, index + 1, offset};
    }
    return location;
}

struct perf_totals perf_convert(const pid_t *pids, const char *model_path, const char *path)
{
    struct synthetic *recording = synthetic_begin(path);
    g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct record_mapping));
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(struct record_function));
    struct conversion conversion = {recording, recording->counts[RECORD_MODULE], mappings,
                                    functions};
    struct recording_extent extent;
    GError *error = NULL;
    if (!recording_read(model_path, (struct record_sink){copy_definition, &conversion}, &extent,
                        &error))
        fail_test("%s\n", error->message);

    /* A line is like "K  ABI:2  IP:0x7f01", with K for a sample in the kernel. */
    g_auto(GStrv) lines = g_strsplit(
        run("perf", "script", "-i", PERF_DATA, "--pid", list_of(pids), "-F", "misc,uregs")->output,
        "\n", -1);
    unsigned count = 0, in_kernel = 0;
    for (char **line = lines; *line; line++) {
        const char *address = strstr(*line, "IP:");
        if (!address)
            continue;
        uint64_t location =
            emit(recording, RECORD_LOCATION,
                 .location = locate(&conversion, strtoull(address + strlen("IP:"), NULL, 16)));
        synthetic_run(recording, synthetic_frame(recording, 0, location), SAMPLE_US);
        in_kernel += strchr(*line, 'K') != NULL;
        if (++count % SAMPLES_A_FLUSH == 0)
            synthetic_flush(recording);
    }
    if (count == 0)
        fail_test("perf took no samples\n");
    synthetic_end(recording);
    return (struct perf_totals){1e9 * count / PERF_RATE_HZ, 100.0 * in_kernel / count};
}
