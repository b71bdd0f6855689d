#include "sampler/target/modules/code_maps.h"

#include <string.h>

#include "sampler/target/modules/code_origins.h"

/* Files on different devices may get the same key. At worst, one of them then has no names. */
static void *file_key(const struct maps_entry *entry)
{
    return (void *)(entry->inode ^ entry->device << 40);
}

static uint64_t header_of(GHashTable *headers, const struct maps_entry *entry)
{
    if (entry->inode)
        return (uint64_t)g_hash_table_lookup(headers, file_key(entry));
    return g_str_equal(entry->path, "[vdso]") ? entry->start : 0;
}

static GArray *parse_lines(char *text)
{
    GArray *lines = g_array_new(false, false, sizeof(struct maps_entry));
    struct maps_entry entry;
    for (char *line; (line = strsep(&text, "\n"));)
        if (parse_maps_line(line, &entry))
            g_array_append_val(lines, entry);
    return lines;
}

static void add_code(GArray *entries, GHashTable *headers, struct origin_search *search,
                     unsigned index)
{
    struct maps_entry line = g_array_index(search->lines, struct maps_entry, index);
    struct code_entry code = {line, header_of(headers, &line), 0, line.start, line.end};
    /* A copy may have taken the place of the header, which the rest of the file's code needs. */
    if (find_code_origin(search, index, &code) && code.maps.inode != line.inode &&
        code.header_address)
        g_hash_table_insert(headers, file_key(&code.maps), (void *)code.header_address);
    g_array_append_val(entries, code);
    line.start = code.maps.end;
    if (line.start < line.end)
        g_array_append_vals(entries, &(struct code_entry){line, 0, 0, line.start, line.end}, 1);
}

GArray *code_maps_parse(char *text, struct memory memory)
{
    GArray *entries = g_array_new(false, false, sizeof(struct code_entry));
    g_autoptr(GArray) lines = parse_lines(text);
    g_autoptr(GHashTable) headers = g_hash_table_new(NULL, NULL);
    struct origin_search search = {memory, lines, .probes = 0};
    uint64_t previous_end = 0;
    struct maps_entry last_header = {0};
    for (unsigned index = 0; index < lines->len; index++) {
        struct maps_entry entry = g_array_index(lines, struct maps_entry, index);
        /* In a small file from lld or mold, several segments begin in the first page. */
        if (entry.file_offset == 0 && entry.inode && file_key(&entry) != file_key(&last_header)) {
            last_header = entry;
            g_hash_table_insert(headers, file_key(&entry), (void *)entry.start);
        }
        /* The file is read in pieces, between which the mappings can change and so overlap. */
        if (!entry.executable || entry.start < previous_end)
            continue;
        add_code(entries, headers, &search, index);
        previous_end = entry.end;
    }
    /* V8 maps part of its program's code a second time, which may be below the first. */
    for (unsigned index = 0; index < entries->len; index++) {
        struct code_entry *code = &g_array_index(entries, struct code_entry, index);
        code->header_address = code->header_address ?: header_of(headers, &code->maps);
    }
    return entries;
}

char *maps_entry_path(const struct maps_entry *entry)
{
    GString *path = g_string_new(*entry->path ? entry->path : "[anonymous]");
    if (g_str_has_suffix(path->str, DELETED_SUFFIX))
        g_string_truncate(path, path->len - strlen(DELETED_SUFFIX));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, false);
}
