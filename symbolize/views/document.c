#include "symbolize/views/document.h"

const char NOT_IN_TEXT[] = "";

const char *const block_kind_names[] = {
    [BLOCK_TITLE] = "title",     [BLOCK_NOTE] = "note",   [BLOCK_FACT] = "fact",
    [BLOCK_WARNING] = "warning", [BLOCK_TABLE] = "table",
};

static void destroy_block(void *pointer)
{
    struct block *block = pointer;
    g_clear_pointer(&block->cells, g_array_unref);
    g_clear_pointer(&block->shapes, g_array_unref);
    g_free(block);
}

struct document *document_create(uint64_t total_us)
{
    struct document *document = g_new(struct document, 1);
    document->total_us = total_us;
    document->blocks = g_ptr_array_new_with_free_func(destroy_block);
    document->properties = g_array_new(false, false, sizeof(struct property));
    document->texts = g_ptr_array_new_with_free_func(g_free);
    return document;
}

void document_destroy(struct document *document)
{
    g_ptr_array_unref(document->blocks);
    g_array_unref(document->properties);
    g_ptr_array_unref(document->texts);
    g_free(document);
}

const char *document_take(struct document *document, char *text)
{
    g_ptr_array_add(document->texts, text);
    return text;
}

static struct block *add_block(struct document *document, struct block contents)
{
    struct block *block = g_memdup2(&contents, sizeof contents);
    g_ptr_array_add(document->blocks, block);
    return block;
}

const char *document_printf(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = document_take(document, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return text;
}

void document_add_text(struct document *document, enum block_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_block(document,
              (struct block){.kind = kind,
                             .text = document_take(document, g_strdup_vprintf(format, arguments))});
    va_end(arguments);
}

void document_add_fact(struct document *document, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = document_take(document, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    add_block(document, (struct block){.kind = BLOCK_FACT, .label = label, .text = text});
}

void document_add_property(struct document *document, const char *key, const char *text)
{
    g_array_append_vals(document->properties, &(struct property){key, text}, 1);
}

struct block *document_add_table(struct document *document, const char *key,
                                 const struct column *columns)
{
    struct block table = {
        .kind = BLOCK_TABLE,
        .label = key,
        .columns = columns,
        .cells = g_array_new(false, false, sizeof(union cell)),
        .shapes = g_array_new(false, false, sizeof(struct row_shape)),
    };
    while (columns[table.column_count].title)
        table.column_count++;
    return add_block(document, table);
}

void table_add_cells(struct block *table, struct row_shape shape, const union cell *cells,
                     size_t count)
{
    g_assert(count == table->column_count);
    g_array_append_vals(table->cells, cells, count);
    g_array_append_val(table->shapes, shape);
}
