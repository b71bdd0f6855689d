#include "sampler/unwind/table_check.h"

#include "lib/elf/segments.h"
#include "sampler/unwind/rule_builder.h"

static bool counts_from_frame(const struct architecture *architecture, unsigned number)
{
    return number == architecture->sp || number == architecture->fp;
}

bool layout_contradicts_rule(const struct architecture *architecture,
                             const struct frame_layout *layout, const struct rule *rule)
{
    if (layout->cfa_is_saved || !counts_from_frame(architecture, layout->cfa_register) ||
        !counts_from_frame(architecture, rule->cfa_register))
        return false;
    if (layout->cfa_register == rule->cfa_register)
        return layout->cfa_offset != rule->cfa_offset;
    if (layout->cfa_register == architecture->fp)
        return layout->size.exact &&
               layout->cfa_offset + (int64_t)layout->size.bytes != rule->cfa_offset;
    /* The rule counts from a frame pointer, which may still be, or be again, the caller's. */
    return layout->kept & REGISTER_BIT(architecture->fp);
}

/* Assembly may move its return address out of the link register, and say nothing about it. */
static bool has_left_link_register(const struct architecture *architecture,
                                   const struct frame_layout *layout, const struct rule *rule)
{
    unsigned link = architecture->link_register;
    return rule->return_register == link && layout->return_register != link &&
           !(layout->kept & REGISTER_BIT(link)) && !layout->cfa_is_saved;
}

/* A part of a function, which is entered by a jump, has a table that starts with a frame. */
static bool is_entry(const struct module *module, Dwarf_CFI *table, uint64_t address)
{
    const struct architecture *architecture = module->architecture;
    struct rule rule = rule_build(table, address, architecture);
    rule_deinit(&rule);
    return rule.kind == RULE_SIMPLE && rule.cfa_register == architecture->sp &&
           rule.cfa_offset == 0;
}

/* The layout has the link register among its saves, which a rule must not restore for the caller.
 */
static struct rule rule_for_instructions(const struct architecture *architecture,
                                         struct frame_layout layout)
{
    for (unsigned number = 0; number < architecture->pc; number++)
        if (!(architecture->callee_saved & REGISTER_BIT(number)))
            layout.saved_at[number] = 0;
    struct rule rule = rule_for_layout(architecture, &layout);
    rule.overrules_table = true;
    return rule;
}

/* The address of a frame that is in a call lies inside an instruction. */
void table_check(struct module *module, Dwarf_CFI *table, uint64_t address, struct rule *rule)
{
    const struct architecture *architecture = module->architecture;
    if (!architecture->link_register || rule->kind != RULE_SIMPLE ||
        address % architecture->instruction_bytes != 0)
        return;
    struct symbol function = module_function(module, address);
    struct frame_query query = {
        .code = segments_around(module->file, address),
        .pc = address,
        .entry = function.bytes && is_entry(module, table, function.address) ? function.address : 0,
        .function_end = function.bytes ? function.address + function.bytes : 0,
    };
    struct frame_layout layout;
    if (architecture->analyze_frame(architecture, &query, &layout) &&
        (layout_contradicts_rule(architecture, &layout, rule) ||
         has_left_link_register(architecture, &layout, rule)))
        *rule = rule_for_instructions(architecture, layout);
}
