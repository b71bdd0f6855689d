#include "symbol_table.h"

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>

struct entry {
    struct symbol symbol;
    bool exported; /* among the dynamic symbols */
    bool local;
};

struct symbol_table {
    GArray *entries;           /* by address, one for each */
    GStringChunk *plain_names; /* for names that came with a version */
};

static const char *without_version(struct symbol_table *table, const char *name)
{
    const char *at = strchr(name, '@');
    return at && at != name ? g_string_chunk_insert_len(table->plain_names, name, at - name) : name;
}

static bool is_function(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_size > 0;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section,
                        const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!is_function(&symbol) || !name || !*name)
            continue;
        struct entry entry = {
            .symbol = {symbol.st_value, symbol.st_size, without_version(table, name)},
            .exported = header->sh_type == SHT_DYNSYM,
            .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
        };
        g_array_append_val(table->entries, entry);
    }
}

static void add_file(struct symbol_table *table, const struct elf_file *file)
{
    if (!file)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(table, file->elf, section, &header);
}

/* Of aliases, the one that a programmer would have written comes first: `read`, not `__read`. */
static int compare_aliases(const struct entry *left, const struct entry *right)
{
    const char *left_name = left->symbol.name, *right_name = right->symbol.name;
    int order = right->exported - left->exported;
    order = order ?: left->local - right->local;
    order = order ?: (int)strspn(left_name, "_") - (int)strspn(right_name, "_");
    order = order ?: (int)strlen(left_name) - (int)strlen(right_name);
    return order ?: strcmp(left_name, right_name);
}

static int compare_entries(const void *left_pointer, const void *right_pointer)
{
    const struct entry *left = left_pointer, *right = right_pointer;
    if (left->symbol.address != right->symbol.address)
        return left->symbol.address < right->symbol.address ? -1 : 1;
    return compare_aliases(left, right);
}

static void drop_aliases(GArray *array)
{
    struct entry *entries = (void *)array->data;
    unsigned kept = 0;
    for (unsigned index = 0; index < array->len; index++)
        if (kept == 0 || entries[kept - 1].symbol.address != entries[index].symbol.address)
            entries[kept++] = entries[index];
    g_array_set_size(array, kept);
}

struct symbol_table *symbol_table_create(const struct elf_file *file,
                                         const struct elf_file *debug_file)
{
    struct symbol_table *table = g_new(struct symbol_table, 1);
    table->entries = g_array_new(false, false, sizeof(struct entry));
    table->plain_names = g_string_chunk_new(4096);
    add_file(table, file);
    add_file(table, debug_file);
    g_array_sort(table->entries, compare_entries);
    drop_aliases(table->entries);
    return table;
}

void symbol_table_destroy(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->entries);
    g_string_chunk_free(table->plain_names);
    g_free(table);
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct entry *entries = (const void *)table->entries->data;
    unsigned low = 0, high = table->entries->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (entries[middle].symbol.address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    const struct symbol *symbol = &entries[low - 1].symbol;
    return address - symbol->address < symbol->bytes ? symbol : NULL;
}
