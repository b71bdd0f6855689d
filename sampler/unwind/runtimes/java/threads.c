#include "sampler/unwind/runtimes/java/threads.h"

#include "sampler/target/memory.h"

enum {
    MAX_THREADS = 1 << 17
};

void java_threads_init(struct java_threads *threads)
{
    *threads = (struct java_threads){
        .by_id = g_hash_table_new(NULL, NULL),
        .list = g_bytes_new(NULL, 0),
        .unlisted = g_hash_table_new(NULL, NULL),
    };
}

void java_threads_deinit(struct java_threads *threads)
{
    g_hash_table_unref(threads->by_id);
    g_bytes_unref(threads->list);
    g_hash_table_unref(threads->unlisted);
}

GBytes *java_threads_read_list(const struct jvm *jvm)
{
    const struct java_layout *layout = &jvm->layout;
    uint64_t list = jvm_read_word(jvm, layout->statics.threads);
    size_t bytes =
        MIN(jvm_read(jvm, list + layout->thread.list_length, 4), MAX_THREADS) * JAVA_WORD;
    void *words = g_malloc(bytes);
    uint64_t array = jvm_read_word(jvm, list + layout->thread.list_threads);
    return g_bytes_new_take(words, memory_read(jvm->memory, array, words, bytes));
}

static void index_list(struct java_threads *threads, const struct jvm *jvm)
{
    const uint64_t *all = g_bytes_get_data(threads->list, NULL);
    size_t count = g_bytes_get_size(threads->list) / JAVA_WORD;
    g_autofree uint64_t *os_threads =
        jvm_read_each(jvm, all, count, jvm->layout.thread.os_thread, JAVA_WORD);
    g_autofree pid_t *ids =
        jvm_read_each(jvm, os_threads, count, jvm->layout.thread.id, sizeof(pid_t));
    g_hash_table_remove_all(threads->by_id);
    for (size_t index = 0; index < count; index++)
        g_hash_table_insert(threads->by_id, GINT_TO_POINTER(ids[index]), (void *)all[index]);
}

static bool has_id(const struct jvm *jvm, uint64_t thread, pid_t own_id)
{
    uint64_t os_thread = jvm_read_word(jvm, thread + jvm->layout.thread.os_thread);
    return (pid_t)jvm_read(jvm, os_thread + jvm->layout.thread.id, sizeof own_id) == own_id;
}

/* A new thread may take the place of an old one in a list that looks the same. So the list is read
 * through once for each id. The collector's threads are never in it. */
uint64_t java_threads_find(struct java_threads *threads, const struct jvm *jvm, pid_t own_id)
{
    void *key = GINT_TO_POINTER(own_id), *found = NULL;
    if (g_hash_table_steal_extended(threads->by_id, key, NULL, &found) &&
        has_id(jvm, (uint64_t)found, own_id))
        return (uint64_t)found;
    GBytes *list = java_threads_read_list(jvm);
    if (!g_bytes_equal(list, threads->list) || g_hash_table_size(threads->unlisted) > MAX_THREADS)
        g_hash_table_remove_all(threads->unlisted);
    g_bytes_unref(threads->list);
    threads->list = list;
    if (g_hash_table_contains(threads->unlisted, key))
        return 0;
    index_list(threads, jvm);
    if (!g_hash_table_steal_extended(threads->by_id, key, NULL, &found))
        g_hash_table_add(threads->unlisted, key);
    return (uint64_t)found;
}

static char *read_name(struct java_threads *threads, struct jvm *jvm, uint64_t thread)
{
    const struct java_references *references = &jvm->copy_layout.references;
    uint64_t object =
        java_follow_handle(references, jvm->memory, thread + jvm->layout.thread.object);
    if (object && !threads->name_offset)
        threads->name_offset =
            java_field_offset(jvm, jvm_read_word(jvm, jvm->layout.statics.thread_class), "name");
    if (!object || !threads->name_offset)
        return NULL;
    uint64_t string = java_follow_field(references, jvm->memory, object + threads->name_offset);
    return java_read_string(jvm, &threads->string_layout, string);
}

char *java_threads_name(struct java_threads *threads, struct jvm *jvm, uint64_t thread,
                        pid_t own_id)
{
    g_autofree char *name = read_name(threads, jvm, thread);
    g_autofree char *again = read_name(threads, jvm, thread);
    return g_strcmp0(name, again) == 0 && has_id(jvm, thread, own_id) ? g_steal_pointer(&name)
                                                                      : NULL;
}
