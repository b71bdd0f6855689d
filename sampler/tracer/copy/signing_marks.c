#include "sampler/tracer/copy/signing_marks.h"

#include <dwarf.h>

/* What follows an operation: a digit for so many bytes, n for a LEB128 number, and b for a block
 * that starts with its length. NULL if that is not known. */
static const char *operands_of(uint8_t operation)
{
    static const char *const operands[DW_CFA_advance_loc] = {
        [DW_CFA_nop] = "",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "nn",
        [DW_CFA_restore_extended] = "n",
        [DW_CFA_undefined] = "n",
        [DW_CFA_same_value] = "n",
        [DW_CFA_register] = "nn",
        [DW_CFA_remember_state] = "",
        [DW_CFA_restore_state] = "",
        [DW_CFA_def_cfa] = "nn",
        [DW_CFA_def_cfa_register] = "n",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "nb",
        [DW_CFA_offset_extended_sf] = "nn",
        [DW_CFA_def_cfa_sf] = "nn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "nn",
        [DW_CFA_val_offset_sf] = "nn",
        [DW_CFA_val_expression] = "nb",
        [DW_CFA_GNU_window_save] = "",
        [DW_CFA_GNU_args_size] = "n",
    };
    if (operation < DW_CFA_advance_loc)
        return operands[operation];
    return (operation & DW_CFA_restore) == DW_CFA_offset ? "n" : "";
}

static size_t skip_operand(struct memory_range operations, size_t at, char kind)
{
    if (kind != 'n' && kind != 'b')
        return at + (kind - '0');
    uint32_t number = 0;
    for (unsigned shift = 0, more = true; more && at < operations.length; shift += 7, at++) {
        number |= shift < 32 ? (operations.bytes[at] & 0x7fU) << shift : 0;
        more = operations.bytes[at] & 0x80;
    }
    return kind == 'b' ? at + number : at;
}

void signing_marks_find(struct signing_marks *marks, struct memory_range operations)
{
    marks->count = 0;
    for (size_t at = 0; at < operations.length && marks->count < MAX_SIGNING_MARKS;) {
        if (operations.bytes[at] == DW_CFA_GNU_window_save) /* the same code */
            marks->addresses[marks->count++] = operations.address + at;
        const char *operands = operands_of(operations.bytes[at++]);
        if (!operands)
            return;
        for (; *operands; operands++)
            at = skip_operand(operations, at, *operands);
    }
}

uint64_t signing_marks_hide(const struct signing_marks *marks, uint64_t address, uint64_t word)
{
    for (unsigned index = 0; index < marks->count; index++)
        if (marks->addresses[index] - address < sizeof word)
            word &= ~(UINT64_C(0xff) << 8 * (marks->addresses[index] - address));
    return word;
}
