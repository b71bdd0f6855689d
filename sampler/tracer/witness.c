#include "sampler/tracer/witness.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/uio.h>
#include <unistd.h>

#include "sampler/clock.h"
#include "sampler/modules/code_maps.h"
#include "sampler/modules/loaded_segments.h"
#include "sampler/procfs/process.h"

/* The loader reserves room for a library, and then maps its code there, which changes no size. */
#define LOADING_NS (500 * NS_PER_US)

enum {
    /* Searching this much of a stack takes longer than sighting one module. */
    SEARCH_BYTES_A_MODULE = 8 << 10
};

struct watched {
    struct sighting sighting; /* without the bytes of its ID */
    uint64_t id_address;
    char *link; /* what map_files must say, where neither an ID nor exec vouches for it */
    bool noted;
};

struct witness {
    GArray *modules; /* struct watched, by address */
    int64_t read_ns, changed_ns;
    bool is_stale;
    /* What the process had when it was last looked at. */
    struct image_layout image;
    uint64_t virtual_bytes;
    int64_t library_kib;
    int64_t second_look_ns; /* 0 unless one is owed */

    unsigned noted_count;
    struct watched *noted[WITNESS_MAX_SIGHTINGS];
};

static void clear_watched(void *watched)
{
    g_free(((struct watched *)watched)->link);
}

void witness_destroy(struct witness *witness)
{
    g_array_unref(witness->modules);
    g_free(witness);
}

static void watch(GArray *modules, const struct thread *thread, const struct code_entry *code)
{
    struct loaded_segments segments;
    if (!loaded_segments_read(&segments, thread->task.tid, code->header_address))
        return;
    const struct maps_entry *maps = &code->maps;
    struct memory_range id = loaded_segments_build_id(&segments);
    struct watched watched = {
        .sighting = {maps->start, maps->end, maps->file_offset, maps->inode,
                     .id_bytes = MIN(id.length, SIGHTING_ID_BYTES)},
        .id_address = id.address,
    };
    const struct image_layout *image = &thread->process->image;
    bool is_program = maps->start < image->code_end && image->code_start < maps->end;
    if (is_program && loaded_segments_are_go(&segments))
        thread->process->switches_stacks = true;
    if (!id.length && maps->inode && !is_program)
        watched.link = g_strdup(maps->path);
    g_array_append_val(modules, watched);
}

static bool same_modules(const GArray *left, const GArray *right)
{
    bool same = left->len == right->len;
    for (unsigned index = 0; same && index < left->len; index++)
        same = memcmp(&g_array_index(left, struct watched, index),
                      &g_array_index(right, struct watched, index),
                      offsetof(struct watched, link)) == 0;
    return same;
}

static void read_modules(struct witness *witness, const struct thread *thread)
{
    witness->read_ns = monotonic_ns();
    g_autofree char *text = procfs_read(thread->task.tid, "maps", NULL);
    g_autoptr(GArray) entries = code_maps_parse(text);
    /* This thread has exited, and the next one that is sampled will tell. */
    witness->is_stale = entries->len == 0;
    GArray *modules = g_array_new(false, false, sizeof(struct watched));
    g_array_set_clear_func(modules, clear_watched);
    for (unsigned index = 0; index < entries->len; index++)
        watch(modules, thread, &g_array_index(entries, struct code_entry, index));
    if (!same_modules(modules, witness->modules))
        witness->changed_ns = monotonic_ns();
    g_array_unref(witness->modules);
    witness->modules = modules;
}

/* Reading the maps is slow and holds up the target's own mmap, so cheaper signs go first. What they
 * miss costs a name, and never gives a wrong one. */
void witness_prepare(const struct thread *thread)
{
    struct process *process = thread->process;
    if (!process->witness) {
        process->witness = g_new0(struct witness, 1);
        process->witness->modules = g_array_new(false, false, sizeof(struct watched));
    }
    struct witness *witness = process->witness;
    bool due = witness->is_stale || witness->modules->len == 0 ||
               memcmp(&witness->image, &process->image, sizeof process->image) != 0;
    bool resized = witness->virtual_bytes != process->virtual_bytes;
    if (!due && !resized && (!witness->second_look_ns || monotonic_ns() < witness->second_look_ns))
        return;
    witness->second_look_ns = resized ? monotonic_ns() + LOADING_NS : 0;
    int64_t library_kib = procfs_status_number(thread->task.tid, "VmLib");
    if (due || library_kib != witness->library_kib)
        read_modules(witness, thread);
    witness->image = process->image;
    witness->virtual_bytes = process->virtual_bytes;
    witness->library_kib = library_kib;
}

bool witness_reconsider(const struct thread *thread, int64_t taken_ns)
{
    struct witness *witness = thread->process->witness;
    if (witness && witness->read_ns < taken_ns)
        read_modules(witness, thread);
    return witness && witness->changed_ns > taken_ns;
}

/* The last module that starts at or before address, which the first one does. */
static struct watched *nearest_below(const GArray *modules, uint64_t address)
{
    struct watched *low = (struct watched *)modules->data;
    for (unsigned count = modules->len; count > 1; count -= count / 2)
        low += low[count / 2].sighting.start <= address ? count / 2 : 0;
    return low;
}

static void note(struct witness *witness, struct watched *watched)
{
    if (!watched->noted && witness->noted_count < WITNESS_MAX_SIGHTINGS) {
        watched->noted = true;
        witness->noted[witness->noted_count++] = watched;
    }
}

static void search(struct witness *witness, const void *words, size_t bytes, unsigned word_bytes)
{
    const struct watched *first = (const struct watched *)witness->modules->data;
    uint64_t lowest = first->sighting.start;
    uint64_t span = first[witness->modules->len - 1].sighting.end - lowest, previous = 0;
    for (size_t offset = 0; offset + word_bytes <= bytes; offset += word_bytes) {
        uint64_t word = 0;
        /* Constant sizes let the compiler turn each copy into one load. */
        if (word_bytes == sizeof word)
            memcpy(&word, (const char *)words + offset, sizeof word);
        else
            memcpy(&word, (const char *)words + offset, sizeof(uint32_t));
        if (word - lowest >= span || word == previous)
            continue;
        previous = word;
        struct watched *watched = nearest_below(witness->modules, word);
        if (word < watched->sighting.end)
            note(witness, watched);
    }
}

void witness_scan(struct witness *witness, const void *words, size_t bytes, unsigned word_bytes)
{
    GArray *modules = witness->modules;
    if (bytes / SEARCH_BYTES_A_MODULE < modules->len)
        search(witness, words, bytes, word_bytes);
    else
        for (unsigned index = 0; index < modules->len; index++)
            note(witness, &g_array_index(modules, struct watched, index));
}

/* The maps write a newline as \012, and a link does not. */
static bool names_same_path(const char *link, const char *escaped)
{
    for (; *link; link++) {
        const char *expected = *link == '\n' ? "\\012" : (const char[]){*link, '\0'};
        if (!g_str_has_prefix(escaped, expected))
            return false;
        escaped += strlen(expected);
    }
    return !*escaped;
}

static bool maps_same_file(const struct watched *watched, pid_t tid)
{
    char name[80], link[PATH_MAX];
    g_snprintf(name, sizeof name, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
               watched->sighting.start, watched->sighting.end);
    ssize_t length = readlink(name, link, sizeof link - 1);
    if (length < 0)
        return errno != ENOENT;
    link[length] = '\0';
    return names_same_path(link, watched->link);
}

/* One call reads them all, unless it ends early at an ID that is no longer mapped. */
static void read_ids(struct witness *witness, pid_t tid, struct sighting *sightings)
{
    struct iovec local[WITNESS_MAX_SIGHTINGS], remote[WITNESS_MAX_SIGHTINGS];
    unsigned count = witness->noted_count;
    for (unsigned index = 0; index < count; index++) {
        size_t bytes = sightings[index].id_bytes;
        local[index] = (struct iovec){sightings[index].id, bytes};
        remote[index] = (struct iovec){(void *)witness->noted[index]->id_address, bytes};
    }
    for (unsigned next = 0; next < count; next++) {
        ssize_t got =
            process_vm_readv(tid, local + next, count - next, remote + next, count - next, 0);
        for (got = MAX(got, 0); next < count && (size_t)got >= local[next].iov_len; next++)
            got -= (ssize_t)local[next].iov_len;
        if (next < count)
            sightings[next] = (struct sighting){0};
    }
}

unsigned witness_testify(struct witness *witness, pid_t tid, struct sighting *sightings)
{
    unsigned count = witness->noted_count;
    for (unsigned index = 0; index < count; index++) {
        struct watched *watched = witness->noted[index];
        bool gone = watched->link && !maps_same_file(watched, tid);
        sightings[index] = gone ? (struct sighting){0} : watched->sighting;
        watched->noted = false;
    }
    read_ids(witness, tid, sightings);
    for (unsigned index = 0; index < count; index++)
        witness->is_stale |= sightings[index].end == 0;
    witness->noted_count = 0;
    return count;
}
