#include "symbolize/profile/definitions.h"

#include "symbolize/names/labels.h"
#include "symbolize/tables/row_index.h"
#include "symbolize/tables/text_pool.h"

struct recorded_function {
    uint64_t address;
    const char *symbol;
};

struct definitions {
    struct profile *profile;
    struct row_index *indexes[RECORD_TYPE_LIMIT];
    /* Of the current recording, by its numbers: */
    GArray *rows[RECORD_TYPE_LIMIT];
    GArray *functions;
    uint32_t processes_before;
};

static void index_table(struct definitions *definitions, enum record_type type, GArray *table,
                        size_t key_bytes)
{
    definitions->indexes[type] = row_index_create(table, key_bytes);
    definitions->rows[type] = rows_create(sizeof(uint32_t));
}

struct definitions *definitions_create(struct profile *profile)
{
    struct definitions *definitions = g_new0(struct definitions, 1);
    definitions->profile = profile;
    index_table(definitions, RECORD_MODULE, profile->modules,
                offsetof(struct profile_module, file_status));
    index_table(definitions, RECORD_LOCATION, profile->locations,
                offsetof(struct profile_location, first_frame));
    index_table(definitions, RECORD_STACK, profile->stacks, sizeof(struct profile_stack));
    index_table(definitions, RECORD_CALL, profile->calls, sizeof(const char *));
    index_table(definitions, RECORD_OBJECT, profile->objects, sizeof(struct profile_object));
    g_array_index(definitions->rows[RECORD_STACK], uint32_t, 0) = PROFILE_TRUNCATED;
    definitions->functions = rows_create(sizeof(struct recorded_function));
    g_array_index(definitions->functions, struct recorded_function, 0).symbol =
        text_pool_add(profile->texts, "");
    return definitions;
}

void definitions_destroy(struct definitions *definitions)
{
    for (int type = 0; type < RECORD_TYPE_LIMIT; type++) {
        g_clear_pointer(&definitions->indexes[type], row_index_destroy);
        g_clear_pointer(&definitions->rows[type], g_array_unref);
    }
    g_array_unref(definitions->functions);
    g_free(definitions);
}

uint32_t definitions_row(const struct definitions *definitions, enum record_type type,
                         uint64_t number)
{
    return g_array_index(definitions->rows[type], uint32_t, number);
}

static void define(struct definitions *definitions, enum record_type type, const void *row)
{
    uint32_t number = row_index_add(definitions->indexes[type], row);
    rows_append(definitions->rows[type], &number);
}

static const char *pooled(struct definitions *definitions, const char *text)
{
    return text_pool_add(definitions->profile->texts, text);
}

static void start_numbering(struct definitions *definitions)
{
    for (int type = 0; type < RECORD_TYPE_LIMIT; type++)
        if (definitions->rows[type])
            g_array_set_size(definitions->rows[type], 1);
    g_array_set_size(definitions->functions, 1);
    definitions->processes_before = definitions->profile->processes->len - 1;
}

static void define_module(struct definitions *definitions, const struct record_module *module)
{
    struct profile_module row = {
        .path = pooled(definitions, module->path),
        .build_id = pooled(definitions, module->build_id),
        .file_bytes = *module->build_id ? 0 : module->file_bytes,
        .modified_unix_ns = *module->build_id ? 0 : module->modified_unix_ns,
        .kind = module->kind,
        .name = text_pool_take(definitions->profile->texts, module_label(module->path)),
    };
    define(definitions, RECORD_MODULE, &row);
}

static void define_function(struct definitions *definitions, const struct record_function *function)
{
    struct recorded_function row = {function->address, pooled(definitions, function->name)};
    rows_append(definitions->functions, &row);
}

static void define_location(struct definitions *definitions, const struct record_location *location)
{
    const struct recorded_function *function =
        &g_array_index(definitions->functions, struct recorded_function, location->function);
    struct profile_location row = {
        .address = function->address + location->address,
        .function_address = location->function ? function->address : location->address,
        .symbol = function->symbol,
        .module = definitions_row(definitions, RECORD_MODULE, location->module),
    };
    define(definitions, RECORD_LOCATION, &row);
}

static void define_stack(struct definitions *definitions, const struct record_stack *stack)
{
    struct profile_stack row = {
        .location = definitions_row(definitions, RECORD_LOCATION, stack->location),
    };
    if (stack->caller_distance) {
        uint64_t caller = definitions->rows[RECORD_STACK]->len - stack->caller_distance;
        row.caller = definitions_row(definitions, RECORD_STACK, caller);
    } else if (stack->end != STACK_WHOLE) {
        row.caller = PROFILE_TRUNCATED;
        row.end = stack->end;
    }
    define(definitions, RECORD_STACK, &row);
}

static void define_object(struct definitions *definitions, const struct record_object *object)
{
    struct profile_object row = {
        .value = object->value,
        .name = pooled(definitions, object->name),
        .kind = object->kind,
        .process = definitions->processes_before + object->process,
    };
    define(definitions, RECORD_OBJECT, &row);
}

void definitions_add(struct definitions *definitions, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        start_numbering(definitions);
        break;
    case RECORD_MODULE:
        define_module(definitions, &record->module);
        break;
    case RECORD_FUNCTION:
        define_function(definitions, &record->function);
        break;
    case RECORD_LOCATION:
        define_location(definitions, &record->location);
        break;
    case RECORD_STACK:
        define_stack(definitions, &record->stack);
        break;
    case RECORD_CALL:
        define(definitions, RECORD_CALL, &(const char *){pooled(definitions, record->call.name)});
        break;
    case RECORD_OBJECT:
        define_object(definitions, &record->object);
        break;
    default:
        break;
    }
}
