#include "sampler/unwind/module_rules.h"

#include "lib/elf/segments.h"
#include "sampler/target/watchdog/wait_reason.h"
#include "sampler/unwind/rule_builder.h"
#include "sampler/unwind/runtimes/runtimes.h"
#include "sampler/unwind/table_check.h"

struct answers {
    runtime_set runtimes;
    GHashTable *rules;   /* address to struct rule */
    GHashTable *frames;  /* address to struct function_frame */
    GHashTable *layouts; /* twice the pc, plus one after a call, to struct frame_layout or NULL */
    GHashTable *hosts;   /* entry to the same */
};

static void destroy_rule(void *rule)
{
    rule_deinit(rule);
    g_free(rule);
}

static void destroy_answers(void *pointer)
{
    struct answers *answers = pointer;
    g_hash_table_unref(answers->rules);
    g_hash_table_unref(answers->frames);
    g_hash_table_unref(answers->layouts);
    g_hash_table_unref(answers->hosts);
    g_free(answers);
}

static struct answers *answers_of(struct module *module)
{
    if (module->user_data)
        return module->user_data;
    wait_reason_set_file(module->path);
    struct answers answers = {
        .runtimes = runtimes_in_file(module->file),
        .rules = g_hash_table_new_full(NULL, NULL, NULL, destroy_rule),
        .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .layouts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .hosts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    module->destroy_user_data = destroy_answers;
    return module->user_data = g_memdup2(&answers, sizeof answers);
}

struct rule module_rule(struct module *module, uint64_t address)
{
    const struct answers *answers = answers_of(module);
    const struct rule *known = g_hash_table_lookup(answers->rules, (void *)address);
    if (known)
        return *known;
    if (module_tables_have_changed(module))
        return (struct rule){.kind = RULE_NONE};
    struct rule rule = rule_build(module->eh_frame, address, module->architecture);
    bool in_eh_frame = rule.kind != RULE_NONE;
    if (!in_eh_frame)
        rule = rule_build(module_debug_frame(module), address, module->architecture);
    if (in_eh_frame || !runtimes_switch_stacks(answers->runtimes))
        table_check(module, in_eh_frame ? module->eh_frame : module_debug_frame(module), address,
                    &rule);
    runtimes_amend_rule(answers->runtimes, module, address, in_eh_frame, &rule);
    g_hash_table_insert(answers->rules, (void *)address, g_memdup2(&rule, sizeof rule));
    return rule;
}

struct function_frame module_frame(struct module *module, uint64_t address)
{
    GHashTable *frames = answers_of(module)->frames;
    const struct function_frame *known = g_hash_table_lookup(frames, (void *)address);
    if (known)
        return *known;
    struct symbol function = module_function(module, address);
    struct memory_range code = segments_bytes_at(module->file, function.address);
    code.length = MIN(code.length, function.bytes);
    struct function_frame frame = {
        function.address, module->architecture->frame_size(module->architecture, code, address)};
    g_hash_table_insert(frames, (void *)address, g_memdup2(&frame, sizeof frame));
    return frame;
}

static struct frame_query query_at(struct module *module, uint64_t pc, bool follows_call)
{
    struct symbol function = module_function(module, pc - follows_call);
    /* These are entered by a jump, with more than a return address on the stack. */
    bool is_part = strstr(function.name, ".cold") || strstr(function.name, ".__part.") ||
                   g_str_has_suffix(function.name, PLT_SUFFIX);
    return (struct frame_query){
        .code = segments_around(module->file, pc - follows_call),
        .pc = pc,
        .follows_call = follows_call,
        .entry = function.bytes && *function.name && !is_part ? function.address : 0,
        .function_end = function.bytes ? function.address + function.bytes : 0,
    };
}

static struct frame_layout *analyze(const struct module *module, struct frame_query query)
{
    struct frame_layout frame;
    bool found = module->architecture->analyze_frame(module->architecture, &query, &frame);
    return found ? g_memdup2(&frame, sizeof frame) : NULL;
}

static bool give_layout(const struct frame_layout *known, struct frame_layout *frame)
{
    if (known)
        *frame = *known;
    return known;
}

bool module_analyze_frame(struct module *module, uint64_t pc, bool follows_call,
                          struct frame_layout *frame)
{
    GHashTable *layouts = answers_of(module)->layouts;
    void *key = (void *)(2 * pc + follows_call), *known;
    if (!g_hash_table_lookup_extended(layouts, key, NULL, &known)) {
        known = analyze(module, query_at(module, pc, follows_call));
        g_hash_table_insert(layouts, key, known);
    }
    return give_layout(known, frame);
}

bool module_analyze_host(struct module *module, uint64_t entry, struct frame_layout *frame)
{
    GHashTable *hosts = answers_of(module)->hosts;
    void *known;
    if (!g_hash_table_lookup_extended(hosts, (void *)entry, NULL, &known)) {
        known = analyze(module, (struct frame_query){segments_around(module->file, entry),
                                                     .entry = entry, .is_for_host = true});
        g_hash_table_insert(hosts, (void *)entry, known);
    }
    return give_layout(known, frame);
}

bool module_switches_stacks(struct module *module)
{
    return runtimes_switch_stacks(answers_of(module)->runtimes);
}
