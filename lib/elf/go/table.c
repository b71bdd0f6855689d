/* The runtime's `moduledata` points to the parts of the table. The last part begins with a pair for
 * each function: its entry, and the offset of its description. One more entry ends the last one. */
#include "lib/elf/go/table.h"

#include "lib/elf/segments.h"

static const uint32_t magics[] = {
    [GO_FORMAT_1_16] = 0xfffffffa, [GO_FORMAT_1_18] = 0xfffffff0, [GO_FORMAT_1_20] = 0xfffffff1};

/* The words of moduledata. A slice has three: an address, a length and a capacity. */
enum {
    SLICE_WORDS = 3,
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_UNITS = 4,
    MODULE_FILES = 7,
    MODULE_VALUES = 10,
    MODULE_FUNCTIONS = 13,
    MODULE_PAIRS = 16,
    MODULE_TEXT = 22,
    MODULE_DATA_BASE_1_18 = 38,
    MODULE_DATA_BASE_1_20 = 40,
    MODULE_WORDS,
};

/* Offsets in the table's header. */
enum {
    HEADER_PC_STEP = 6,
    HEADER_WORD_BYTES = 7,
    HEADER_COUNT = 8,
};

/* The fields of a function's description that follow its entry, each of 32 bits. After them come
 * four bytes that end with the number of its data, and then the lists of its values and data. */
enum function_field {
    FUNCTION_NAME,
    FUNCTION_FRAME_SIZES = 3,
    FUNCTION_FILES,
    FUNCTION_LINES,
    FUNCTION_VALUE_COUNT,
    FUNCTION_UNIT,
    FUNCTION_FIRST_LINE, /* since Go 1.20 */
};

enum {
    FIELD_BYTES = sizeof(uint32_t),
    VALUES_INLINED_CALL = 2,
    DATA_INLINED_CALLS = 3,
};

/* 0 outside the range. */
static uint64_t number_at(struct memory_range range, uint64_t address, unsigned bytes)
{
    uint64_t number = 0;
    memory_range_read(&range, address, &number, bytes);
    return GUINT64_FROM_LE(number);
}

/* NULL for one that is empty, or does not end inside the range. */
static const char *text_at(struct memory_range range, uint64_t offset)
{
    struct memory_range rest = memory_range_from(range, range.address + offset);
    return rest.length && *rest.bytes && memchr(rest.bytes, 0, rest.length)
               ? (const char *)rest.bytes
               : NULL;
}

bool is_go_file(const struct elf_file *file)
{
    return elf_file_find_section(file, ".go.buildinfo", NULL) ||
           elf_file_find_section(file, ".gopclntab", NULL);
}

/* If the loader fills a word in, some linkers leave it empty. On AArch64, the GNU linker leaves one
 * that is right only if it points to the very start of a symbol, as the first one does. */
static void relocate(const struct go_table *table, uint64_t address, uint64_t words[MODULE_WORDS])
{
    GElf_Shdr header;
    GElf_Rela entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(table->file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int index = 0; gelf_getrela(data, index, &entry); index++) {
            uint64_t word = (entry.r_offset - address) / table->word_bytes;
            if (word < MODULE_WORDS && GELF_R_SYM(entry.r_info) == STN_UNDEF)
                words[word] = entry.r_addend;
        }
    }
}

static struct memory_range slice_bytes(const struct go_table *table, const uint64_t *slice,
                                       unsigned element_bytes)
{
    struct memory_range range = segments_bytes_at(table->file, slice[0]);
    range.length = MIN(range.length, slice[1] * element_bytes);
    return range;
}

static unsigned entry_bytes(const struct go_table *table)
{
    return table->format == GO_FORMAT_1_16 ? table->word_bytes : FIELD_BYTES;
}

static bool read_module(struct go_table *table, struct memory_range data, uint64_t address)
{
    uint64_t words[MODULE_WORDS];
    for (uint64_t index = 0; index < MODULE_WORDS; index++)
        words[index] = number_at(data, address + index * table->word_bytes, table->word_bytes);
    bool is_empty = !words[MODULE_HEADER];
    if (is_empty)
        relocate(table, address, words);
    struct memory_range header = segments_bytes_at(table->file, words[MODULE_HEADER]);
    size_t format = 0;
    while (format < G_N_ELEMENTS(magics) &&
           magics[format] != number_at(header, header.address, FIELD_BYTES))
        format++;
    if (format == G_N_ELEMENTS(magics) ||
        number_at(header, header.address + HEADER_WORD_BYTES, 1) != table->word_bytes)
        return false;
    if (!is_empty)
        relocate(table, address, words);
    table->format = format;
    table->pc_step_bytes = number_at(header, header.address + HEADER_PC_STEP, 1);
    table->count = number_at(header, header.address + HEADER_COUNT, table->word_bytes);
    if (format != GO_FORMAT_1_16) {
        table->code_base = words[MODULE_TEXT];
        table->data_base =
            words[format == GO_FORMAT_1_18 ? MODULE_DATA_BASE_1_18 : MODULE_DATA_BASE_1_20];
    }
    table->names = slice_bytes(table, words + MODULE_NAMES, 1);
    table->units = slice_bytes(table, words + MODULE_UNITS, FIELD_BYTES);
    table->files = slice_bytes(table, words + MODULE_FILES, 1);
    table->values = slice_bytes(table, words + MODULE_VALUES, 1);
    table->functions = slice_bytes(table, words + MODULE_FUNCTIONS, 1);
    return table->count + 1 == words[MODULE_PAIRS + 1] &&
           table->count < table->functions.length / 2 / entry_bytes(table);
}

/* Whether six full slices follow the first word. Their lengths need no relocation. */
static bool has_shape_of_module(struct memory_range data, uint64_t address, uint64_t word_bytes)
{
    for (unsigned slice = MODULE_NAMES; slice <= MODULE_PAIRS; slice += SLICE_WORDS) {
        uint64_t length = number_at(data, address + (slice + 1) * word_bytes, word_bytes);
        if (!length || length != number_at(data, address + (slice + 2) * word_bytes, word_bytes))
            return false;
    }
    return true;
}

/* A stripped file has no symbol for moduledata. One from the system's linker may have no section
 * for the table either, and only moduledata tells where its Go code begins. */
bool go_table_init(struct go_table *table, const struct elf_file *file)
{
    if (!is_go_file(file))
        return false;
    unsigned word_bytes = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
    *table = (struct go_table){.file = file, .word_bytes = word_bytes};
    /* The first is where Go 1.26 and later keep it. */
    struct elf_section section = elf_file_section(file, ".go.module");
    if (!section.length)
        section = elf_file_section(file, ".noptrdata");
    struct memory_range data = {section.address, section.bytes, section.length};
    unsigned relocations_left = MODULE_WORDS;
    for (uint64_t offset = 0; offset < data.length && relocations_left; offset += word_bytes) {
        uint64_t address = data.address + offset;
        if (!has_shape_of_module(data, address, word_bytes))
            continue;
        if (read_module(table, data, address))
            return true;
        relocations_left -= number_at(data, address, word_bytes) == 0;
    }
    return false;
}

static uint64_t pair_field(const struct go_table *table, uint64_t index)
{
    unsigned bytes = entry_bytes(table);
    return number_at(table->functions, table->functions.address + index * bytes, bytes);
}

static uint64_t field_address(const struct go_table *table, const struct go_function *function,
                              uint64_t index)
{
    return function->description + entry_bytes(table) + index * FIELD_BYTES;
}

static uint32_t field(const struct go_table *table, const struct go_function *function,
                      uint64_t index)
{
    return number_at(table->functions, field_address(table, function, index), FIELD_BYTES);
}

struct go_function go_table_function(const struct go_table *table, uint64_t index)
{
    struct go_function function = {
        .entry = table->code_base + pair_field(table, 2 * index),
        .end = table->code_base + pair_field(table, 2 * index + 2),
        .description = table->functions.address + pair_field(table, 2 * index + 1),
    };
    if (index >= table->count || function.entry >= function.end)
        return (struct go_function){0};
    function.name = text_at(table->names, field(table, &function, FUNCTION_NAME));
    if (table->format >= GO_FORMAT_1_20)
        function.first_line = field(table, &function, FUNCTION_FIRST_LINE);
    return function;
}

struct go_function go_table_find(const struct go_table *table, uint64_t address)
{
    uint64_t low = 0, high = table->count;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (table->code_base + pair_field(table, 2 * middle) <= address)
            low = middle;
        else
            high = middle;
    }
    struct go_function function = go_table_function(table, low);
    return address >= function.entry && address < function.end ? function : (struct go_function){0};
}

struct go_function go_table_find_name(const struct go_table *table, const char *name)
{
    for (uint64_t index = 0; index < table->count; index++) {
        struct go_function function = go_table_function(table, index);
        if (g_strcmp0(function.name, name) == 0)
            return function;
    }
    return (struct go_function){0};
}

/* Moves the start of the range past the number. */
static uint32_t take_varint(struct memory_range *range)
{
    uint32_t number = 0;
    for (unsigned shift = 0; range->length && shift < 32; shift += 7) {
        uint8_t byte = *range->bytes;
        *range = memory_range_from(*range, range->address + 1);
        number |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return number;
}

/* A list of values has pairs of steps: of the value, in zigzag form, and of the address up to which
 * that holds. Negative where it has no value. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint64_t list_field, uint64_t address)
{
    uint32_t offset = field(table, function, list_field), value = UINT32_MAX;
    struct memory_range steps = memory_range_from(table->values, table->values.address + offset);
    for (uint64_t end = function->entry; offset && steps.length;) {
        uint32_t step = take_varint(&steps);
        uint64_t bytes = (uint64_t)take_varint(&steps) * table->pc_step_bytes;
        if (step == 0 && (end > function->entry || bytes == 0))
            break;
        value += -(step & 1) ^ step >> 1;
        end += bytes;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_function_frame_bytes(const struct go_table *table, const struct go_function *function,
                                uint64_t address)
{
    return value_at(table, function, FUNCTION_FRAME_SIZES, address);
}

/* The address of the entry for the innermost call that is inlined at an address, or 0. */
static uint64_t find_inlined_call(const struct go_table *table, const struct go_function *function,
                                  uint64_t address, unsigned call_bytes)
{
    uint64_t values = FUNCTION_FIRST_LINE + (table->format >= GO_FORMAT_1_20) + 1;
    uint64_t value_count = field(table, function, FUNCTION_VALUE_COUNT);
    uint64_t data_count =
        number_at(table->functions, field_address(table, function, values) - 1, 1);
    if (value_count <= VALUES_INLINED_CALL || data_count <= DATA_INLINED_CALLS)
        return 0;
    int32_t index = value_at(table, function, values + VALUES_INLINED_CALL, address);
    uint64_t bytes = entry_bytes(table);
    uint64_t data = field_address(table, function, values + value_count);
    data += -data % bytes;
    uint64_t calls = number_at(table->functions, data + DATA_INLINED_CALLS * bytes, bytes);
    bool has_calls = calls != (table->format == GO_FORMAT_1_16 ? 0 : UINT32_MAX);
    return index >= 0 && has_calls ? table->data_base + calls + (uint64_t)index * call_bytes : 0;
}

static void add_inlined_call(const struct go_table *table, const struct go_function *function,
                             uint64_t address, struct go_position *position)
{
    static const struct call_layout {
        unsigned bytes, name, call, first_line;
    } early = {20, 12, 16, 0}, late = {16, 4, 8, 12};
    const struct call_layout *layout = table->format >= GO_FORMAT_1_20 ? &late : &early;
    uint64_t entry = find_inlined_call(table, function, address, layout->bytes);
    if (!entry)
        return;
    struct memory_range bytes = segments_bytes_at(table->file, entry);
    uint64_t name = number_at(bytes, entry + layout->name, FIELD_BYTES);
    position->function = bytes.length < layout->bytes ? NULL : text_at(table->names, name);
    position->call = function->entry + number_at(bytes, entry + layout->call, FIELD_BYTES);
    position->first_line =
        layout->first_line ? number_at(bytes, entry + layout->first_line, FIELD_BYTES) : 0;
}

struct go_position go_function_position(const struct go_table *table,
                                        const struct go_function *function, uint64_t address)
{
    struct go_position position = {.function = function->name, .first_line = function->first_line};
    int32_t file = value_at(table, function, FUNCTION_FILES, address);
    int32_t line = value_at(table, function, FUNCTION_LINES, address);
    uint64_t offset = ((uint64_t)field(table, function, FUNCTION_UNIT) + file) * FIELD_BYTES;
    if (file >= 0 && line > 0 && offset < table->units.length)
        position.file = text_at(
            table->files, number_at(table->units, table->units.address + offset, FIELD_BYTES));
    position.line = position.file ? line : 0;
    add_inlined_call(table, function, address, &position);
    return position;
}
