/* Thread descriptors and locks that are made up in this process's own memory. */
#include <linux/futex.h>
#include <string.h>
#include <unistd.h>

#include "sampler/target/locks/joins.h"
#include "tests/support/testing.h"

enum {
    ID = 4242,
    JOINABLE = 2,
    GLIBC_ID = 0x2d0,
    GLIBC_STATE = 0x620,
    MUSL_ID = 48,
    MUSL_STATE = 56,
    OTHER = 0x100, /* where musl's next descriptor is */
};

static uint64_t memory[1024];
static char *const descriptor = (char *)&memory[512];

static void put_id(size_t offset, uint32_t id)
{
    memcpy(descriptor + offset, &id, sizeof id);
}

static void put_pointer(size_t offset, size_t target)
{
    memcpy(descriptor + offset, &(char *){descriptor + target}, sizeof(char *));
}

static uint32_t joined(size_t offset, uint32_t operation, uint32_t value)
{
    put_id(offset, value);
    struct futex_wait wait = {(uint64_t)(descriptor + offset), operation, .value = value};
    return join_read_thread(live_memory(getpid()), &wait, sizeof(char *));
}

static void make_glibc_descriptor(void)
{
    memset(memory, 0, sizeof memory);
    put_pointer(0, 0);
    put_pointer(16, 0);
    put_id(GLIBC_ID, ID);
}

TEST(glibc_waits_on_the_id_or_since_2_43_on_a_state)
{
    make_glibc_descriptor();
    assert_int_equal(joined(GLIBC_ID, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, ID), ID);
    assert_int_equal(joined(GLIBC_ID, FUTEX_WAIT, ID), ID);
    assert_int_equal(joined(GLIBC_STATE, FUTEX_WAIT_BITSET, JOINABLE), ID);
}

TEST(other_words_in_and_near_a_descriptor_are_no_join)
{
    make_glibc_descriptor();
    assert_int_equal(joined(GLIBC_STATE, FUTEX_WAIT_PRIVATE, JOINABLE), 0); /* its own lock */
    assert_int_equal(joined(GLIBC_STATE, FUTEX_WAIT, ID), 0);
    assert_int_equal(joined(0xa00, FUTEX_WAIT, JOINABLE), 0);
}

TEST(a_word_that_equals_an_id_is_no_join)
{
    memset(memory, 0, sizeof memory);
    assert_int_equal(joined(GLIBC_ID, FUTEX_WAIT, ID), 0);
    put_pointer(0, 0); /* an empty list */
    put_pointer(8, 0);
    assert_int_equal(joined(GLIBC_ID, FUTEX_WAIT, ID), 0);
}

TEST(musl_waits_in_a_descriptor_that_is_in_a_ring)
{
    memset(memory, 0, sizeof memory);
    put_pointer(0, 0);
    put_pointer(24, OTHER);
    put_id(MUSL_ID, ID);
    assert_int_equal(joined(MUSL_STATE, FUTEX_WAIT_PRIVATE, JOINABLE), 0);
    put_pointer(OTHER, OTHER);
    put_pointer(OTHER + 16, 0);
    assert_int_equal(joined(MUSL_STATE, FUTEX_WAIT_PRIVATE, JOINABLE), ID);
}

TEST(on_aarch64_neither_descriptor_begins_with_the_header_for_tls)
{
    memset(memory, 0, sizeof memory);
    put_id(0xd0, ID);
    put_pointer(0x310, 0x110);
    assert_int_equal(joined(0xd0, FUTEX_WAIT_BITSET, ID), 0);
    memcpy(descriptor + 0xe8, &(int64_t){-32}, sizeof(int64_t));
    assert_int_equal(joined(0xd0, FUTEX_WAIT_BITSET, ID), ID);
    assert_int_equal(joined(0x420, FUTEX_WAIT_BITSET, JOINABLE), ID);
    assert_int_equal(joined(0x420, FUTEX_WAIT_BITSET, ID), 0);

    memset(memory, 0, sizeof memory);
    put_pointer(0, 0);
    put_pointer(16, OTHER);
    put_id(32, ID);
    put_pointer(OTHER, OTHER);
    assert_int_equal(joined(40, FUTEX_WAIT_PRIVATE, JOINABLE), 0);
    put_pointer(OTHER + 8, 0);
    assert_int_equal(joined(40, FUTEX_WAIT_PRIVATE, JOINABLE), ID);
}

TEST(a_mutex_has_no_other_data_within_it)
{
    uint32_t words[LOCK_WORDS] = {0, 0, 0, 2, 0, ID, 1};
    struct futex_wait wait = {4096, FUTEX_WAIT_PRIVATE, .value = 2};
    assert_int_equal(lock_read(&wait, words, 8).owner, ID);
    words[LOCK_WORDS - 1] = 1;
    assert_int_equal(lock_read(&wait, words, 8).owner, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(glibc_waits_on_the_id_or_since_2_43_on_a_state),
        cmocka_unit_test(other_words_in_and_near_a_descriptor_are_no_join),
        cmocka_unit_test(a_word_that_equals_an_id_is_no_join),
        cmocka_unit_test(musl_waits_in_a_descriptor_that_is_in_a_ring),
        cmocka_unit_test(on_aarch64_neither_descriptor_begins_with_the_header_for_tls),
        cmocka_unit_test(a_mutex_has_no_other_data_within_it),
    };
    return run_test_group(tests);
}
