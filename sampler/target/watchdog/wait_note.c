#include "sampler/target/watchdog/wait_note.h"

#include <glib.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* There is no lock: the path is read only while its writer sleeps, and always ends in a zero. */
struct wait_note {
    atomic_int helper;
    atomic_int memory_tid;
    char path[PATH_MAX];
};

static _Thread_local struct wait_note *own;

struct wait_note *wait_note_create(void)
{
    struct wait_note *note =
        mmap(NULL, sizeof *note, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return note == MAP_FAILED ? NULL : note;
}

void wait_note_destroy(struct wait_note *note)
{
    if (note)
        munmap(note, sizeof *note);
}

void wait_note_adopt(struct wait_note *note)
{
    own = note;
}

void wait_note_file(const char *path)
{
    if (own)
        *(char *)mempcpy(own->path, path ?: "", strnlen(path ?: "", PATH_MAX - 1)) = '\0';
}

void wait_note_memory(pid_t tid)
{
    if (own)
        atomic_store_explicit(&own->memory_tid, tid, memory_order_relaxed);
}

void wait_note_helper(pid_t helper)
{
    if (own)
        own->helper = helper;
}

pid_t wait_note_waiter(const struct wait_note *note, pid_t tid)
{
    return note ? atomic_load(&note->helper) ?: tid : tid;
}

char *wait_note_text(const struct wait_note *note)
{
    if (note && *note->path)
        return g_strdup(note->path);
    return note && note->memory_tid ? g_strdup_printf("the memory of process %d", note->memory_tid)
                                    : NULL;
}
