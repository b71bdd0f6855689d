/* The cache of a JVM's methods and code, with this process in the JVM's place. */
#include <unistd.h>

#include "sampler/unwind/runtimes/java/sites.h"
#include "tests/support/testing.h"

enum {
    MORE_THAN_ONE_CALL_READS = 3000
};

struct fixture {
    struct java_cache cache;
    volatile uint32_t collections;
    uint64_t words[MORE_THAN_ONE_CALL_READS];
};

static int create(void **state)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    java_cache_init(&fixture->cache);
    *state = fixture;
    return 0;
}

static int destroy(void **state)
{
    java_cache_deinit(&((struct fixture *)*state)->cache);
    g_free(*state);
    return 0;
}

static struct java_entry *read_entry(struct fixture *fixture, unsigned index)
{
    struct java_entry *entry = java_cache_allocate(&fixture->cache, sizeof *entry);
    uint64_t *word = &fixture->words[index];
    *word = index + 1;
    java_cache_add_fact(&fixture->cache, entry, (uintptr_t)word, word, sizeof *word);
    java_cache_use(&fixture->cache, entry);
    return entry;
}

static bool confirm(struct fixture *fixture)
{
    return java_cache_confirm(&fixture->cache, live_memory(getpid()),
                              (uintptr_t)&fixture->collections);
}

TEST(only_an_entry_whose_bytes_have_changed_is_stale)
{
    struct fixture *fixture = *state;
    struct java_entry *entries[MORE_THAN_ONE_CALL_READS];
    java_cache_begin(&fixture->cache, 0);
    for (unsigned index = 0; index < G_N_ELEMENTS(entries); index++)
        entries[index] = read_entry(fixture, index);
    assert_true(confirm(fixture));

    const unsigned reused = 2500;
    fixture->words[reused] = 0;
    java_cache_begin(&fixture->cache, 0);
    for (unsigned index = 0; index < G_N_ELEMENTS(entries); index++)
        java_cache_use(&fixture->cache, entries[index]);
    assert_false(confirm(fixture));
    for (unsigned index = 0; index < G_N_ELEMENTS(entries); index++)
        assert_int_equal(entries[index]->is_stale, index == reused);
}

TEST(what_is_read_after_a_later_collection_serves_only_later_samples)
{
    struct fixture *fixture = *state;
    java_cache_begin(&fixture->cache, 0);
    struct java_entry *earlier = read_entry(fixture, 0);
    assert_true(confirm(fixture));

    java_cache_begin(&fixture->cache, 0);
    fixture->collections = 1;
    java_cache_use(&fixture->cache, earlier);
    struct java_entry *later = read_entry(fixture, 1);
    assert_false(confirm(fixture));
    assert_false(java_cache_may_be_newer(&fixture->cache, earlier));
    assert_true(java_cache_may_be_newer(&fixture->cache, later));

    java_cache_begin(&fixture->cache, 1);
    assert_false(java_cache_may_be_newer(&fixture->cache, later));
}

TEST(old_code_does_not_lead_a_sample_to_a_method_that_was_loaded_later)
{
    struct fixture *fixture = *state;
    java_cache_begin(&fixture->cache, 0);
    struct java_blob blob = {*read_entry(fixture, 0), .kind = BLOB_METHOD};
    java_cache_use(&fixture->cache, &blob.entry);
    assert_true(confirm(fixture));
    fixture->collections = 1;
    struct java_method method = {0};
    java_cache_use(&fixture->cache, &method.entry);
    assert_false(confirm(fixture));

    const uint64_t pc = 0x1000;
    struct java_site *site =
        java_cache_allocate(&fixture->cache, sizeof *site + sizeof *site->scopes);
    *site = (struct java_site){&blob, .scope_count = 1};
    site->scopes[0].method = &method;
    g_hash_table_insert(fixture->cache.sites, (void *)(pc << 1), site);
    struct jvm jvm = {.cache = fixture->cache, .code = {pc, pc + 1}};
    assert_null(java_site_find(&jvm, NULL, pc, false));
    java_cache_begin(&jvm.cache, 1);
    assert_ptr_equal(java_site_find(&jvm, NULL, pc, false), site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_an_entry_whose_bytes_have_changed_is_stale, create,
                                        destroy),
        cmocka_unit_test_setup_teardown(
            what_is_read_after_a_later_collection_serves_only_later_samples, create, destroy),
        cmocka_unit_test_setup_teardown(
            old_code_does_not_lead_a_sample_to_a_method_that_was_loaded_later, create, destroy),
    };
    return run_test_group(tests);
}
