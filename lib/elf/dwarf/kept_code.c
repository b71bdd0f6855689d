#include "lib/elf/dwarf/kept_code.h"

#include "lib/elf/dwarf/line_table.h"
#include "lib/elf/range_index.h"
#include "lib/elf/symbols/symbol_loader.h"

struct kept_code {
    GArray *sections;             /* a range index of those that are executable */
    GHashTable *folded;           /* a set of addresses */
    uint64_t discarded_end;       /* no discarded code has an address above this */
    struct symbol_table *symbols; /* NULL if no code was discarded */
};

static bool comment_mentions(const struct elf_file *file, const char *word)
{
    struct elf_section comment = elf_file_section(file, ".comment");
    return comment.length && memmem(comment.bytes, comment.length, word, strlen(word));
}

/* GNU ld folds nothing and adds no offsets, which spares most files the reading of all lines. */
static bool needs_line_scan(const struct elf_file *file)
{
    return elf_file_section(file, ".note.gnu.gold-version").section ||
           comment_mentions(file, "LLD") || comment_mentions(file, "mold");
}

static void scan_lines(struct kept_code *kept, struct memory_range lines)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    for (uint64_t offset = 0; offset < lines.length;) {
        struct line_table *table = line_table_read(lines, offset);
        for (unsigned index = 0; index < table->sequences->len; index++) {
            struct line_sequence sequence =
                g_array_index(table->sequences, struct line_sequence, index);
            if (sequence.start == 0)
                kept->discarded_end = MAX(kept->discarded_end, sequence.end);
            else if (!g_hash_table_add(starts, (void *)sequence.start))
                g_hash_table_add(kept->folded, (void *)sequence.start);
        }
        offset = table->next_offset;
        line_table_destroy(table);
    }
}

struct kept_code *kept_code_create(const struct elf_file *file, struct memory_range lines)
{
    struct kept_code kept = {range_index_create(), .folded = g_hash_table_new(NULL, NULL)};
    if (needs_line_scan(file))
        scan_lines(&kept, lines);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
            continue;
        range_index_add(kept.sections, header.sh_addr, header.sh_addr + header.sh_size, 1);
        if (header.sh_addr < kept.discarded_end && !kept.symbols)
            kept.symbols = symbol_table_load(file, NULL);
    }
    range_index_sort(kept.sections);
    return g_memdup2(&kept, sizeof kept);
}

void kept_code_destroy(struct kept_code *kept)
{
    g_array_unref(kept->sections);
    g_hash_table_unref(kept->folded);
    symbol_table_destroy(kept->symbols);
    g_free(kept);
}

bool kept_code_holds(const struct kept_code *kept, uint64_t address)
{
    return range_index_find(kept->sections, address);
}

bool kept_code_is_folded(const struct kept_code *kept, uint64_t start)
{
    return g_hash_table_contains(kept->folded, (void *)start);
}

/* A true range consists of whole functions. */
static bool cuts_a_function(const struct symbol_table *symbols, uint64_t start, uint64_t end)
{
    const struct symbol *first = symbol_table_find(symbols, start);
    const struct symbol *last = symbol_table_find(symbols, end - 1);
    return (first && first->address != start) || (last && last->address + last->bytes != end);
}

static bool is_kept(const struct kept_code *kept, uint64_t start, uint64_t end)
{
    return start < end && kept_code_holds(kept, start) &&
           !(kept->symbols && end <= kept->discarded_end &&
             cuts_a_function(kept->symbols, start, end));
}

bool kept_code_claim(const struct kept_code *kept, Dwarf_Die *die, GHashTable *claimed,
                     GArray *index, uint32_t value)
{
    bool has_code = false;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (!is_kept(kept, start, end) ||
            g_hash_table_lookup(claimed, (void *)start) == (void *)end)
            continue;
        g_hash_table_insert(claimed, (void *)start, (void *)end);
        range_index_add(index, start, end, value);
        has_code = true;
    }
    return has_code;
}
