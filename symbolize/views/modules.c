#include <string.h>

#include "symbolize/views/module_times.h"
#include "symbolize/views/trust.h"

static int compare_times(const void *left_pointer, const void *right_pointer)
{
    const struct module_time *left = left_pointer, *right = right_pointer;
    if (left->self_us != right->self_us)
        return left->self_us > right->self_us ? -1 : 1;
    if (left->total_us != right->total_us)
        return left->total_us > right->total_us ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* The fixed functions, which are in no module, have the slots after the modules'. */
static uint32_t slot_of(const struct profile *profile, uint32_t function)
{
    return function < PROFILE_FIRST_RECORDED ? profile->modules->len + function
                                             : profile_function(profile, function)->module;
}

static void add_node(const struct profile *profile, const struct call_node *node, bool outermost,
                     struct module_time *time)
{
    const struct profile_function *function = profile_function(profile, node->function);
    bool has_code = node->function >= PROFILE_FIRST_RECORDED;
    time->module = has_code ? profile_module(profile, function->module) : NULL;
    time->name = has_code ? time->module->name : function->name;
    time->self_us += node->self_us;
    time->total_us += outermost ? node->total_us : 0;
    time->unnamed_us += function->unnamed ? node->self_us : 0;
}

GArray *module_times(const struct call_tree *tree)
{
    uint32_t count = tree->profile->modules->len + PROFILE_FIRST_RECORDED;
    g_autofree struct module_time *times = g_new0(struct module_time, count);
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, count);
    for (struct tree_walk walk = {0}; tree_walk_next(tree, &walk);) {
        const struct call_node *node = call_node(tree, walk.node);
        uint32_t slot = slot_of(tree->profile, node->function);
        if (slot == 0 && profile_function(tree->profile, node->function)->is_label)
            continue; /* a group */
        if (walk.leaving)
            times_on_stack[slot]--;
        else
            add_node(tree->profile, node, times_on_stack[slot]++ == 0, &times[slot]);
    }
    GArray *ranking = g_array_new(false, false, sizeof(struct module_time));
    for (uint32_t slot = 0; slot < count; slot++)
        if (times[slot].total_us)
            g_array_append_val(ranking, times[slot]);
    g_array_sort(ranking, compare_times);
    return ranking;
}

static const char *describe_file(const struct profile_module *module)
{
    if (!module || module->kind != MODULE_FILE)
        return "";
    if (module->file_status == FILE_FOUND)
        return module->has_debug_info ? "found" : "none";
    return module->file_status == FILE_DIFFERS ? "file changed" : "file missing";
}

bool view_modules(const struct view_request *request, GError **error G_GNUC_UNUSED)
{
    static const struct column columns[] = {
        {"SELF", COLUMN_SHARE, "self_share"},
        {"TIME", COLUMN_TIME, "self_us"},
        {"TOTAL", COLUMN_SHARE, "total_share"},
        {NOT_IN_TEXT, COLUMN_TIME, "total_us"},
        {"MODULE", COLUMN_NAME, "module"},
        {"DEBUG INFO", COLUMN_DETAIL, "debug_info"},
        {"PATH", COLUMN_DETAIL, "path"},
        {NOT_IN_TEXT, COLUMN_WORD, "build_id"},
        {0},
    };
    g_autoptr(GArray) ranking = module_times(request->tree);
    add_title(request, "Modules");
    struct block *table = document_add_table(request->document, "modules", columns);
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct module_time *time = &g_array_index(ranking, struct module_time, rank);
        bool has_path = time->module && time->module->kind == MODULE_FILE;
        union cell cells[] = {
            {time->self_us},
            {time->self_us},
            {time->total_us},
            {time->total_us},
            {.text = time->name},
            {.text = describe_file(time->module)},
            {.text = has_path ? time->module->path : ""},
            {.text = time->module ? time->module->build_id : ""},
        };
        if (passes_threshold(request, time->total_us) && passes_limit(request, table->shapes->len))
            table_add_row(table, (struct row_shape){0}, cells);
    }
    add_omission(request, ranking->len - table->shapes->len, "module");
    add_wanted_debug_files(request);
    return true;
}
