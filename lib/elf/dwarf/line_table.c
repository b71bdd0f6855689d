#include "lib/elf/dwarf/line_table.h"

#include <dwarf.h>

#include "lib/base/compare.h"

enum {
    LAST_OPCODE = 255
};

/* The state machine of DWARF 5, section 6.2, for processors with one operation an instruction. */
struct machine {
    struct memory_range program; /* what is left of it */
    uint8_t instruction_bytes;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    uint8_t operand_counts[LAST_OPCODE + 1];
    struct line_row row;
    uint32_t first_row; /* of the current sequence */
    struct line_table *table;
};

static const struct line_row initial_row = {.file = 1, .line = 1};

/* Splits off the first bytes of a range, or as many as it has. */
static struct memory_range take(struct memory_range *range, uint64_t bytes)
{
    struct memory_range taken = {range->address, range->bytes, MIN(bytes, range->length)};
    *range = memory_range_from(*range, range->address + taken.length);
    return taken;
}

static uint64_t take_number(struct memory_range *range, size_t bytes)
{
    struct memory_range taken = take(range, MIN(bytes, sizeof(uint64_t)));
    uint64_t number = 0;
    while (taken.length > 0)
        number = number << 8 | taken.bytes[--taken.length];
    return number;
}

static uint64_t take_leb128(struct memory_range *range, bool is_signed)
{
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do {
        byte = take_number(range, 1);
        number |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static bool read_header(struct machine *machine, struct memory_range rest)
{
    uint64_t length = take_number(&rest, 4);
    bool is_64_bit = length == DWARF3_LENGTH_64_BIT;
    struct memory_range unit = take(&rest, is_64_bit ? take_number(&rest, 8) : length);
    machine->table->next_offset = rest.length ? rest.address : UINT64_MAX;
    unsigned version = take_number(&unit, 2);
    if (version >= 5)
        take(&unit, 2); /* the sizes of an address and of a segment selector */
    struct memory_range header = take(&unit, take_number(&unit, is_64_bit ? 8 : 4));
    machine->program = unit;
    machine->instruction_bytes = take_number(&header, 1);
    take(&header, version >= 4 ? 2 : 1); /* operations per instruction, and default_is_stmt */
    machine->line_base = (int8_t)take_number(&header, 1);
    machine->line_range = take_number(&header, 1);
    machine->opcode_base = take_number(&header, 1);
    for (unsigned opcode = 1; opcode < machine->opcode_base; opcode++)
        machine->operand_counts[opcode] = take_number(&header, 1);
    return version >= 2 && version <= 5 && machine->line_range > 0;
}

static void end_sequence(struct machine *machine)
{
    const GArray *rows = machine->table->rows;
    if (rows->len > machine->first_row) {
        struct line_sequence sequence = {
            g_array_index(rows, struct line_row, machine->first_row).address, machine->row.address,
            machine->first_row, rows->len - machine->first_row};
        if (sequence.start < sequence.end)
            g_array_append_val(machine->table->sequences, sequence);
    }
    machine->first_row = rows->len;
    machine->row = initial_row;
}

static void run_extended(struct machine *machine)
{
    struct memory_range operands = take(&machine->program, take_leb128(&machine->program, false));
    unsigned opcode = take_number(&operands, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = take_number(&operands, operands.length);
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->instruction_bytes;
}

static void run_special(struct machine *machine, unsigned adjusted_opcode)
{
    advance(machine, adjusted_opcode / machine->line_range);
    machine->row.line += machine->line_base + adjusted_opcode % machine->line_range;
    g_array_append_val(machine->table->rows, machine->row);
}

static void run_standard(struct machine *machine, unsigned opcode)
{
    switch (opcode) {
    case DW_LNS_copy:
        g_array_append_val(machine->table->rows, machine->row);
        break;
    case DW_LNS_advance_pc:
        advance(machine, take_leb128(&machine->program, false));
        break;
    case DW_LNS_advance_line:
        machine->row.line += take_leb128(&machine->program, true);
        break;
    case DW_LNS_set_file:
        machine->row.file = take_leb128(&machine->program, false);
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (LAST_OPCODE - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += take_number(&machine->program, 2);
        break;
    default:
        for (unsigned count = machine->operand_counts[opcode]; count > 0; count--)
            take_leb128(&machine->program, false);
    }
}

static int compare_sequences(const void *left_pointer, const void *right_pointer)
{
    const struct line_sequence *left = left_pointer, *right = right_pointer;
    return COMPARE(left->start, right->start);
}

struct line_table *line_table_read(struct memory_range section, uint64_t offset)
{
    struct line_table *table = g_new(struct line_table, 1);
    table->rows = g_array_new(false, false, sizeof(struct line_row));
    table->sequences = g_array_new(false, false, sizeof(struct line_sequence));
    struct machine machine = {.row = initial_row, .table = table};
    if (!read_header(&machine, memory_range_from(section, offset)))
        return table;
    while (machine.program.length > 0) {
        unsigned opcode = take_number(&machine.program, 1);
        if (opcode == 0)
            run_extended(&machine);
        else if (opcode < machine.opcode_base)
            run_standard(&machine, opcode);
        else
            run_special(&machine, opcode - machine.opcode_base);
    }
    g_array_sort(table->sequences, compare_sequences);
    return table;
}

void line_table_destroy(struct line_table *table)
{
    g_array_unref(table->rows);
    g_array_unref(table->sequences);
    g_free(table);
}

/* Rows and sequences both begin with an address. Returns the first index in the range whose address
 * is greater. */
static unsigned first_after(GArray *array, unsigned low, unsigned high, uint64_t address)
{
    size_t element_bytes = g_array_get_element_size(array);
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (*(const uint64_t *)(array->data + middle * element_bytes) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

unsigned line_table_find(const struct line_table *table, uint64_t address,
                         const struct line_sequence **first)
{
    const struct line_sequence *sequences = (const void *)table->sequences->data;
    unsigned end = first_after(table->sequences, 0, table->sequences->len, address);
    if (end == 0 || sequences[end - 1].start == 0)
        return 0;
    unsigned start = first_after(table->sequences, 0, end, sequences[end - 1].start - 1);
    *first = &sequences[start];
    return end - start;
}

const struct line_row *line_table_row(const struct line_table *table,
                                      const struct line_sequence *sequence, uint64_t address)
{
    if (address < sequence->start || address >= sequence->end)
        return NULL;
    unsigned next = first_after(table->rows, sequence->first_row + 1,
                                sequence->first_row + sequence->row_count, address);
    return &g_array_index(table->rows, struct line_row, next - 1);
}
