#include "symbolize/output/top/glossary.h"

#include "lib/base/row_index.h"
#include "lib/elf/demangler.h"
#include "lib/record/labels.h"

enum {
    RECALLED = 2 * RECORD_RECALL_LIMIT,
    MAX_OBJECT_NAME_BYTES = 100,
};

struct known_stack {
    uint32_t function;
    uint32_t caller_distance;
    bool cut;
};

/* The latest rows of a table. */
struct ring {
    GArray *rows;
    uint64_t count;
};

struct glossary {
    struct text_pool *texts;
    struct demangler *demangler;
    GArray *functions;
    struct row_index *function_index;
    /* By the numbers in the records: */
    GArray *module_labels;
    GArray *function_rows;
    GArray *calls;
    struct ring locations; /* of rows of functions */
    struct ring stacks;
    struct ring objects; /* of names */
};

/* The row for the next number. It still holds the one that it replaces, or zeros. */
static void *ring_next(struct ring *ring)
{
    size_t slot = ring->count++ % RECALLED;
    g_array_set_size(ring->rows, MAX(ring->rows->len, slot + 1));
    return ring->rows->data + slot * g_array_get_element_size(ring->rows);
}

/* NULL for 0, and for what has been forgotten. */
static const void *ring_find(const struct ring *ring, uint64_t number)
{
    if (number == 0 || ring->count - number >= RECALLED)
        return NULL;
    return ring->rows->data + (number - 1) % RECALLED * g_array_get_element_size(ring->rows);
}

static uint32_t find_function(struct glossary *glossary, uint64_t module, const char *symbol,
                              uint64_t address)
{
    const char *label = g_array_index(glossary->module_labels, const char *, module);
    const char *name = *symbol
                           ? demangle(glossary->demangler, text_pool_add(glossary->texts, symbol))
                           : text_pool_take(glossary->texts, address_label(label, address));
    return row_index_add(glossary->function_index, &(struct live_function){name, label});
}

struct glossary *glossary_create(void)
{
    struct text_pool *texts = text_pool_create();
    struct glossary glossary = {
        .texts = texts,
        .demangler = demangler_create(texts),
        .functions = rows_create(sizeof(struct live_function)),
        .module_labels = rows_create(sizeof(const char *)),
        .function_rows = rows_create(sizeof(uint32_t)),
        .calls = rows_create(sizeof(const char *)),
        .locations.rows = rows_create(sizeof(uint32_t)),
        .stacks.rows = rows_create(sizeof(struct known_stack)),
        .objects.rows = rows_create(sizeof(char *)),
    };
    glossary.function_index = row_index_create(glossary.functions, sizeof(struct live_function));
    rows_append(glossary.functions, &(struct live_function){LABEL_TRUNCATED, ""});
    rows_append(glossary.functions, &(struct live_function){LABEL_UNSAMPLED, ""});
    g_array_index(glossary.module_labels, const char *, 0) = LABEL_NO_MODULE;
    g_array_index(glossary.calls, const char *, 0) = "";
    return g_memdup2(&glossary, sizeof glossary);
}

void glossary_destroy(struct glossary *glossary)
{
    for (unsigned slot = 0; slot < glossary->objects.rows->len; slot++)
        g_free(g_array_index(glossary->objects.rows, char *, slot));
    g_array_unref(glossary->objects.rows);
    g_array_unref(glossary->stacks.rows);
    g_array_unref(glossary->locations.rows);
    g_array_unref(glossary->calls);
    g_array_unref(glossary->function_rows);
    g_array_unref(glossary->module_labels);
    row_index_destroy(glossary->function_index);
    g_array_unref(glossary->functions);
    demangler_destroy(glossary->demangler);
    text_pool_destroy(glossary->texts);
    g_free(glossary);
}

static void add_stack(struct glossary *glossary, const struct record_stack *stack)
{
    const uint32_t *function = ring_find(&glossary->locations, stack->location);
    *(struct known_stack *)ring_next(&glossary->stacks) = (struct known_stack){
        .function = function ? *function : LIVE_TRUNCATED,
        .caller_distance = MIN(stack->caller_distance, RECALLED),
        .cut = stack->end != STACK_WHOLE,
    };
}

static void add_object(struct glossary *glossary, const struct record_object *object)
{
    const char *text =
        object->kind == OBJECT_FUTEX
            ? demangle(glossary->demangler, text_pool_add(glossary->texts, object->name))
            : object->name;
    char **name = ring_next(&glossary->objects);
    g_free(*name);
    *name = g_strdup_printf("%.*s", MAX_OBJECT_NAME_BYTES, text);
}

void glossary_add(struct glossary *glossary, const struct record *record)
{
    if (record->type == RECORD_MODULE) {
        const char *label = text_pool_take(glossary->texts, module_label(record->module.path));
        rows_append(glossary->module_labels, &label);
    } else if (record->type == RECORD_FUNCTION) {
        const struct record_function *function = &record->function;
        uint32_t row = find_function(glossary, function->module, function->name, function->address);
        rows_append(glossary->function_rows, &row);
    } else if (record->type == RECORD_LOCATION) {
        const struct record_location *location = &record->location;
        *(uint32_t *)ring_next(&glossary->locations) =
            g_array_index(glossary->function_rows, uint32_t, location->function)
                ?: find_function(glossary, location->module, "", location->address);
    } else if (record->type == RECORD_STACK) {
        add_stack(glossary, &record->stack);
    } else if (record->type == RECORD_CALL) {
        const char *name = text_pool_add(glossary->texts, record->call.name);
        rows_append(glossary->calls, &name);
    } else if (record->type == RECORD_OBJECT) {
        add_object(glossary, &record->object);
    }
}

uint32_t glossary_function_count(const struct glossary *glossary)
{
    return glossary->functions->len;
}

struct live_function glossary_function(const struct glossary *glossary, uint32_t function)
{
    return g_array_index(glossary->functions, struct live_function, function);
}

GBytes *glossary_path(const struct glossary *glossary, uint64_t number)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    const struct known_stack *stack;
    while ((stack = ring_find(&glossary->stacks, number))) {
        rows_append(path, &stack->function);
        if (stack->caller_distance == 0)
            break;
        number -= stack->caller_distance;
    }
    if (!stack || stack->cut)
        rows_append(path, &(uint32_t){LIVE_TRUNCATED});
    return g_bytes_new(path->data, path->len * sizeof(uint32_t));
}

char *glossary_call(const struct glossary *glossary, const struct record_sample *sample)
{
    const char *call = g_array_index(glossary->calls, const char *, sample->call);
    const char *const *object = ring_find(&glossary->objects, sample->object);
    return object && **object ? g_strjoin(" ", call, *object, NULL) : g_strdup(call);
}
