#include "symbolize/views/views.h"

#include <string.h>

#include "lib/elf/demangler.h"
#include "symbolize/analysis/spellings.h"

const char *mode_title(enum time_mode mode)
{
    static const char *const titles[MODE_LIMIT] = {"CPU time", "wall time", "waiting time"};
    return titles[mode];
}

static const char *cause_of_no_samples(const struct profile *profile)
{
    const struct profile_recording *recording = profile_recording(profile, 1);
    if (recording->is_damaged)
        return "none is left in its intact parts";
    if (recording->cut_off)
        return "it was cut off before the first one";
    if (recording->end_reason == END_TARGET_EXITED)
        return "the target exited before the first one; raise the rate with 'record -F'";
    if (recording->end_reason == END_SIZE_LIMIT)
        return "it reached its size limit before the first one";
    if (recording->end_reason == END_FAILURE)
        return "the recorder failed before the first one";
    if (profile->totals.ticks && profile->processes->len <= 1)
        return "there was no process to sample";
    return profile->totals.ticks ? "no thread of the target could be read"
                                 : "it was ended before the first one";
}

char *explain_empty(const struct profile *profile, const struct selection *selection)
{
    if (profile->totals.samples == 0)
        return g_strconcat("the recording has no samples: ", cause_of_no_samples(profile), NULL);
    if (*profile->slice && profile->goroutines->len > 1 &&
        profile_weight_us(profile, &(struct selection){MODE_WALL}) == 0)
        return g_strdup_printf("%s leaves no threads, only goroutines; see --view %s",
                               profile->slice,
                               profile_goroutine(profile, 1)->is_sum ? "waits" : "stacks");
    if (*profile->slice && profile->unsliced_us[selection->mode] > 0)
        return g_strdup_printf("%s leaves no %s; try --mode %s", profile->slice,
                               mode_title(selection->mode),
                               selection->mode == MODE_CPU ? "wait" : "cpu");
    if (profile_weight_us(profile, &(struct selection){MODE_WALL}) == 0)
        return g_strdup_printf("the recording has no %s: it ends at the moment of its first sample",
                               mode_title(selection->mode));
    if (selection->mode == MODE_CPU)
        return g_strdup("the target used no CPU time; --mode wait shows where it waited");
    return g_strdup("the target never waited; --mode cpu shows where it ran");
}

void add_explanation(const struct view_request *request, enum time_mode mode)
{
    g_autofree char *reason = explain_empty(request->profile, &(struct selection){mode});
    document_add_text(request->document, BLOCK_WARNING, "Nothing to show: %s.", reason);
}

/* Tables without rows show nothing in text, and keep the fields of csv and json the same. */
static void keep_only_tables(struct document *document)
{
    for (unsigned index = document->blocks->len; index > 0; index--)
        if (document_block(document, index - 1)->kind != BLOCK_TABLE)
            g_ptr_array_remove_index(document->blocks, index - 1);
}

/* Adds a fact that names the slice, under the first title. */
static void add_slice(const struct view_request *request)
{
    struct document *document = request->document;
    enum time_mode mode = request->selection->mode;
    uint64_t whole_us = request->profile->unsliced_us[mode];
    document_add_fact(document, "Slice", "%s", request->profile->slice);
    if (whole_us)
        document_append(document, ": %s of the %s",
                        figure_share((double)document->total_us / whole_us).text, mode_title(mode));
    struct block *fact = g_ptr_array_steal_index(document->blocks, document->blocks->len - 1);
    g_ptr_array_insert(document->blocks, MIN(1, document->blocks->len), fact);
}

static bool fill_document(const struct view *view, const struct view_request *request,
                          GError **error)
{
    struct document *document = request->document;
    bool empty = document->total_us == 0;
    document->view = view->name;
    document->mode = time_mode_names[request->selection->mode];
    document->slice = request->profile->slice;
    if (!view->build(request, error))
        return false;
    if (empty && !view->explains_empty)
        keep_only_tables(document);
    else if (*request->profile->slice)
        add_slice(request);
    bool shows_goroutines = view->counts_waits && request->profile->goroutines->len > 1 &&
                            profile_goroutine(request->profile, 1)->is_sum;
    if (empty && !view->ignores_mode && !shows_goroutines)
        add_explanation(request, request->selection->mode);
    if (request->profile->core_files->len > 1 && !g_str_equal(view->name, "stacks"))
        document_add_text(
            document, BLOCK_WARNING,
            "A core file is of one instant, so its times only count threads. See --view stacks.");
    return true;
}

struct document *view_build(const struct view *view, const struct profile *profile,
                            const struct report_options *options, GError **error)
{
    const struct selection *selection =
        view->counts_waits ? &(const struct selection){MODE_WAIT} : &options->selection;
    struct call_tree *tree = call_tree_create(profile, selection, TREE_BY_WEIGHT, error);
    if (!tree)
        return NULL;
    struct view_request request = {
        .profile = profile,
        .options = options,
        .selection = selection,
        .tree = tree,
        .pruning.limit = options->limit < 0 ? view->pruning.limit : (unsigned)options->limit,
        .pruning.depth = options->depth < 0 ? view->pruning.depth : (unsigned)options->depth,
        .pruning.threshold = options->threshold < 0 ? view->pruning.threshold : options->threshold,
        .function = options->function,
        .document = document_create(call_node(tree, 0)->total_us),
    };
    if (!fill_document(view, &request, error))
        g_clear_pointer(&request.document, document_destroy);
    call_tree_destroy(tree);
    return request.document;
}

bool passes_threshold(const struct view_request *request, uint64_t weight_us)
{
    return weight_us > 0 &&
           (double)weight_us / request->document->total_us >= request->pruning.threshold;
}

bool passes_limit(const struct view_request *request, size_t rows)
{
    return request->pruning.limit == 0 || rows < request->pruning.limit;
}

void add_title(const struct view_request *request, const char *what)
{
    document_add_text(request->document, BLOCK_TITLE, "%s: %s of %s", what,
                      figure_us(request->document->total_us).text,
                      mode_title(request->selection->mode));
}

struct block *add_section(const struct view_request *request, const char *title, size_t candidates,
                          const char *key, const struct column *columns)
{
    if (candidates > 0)
        document_add_text(request->document, BLOCK_TITLE, "%s", title);
    return document_add_table(request->document, key, columns);
}

void add_omission(const struct view_request *request, size_t rows, const char *singular)
{
    const struct pruning *pruning = &request->pruning;
    GPtrArray *blocks = request->document->blocks;
    if (blocks->len > 0)
        ((struct block *)blocks->pdata[blocks->len - 1])->omitted_rows = rows;
    if (rows > 0)
        document_add_text(request->document, BLOCK_NOTE, "%s more %s%s not shown; see%s%s%s.",
                          figure_count(rows).text, singular, rows == 1 ? " is" : "s are",
                          pruning->limit ? " --limit 0" : "",
                          pruning->threshold > 0 ? " --threshold 0" : "",
                          pruning->depth ? " --depth 0" : "");
}

union cell function_cell(const struct view_request *request, uint32_t function)
{
    return (union cell){.text = function ? profile_function(request->profile, function)->name : ""};
}

union cell module_cell(const struct view_request *request, uint32_t function)
{
    uint32_t module = profile_function(request->profile, function)->module;
    return (union cell){.text = module ? profile_module(request->profile, module)->name : ""};
}

union cell source_cell(const struct view_request *request, uint32_t function)
{
    const struct profile_function *row = profile_function(request->profile, function);
    if (!*row->file_name || row->line == 0)
        return (union cell){.text = row->file_name};
    return (union cell){.text =
                            document_printf(request->document, "%s:%u", row->file_name, row->line)};
}

/* The tests of what the user typed, in the order in which they are tried. */
typedef bool spelling_test(const struct spellings *function, const char *wanted);

static bool is_whole(const struct spellings *function, const char *wanted)
{
    return g_str_equal(function->symbol ?: function->plain_name, wanted);
}

static bool is_spelled(const struct spellings *function, const char *wanted)
{
    return g_str_equal(function->plain_name, wanted) || spells_in_full(function, wanted);
}

static bool is_spelled_or_in_symbol(const struct spellings *function, const char *wanted)
{
    return is_spelled(function, wanted) || strstr(function->symbol ?: "", wanted);
}

static bool is_plain_name(const struct spellings *function, const char *wanted)
{
    return g_str_equal(function->plain_name, wanted);
}

static bool is_part(const struct spellings *function, const char *wanted)
{
    return strstr(function->plain_name, wanted) || strstr(function->symbol ?: "", wanted);
}

static bool is_part_of_shown_name(const struct spellings *function, const char *wanted)
{
    return strstr(function->name ?: "", wanted);
}

static bool mark_matches(const struct view_request *request, const struct spellings *spellings,
                         spelling_test *test, const char *wanted, bool *marks)
{
    for (uint32_t number = 1; number < request->profile->functions->len; number++) {
        uint32_t namesake = profile_function(request->profile, number)->namesake;
        marks[number] = namesake < number ? marks[namesake] : test(&spellings[number], wanted);
    }
    for (uint32_t node = 1; node < request->tree->nodes->len; node++)
        if (marks[call_node(request->tree, node)->function])
            return true;
    return request->tree->nodes->len == 1;
}

bool *match_functions(const struct view_request *request, GError **error)
{
    const char *wanted = request->function ?: "";
    g_autofree bool *marks = g_new0(bool, request->profile->functions->len);
    g_autofree struct spellings *all =
        list_spellings(request->profile, looks_like_signature(wanted));
    bool is_a_name = mark_matches(request, all, is_spelled, wanted, marks);
    if (mark_matches(request, all, is_whole, wanted, marks) ||
        (is_a_name && mark_matches(request, all, is_spelled_or_in_symbol, wanted, marks)) ||
        mark_matches(request, all, is_plain_name, name_for_pattern(wanted), marks) ||
        mark_matches(request, all, is_part, wanted, marks) ||
        mark_matches(request, all, is_part_of_shown_name, wanted, marks))
        return g_steal_pointer(&marks);
    failure_set(error, 0, "no function with %s has '%s' in its name; --view functions lists them",
                mode_title(request->selection->mode), request->function);
    return NULL;
}
