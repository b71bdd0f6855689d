#include "symbolize/analysis/waits/thread_set.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"
#include "symbolize/views/thread_list.h"

struct membership {
    uint32_t crowd;
    uint32_t thread;
    uint64_t time_us;
};

struct census {
    const struct profile *profile;
    uint32_t *families; /* these two by thread */
    bool *shares_name;
    GArray *memberships;
    struct row_index *index;
    uint32_t crowd_count;
};

static uint32_t first_with(GHashTable *firsts, void *key, uint32_t thread)
{
    uint32_t first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key)) ?: thread;
    g_hash_table_insert(firsts, key, GUINT_TO_POINTER(first));
    return first;
}

struct census *census_create(const struct profile *profile)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){
        .profile = profile,
        .families = g_new0(uint32_t, profile->threads->len),
        .shares_name = g_new0(bool, profile->threads->len),
        .memberships = rows_create(sizeof(struct membership)),
    };
    census->index = row_index_create(census->memberships, offsetof(struct membership, time_us));
    struct text_pool *stems = text_pool_create();
    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) namesakes = g_hash_table_new(NULL, NULL);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const char *name = profile_thread(profile, thread)->name;
        const char *stem = text_pool_take(stems, g_strndup(name, thread_stem_length(name)));
        census->families[thread] = first_with(families, (void *)stem, thread);
        uint32_t namesake = first_with(namesakes, (void *)name, thread);
        census->shares_name[thread] = census->shares_name[namesake] = namesake != thread;
    }
    text_pool_destroy(stems);
    return census;
}

void census_destroy(struct census *census)
{
    row_index_destroy(census->index);
    g_array_unref(census->memberships);
    g_free(census->families);
    g_free(census->shares_name);
    g_free(census);
}

uint32_t census_family(const struct census *census, uint32_t thread)
{
    return census->families[thread];
}

void census_add(struct census *census, struct crowd *crowd, uint32_t thread, uint64_t time_us)
{
    if (!thread)
        return;
    crowd->number = crowd->number ?: ++census->crowd_count;
    crowd->leader = crowd->leader ?: thread;
    uint32_t known = census->memberships->len;
    uint32_t row = row_index_add(census->index, &(struct membership){crowd->number, thread, 0});
    crowd->count += row == known;
    crowd->names_differ |= profile_thread(census->profile, thread)->name !=
                           profile_thread(census->profile, crowd->leader)->name;
    crowd->families_differ |= census->families[thread] != census->families[crowd->leader];
    uint64_t sum_us = g_array_index(census->memberships, struct membership, row).time_us += time_us;
    if (sum_us > crowd->leader_us) {
        crowd->leader = thread;
        crowd->leader_us = sum_us;
    }
}

char *census_label(const struct census *census, const struct crowd *crowd)
{
    if (crowd->count == 0)
        return g_strdup("");
    const struct profile_thread *leader = profile_thread(census->profile, crowd->leader);
    if (crowd->count == 1)
        return census->shares_name[crowd->leader] || !*leader->name
                   ? g_strdup_printf("%s (thread %u)", leader->name, leader->tid)
                   : g_strdup(leader->name);
    if (crowd->families_differ)
        return g_strdup_printf("%s and %u more", leader->name, crowd->count - 1);
    if (crowd->names_differ)
        return g_strdup_printf("%.*s* (%u threads)", (int)thread_stem_length(leader->name),
                               leader->name, crowd->count);
    return g_strdup_printf("%s (%u threads)", leader->name, crowd->count);
}
