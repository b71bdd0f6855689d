#include "symbolize/profile/naming.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/labels.h"
#include "lib/base/row_index.h"
#include "lib/elf/binaries.h"
#include "symbolize/profile/causes.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/namesakes.h"
#include "symbolize/profile/saved_lines.h"

enum {
    MAX_FILE_WARNINGS = 10,
    MAX_VARIABLE_SEARCHES = 256, /* each goes through all symbols */
};

static const double NOTABLE_SHARE = 0.01;

struct naming {
    struct profile *profile;
    struct demangler *demangler;
    struct binaries *binaries;
    struct binary **module_binaries;
    struct row_index *function_index;
    GArray *source_frames; /* of the location being named */
    const char *empty;
};

/* By location. Free it with g_free. */
static bool *find_sampled_locations(const struct profile *profile)
{
    g_autofree bool *stacks = g_new0(bool, profile->stacks->len);
    bool *locations = g_new0(bool, profile->locations->len);
    for (uint32_t number = 1; number < profile->samples->len; number++)
        stacks[profile_sample(profile, number)->stack] = true;
    for (uint32_t number = 1; number < profile->goroutines->len; number++) {
        const struct profile_goroutine *goroutine = profile_goroutine(profile, number);
        stacks[goroutine->stack] = stacks[goroutine->creator] = true;
    }
    for (uint32_t number = profile->stacks->len - 1; number > 0; number--) {
        stacks[profile_stack(profile, number)->caller] |= stacks[number];
        locations[profile_stack(profile, number)->location] |= stacks[number];
    }
    return locations;
}

static const char *wanted_debug_file(struct naming *naming, const struct profile_module *module,
                                     const struct binary *binary)
{
    struct text_pool *texts = naming->profile->texts;
    g_autofree char *name = debug_file_name(module->build_id);
    if (name)
        return text_pool_take(texts, g_build_filename(DEBUG_DIRECTORY, name, NULL));
    const char *link_name = binary ? binary_debug_link(binary) : NULL;
    if (!link_name)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(module->path);
    return text_pool_take(texts, g_build_filename(folder, link_name, NULL));
}

static struct binary *binary_of(struct naming *naming, uint32_t number)
{
    struct profile_module *module = profile_module(naming->profile, number);
    if (module->kind == MODULE_ANONYMOUS || module->kind == MODULE_KERNEL ||
        module->kind == MODULE_SCRIPT || module->file_status != FILE_NOT_SOUGHT)
        return naming->module_binaries[number];
    struct record_module identity = profile_module_identity(module);
    bool differs;
    struct binary *binary = binaries_find(naming->binaries, &identity, &differs);
    module->file_status = binary ? FILE_FOUND : differs ? FILE_DIFFERS : FILE_MISSING;
    module->has_debug_info = binary && binary_has_lines(binary);
    module->uses_saved_lines =
        !module->has_debug_info && saved_lines_cover_module(naming->profile, number);
    module->has_debug_info |= module->uses_saved_lines;
    if (!module->has_debug_info && module->kind == MODULE_FILE)
        module->wanted_debug_file = wanted_debug_file(naming, module, binary);
    return naming->module_binaries[number] = binary;
}

/* symbol is that of a real function, and all zeros for an inlined one. */
static void add_frame(struct naming *naming, const struct profile_location *location,
                      const struct source_frame *source, struct symbol symbol)
{
    struct profile *profile = naming->profile;
    const struct profile_module *module = profile_module(profile, location->module);
    struct profile_function function = {
        .name = source->name,
        .file_name = naming->empty,
        .line = source->definition.line,
        .module = location->module,
        .symbol = source->symbol ?: naming->empty,
        .parameters = source->parameters ?: naming->empty,
        .file = source->definition.file ?: naming->empty,
        .unit = symbol.unit ?: naming->empty,
        .address = symbol.unit && *symbol.unit ? symbol.address : 0,
        .column = source->column,
        .unnamed = !source->name,
    };
    if (function.unnamed)
        function.name =
            text_pool_take(profile->texts, address_label(module->name, location->function_address));
    function.plain_name = function.name;
    if (*function.file)
        function.file_name = text_pool_take(profile->texts, g_path_get_basename(function.file));
    if (module->kind == MODULE_SCRIPT && function.line)
        function.label =
            text_pool_take(profile->texts, g_strdup_printf("%s (%s:%u)", function.name,
                                                           module->name, function.line));
    struct profile_frame frame = {
        .function = row_index_add(naming->function_index, &function),
        .line = source->position.line,
        .file = source->position.file ?: naming->empty,
    };
    rows_append(profile->frames, &frame);
}

/* A real function goes by its symbol, where debug info often has an internal alias, unless the
 * symbol is too long to demangle. GCC also splits a function and inlines one part into the other,
 * as a call from the line of the definition. */
static void rename_real_function(GArray *frames, const char *symbol, const char *name)
{
    struct source_frame *real = &g_array_index(frames, struct source_frame, 0);
    if (real->outranks_symbol || (real->name && is_mangled(name)))
        return;
    if (frames->len > 1 && real->name && real->name != name && real->name == real[1].name &&
        real->position.line == real->definition.line)
        g_array_remove_index(frames, 0);
    real->name = name;
    real->symbol = symbol;
}

/* Fills the source frames, and returns a symbol if the recording has none. A file that is written
 * over meanwhile counts from then on as one from another build. */
static struct symbol consult_binary(struct naming *naming, const struct profile_location *location)
{
    struct binary *binary = binary_of(naming, location->module);
    struct symbol symbol = {0};
    if (!binary)
        return symbol;
    if (!binary_has_changed(binary)) {
        binary_find_frames(binary, location->address, naming->source_frames);
        if (is_provisional(location->symbol))
            symbol = binary_symbol(binary, location->address);
    }
    if (!binary_has_changed(binary))
        return symbol;
    profile_module(naming->profile, location->module)->file_status = FILE_DIFFERS;
    g_array_set_size(naming->source_frames, 0);
    return (struct symbol){0};
}

static void consult_saved_lines(struct naming *naming, const struct profile_location *location)
{
    struct profile_module *module = profile_module(naming->profile, location->module);
    if (!module->uses_saved_lines)
        return;
    const GArray *saved = saved_lines_find(naming->profile, location);
    module->lacks_saved_lines |= !saved;
    if (saved)
        g_array_append_vals(g_array_set_size(naming->source_frames, 0), saved->data, saved->len);
}

static struct source_frame script_frame(const struct profile_location *location, const char *path)
{
    const char *file = location->function_address ? path : NULL;
    unsigned line = (uint32_t)location->address;
    return (struct source_frame){.name = location->symbol,
                                 .definition = {file, (unsigned)location->function_address},
                                 .position = {line ? file : NULL, line}};
}

static void name_location(struct naming *naming, struct profile_location *location)
{
    GArray *frames = g_array_set_size(naming->source_frames, 0);
    struct symbol symbol = consult_binary(naming, location);
    consult_saved_lines(naming, location);
    const char *name = symbol.name ? NULL : location->name;
    if (!symbol.name)
        symbol = (struct symbol){location->function_address, .name = location->symbol,
                                 .unit = location->unit};
    if (frames->len == 0)
        g_array_set_size(frames, 1);
    const struct profile_module *module = profile_module(naming->profile, location->module);
    if (module->kind == MODULE_SCRIPT)
        g_array_index(frames, struct source_frame, 0) = script_frame(location, module->path);
    else if (*symbol.name)
        rename_real_function(frames, symbol.name, name ?: demangle(naming->demangler, symbol.name));

    location->first_frame = naming->profile->frames->len;
    location->frame_count = frames->len;
    for (unsigned index = 0; index < frames->len; index++)
        add_frame(naming, location, &g_array_index(frames, struct source_frame, index),
                  index ? (struct symbol){0} : symbol);
}

static bool name_locations(struct naming *naming, GError **error)
{
    struct profile *profile = naming->profile;
    g_autofree bool *sampled = find_sampled_locations(profile);
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->locations->len; number++) {
        if (sampled[number])
            name_location(naming, profile_location(profile, number));
        if (profile->frames->len > limit_frames(profile))
            return fail(error,
                        "the recording's addresses stand for more than %" PRIu64
                        " inlined calls, which is the limit for its size",
                        limit_frames(profile));
    }
    return true;
}

/* Of the symbols for one function, the one without the suffix of a copy or a piece is kept. */
static bool is_better_symbol(const char *symbol, const char *known)
{
    return *symbol && (!*known || strlen(symbol) < strlen(known));
}

/* So far a function has a row for each of its symbols, and another where it is inlined. */
static void merge_equal_functions(struct profile *profile)
{
    g_autoptr(GArray) rows = g_array_copy(profile->functions);
    g_array_set_size(profile->functions, PROFILE_FIRST_RECORDED);
    g_autoptr(RowIndex) index =
        row_index_create(profile->functions, offsetof(struct profile_function, plain_name));
    g_autofree uint32_t *numbers = g_new(uint32_t, rows->len);
    for (uint32_t number = 0; number < rows->len; number++) {
        const struct profile_function *row = &g_array_index(rows, struct profile_function, number);
        numbers[number] = number < PROFILE_FIRST_RECORDED ? number : row_index_add(index, row);
        struct profile_function *merged = profile_function(profile, numbers[number]);
        if (number >= PROFILE_FIRST_RECORDED && is_better_symbol(row->symbol, merged->symbol))
            *merged = *row;
    }
    for (uint32_t number = 1; number < profile->frames->len; number++) {
        uint32_t *function = &profile_frame(profile, number)->function;
        *function = numbers[*function];
    }
}

static void mark_ambiguous_names(struct profile *profile)
{
    g_autoptr(GHashTable) first_by_name = g_hash_table_new(NULL, NULL);
    for (uint32_t number = 1; number < profile->functions->len; number++) {
        struct profile_function *function = profile_function(profile, number);
        if (!function->label)
            continue;
        struct profile_function *first = g_hash_table_lookup(first_by_name, function->name);
        function->needs_label = first || function->name[0] == '<';
        if (first)
            first->needs_label = true;
        else
            g_hash_table_insert(first_by_name, (void *)function->name, function);
    }
}

/* The recorder names a lock from the files on its machine, which may lack the symbols. */
static void name_variables(struct naming *naming)
{
    struct profile *profile = naming->profile;
    unsigned searches = 0;
    for (uint32_t number = 1; number < profile->objects->len && searches < MAX_VARIABLE_SEARCHES;
         number++) {
        struct profile_object *object = profile_object(profile, number);
        struct binary *binary =
            object->module && !*object->name ? binary_of(naming, object->module) : NULL;
        searches += binary != NULL;
        if (binary)
            object->name = binary_variable(binary, object->offset, &object->offset) ?: object->name;
    }
}

static void warn_of_changed_files(const struct profile *profile, GPtrArray *warnings)
{
    unsigned count = 0;
    for (uint32_t number = 1; number < profile->modules->len; number++) {
        const struct profile_module *module = profile_module(profile, number);
        if (module->lacks_saved_lines && ++count <= MAX_FILE_WARNINGS)
            g_ptr_array_add(warnings, g_strdup_printf("%s is gone, and the recording has only some "
                                                      "of its lines and inlined calls",
                                                      module->path));
        if (module->file_status == FILE_DIFFERS && !module->uses_saved_lines &&
            ++count <= MAX_FILE_WARNINGS)
            g_ptr_array_add(warnings,
                            g_strdup_printf("%s is not the file that was recorded; using the "
                                            "recorded names, without lines or inlined calls",
                                            module->path));
    }
    if (count > MAX_FILE_WARNINGS)
        g_ptr_array_add(warnings, g_strdup_printf("the same goes for %u more files",
                                                  count - MAX_FILE_WARNINGS));
}

bool profile_name_code(struct profile *profile, const struct file_search *search,
                       GPtrArray *warnings, GError **error)
{
    struct naming naming = {
        .profile = profile,
        .demangler = demangler_create(profile->texts),
        .module_binaries = g_new0(struct binary *, profile->modules->len),
        .function_index =
            row_index_create(profile->functions, offsetof(struct profile_function, needs_label)),
        .source_frames = g_array_new(false, true, sizeof(struct source_frame)),
        .empty = text_pool_add(profile->texts, ""),
    };
    naming.binaries = binaries_create(search, profile->texts, naming.demangler, warnings);
    name_variables(&naming);
    bool succeeded = name_locations(&naming, error);
    if (!search->binaries)
        warn_of_changed_files(profile, warnings);
    binaries_destroy(naming.binaries);
    demangler_destroy(naming.demangler);
    g_free(naming.module_binaries);
    row_index_destroy(naming.function_index);
    g_array_unref(naming.source_frames);
    tell_namesakes_apart(&profile, 1, search);
    merge_equal_functions(profile);
    link_namesakes(&profile, 1);
    mark_ambiguous_names(profile);
    return succeeded;
}

void profile_skip_runtime_files(struct profile *profile)
{
    g_autofree bool *is_runtime = g_new0(bool, profile->modules->len);
    for (uint32_t number = 1; number < profile->modules->len; number++)
        is_runtime[number] = is_runtime_code(profile, number, "");
    g_autofree bool *has_program = g_new0(bool, profile->stacks->len);
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->stacks->len; number++) {
        const struct profile_stack *stack = profile_stack(profile, number);
        has_program[number] = has_program[stack->caller] ||
                              !is_runtime[profile_location(profile, stack->location)->module];
    }
    double runtime_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (sample->stack >= PROFILE_FIRST_RECORDED && !has_program[sample->stack])
            runtime_us += (double)sample->weight_us[MODE_CPU];
    }
    if (runtime_us >= NOTABLE_SHARE * (double)profile->totals.cpu_us)
        return;
    for (uint32_t number = 1; number < profile->modules->len; number++)
        if (is_runtime[number])
            profile_module(profile, number)->file_status = FILE_MISSING;
}
