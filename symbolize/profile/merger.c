#include "symbolize/profile/merger.h"

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"
#include "lib/record/labels.h"

struct recorded_function {
    uint64_t address;
    const char *symbol;
};

struct merger {
    struct profile *profile;
    struct row_index *indexes[RECORD_TYPE_LIMIT];
    /* Of the current recording, by its numbers: */
    GArray *rows[RECORD_TYPE_LIMIT];
    GArray *functions;
    uint32_t processes_before;
};

static void index_table(struct merger *merger, enum record_type type, GArray *table,
                        size_t key_bytes)
{
    merger->indexes[type] = row_index_create(table, key_bytes);
    merger->rows[type] = rows_create(sizeof(uint32_t));
}

struct merger *merger_create(struct profile *profile)
{
    struct merger *merger = g_new0(struct merger, 1);
    merger->profile = profile;
    index_table(merger, RECORD_MODULE, profile->modules,
                offsetof(struct profile_module, file_status));
    index_table(merger, RECORD_LOCATION, profile->locations,
                offsetof(struct profile_location, first_frame));
    index_table(merger, RECORD_STACK, profile->stacks, sizeof(struct profile_stack));
    index_table(merger, RECORD_CALL, profile->calls, sizeof(const char *));
    index_table(merger, RECORD_OBJECT, profile->objects, offsetof(struct profile_object, lock));
    g_array_index(merger->rows[RECORD_STACK], uint32_t, 0) = PROFILE_TRUNCATED;
    merger->functions = rows_create(sizeof(struct recorded_function));
    g_array_index(merger->functions, struct recorded_function, 0).symbol =
        text_pool_add(profile->texts, "");
    return merger;
}

void merger_destroy(struct merger *merger)
{
    for (int type = 0; type < RECORD_TYPE_LIMIT; type++) {
        g_clear_pointer(&merger->indexes[type], row_index_destroy);
        g_clear_pointer(&merger->rows[type], g_array_unref);
    }
    g_array_unref(merger->functions);
    g_free(merger);
}

uint32_t merger_row(const struct merger *merger, enum record_type type, uint64_t number)
{
    return g_array_index(merger->rows[type], uint32_t, number);
}

static void define(struct merger *merger, enum record_type type, const void *row)
{
    uint32_t number = row_index_add(merger->indexes[type], row);
    rows_append(merger->rows[type], &number);
}

static const char *pooled(struct merger *merger, const char *text)
{
    return text_pool_add(merger->profile->texts, text);
}

static void start_numbering(struct merger *merger)
{
    for (int type = 0; type < RECORD_TYPE_LIMIT; type++)
        if (merger->rows[type])
            g_array_set_size(merger->rows[type], 1);
    g_array_set_size(merger->functions, 1);
    merger->processes_before = merger->profile->processes->len - 1;
}

static void define_module(struct merger *merger, const struct record_module *module)
{
    struct profile_module row = {
        .path = pooled(merger, module->path),
        .build_id = pooled(merger, module->build_id),
        .file_bytes = *module->build_id ? 0 : module->file_bytes,
        .modified_unix_ns = *module->build_id ? 0 : module->modified_unix_ns,
        .kind = module->kind,
        .name = text_pool_take(merger->profile->texts, module_label(module->path)),
    };
    define(merger, RECORD_MODULE, &row);
}

static void note_mapping(struct merger *merger, const struct record_mapping *mapping)
{
    struct profile_module *module =
        profile_module(merger->profile, merger_row(merger, RECORD_MODULE, mapping->module));
    if (module->code_bytes)
        return;
    module->code_address = mapping->start - mapping->bias;
    module->code_bytes = mapping->bytes;
    module->code_file_offset = mapping->file_offset;
}

static void define_function(struct merger *merger, const struct record_function *function)
{
    struct recorded_function row = {function->address, pooled(merger, function->name)};
    rows_append(merger->functions, &row);
}

static void define_location(struct merger *merger, const struct record_location *location)
{
    const struct recorded_function *function =
        &g_array_index(merger->functions, struct recorded_function, location->function);
    struct profile_location row = {
        .address = function->address + location->address,
        .function_address = location->function ? function->address : location->address,
        .symbol = function->symbol,
        .module = merger_row(merger, RECORD_MODULE, location->module),
    };
    define(merger, RECORD_LOCATION, &row);
}

static void define_stack(struct merger *merger, const struct record_stack *stack)
{
    struct profile_stack row = {
        .location = merger_row(merger, RECORD_LOCATION, stack->location),
    };
    if (stack->caller_distance) {
        uint64_t caller = merger->rows[RECORD_STACK]->len - stack->caller_distance;
        row.caller = merger_row(merger, RECORD_STACK, caller);
    } else if (stack->end != STACK_WHOLE) {
        row.caller = PROFILE_TRUNCATED;
        row.end = stack->end;
    }
    define(merger, RECORD_STACK, &row);
}

static void define_object(struct merger *merger, const struct record_object *object)
{
    struct profile_object row = {
        .value = object->value,
        .name = pooled(merger, object->name),
        .offset = object->offset,
        .kind = object->kind,
        .module = merger_row(merger, RECORD_MODULE, object->module),
        .process = merger->processes_before + object->process,
    };
    define(merger, RECORD_OBJECT, &row);
}

void merger_add(struct merger *merger, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        start_numbering(merger);
        break;
    case RECORD_MODULE:
        define_module(merger, &record->module);
        break;
    case RECORD_MAPPING:
        note_mapping(merger, &record->mapping);
        break;
    case RECORD_FUNCTION:
        define_function(merger, &record->function);
        break;
    case RECORD_LOCATION:
        define_location(merger, &record->location);
        break;
    case RECORD_STACK:
        define_stack(merger, &record->stack);
        break;
    case RECORD_CALL:
        define(merger, RECORD_CALL, &(const char *){pooled(merger, record->call.name)});
        break;
    case RECORD_OBJECT:
        define_object(merger, &record->object);
        break;
    default:
        break;
    }
}
