#include "symbolize/views/hot_paths.h"

#include <string.h>

#include "symbolize/views/outline.h"

enum {
    MAX_ROWS = 16,
    RUN_COLUMNS = 66, /* what 80 leaves beside the share and a branch */
    BRANCH_COLUMNS = 3,
};

#define CALLS " > "
#define GAP CALLS "..."

static const char *name_of(const struct call_tree *tree, const struct call_node *node)
{
    return profile_function(tree->profile, node->function)->name;
}

/* A run goes on for as long as it loses less time than would earn a row. */
static const struct call_node *end_of_run(const struct view_request *request,
                                          const struct call_node *first)
{
    const struct call_node *last = first;
    while (last->first_child) {
        const struct call_node *child = call_node(request->tree, last->first_child);
        if (!passes_threshold(request, child->total_us) ||
            passes_threshold(request, first->total_us - child->total_us))
            break;
        last = child;
    }
    return last;
}

/* The first name, and as many of the last as there is room for. */
static const char *describe_run(const struct view_request *request, const struct call_node *first,
                                const struct call_node *last, size_t room)
{
    const struct call_tree *tree = request->tree;
    g_autoptr(GString) tail = g_string_new(NULL);
    size_t first_bytes = strlen(name_of(tree, first));
    const struct call_node *node = last;
    for (; node != first; node = call_node(tree, node->parent)) {
        const char *name = name_of(tree, node);
        size_t gap_bytes = call_node(tree, node->parent) == first ? 0 : strlen(GAP);
        if (node != last &&
            first_bytes + gap_bytes + strlen(CALLS) + strlen(name) + tail->len > room)
            break;
        g_string_prepend(g_string_prepend(tail, name), CALLS);
    }
    return document_printf(request->document, "%s%s%s", name_of(tree, first),
                           node == first ? "" : GAP, tail->str);
}

static void add_children(const struct view_request *request, GArray *outline,
                         const struct outline_entry *parent, const struct call_node *node)
{
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (uint32_t number = node->first_child; number;) {
        struct call_node *child = call_node(request->tree, number);
        if (passes_threshold(request, child->total_us))
            g_ptr_array_add(children, child);
        number = child->next_sibling;
    }
    outline_add_children(outline, parent, children->pdata, children->len);
}

/* Stops at one row more than MAX_ROWS, and returns how many it has. table may be NULL. */
static unsigned add_runs(const struct view_request *request, struct block *table)
{
    g_autoptr(GArray) outline = outline_create();
    add_children(request, outline, NULL, call_node(request->tree, 0));
    unsigned rows = 0;
    for (struct outline_entry entry; rows <= MAX_ROWS && outline_next(outline, &entry); rows++) {
        const struct call_node *first = entry.item, *last = end_of_run(request, first);
        size_t room = RUN_COLUMNS - BRANCH_COLUMNS * entry.shape.level;
        if (table)
            table_add_row(table, entry.shape,
                          (union cell[]){{last->total_us},
                                         {.text = describe_run(request, first, last, room)}});
        add_children(request, outline, &entry, last);
    }
    return rows;
}

void add_hot_paths(const struct view_request *request)
{
    static const struct column columns[] = {{"TOTAL", COLUMN_SHARE}, {"PATH", COLUMN_NAME}, {0}};
    struct view_request coarser = *request;
    unsigned rows;
    while ((rows = add_runs(&coarser, NULL)) > MAX_ROWS)
        coarser.pruning.threshold = coarser.pruning.threshold * 1.25 + 0.001;
    if (rows == 0)
        return;
    document_add_text(request->document, BLOCK_TITLE, "Hottest paths");
    add_runs(&coarser, document_add_table(request->document, columns));
}
