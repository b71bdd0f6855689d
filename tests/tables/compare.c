/* Usage: compare FILE...
 * Compares the analysis of instructions with the .eh_frame of real binaries, at every instruction
 * that the table covers. VERBOSE in the environment lists the addresses at which the two differ. */
#include <inttypes.h>
#include <stdio.h>

#include "lib/arch/decoder.h"
#include "lib/base/clock.h"
#include "lib/elf/frame_index.h"
#include "lib/elf/segments.h"
#include "lib/elf/symbols/function_ranges.h"
#include "sampler/unwind/rule_builder.h"
#include "sampler/unwind/table_check.h"

enum verdict {
    AGREES,
    GIVES_NO_ANSWER,
    DIFFERS,
    VERDICT_COUNT,
};

enum way {
    WITH_ENTRY,
    WITHOUT_ENTRY,
    CALL_WITH_ENTRY,
    CALL_WITHOUT_ENTRY,
    WAY_COUNT,
};

static const char *const way_names[WAY_COUNT] = {"instructions, entry known",
                                                 "instructions, entry unknown",
                                                 "calls, entry known", "calls, entry unknown"};

struct comparison {
    struct module *module;
    struct decoder decoder;
    GStringChunk *texts;
    uint64_t counts[WAY_COUNT][VERDICT_COUNT];
    int64_t spent_ns[WAY_COUNT];
};

/* A value that the table has in its register may also have been saved already, and the reverse. */
static bool agrees_on_saves(const struct architecture *architecture,
                            const struct frame_layout *layout, const struct rule *rule)
{
    for (unsigned index = 0; index < rule->save_count; index++) {
        unsigned number = rule->saves[index].number;
        int32_t offset = rule->saves[index].words_from_cfa * (int)architecture->word_bytes;
        if ((number == architecture->pc || number == architecture->fp) &&
            layout->saved_at[number] && !layout->saved_from_word &&
            layout->saved_at[number] != offset)
            return false;
    }
    return true;
}

static void compare_way(struct comparison *comparison, enum way way, struct frame_query query,
                        const struct rule *rule)
{
    const struct architecture *architecture = comparison->module->architecture;
    if (way == WITHOUT_ENTRY || way == CALL_WITHOUT_ENTRY)
        query.entry = query.function_end = 0;
    struct frame_layout layout;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool found = architecture->analyze_frame(architecture, &query, &layout);
    comparison->spent_ns[way] += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    enum verdict verdict = !found ? GIVES_NO_ANSWER
                           : layout_contradicts_rule(architecture, &layout, rule) ||
                                   !agrees_on_saves(architecture, &layout, rule)
                               ? DIFFERS
                               : AGREES;
    comparison->counts[way][verdict]++;
    if (verdict == DIFFERS && g_getenv("VERBOSE"))
        printf("%" PRIx64 ": %s: r%u%+" PRId64 ", but the table has r%u%+d\n", query.pc,
               way_names[way], layout.cfa_register, layout.cfa_offset, rule->cfa_register,
               rule->cfa_offset);
}

static struct rule simple_rule(const struct module *module, uint64_t address)
{
    struct rule rule = rule_build(module->eh_frame, address, module->architecture);
    rule_deinit(&rule);
    return rule.kind == RULE_SIMPLE ? rule : (struct rule){.kind = RULE_NONE};
}

static void compare_function(struct comparison *comparison, struct symbol function)
{
    const struct module *module = comparison->module;
    const struct architecture *architecture = module->architecture;
    struct rule first = simple_rule(module, function.address);
    bool is_entry = first.cfa_register == architecture->sp &&
                    first.cfa_offset == (int)architecture_pushed_by_call(architecture);
    struct frame_query query = {segments_around(module->file, function.address), function.address,
                                .entry = is_entry ? function.address : 0,
                                .function_end = function.address + function.bytes};
    for (struct instruction instruction;
         query.pc < query.function_end &&
         architecture->disassemble(&comparison->decoder, memory_range_from(query.code, query.pc),
                                   comparison->texts, &instruction);
         query.pc += instruction.bytes) {
        struct rule rule = simple_rule(module, query.pc);
        /* Most of these are padding, for which a table may say anything. */
        if (rule.kind != RULE_SIMPLE || g_str_has_prefix(instruction.text, "nop"))
            continue;
        compare_way(comparison, WITH_ENTRY, query, &rule);
        compare_way(comparison, WITHOUT_ENTRY, query, &rule);
        struct frame_query after = query;
        after.pc += instruction.bytes;
        after.follows_call = true;
        for (enum way way = CALL_WITH_ENTRY; instruction.calls && way < WAY_COUNT; way++)
            compare_way(comparison, way, after, &rule);
    }
    g_string_chunk_clear(comparison->texts);
}

static void print_counts(const struct comparison *comparison)
{
    printf("%s\n", comparison->module->path);
    for (enum way way = 0; way < WAY_COUNT; way++) {
        const uint64_t *counts = comparison->counts[way];
        uint64_t all = counts[AGREES] + counts[GIVES_NO_ANSWER] + counts[DIFFERS];
        printf("  %-28s %8" PRIu64 ": %6.2f%% agree, %5.2f%% without an answer, %" PRIu64
               " differ; %.0f us each\n",
               way_names[way], all, 100.0 * (double)counts[AGREES] / (double)MAX(all, 1),
               100.0 * (double)counts[GIVES_NO_ANSWER] / (double)MAX(all, 1), counts[DIFFERS],
               (double)comparison->spent_ns[way] / 1000 / (double)MAX(all, 1));
    }
}

static bool compare_file(const char *path)
{
    struct module *module = module_create(MODULE_FILE, path, elf_file_open(path));
    struct comparison comparison = {module, .texts = g_string_chunk_new(BUFSIZ)};
    GElf_Phdr segment;
    bool is_usable = module->file && segments_find(module->file, PT_GNU_EH_FRAME, &segment) &&
                     decoder_init(&comparison.decoder, module->architecture, NULL);
    if (is_usable) {
        struct memory_range index = segments_bytes_at(module->file, segment.p_vaddr);
        for (uint64_t start = 0; (start = frame_index_next_start(index, start + 1)) != UINT64_MAX;)
            compare_function(&comparison, function_ranges_in_index(module->file, start));
        print_counts(&comparison);
        decoder_deinit(&comparison.decoder);
    } else {
        fprintf(stderr, "%s is no program or library with an .eh_frame_hdr\n", path);
    }
    g_string_chunk_free(comparison.texts);
    module_destroy(module);
    return is_usable;
}

int main(int argc, char **argv)
{
    bool all_usable = argc > 1;
    for (int index = 1; index < argc; index++)
        all_usable &= compare_file(argv[index]);
    return !all_usable;
}
