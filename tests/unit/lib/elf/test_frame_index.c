/* Searches in .eh_frame_hdr. */
#include "lib/elf/frame_index.h"
#include "tests/support/testing.h"

enum {
    INDEX = 0x1000,
    USUAL_ENCODINGS = 0x3b031b01,
};

/* The header, and three functions at 0x800, 0x900 and 0x1100. */
static const int32_t words[] = {USUAL_ENCODINGS, 0, 3, -0x800, 0x20, -0x700, 0x40, 0x100, 0x60};
static const struct memory_range whole = {INDEX, (const uint8_t *)words, sizeof words};

static uint64_t description_for(struct memory_range index, uint64_t address)
{
    struct frame_index_entry entry;
    return frame_index_find(index, address, &entry) ? entry.description : 0;
}

TEST(an_address_finds_the_functions_around_it)
{
    assert_int_equal(description_for(whole, 0x7ff), 0);
    assert_int_equal(description_for(whole, 0x800), INDEX + 0x20);
    assert_int_equal(description_for(whole, 0x8ff), INDEX + 0x20);
    assert_int_equal(description_for(whole, 0x900), INDEX + 0x40);
    assert_int_equal(description_for(whole, 0x9000), INDEX + 0x60);
    assert_int_equal(frame_index_next_start(whole, 0), 0x800);
    assert_int_equal(frame_index_next_start(whole, 0x900), 0x900);
    assert_int_equal(frame_index_next_start(whole, 0x901), 0x1100);
    assert_int_equal(frame_index_next_start(whole, 0x1101), UINT64_MAX);
}

TEST(an_index_that_is_cut_short_gives_what_it_holds)
{
    struct memory_range index = {INDEX, whole.bytes, whole.length - 1};
    assert_int_equal(description_for(index, 0x9000), INDEX + 0x40);
    assert_int_equal(frame_index_next_start(index, 0x901), UINT64_MAX);
    index.length = FRAME_INDEX_HEADER_BYTES - 1;
    assert_int_equal(frame_index_count(index), 0);
}

TEST(an_index_in_another_encoding_is_empty)
{
    const int32_t other[] = {USUAL_ENCODINGS + (1 << 24), 0, 1, -0x800, 0x20};
    struct memory_range index = {INDEX, (const uint8_t *)other, sizeof other};
    assert_int_equal(description_for(index, 0x800), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_finds_the_functions_around_it),
        cmocka_unit_test(an_index_that_is_cut_short_gives_what_it_holds),
        cmocka_unit_test(an_index_in_another_encoding_is_empty),
    };
    return run_test_group(tests);
}
