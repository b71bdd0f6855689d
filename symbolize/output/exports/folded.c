/* One line for each distinct stack: `root;...;leaf MICROSECONDS`. */
#include <inttypes.h>
#include <string.h>

#include "lib/base/printable.h"
#include "symbolize/output/exports/export.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/limits.h"

struct folding {
    const struct call_tree *tree;
    GString **labels; /* by function, each with a semicolon after it; made on first use */
};

/* The format has no escaping. flamegraph.pl takes a number at the end of a name for a second count,
 * and cuts off an ending such as _[k], which tells it the colour. */
static GString *make_label(const char *name, bool in_kernel)
{
    g_autofree char *text = printable(name);
    GString *label = g_string_new(g_strdelimit(text, ";", ':'));
    char *last_word = strrchr(label->str, ' ');
    if (last_word && g_ascii_isdigit(last_word[1]) &&
        strspn(last_word + 1, "0123456789.") == strlen(last_word + 1))
        *last_word = '_';
    const char *ending = label->str + label->len - MIN(label->len, strlen("_[k]"));
    if (in_kernel && !g_str_equal(name, RECORD_PAGE_FAULT))
        g_string_append(label, "_[k]");
    else if (g_pattern_match_simple("_[?]", ending))
        g_string_append_c(label, '_');
    return g_string_append_c(label, ';');
}

static const GString *label_of(struct folding *folding, uint32_t node)
{
    uint32_t function = call_node(folding->tree, node)->function;
    GString **label = &folding->labels[function];
    if (!*label)
        *label = make_label(call_node_name(folding->tree, node),
                            is_kernel_function(folding->tree->profile, function));
    return *label;
}

/* A chain that is sampled at every depth gives output in the square of its length. */
static uint64_t count_bytes(struct folding *folding, uint64_t limit_bytes)
{
    uint64_t path_bytes = 0, bytes = 0;
    for (struct tree_walk walk = {0};
         bytes <= limit_bytes && tree_walk_next(folding->tree, &walk);) {
        size_t label_bytes = label_of(folding, walk.node)->len;
        path_bytes += walk.leaving ? -label_bytes : label_bytes;
        if (!walk.leaving && call_node(folding->tree, walk.node)->self_us)
            bytes += path_bytes;
    }
    return bytes;
}

static void write_lines(struct folding *folding, FILE *stream)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (struct tree_walk walk = {0}; !ferror(stream) && tree_walk_next(folding->tree, &walk);) {
        const GString *label = label_of(folding, walk.node);
        uint64_t self_us = call_node(folding->tree, walk.node)->self_us;
        if (walk.leaving) {
            g_string_truncate(path, path->len - label->len);
            continue;
        }
        g_string_append_len(path, label->str, label->len);
        if (self_us) {
            fwrite(path->str, 1, path->len - 1, stream);
            fprintf(stream, " %" PRIu64 "\n", self_us);
        }
    }
}

bool write_folded(const struct format_request *request, GError **error)
{
    const struct profile *profile = request->profile;
    const struct selection *selection = &request->options->selection;
    struct call_tree *tree = call_tree_create(profile, selection, TREE_BY_NAME, error);
    if (!tree)
        return false;

    struct folding folding = {tree, g_new0(GString *, profile->functions->len)};
    bool succeeded = export_fits(profile, "folded stacks",
                                 count_bytes(&folding, limit_output_bytes(profile)), error);
    if (succeeded)
        write_lines(&folding, request->stream);

    for (uint32_t function = 0; function < profile->functions->len; function++)
        if (folding.labels[function])
            g_string_free(folding.labels[function], true);
    g_free(folding.labels);
    call_tree_destroy(tree);
    return succeeded;
}
