/* Before it is compressed, a payload is its columns, each as a name that ends with a zero byte, a
 * count, a length in bytes and the numbers, all in LEB128; then a zero byte; then the texts, each
 * ending with one.
 * Storing by column puts like numbers together, which is what makes a million samples small. */
#include "symbolize/output/page/payload.h"

#include <string.h>
#include <zlib.h>

#include "lib/base/printable.h"

struct payload_column {
    char *name;
    GString *numbers;
};

struct payload_table {
    uint64_t rows;
    unsigned column_count;
    struct payload_column columns[];
};

struct payload {
    GPtrArray *tables;
    GString *texts;
    uint64_t text_count;
    GHashTable *pooled_texts; /* their numbers, by address */
};

static void destroy_table(void *pointer)
{
    struct payload_table *table = pointer;
    for (unsigned index = 0; index < table->column_count; index++) {
        g_free(table->columns[index].name);
        g_string_free(table->columns[index].numbers, true);
    }
    g_free(table);
}

struct payload *payload_create(void)
{
    struct payload payload = {
        .tables = g_ptr_array_new_with_free_func(destroy_table),
        .texts = g_string_new_len("", 1),
        .text_count = 1,
        .pooled_texts = g_hash_table_new(NULL, NULL),
    };
    return g_memdup2(&payload, sizeof payload);
}

void payload_destroy(struct payload *payload)
{
    g_ptr_array_unref(payload->tables);
    g_string_free(payload->texts, true);
    g_hash_table_unref(payload->pooled_texts);
    g_free(payload);
}

struct payload_table *payload_add_table(struct payload *payload, const char *name,
                                        const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    unsigned count = g_strv_length(names);
    struct payload_table *table = g_malloc0(sizeof *table + count * sizeof *table->columns);
    table->column_count = count;
    for (unsigned index = 0; index < count; index++)
        table->columns[index] =
            (struct payload_column){g_strconcat(name, ".", names[index], NULL), g_string_new(NULL)};
    g_ptr_array_add(payload->tables, table);
    return table;
}

static void append_number(GString *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(bytes, number | 0x80);
    g_string_append_c(bytes, number);
}

static void append_text(GString *bytes, const char *text)
{
    g_string_append_len(bytes, text, strlen(text) + 1);
}

void payload_add_cells(struct payload_table *table, const uint64_t *cells)
{
    for (unsigned index = 0; index < table->column_count; index++)
        append_number(table->columns[index].numbers, cells[index]);
    table->rows++;
}

uint64_t payload_text(struct payload *payload, const char *text)
{
    if (!text || !*text)
        return 0;
    g_autofree char *safe = printable(text);
    append_text(payload->texts, safe);
    return payload->text_count++;
}

uint64_t payload_pooled_text(struct payload *payload, const char *text)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(payload->pooled_texts, text));
    if (number == 0) {
        number = payload_text(payload, text);
        g_hash_table_insert(payload->pooled_texts, (void *)text, GSIZE_TO_POINTER(number));
    }
    return number;
}

static GString *join(const struct payload *payload)
{
    GString *bytes = g_string_new(NULL);
    for (unsigned number = 0; number < payload->tables->len; number++) {
        const struct payload_table *table = payload->tables->pdata[number];
        for (unsigned index = 0; index < table->column_count; index++) {
            const struct payload_column *column = &table->columns[index];
            append_text(bytes, column->name);
            append_number(bytes, table->rows);
            append_number(bytes, column->numbers->len);
            g_string_append_len(bytes, column->numbers->str, column->numbers->len);
        }
    }
    append_text(bytes, "");
    return g_string_append_len(bytes, payload->texts->str, payload->texts->len);
}

void payload_write(const struct payload *payload, FILE *stream)
{
    g_autoptr(GString) bytes = join(payload);
    uLongf length = compressBound(bytes->len);
    g_autofree Bytef *packed = g_malloc(length);
    if (compress(packed, &length, (const Bytef *)bytes->str, bytes->len) != Z_OK)
        g_error("out of memory");
    g_autofree char *text = g_base64_encode(packed, length);
    fputs(text, stream);
}
