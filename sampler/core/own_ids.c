#include "sampler/core/own_ids.h"

#include "sampler/target/locks/joins.h"

/* False if two threads have one id. */
static bool assign(struct core_notes *notes, struct dead_process *process, bool reads_descriptors)
{
    bool are_distinct = true;
    g_hash_table_remove_all(process->threads);
    for (unsigned index = 0; index < notes->threads->len; index++) {
        struct core_thread *thread = &g_array_index(notes->threads, struct core_thread, index);
        pid_t id = reads_descriptors ? (pid_t)thread_descriptor_read_id(
                                           (struct memory){.dead = process}, thread->thread_pointer,
                                           thread->registers.architecture->word_bytes)
                                     : 0;
        thread->own_id = id > 0 ? id : thread->tid;
        are_distinct &= g_hash_table_insert(process->threads, GINT_TO_POINTER(thread->own_id),
                                            GINT_TO_POINTER(thread->tid));
    }
    return are_distinct;
}

/* Threads from a bare clone may share a descriptor. */
void own_ids_find(struct core_notes *notes, struct dead_process *process)
{
    if (!assign(notes, process, true))
        assign(notes, process, false);
}
