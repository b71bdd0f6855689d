/* An open core file: the second source of raw samples, beside the tracer. */
#pragma once

#include "lib/elf/search/file_search.h"
#include "sampler/core/arguments.h"
#include "sampler/core/mapped_files.h"

struct core {
    struct core_file file;
    struct core_notes notes;
    struct mapped_files files;
    const struct mapped_file *program; /* or NULL */
    struct dead_process process;
    struct core_arguments arguments;
    uint64_t held_bytes; /* of file.bytes */
};

/* Reads the headers and the notes, and finds the binaries. Texts for the user are added to
 * warnings. */
struct core *core_open(const char *path, const struct file_search *search, GPtrArray *warnings,
                       GError **error);
void core_close(struct core *core);

static inline struct memory core_memory(const struct core *core)
{
    return (struct memory){.dead = &core->process};
}

static inline const struct core_thread *core_thread(const struct core *core, unsigned index)
{
    return &g_array_index(core->notes.threads, struct core_thread, index);
}
