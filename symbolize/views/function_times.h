/* How much time each function has, which several views rank by. */
#pragma once

#include "symbolize/views/views.h"

struct function_time {
    uint32_t function;
    uint64_t self_us;
    uint64_t total_us;       /* a sample counts once, however often the function is on its stack */
    uint64_t kernel_self_us; /* the parts of those two in the kernel */
    uint64_t kernel_total_us;
    bool inlined; /* wherever it was seen */
};

/* Of struct function_time: the functions in tree, by falling self time and then total time. */
GArray *function_times(const struct call_tree *tree);

/* The self and total time of a function, their parts in user code and in the kernel, its name and
 * where it is. */
struct block *add_function_table(const struct view_request *request);
void add_function_row(const struct view_request *request, struct block *table,
                      const struct function_time *time);
