/* Writes the recording that standard input spells out, for tests in JavaScript. Each line is a
 * record: the number of its type and then its fields, with spaces between them. Texts are escaped
 * as in a URL. Fields left out at the end are zero or empty. */
#include <stdio.h>

#include "lib/record/fields.h"
#include "lib/record/writer/writer.h"

static void add_line(struct recording_writer *writer, const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    struct record record = {.type = g_ascii_strtoull(words[0], NULL, 10)};
    char **next = words + 1;
    for (const struct field_layout *field = record_layouts[record.type]; field->kind; field++) {
        const char *word = *next ? *next++ : "";
        void *value = (char *)&record + field->offset;
        if (field->kind == FIELD_TEXT)
            g_ptr_array_add(texts, *(char **)value = g_uri_unescape_string(word, NULL));
        else
            *(uint64_t *)value = g_ascii_strtoull(word, NULL, 10);
    }
    recording_writer_add(writer, &record);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *line = NULL;
    struct recording_writer *writer = recording_writer_create(argv[1], &error);
    for (size_t size = 0; writer && getline(&line, &size, stdin) > 0;)
        add_line(writer, g_strdelimit(line, "\n", '\0'));
    if (!writer || !recording_writer_flush(writer, &error))
        fprintf(stderr, "%s\n", error->message);
    recording_writer_destroy(writer);
    return error != NULL;
}
