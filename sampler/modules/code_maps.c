#include "sampler/modules/code_maps.h"

#include <string.h>

static bool same_file(const struct maps_entry *left, const struct maps_entry *right)
{
    return left->inode && left->inode == right->inode && left->device == right->device;
}

/* V8 maps part of its program's code a second time, far from the rest. */
static void find_distant_header(struct code_entry *view, const GArray *entries)
{
    for (unsigned index = 0; !view->header_address && view->maps.inode && index < entries->len;
         index++) {
        const struct code_entry *home = &g_array_index(entries, struct code_entry, index);
        if (same_file(&home->maps, &view->maps))
            view->header_address = home->header_address;
    }
}

GArray *code_maps_parse(char *text)
{
    GArray *entries = g_array_new(false, false, sizeof(struct code_entry));
    uint64_t previous_end = 0;
    struct maps_entry header = {0}, entry;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!parse_maps_line(line, &entry))
            continue;
        /* In a small file from lld or mold, several segments begin in the first page. */
        if (entry.file_offset == 0 && entry.inode && !same_file(&entry, &header))
            header = entry;
        /* The file is read in pieces, between which the mappings can change and so overlap. */
        if (!entry.executable || entry.start < previous_end)
            continue;
        struct code_entry code = {entry, same_file(&entry, &header) ? header.start : 0};
        if (g_str_equal(entry.path, "[vdso]"))
            code.header_address = entry.start;
        g_array_append_val(entries, code);
        previous_end = entry.end;
    }
    for (unsigned index = 0; index < entries->len; index++)
        find_distant_header(&g_array_index(entries, struct code_entry, index), entries);
    return entries;
}
