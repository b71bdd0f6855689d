#include "symbolize/analysis/diff/common_detail.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"
#include "symbolize/analysis/diff/module_families.h"
#include "symbolize/analysis/diff/stable_name.h"

#define LUMP_PREFIX "[code in "

enum {
    MAX_MODULES_NOTED = 3
};

/* A module that is not stripped has a few frames without names too. */
static const double STRIPPED_SHARE = 0.05;

/* So many samples of a module may have met, or missed, its code without names by chance. */
static const double CHANCE_SAMPLES = 3;

struct module_use {
    double frames_us;
    double unnamed_us;
    double samples;         /* how many its time amounts to */
    bool misses_known_name; /* it has none for a function that another of its family names */
};

struct function_start {
    uint64_t family;
    uint64_t address;
    bool named;
};

/* What the builds of one module that have time have in common. */
struct family {
    const struct profile_module *model; /* the last of them, which gives the family its name */
    bool builds_differ;
    bool some_have_debug_info;
    bool some_lack_debug_info;
    bool some_are_stripped;     /* while another is not */
    double usual_unnamed_share; /* the most that its best-named build may have */
    double most_unnamed_share;
};

struct leveller {
    struct profile *const *profiles;
    struct module_families numbers;
    struct family *families;
    struct module_use *uses[SIDE_LIMIT];
    struct text_pool *texts;
    GHashTable *exported; /* the names that stripped builds still have, in that pool */
};

uint64_t *stack_totals_us(const struct profile *profile, const struct selection *selection)
{
    uint64_t *totals_us = g_new0(uint64_t, profile->stacks->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        totals_us[sample->stack] += sample_weight_us(sample, selection);
    }
    for (uint32_t number = profile->stacks->len - 1; number > 0; number--)
        totals_us[profile_stack(profile, number)->caller] += totals_us[number];
    return totals_us;
}

static const struct profile_function *real_function(const struct profile *profile,
                                                    const struct profile_location *location)
{
    return profile_function(profile, profile_frame(profile, location->first_frame)->function);
}

bool continues_caller(const struct profile *profile, const struct profile_location *location)
{
    const struct profile_function *function = real_function(profile, location);
    return (function->unnamed && g_str_has_prefix(function->name, LUMP_PREFIX)) ||
           strstr(location->symbol, ".part.") || strstr(location->symbol, ".cold.");
}

static double longest_interval_us(const struct profile *profile)
{
    uint64_t longest_ns = 1;
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        longest_ns = MAX(longest_ns, profile_recording(profile, number)->start.interval_ns);
    return (double)longest_ns / 1e3;
}

static const struct profile_location *leaf_of(const struct profile *profile, uint32_t stack)
{
    return profile_location(profile, profile_stack(profile, stack)->location);
}

static struct module_use *measure_modules(const struct profile *profile,
                                          const struct selection *selection)
{
    struct module_use *uses = g_new0(struct module_use, profile->modules->len);
    g_autofree uint64_t *totals_us = stack_totals_us(profile, selection);
    double interval_us = longest_interval_us(profile);
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->stacks->len; number++) {
        const struct profile_location *location = leaf_of(profile, number);
        if (leaf_of(profile, profile_stack(profile, number)->caller)->module != location->module)
            uses[location->module].samples += (double)totals_us[number] / interval_us;
        uses[location->module].frames_us += totals_us[number];
        if (totals_us[number] && real_function(profile, location)->unnamed)
            uses[location->module].unnamed_us += totals_us[number];
    }
    return uses;
}

static struct family *family_of(const struct leveller *leveller, enum side side, uint32_t module)
{
    return &leveller->families[leveller->numbers.of_module[side][module]];
}

static bool is_same_build(const struct profile_module *left, const struct profile_module *right)
{
    if (*left->build_id || *right->build_id)
        return g_str_equal(left->build_id, right->build_id);
    return left->file_bytes && left->file_bytes == right->file_bytes &&
           left->modified_unix_ns == right->modified_unix_ns;
}

static void join_family(struct family *family, const struct profile_module *module,
                        const struct module_use *use)
{
    double unnamed_share = use->unnamed_us / use->frames_us;
    family->builds_differ |= module->kind == MODULE_ANONYMOUS ||
                             (family->model && !is_same_build(family->model, module));
    family->some_have_debug_info |= module->has_debug_info;
    family->some_lack_debug_info |= !module->has_debug_info;
    double doubt = module->has_debug_info ? 0 : CHANCE_SAMPLES / (use->samples + CHANCE_SAMPLES);
    double ceiling = unnamed_share + doubt * (1 - unnamed_share);
    family->usual_unnamed_share =
        family->model ? MIN(family->usual_unnamed_share, ceiling) : ceiling;
    family->most_unnamed_share = MAX(family->most_unnamed_share, unnamed_share);
    family->model = module;
}

/* Notes the functions that a side names, or else the modules that lack one of those names. */
static void compare_names(struct leveller *leveller, enum side side, bool named, GArray *starts,
                          struct row_index *index)
{
    const struct profile *profile = leveller->profiles[side];
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        if (!location->frame_count || real_function(profile, location)->unnamed == named)
            continue;
        struct function_start start = {leveller->numbers.of_module[side][location->module],
                                       location->function_address, named};
        uint32_t row = row_index_add(index, &start);
        leveller->uses[side][location->module].misses_known_name |=
            !named && g_array_index(starts, struct function_start, row).named;
    }
}

static void find_missed_names(struct leveller *leveller)
{
    g_autoptr(GArray) starts = rows_create(sizeof(struct function_start));
    struct row_index *index = row_index_create(starts, offsetof(struct function_start, named));
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        compare_names(leveller, side, true, starts, index);
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        compare_names(leveller, side, false, starts, index);
    row_index_destroy(index);
}

/* Whether it has fewer symbols than another of its family. More time without names may also be
 * other work, which within one build the addresses tell. */
static bool is_stripped(const struct leveller *leveller, enum side side, uint32_t number)
{
    const struct profile_module *module = profile_module(leveller->profiles[side], number);
    const struct module_use *use = &leveller->uses[side][number];
    const struct family *family = family_of(leveller, side, number);
    if (module->kind != MODULE_FILE || module->has_debug_info || use->samples <= CHANCE_SAMPLES)
        return false;
    double least_share = use->unnamed_us / use->frames_us - CHANCE_SAMPLES / use->samples;
    return least_share > 2 * family->usual_unnamed_share + STRIPPED_SHARE &&
           (family->builds_differ || use->misses_known_name);
}

static void survey_modules(struct leveller *leveller, enum side side,
                           const struct selection *selection)
{
    const struct profile *profile = leveller->profiles[side];
    leveller->uses[side] = measure_modules(profile, selection);
    for (uint32_t number = 0; number < profile->modules->len; number++)
        if (leveller->uses[side][number].frames_us > 0)
            join_family(family_of(leveller, side, number), profile_module(profile, number),
                        &leveller->uses[side][number]);
}

static void stabilize_names(struct leveller *leveller, enum side side)
{
    struct profile *profile = leveller->profiles[side];
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->functions->len; number++) {
        struct profile_function *function = profile_function(profile, number);
        bool stripped = is_stripped(leveller, side, function->module);
        family_of(leveller, side, function->module)->some_are_stripped |= stripped;
        if (function->unnamed)
            continue;
        function->name = text_pool_take(profile->texts, stable_name(function->name));
        if (stripped)
            g_hash_table_add(leveller->exported,
                             (void *)text_pool_add(leveller->texts, function->name));
    }
}

static bool is_lumped(const struct leveller *leveller, const struct family *family,
                      const struct profile_function *function)
{
    if (function->unnamed)
        return family->builds_differ || family->some_are_stripped;
    return family->some_are_stripped &&
           !g_hash_table_contains(leveller->exported,
                                  text_pool_add(leveller->texts, function->name));
}

static void lump_functions(struct leveller *leveller, enum side side)
{
    struct profile *profile = leveller->profiles[side];
    g_autoptr(GHashTable) namesakes = g_hash_table_new(NULL, NULL);
    for (uint32_t number = 1; number < profile->functions->len; number++) {
        struct profile_function *function = profile_function(profile, number);
        const struct family *family = family_of(leveller, side, function->module);
        if (number >= PROFILE_FIRST_RECORDED && is_lumped(leveller, family, function)) {
            function->name = text_pool_take(
                profile->texts, g_strconcat(LUMP_PREFIX, family->model->name, "]", NULL));
            function->unnamed = true;
        } else if (function->unnamed && family->model) {
            /* One build may go by two file names. */
            function->name =
                text_pool_take(profile->texts, g_strconcat(family->model->name,
                                                           strrchr(function->name, '+'), NULL));
        }
        function->namesake =
            GPOINTER_TO_UINT(g_hash_table_lookup(namesakes, function->name)) ?: number;
        g_hash_table_insert(namesakes, (void *)function->name,
                            GUINT_TO_POINTER(function->namesake));
    }
}

static bool loses_inlined_calls(const struct family *family)
{
    return family->some_have_debug_info && family->some_lack_debug_info;
}

static bool loses_names(const struct family *family)
{
    return family->some_are_stripped;
}

static bool loses_offsets(const struct family *family)
{
    return family->builds_differ && !family->some_are_stripped &&
           family->most_unnamed_share >= STRIPPED_SHARE;
}

static void drop_inlined_calls(struct leveller *leveller, enum side side)
{
    struct profile *profile = leveller->profiles[side];
    for (uint32_t number = PROFILE_FIRST_RECORDED; number < profile->locations->len; number++) {
        struct profile_location *location = profile_location(profile, number);
        if (loses_inlined_calls(family_of(leveller, side, location->module)))
            location->frame_count = MIN(location->frame_count, 1);
    }
}

static const struct loss {
    bool (*applies)(const struct family *family);
    const char *before, *after; /* the names of the modules */
} losses[] = {
    {loses_names, "Not every recording has the symbols of ",
     ", so the functions that one cannot name are counted together in all."},
    {loses_offsets, "Code without names in ",
     " is counted together, as its addresses differ between the recordings."},
    {loses_inlined_calls, "Not every recording has debug info for ",
     ", so inlined calls there count as their callers in all."},
};

static void note_loss(const struct leveller *leveller, const struct loss *loss, GPtrArray *notes)
{
    g_autoptr(GString) list = g_string_new(NULL);
    unsigned count = 0;
    for (uint32_t number = 0; number < leveller->numbers.count; number++) {
        const struct family *family = &leveller->families[number];
        if (loss->applies(family) && ++count <= MAX_MODULES_NOTED)
            g_string_append_printf(list, "%s%s", count > 1 ? ", " : "", family->model->name);
    }
    if (count > MAX_MODULES_NOTED)
        g_string_append_printf(list, " and %u more", count - MAX_MODULES_NOTED);
    if (count)
        g_ptr_array_add(notes, g_strconcat(loss->before, list->str, loss->after, NULL));
}

void level_profiles(struct profile *const profiles[SIDE_LIMIT], const struct selection *selection,
                    GPtrArray *notes)
{
    struct leveller leveller = {
        .profiles = profiles,
        .texts = text_pool_create(),
        .exported = g_hash_table_new(NULL, NULL),
    };
    module_families_init(&leveller.numbers, profiles);
    leveller.families = g_new0(struct family, leveller.numbers.count);
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        survey_modules(&leveller, side, selection);
    find_missed_names(&leveller);
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        stabilize_names(&leveller, side);
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        lump_functions(&leveller, side);
        drop_inlined_calls(&leveller, side);
        g_free(leveller.uses[side]);
    }
    for (size_t index = 0; index < G_N_ELEMENTS(losses); index++)
        note_loss(&leveller, &losses[index], notes);
    g_free(leveller.families);
    module_families_deinit(&leveller.numbers);
    g_hash_table_unref(leveller.exported);
    text_pool_destroy(leveller.texts);
}
