#include "lib/elf/range_index.h"

#include "lib/base/compare.h"
#include "lib/base/row_index.h"

struct range {
    uint64_t start;
    uint64_t end;
    uint32_t value;
    uint32_t outer; /* the nearest earlier row that ends later */
};

GArray *range_index_create(void)
{
    return rows_create(sizeof(struct range));
}

static uint32_t first_to_end_after(const struct range *ranges, uint32_t row, uint64_t address)
{
    while (row && ranges[row].end <= address)
        row = ranges[row].outer;
    return row;
}

void range_index_append(GArray *index, uint64_t start, uint64_t end, uint32_t value)
{
    uint32_t outer = first_to_end_after((const void *)index->data, index->len - 1, end);
    rows_append(index, &(struct range){start, end, value, outer});
}

void range_index_add(GArray *index, uint64_t start, uint64_t end, uint32_t value)
{
    if (start < end)
        rows_append(index, &(struct range){.start = start, .end = end, .value = value});
}

static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
    const struct range *left = left_pointer, *right = right_pointer;
    return COMPARE(left->start, right->start) ?: COMPARE(left->value, right->value);
}

void range_index_sort(GArray *index)
{
    g_array_sort(index, compare_ranges);
    struct range *ranges = (void *)index->data;
    for (uint32_t row = 1; row < index->len; row++)
        ranges[row].outer = first_to_end_after(ranges, row - 1, ranges[row].end);
}

uint32_t range_index_find(const GArray *index, uint64_t address)
{
    const struct range *ranges = (const void *)index->data;
    uint32_t low = 0, high = index->len;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(ranges[middle].start <= address ? &low : &high) = middle;
    }
    return ranges[first_to_end_after(ranges, low, address)].value;
}
