#include "sampler/target/modules/conventions.h"

#include "sampler/target/modules/segments.h"
#include "sampler/unwind/rule_builder.h"

static const struct go_function {
    const char *name;
    enum rule_kind kind;
} go_functions[] = {
    {"runtime.goexit", RULE_COROUTINE_EXIT},
    {"runtime.mstart", RULE_OUTERMOST},
    {"runtime.rt0_go", RULE_OUTERMOST},
    {"runtime.mcall", RULE_OUTERMOST},     /* it leaves its goroutine for good */
    {"runtime.morestack", RULE_OUTERMOST}, /* so does this, and the goroutine's stack then moves */
    {"runtime.clone", RULE_NONE},          /* its table is wrong for the new thread */
    {"runtime.systemstack", RULE_STACK_SWITCH},
    {"runtime.asmcgocall", RULE_STACK_SWITCH},
    {"runtime.cgocallback", RULE_STACK_SWITCH},
    {"runtime.nanotime1", RULE_STACK_SWITCH},
    {"runtime.walltime", RULE_STACK_SWITCH},
    {"time.now", RULE_STACK_SWITCH},
    {"runtime.asyncPreempt", RULE_INJECTED},
    {"runtime.sigpanic", RULE_INJECTED},
    {"runtime.sigpanic0", RULE_INJECTED},
};

static void replace(struct rule *rule, struct rule replacement)
{
    rule_deinit(rule);
    *rule = replacement;
}

static const struct go_function *find_go_function(const char *name)
{
    size_t length = strlen(name) - (g_str_has_suffix(name, ".abi0") ? strlen(".abi0") : 0);
    for (size_t index = 0; index < G_N_ELEMENTS(go_functions); index++)
        if (strncmp(go_functions[index].name, name, length) == 0 &&
            !go_functions[index].name[length])
            return &go_functions[index];
    return NULL;
}

/* Go's tables give only the return address. A function with a frame keeps its caller's frame
 * pointer just below that. */
static void add_go_frame_pointer(const struct architecture *architecture, struct rule *rule)
{
    if (rule->kind != RULE_SIMPLE || rule->save_count != 1 || architecture->word_bytes != 8 ||
        rule->base_offset <= 8)
        return;
    rule->saves[1].number = architecture->fp;
    rule->saves[1].words_from_base = -2;
    rule->save_count = 2;
}

static void apply_go(struct module *module, const struct architecture *architecture,
                     uint64_t address, bool from_debug_frame, struct rule *rule)
{
    const struct go_function *special = find_go_function(module_function(module, address).name);
    if (special)
        replace(rule, (struct rule){.kind = special->kind});
    else if (from_debug_frame)
        add_go_frame_pointer(architecture, rule);
}

static enum landing landing_at(const struct module *module, const struct architecture *architecture,
                               uint64_t address)
{
    return architecture->landing(segments_bytes_at(module->file, address));
}

void conventions_apply(struct module *module, const struct architecture *architecture,
                       uint64_t address, bool from_debug_frame, struct rule *rule)
{
    if (module->is_go)
        apply_go(module, architecture, address, from_debug_frame, rule);
    if (rule_is_signal_frame(rule))
        return;
    enum landing landing = landing_at(module, architecture, address);
    if (landing == LANDING_SIGNAL_RETURN)
        replace(rule, rule_for_signal_return(architecture));
    else if (landing == LANDING_COROUTINE_EXIT)
        replace(rule, (struct rule){.kind = RULE_COROUTINE_EXIT});
}
