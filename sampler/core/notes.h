/* What the notes of a core file say: the threads and their registers, the signal, the process, and
 * which files it had mapped. */
#pragma once

#include <sys/types.h>

#include "lib/arch/register_set.h"
#include "sampler/core/core_file.h"

enum {
    CORE_MAX_THREADS = 1 << 17,
    CORE_NAME_BYTES = 16,
    CORE_COMMAND_BYTES = 80,
    CORE_AUXILIARY_BYTES = 1024,
};

struct core_thread {
    pid_t tid;
    pid_t own_id; /* in its own PID namespace; see own_ids.h */
    struct register_set registers;
    uint64_t thread_pointer; /* these two are 0 if they are not known */
    uint64_t signature_mask; /* as in struct snapshot */
};

struct file_mapping {
    uint64_t start, end, file_offset;
    const char *path; /* it may end in DELETED_SUFFIX */
};

struct core_notes {
    GArray *threads; /* by id. There is at least one, and no id comes twice. */
    pid_t pid;
    char name[CORE_NAME_BYTES + 1], command[CORE_COMMAND_BYTES + 1];
    struct record_core_file signal;          /* without the process and the sizes */
    GArray *mappings;                        /* by address. None is empty or overlaps another. */
    char *paths;                             /* that those point into */
    uint8_t auxiliary[CORE_AUXILIARY_BYTES]; /* the vector that exec gave the program */
    size_t auxiliary_bytes;
};

/* Reads as many as the file still has. Call core_notes_deinit in any case. */
bool core_notes_read(struct core_notes *notes, const struct core_file *file, GError **error);

/* Accepts notes that are all zero. */
void core_notes_deinit(struct core_notes *notes);

/* A value of the auxiliary vector, such as that for AT_ENTRY; or 0. */
uint64_t core_notes_auxiliary(const struct core_notes *notes, unsigned word_bytes, uint64_t type);
