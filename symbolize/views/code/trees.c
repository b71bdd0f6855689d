/* The views `tree` and `callers`. Both expand groups of call-tree nodes, one towards the leaves and
 * the other towards the root. A whole inverted tree can be the square of the call tree's size, so
 * only the groups that are shown are ever made. */
#include <string.h>

#include "symbolize/analysis/order.h"
#include "symbolize/profile/limits.h"
#include "symbolize/views/outline.h"
#include "symbolize/views/views.h"

struct member {
    uint32_t node;
    uint64_t weight_us;
};

/* Nodes of one function, which make one row. */
struct group {
    uint32_t function;
    uint64_t weight_us;
    uint64_t self_us;
    bool inlined;
    GArray *members;
};

struct tree_builder {
    const struct view_request *request;
    bool towards_callers;
    struct block *table;
    GPtrArray *groups;       /* being gathered */
    struct group **group_of; /* the same, by function */
    uint64_t steps;
    size_t omitted;
};

static void destroy_group(void *pointer)
{
    struct group *group = pointer;
    g_array_unref(group->members);
    g_free(group);
}

static void gather(struct tree_builder *builder, uint32_t number, uint64_t weight_us)
{
    const struct call_node *node = call_node(builder->request->tree, number);
    struct group *group = builder->group_of[node->function];
    if (!group) {
        group = builder->group_of[node->function] = g_new(struct group, 1);
        *group = (struct group){.function = node->function,
                                .inlined = true,
                                .members = g_array_new(false, false, sizeof(struct member))};
        g_ptr_array_add(builder->groups, group);
    }
    group->weight_us += weight_us;
    group->self_us += node->self_us;
    group->inlined &= node->inlined;
    g_array_append_vals(group->members, &(struct member){number, weight_us}, 1);
    builder->steps++;
}

static void gather_callees(struct tree_builder *builder, uint32_t number)
{
    const struct call_tree *tree = builder->request->tree;
    for (uint32_t child = call_node(tree, number)->first_child; child;
         child = call_node(tree, child)->next_sibling)
        gather(builder, child, call_node(tree, child)->total_us);
}

static void gather_neighbours(struct tree_builder *builder, const struct group *group,
                              const uint32_t *callers)
{
    for (unsigned index = 0; index < group->members->len; index++) {
        struct member member = g_array_index(group->members, struct member, index);
        if (!builder->towards_callers)
            gather_callees(builder, member.node);
        else if (callers[member.node])
            gather(builder, callers[member.node], member.weight_us);
    }
}

static int compare_groups(const void *left_pointer, const void *right_pointer, void *profile)
{
    const struct group *left = *(struct group *const *)left_pointer;
    const struct group *right = *(struct group *const *)right_pointer;
    return DESCENDING(left->weight_us, right->weight_us)
               ?: strcmp(profile_function(profile, left->function)->name,
                         profile_function(profile, right->function)->name);
}

/* Moves the gathered groups that are large enough for a row into the outline, and drops the others.
 */
static void place_groups(struct tree_builder *builder, GArray *outline,
                         const struct outline_entry *parent)
{
    const struct view_request *request = builder->request;
    GPtrArray *groups = builder->groups;
    bool too_deep = parent && parent->depth == request->pruning.depth;
    unsigned kept = 0;
    for (unsigned index = 0; index < groups->len; index++) {
        struct group *group = groups->pdata[index];
        builder->group_of[group->function] = NULL;
        if (!too_deep && passes_threshold(request, group->weight_us))
            groups->pdata[kept++] = group;
        else
            destroy_group(group);
    }
    builder->omitted += groups->len - kept;
    g_ptr_array_set_size(groups, kept);
    g_ptr_array_sort_with_data(groups, compare_groups, (void *)request->profile);
    outline_add_children(outline, parent, groups->pdata, kept);
    g_ptr_array_set_size(groups, 0);
}

/* By node, its nearest caller that is another function. Free it with g_free. */
static uint32_t *callers_past_recursion(const struct call_tree *tree)
{
    uint32_t *callers = g_new0(uint32_t, tree->nodes->len);
    for (uint32_t number = 1; number < tree->nodes->len; number++) {
        const struct call_node *node = call_node(tree, number);
        bool recursive = call_node(tree, node->parent)->function == node->function;
        callers[number] = recursive ? callers[node->parent] : node->parent;
    }
    return callers;
}

static bool is_within_limits(const struct tree_builder *builder)
{
    const struct profile *profile = builder->request->profile;
    return builder->steps <= limit_caller_steps(profile) &&
           builder->table->shapes->len <= limit_frames(profile);
}

static bool add_rows(struct tree_builder *builder, GError **error)
{
    const struct view_request *request = builder->request;
    g_autofree uint32_t *callers = callers_past_recursion(request->tree);
    g_autoptr(GArray) outline = outline_create();
    place_groups(builder, outline, NULL);
    for (struct outline_entry entry; outline_next(outline, &entry); destroy_group(entry.item)) {
        if (!is_within_limits(builder) || !passes_limit(request, builder->table->shapes->len)) {
            builder->omitted++;
            continue;
        }
        const struct group *group = entry.item;
        entry.shape.inlined = group->inlined;
        table_add_tree_row(builder->table, entry.shape, {entry.depth}, {group->weight_us},
                           {group->weight_us}, {group->self_us}, {group->self_us},
                           FUNCTION_CELLS(request, group->function), {group->inlined});
        gather_neighbours(builder, group, callers);
        place_groups(builder, outline, &entry);
    }
    add_omission(request, builder->omitted, "path");
    return is_within_limits(builder) ||
           fail(error, "this view has more paths than the limit for a recording of this size; "
                       "narrow it with --depth, --threshold or --function");
}

/* Each function's outermost calls only, so that recursion counts once. */
static bool gather_named(struct tree_builder *builder, GError **error)
{
    const struct view_request *request = builder->request;
    g_autofree bool *matches = match_functions(request, error);
    if (!matches)
        return false;
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, request->profile->functions->len);
    for (struct tree_walk walk = {0}; tree_walk_next(request->tree, &walk);) {
        const struct call_node *node = call_node(request->tree, walk.node);
        if (walk.leaving)
            times_on_stack[node->function]--;
        else if (times_on_stack[node->function]++ == 0 && matches[node->function])
            gather(builder, walk.node, node->total_us);
    }
    return true;
}

static bool gather_top(struct tree_builder *builder, GError **error)
{
    const struct call_tree *tree = builder->request->tree;
    if (builder->request->function)
        return gather_named(builder, error);
    if (!builder->towards_callers) {
        gather_callees(builder, 0);
        return true;
    }
    for (uint32_t number = 1; number < tree->nodes->len; number++)
        if (call_node(tree, number)->self_us)
            gather(builder, number, call_node(tree, number)->self_us);
    return true;
}

static bool add_tree(const struct view_request *request, struct block *table, bool towards_callers,
                     GError **error)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    g_autofree struct group **group_of = g_new0(struct group *, request->profile->functions->len);
    struct tree_builder builder = {request, towards_callers, table, groups, .group_of = group_of};
    return gather_top(&builder, error) && add_rows(&builder, error);
}

static bool build_tree(const struct view_request *request, GError **error)
{
    static const struct column columns[] = {
        FIELD(COUNT, "depth"),
        {"TOTAL", COLUMN_SHARE, "total_share"},
        {"TIME", COLUMN_TIME, "total_us"},
        {"SELF", COLUMN_SHARE, "self_share"},
        FIELD(TIME, "self_us"),
        FUNCTION_COLUMNS,
        FIELD(FLAG, "inlined"),
        {0},
    };
    add_title(request, "Call tree, each function above those it calls");
    return add_tree(request, document_add_table(request->document, "tree", columns), false, error);
}

static bool build_callers(const struct view_request *request, GError **error)
{
    static const struct column columns[] = {
        FIELD(COUNT, "depth"),
        {"SHARE", COLUMN_SHARE, "share"},
        {"TIME", COLUMN_TIME, "time_us"},
        FIELD(SHARE, NULL), /* self time means nothing here */
        FIELD(TIME, NULL),
        FUNCTION_COLUMNS,
        FIELD(FLAG, "inlined"),
        {0},
    };
    add_title(request, "Callers, each function above those that call it");
    return add_tree(request, document_add_table(request->document, "callers", columns), true,
                    error);
}

const struct view tree_view = {"tree", build_tree, {.threshold = 0.005}, .takes_function = true};

const struct view callers_view = {
    "callers", build_callers, {.threshold = 0.005}, .takes_function = true};
