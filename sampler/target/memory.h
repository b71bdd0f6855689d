/* The memory and the mappings of a target, live or dead. What reads a target only through these
 * functions serves the tracer and core files alike. */
#pragma once

#include <glib.h>
#include <sys/uio.h>

#include "sampler/target/procfs/text.h"

/* A process that is known only by what it has left behind, and so never changes. */
struct dead_process {
    void *context;
    /* As memory_read. */
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t bytes);
    /* Opens the file of the module whose ELF header is mapped there. NULL unless the very build has
     * been found. */
    struct elf_file *(*open_module)(void *context, uint64_t header_address);
    const char *maps;    /* as memory_maps */
    GHashTable *threads; /* as memory_threads_by_own_id */
};

/* It is passed by value, and has one of the two. */
struct memory {
    pid_t tid; /* of any live thread of the process */
    const struct dead_process *dead;
};

static inline struct memory live_memory(pid_t tid)
{
    return (struct memory){.tid = tid};
}

/* The same process, through a thread that has not exited. If it is live and has none, the tid is 0.
 */
struct memory memory_of_process(struct memory memory, pid_t pid);

/* A table from the id that each thread has in its own PID namespace to the id that is recorded. */
GHashTable *memory_threads_by_own_id(struct memory memory, pid_t pid);

/* The mappings in the form of /proc/PID/maps, or NULL. Free it with g_free. */
char *memory_maps(struct memory memory);

/* Copies memory up to the first page that cannot be read, and returns how many bytes it got. */
size_t memory_read(struct memory memory, uint64_t address, void *buffer, size_t bytes);

/* False unless it got all the bytes. */
bool memory_read_exactly(struct memory memory, uint64_t address, void *buffer, size_t bytes);

/* Eight bytes, or 0 if they cannot be read. */
uint64_t memory_read_u64(struct memory memory, uint64_t address);

/* Reads words of the target's size, and widens them. False unless it got them all. */
bool memory_read_words(struct memory memory, uint64_t address, unsigned word_bytes, uint64_t *words,
                       size_t count);

/* As process_read_pieces. */
void memory_read_pieces(struct memory memory, struct iovec *local, const struct iovec *remote,
                        unsigned count);

/* As process_read_resident, for a range that may reach into other mappings. */
size_t memory_read_resident(struct memory memory, uint64_t address, void *buffer, size_t bytes);
