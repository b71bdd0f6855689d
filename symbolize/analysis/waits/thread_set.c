#include "symbolize/analysis/waits/thread_set.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"

struct membership {
    uint32_t set;
    uint32_t thread;
    uint64_t time_us;
};

struct thread_sets {
    const struct profile *profile;
    uint32_t *pools; /* these two by thread */
    bool *shares_name;
    GArray *memberships;
    struct row_index *index;
    uint32_t set_count;
};

size_t thread_stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static uint32_t first_with(GHashTable *firsts, void *key, uint32_t thread)
{
    uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key)) ?: thread;
    g_hash_table_insert(firsts, key, GUINT_TO_POINTER(first));
    return first;
}

struct thread_sets *thread_sets_create(const struct profile *profile)
{
    struct thread_sets *sets = g_new(struct thread_sets, 1);
    *sets = (struct thread_sets){
        .profile = profile,
        .pools = g_new0(uint32_t, profile->threads->len),
        .shares_name = g_new0(bool, profile->threads->len),
        .memberships = rows_create(sizeof(struct membership)),
    };
    sets->index = row_index_create(sets->memberships, offsetof(struct membership, time_us));
    struct text_pool *stems = text_pool_create();
    g_autoptr(GHashTable) pools = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) namesakes = g_hash_table_new(NULL, NULL);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const char *name = profile_thread(profile, thread)->name;
        const char *stem = text_pool_take(stems, g_strndup(name, thread_stem_length(name)));
        sets->pools[thread] = first_with(pools, (void *)stem, thread);
        uint32_t namesake = first_with(namesakes, (void *)name, thread);
        sets->shares_name[thread] = sets->shares_name[namesake] = namesake != thread;
    }
    text_pool_destroy(stems);
    return sets;
}

void thread_sets_destroy(struct thread_sets *sets)
{
    row_index_destroy(sets->index);
    g_array_unref(sets->memberships);
    g_free(sets->pools);
    g_free(sets->shares_name);
    g_free(sets);
}

uint32_t thread_pool(const struct thread_sets *sets, uint32_t thread)
{
    return sets->pools[thread];
}

void thread_set_add(struct thread_sets *sets, struct thread_set *set, uint32_t thread,
                    uint64_t time_us)
{
    if (!thread)
        return;
    set->number = set->number ?: ++sets->set_count;
    set->leader = set->leader ?: thread;
    uint32_t known = sets->memberships->len;
    uint32_t row = row_index_add(sets->index, &(struct membership){set->number, thread, 0});
    set->count += row == known;
    set->names_differ |= profile_thread(sets->profile, thread)->name !=
                         profile_thread(sets->profile, set->leader)->name;
    set->pools_differ |= sets->pools[thread] != sets->pools[set->leader];
    uint64_t sum_us = g_array_index(sets->memberships, struct membership, row).time_us += time_us;
    if (sum_us > set->leader_us) {
        set->leader = thread;
        set->leader_us = sum_us;
    }
    set->leader_shares_name = sets->shares_name[set->leader];
}
