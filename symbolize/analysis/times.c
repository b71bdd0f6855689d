#include "symbolize/analysis/times.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/stack_tree.h"

static int compare_code(const void *left_pointer, const void *right_pointer)
{
    const struct code_time *left = left_pointer, *right = right_pointer;
    return DESCENDING(left->self_us, right->self_us) ?: DESCENDING(left->total_us, right->total_us) ?: strcmp(left->name, right->name);
}

/* The fixed functions, which are in no module, have the slots after the modules'. */
static uint32_t module_slot(const struct profile *profile, uint32_t function)
{
    return function < PROFILE_FIRST_RECORDED ? profile->modules->len + function
                                             : profile_function(profile, function)->module;
}

static void add_node(const struct profile *profile, const struct call_node *node, bool outermost,
                     struct code_time *time)
{
    time->inlined = node->inlined && (time->inlined || time->function == 0);
    time->function = node->function;
    time->self_us += node->self_us;
    time->kernel_self_us += node->kernel_self_us;
    time->unnamed_us += profile_function(profile, node->function)->unnamed ? node->self_us : 0;
    time->total_us += outermost ? node->total_us : 0;
    time->kernel_total_us += outermost ? node->kernel_total_us : 0;
}

static GArray *rank_code(const struct call_tree *tree, bool by_module)
{
    const struct profile *profile = tree->profile;
    uint32_t count =
        by_module ? profile->modules->len + PROFILE_FIRST_RECORDED : profile->functions->len;
    g_autofree struct code_time *times = g_new0(struct code_time, count);
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, count);
    for (struct tree_walk walk = {0}; tree_walk_next(tree, &walk);) {
        const struct call_node *node = call_node(tree, walk.node);
        uint32_t slot = by_module ? module_slot(profile, node->function) : node->function;
        if (slot == 0 && profile_function(profile, node->function)->is_label)
            continue; /* the root frame of a group is in no module */
        if (walk.leaving)
            times_on_stack[slot]--;
        else
            add_node(profile, node, times_on_stack[slot]++ == 0, &times[slot]);
    }

    GArray *ranking = g_array_new(false, false, sizeof(struct code_time));
    for (struct code_time *time = times; time < times + count; time++) {
        if (time->total_us == 0)
            continue;
        const struct profile_function *function = profile_function(profile, time->function);
        if (time->function >= PROFILE_FIRST_RECORDED)
            time->module = profile_module(profile, function->module);
        time->name = by_module && time->module ? time->module->name : function->name;
        g_array_append_val(ranking, *time);
    }
    g_array_sort(ranking, compare_code);
    return ranking;
}

GArray *function_times(const struct call_tree *tree)
{
    return rank_code(tree, false);
}

GArray *module_times(const struct call_tree *tree)
{
    return rank_code(tree, true);
}

struct thread_function {
    uint32_t thread;
    uint32_t function;
    uint64_t self_us;
};

GArray *thread_times(const struct profile *profile, const struct selection *selection)
{
    g_autofree struct thread_time *times = g_new0(struct thread_time, profile->threads->len);
    g_autoptr(GArray) pairs = rows_create(sizeof(struct thread_function));
    g_autoptr(RowIndex) index = row_index_create(pairs, offsetof(struct thread_function, self_us));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct thread_time *time = &times[sample->thread];
        uint64_t weight_us = sample_weight_us(sample, selection);
        time->selected_us += weight_us;
        add_weights(time->mode_us, sample->weight_us);

        uint32_t leaf = profile_frame(profile, innermost_frame(profile, sample->stack))->function;
        struct thread_function *pair =
            row_index_get(index, &(struct thread_function){sample->thread, leaf, 0});
        pair->self_us += weight_us;
        if (pair->self_us > time->hottest_us) {
            time->hottest_us = pair->self_us;
            time->hottest_function = leaf;
        }
    }
    GArray *ranking = g_array_new(false, false, sizeof(struct thread_time));
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        times[thread].thread = thread;
        if (!profile_thread(profile, thread)->left_out)
            rows_append(ranking, &times[thread]);
    }
    sort_falling(ranking, struct thread_time, selected_us);
    return ranking;
}
