#include "sampler/unwind/rule_builder.h"

#include <dwarf.h>
#include <stdlib.h>

static struct expression copy_expression(const Dwarf_Op *operations, size_t count)
{
    return (struct expression){g_memdup2(operations, count * sizeof *operations), count};
}

static struct expression register_plus(unsigned number, int64_t offset)
{
    return copy_expression(&(Dwarf_Op){.atom = DW_OP_bregx, .number = number, .number2 = offset},
                           1);
}

/* AArch64's operation that notes a signed return address has the code of SPARC's window save, and
 * in .debug_frame libdw 0.188 takes it for that. It then puts x8 to x15 in other registers and x16
 * to sp in a block above the CFA. A function signs and authenticates while it has nothing saved. */
static bool is_window_save(unsigned number, const Dwarf_Op *operations, size_t count)
{
    enum {
        FIRST_MOVED = 8,
        FIRST_SAVED = 16,
    };
    if (number < FIRST_SAVED)
        return number >= FIRST_MOVED && count == 1 && operations[0].atom == DW_OP_regx &&
               operations[0].number == number + FIRST_SAVED;
    uint64_t offset = (number - FIRST_SAVED) * sizeof(uint64_t);
    return count == (offset ? 2 : 1) && operations[0].atom == DW_OP_call_frame_cfa &&
           (!offset || operations[1].number == offset);
}

static bool has_window_save(Dwarf_Frame *frame)
{
    enum {
        X15 = 15
    };
    Dwarf_Op storage[3], *operations;
    size_t count;
    return dwarf_frame_register(frame, X15, storage, &operations, &count) == 0 &&
           is_window_save(X15, operations, count);
}

/* An empty expression stands for both "undefined" and "same value". libdw's defaults call some
 * callee-saved registers undefined, so the architecture's set decides between the two instead. */
static struct expression read_register_rule(Dwarf_Frame *frame, int number, bool *undefined)
{
    Dwarf_Op storage[3], *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, storage, &operations, &count) != 0)
        return (struct expression){0};
    *undefined = count == 0 && operations != NULL;
    if (is_window_save(number, operations, count) && has_window_save(frame))
        return (struct expression){0};
    return copy_expression(operations, count);
}

static void general_rule_destroy(struct general_rule *general)
{
    g_free(general->cfa.operations);
    for (unsigned number = 0; number < REGISTER_LIMIT; number++)
        g_free(general->registers[number].operations);
    g_free(general);
}

static struct rule read_rule(Dwarf_Frame *frame, const struct architecture *architecture)
{
    bool signal_frame, undefined = false;
    Dwarf_Op *operations;
    size_t count;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &signal_frame);
    if (return_column < 0 || dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return (struct rule){.kind = RULE_NONE};
    struct expression return_address = read_register_rule(frame, return_column, &undefined);
    if (undefined &&
        (!architecture->link_register || return_column == (int)architecture->link_register))
        return (struct rule){.kind = RULE_OUTERMOST};
    if (architecture->link_register && return_address.count == 0)
        return_address =
            copy_expression(&(Dwarf_Op){.atom = DW_OP_regx, .number = return_column}, 1);

    struct general_rule *general = g_new0(struct general_rule, 1);
    general->signal_frame = signal_frame;
    general->cfa = copy_expression(operations, count);
    for (unsigned number = 0; number < architecture->register_count; number++)
        if (number == architecture->pc)
            general->registers[number] = return_address;
        else if ((int)number != return_column)
            general->registers[number] = read_register_rule(frame, (int)number, &undefined);
    return (struct rule){.kind = RULE_GENERAL, .general = general};
}

static bool is_cfa_itself(struct expression expression)
{
    return expression.count == 2 && expression.operations[0].atom == DW_OP_call_frame_cfa &&
           expression.operations[1].atom == DW_OP_stack_value;
}

static bool add_save(struct rule *simple, unsigned number, struct expression where, int word_bytes)
{
    if (simple->save_count == RULE_MAX_SAVES || where.count != 2 ||
        where.operations[0].atom != DW_OP_call_frame_cfa ||
        where.operations[1].atom != DW_OP_plus_uconst)
        return false;
    int64_t offset = (int64_t)where.operations[1].number;
    simple->saves[simple->save_count].number = number;
    simple->saves[simple->save_count].words_from_cfa = (int16_t)(offset / word_bytes);
    return (int64_t)simple->saves[simple->save_count++].words_from_cfa * word_bytes == offset;
}

/* The register that a rule for the return address names, or 0. */
static unsigned find_return_register(struct expression where,
                                     const struct architecture *architecture)
{
    bool is_register = architecture->link_register && where.count == 1 &&
                       where.operations[0].atom == DW_OP_regx &&
                       where.operations[0].number < architecture->sp;
    return is_register ? where.operations[0].number : 0;
}

static bool simplify(const struct general_rule *general, const struct architecture *architecture,
                     struct rule *simple)
{
    const Dwarf_Op *cfa = general->cfa.operations;
    if (general->signal_frame || general->cfa.count != 1 || cfa->atom != DW_OP_bregx ||
        cfa->number >= architecture->register_count ||
        (int64_t)cfa->number2 != (int32_t)cfa->number2 ||
        general->registers[architecture->pc].count == 0 || general_rule_may_throw(general))
        return false;
    *simple = (struct rule){
        .kind = RULE_SIMPLE,
        .cfa_register = cfa->number,
        .return_register = find_return_register(general->registers[architecture->pc], architecture),
        .cfa_offset = (int32_t)cfa->number2,
    };
    for (unsigned number = 0; number < architecture->register_count; number++) {
        struct expression where = general->registers[number];
        if (where.count == 0 || (number == architecture->sp && is_cfa_itself(where)) ||
            (number == architecture->pc && simple->return_register))
            continue;
        if (number == architecture->sp ||
            !add_save(simple, number, where, (int)architecture->word_bytes))
            return false;
    }
    return true;
}

static struct rule simplify_if_possible(struct rule rule, const struct architecture *architecture)
{
    struct rule simple;
    if (rule.kind != RULE_GENERAL || !simplify(rule.general, architecture, &simple))
        return rule;
    rule_deinit(&rule);
    return simple;
}

struct rule rule_build(Dwarf_CFI *table, uint64_t address, const struct architecture *architecture)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return (struct rule){.kind = RULE_NONE};
    struct rule rule = read_rule(frame, architecture);
    free(frame);
    return simplify_if_possible(rule, architecture);
}

struct rule rule_for_layout(const struct architecture *architecture,
                            const struct frame_layout *layout)
{
    struct general_rule *general = g_new0(struct general_rule, 1);
    general->cfa = register_plus(layout->cfa_register, layout->cfa_offset);
    for (unsigned number = 0; number < architecture->register_count; number++) {
        Dwarf_Op slot[] = {{.atom = DW_OP_call_frame_cfa},
                           {.atom = DW_OP_plus_uconst, .number = layout->saved_at[number]}};
        if (number == architecture->pc && layout->return_register)
            general->registers[number] = copy_expression(
                &(Dwarf_Op){.atom = DW_OP_regx, .number = layout->return_register}, 1);
        else if (layout->saved_at[number])
            general->registers[number] = copy_expression(slot, G_N_ELEMENTS(slot));
    }
    return simplify_if_possible((struct rule){.kind = RULE_GENERAL, .general = general},
                                architecture);
}

struct rule rule_for_signal_return(const struct architecture *architecture)
{
    struct general_rule *general = g_new0(struct general_rule, 1);
    general->signal_frame = true;
    general->cfa = register_plus(architecture->sp, 0);
    for (unsigned number = 0; number < architecture->register_count; number++)
        general->registers[number] = register_plus(
            architecture->sp, architecture->signal_slots[number] * architecture->word_bytes);
    return (struct rule){.kind = RULE_GENERAL, .general = general};
}

void rule_replace(struct rule *rule, struct rule replacement)
{
    rule_deinit(rule);
    *rule = replacement;
}

void rule_deinit(struct rule *rule)
{
    if (rule->kind == RULE_GENERAL)
        general_rule_destroy(rule->general);
}
