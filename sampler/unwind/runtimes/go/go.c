/* Go, whose runtime switches between a goroutine's stack and the thread's own, and fakes calls from
 * signal handlers. Its tables describe neither. */
#include "lib/elf/go/table.h"
#include "sampler/unwind/rule_builder.h"
#include "sampler/unwind/runtimes/go/aarch64.h"
#include "sampler/unwind/runtimes/runtime.h"

enum {
    NT_GO_BUILD_ID = 4
};

static const struct special_function {
    const char *name;
    enum rule_kind kind;
} special_functions[] = {
    {"runtime.goexit", RULE_COROUTINE_EXIT},
    {"runtime.mstart", RULE_OUTERMOST},
    {"runtime.rt0_go", RULE_OUTERMOST},
    {"runtime.mcall", RULE_OUTERMOST},     /* it never returns to its goroutine */
    {"runtime.morestack", RULE_OUTERMOST}, /* so does this, and the goroutine's stack then moves */
    {"runtime.clone", RULE_NONE},          /* its table is wrong for the new thread */
    {"crosscall2", RULE_NONE},             /* it lays out its frame as C does */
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

/* Go's linker writes this note unless it is told not to. */
static bool is_in_memory(const struct loaded_segments *segments)
{
    return loaded_segments_note(segments, (struct note_kind){"Go", NT_GO_BUILD_ID}).length > 0;
}

static const struct special_function *find_special_function(const char *name)
{
    size_t length = strlen(name) - (g_str_has_suffix(name, ".abi0") ? strlen(".abi0") : 0);
    for (size_t index = 0; index < G_N_ELEMENTS(special_functions); index++)
        if (strncmp(special_functions[index].name, name, length) == 0 &&
            !special_functions[index].name[length])
            return &special_functions[index];
    return NULL;
}

/* Go's tables give only the return address. But in 64-bit code, every function that has a frame
 * also saves its caller's frame pointer, just below that. */
static struct rule rule_for_frame(const struct architecture *architecture, int32_t bytes)
{
    struct go_frame frame = architecture->go_frame(architecture, bytes);
    struct frame_layout layout = {architecture->sp, (int64_t)frame.cfa,
                                  .return_register = bytes ? 0 : architecture->link_register};
    int32_t return_slot = (int32_t)(frame.return_address - frame.cfa);
    layout.saved_at[architecture->pc] = return_slot;
    if (bytes && architecture->word_bytes == sizeof(uint64_t))
        layout.saved_at[architecture->fp] = return_slot - architecture->fp_to_return_address;
    return rule_for_layout(architecture, &layout);
}

/* How far a Go function has lowered the stack pointer, or negative. Go's own call-frame tables are
 * in .debug_frame, and say the same. Only versions before 1.16 need them. */
static int32_t find_frame_bytes(struct module *module, uint64_t address, const struct rule *rule)
{
    const struct architecture *architecture = module->architecture;
    const struct go_table *table = module_go_table(module);
    if (!table)
        return rule->kind == RULE_SIMPLE
                   ? rule->cfa_offset - (int32_t)architecture->go_frame(architecture, 0).cfa
                   : -1;
    struct go_function function = go_table_find(table, address);
    return function.name ? go_function_frame_bytes(table, &function, address) : -1;
}

/* Tables in .eh_frame describe C code. A function that switches stacks has not done so before it
 * has a frame, and a link register then still leads to its caller. */
static void amend_rule(struct module *module, uint64_t address, bool in_eh_frame, struct rule *rule)
{
    const struct architecture *architecture = module->architecture;
    const struct special_function *special =
        find_special_function(module_function(module, address).name);
    int32_t bytes = in_eh_frame ? -1 : find_frame_bytes(module, address, rule);
    if (special && !(special->kind == RULE_STACK_SWITCH && architecture->link_register && !bytes))
        rule_replace(rule, (struct rule){.kind = special->kind, .cfa_offset = bytes});
    else if (bytes >= 0)
        rule_replace(rule, rule_for_frame(architecture, bytes));
}

const struct runtime runtime_go = {
    .is_in_file = is_go_file,
    .is_in_memory = is_in_memory,
    .switches_stacks = true,
    .find_left_stack = go_aarch64_find_left_stack,
    .amend_rule = amend_rule,
    .step = go_aarch64_step,
};
