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
    g_free(block->text);
    g_free(block);
}

struct document *document_create(uint64_t total_us)
{
    struct document *document = g_new0(struct document, 1);
    document->total_us = total_us;
    document->blocks = g_ptr_array_new_with_free_func(destroy_block);
    document->texts = g_ptr_array_new_with_free_func(g_free);
    return document;
}

void document_destroy(struct document *document)
{
    g_ptr_array_unref(document->blocks);
    g_ptr_array_unref(document->texts);
    g_free(document);
}

const char *document_take(struct document *document, char *text)
{
    g_ptr_array_add(document->texts, text);
    return text;
}

const char *document_printf(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = document_take(document, g_strdup_vprintf(format, arguments));
    va_end(arguments);
    return text;
}

struct block *document_add_block(struct document *document, enum block_kind kind, const char *label,
                                 char *text)
{
    struct block *block = g_memdup2(&(struct block){kind, label, .text = text}, sizeof *block);
    g_ptr_array_add(document->blocks, block);
    return block;
}

void document_append(struct document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *more = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct block *block = document_block(document, document->blocks->len - 1);
    g_autofree char *start = block->text;
    block->text = g_strconcat(start, more, NULL);
}

struct block *document_add_table(struct document *document, const char *key,
                                 const struct column *columns)
{
    struct block *table = document_add_block(document, BLOCK_TABLE, key, NULL);
    table->columns = columns;
    table->cells = g_array_new(false, false, sizeof(union cell));
    table->shapes = g_array_new(false, false, sizeof(struct row_shape));
    while (columns[table->column_count].title)
        table->column_count++;
    table->is_first_part = key != NULL;
    for (unsigned index = document->blocks->len - 1; table->is_first_part && index-- > 0;) {
        struct block *earlier = document_block(document, index);
        if (earlier->kind == BLOCK_TABLE && g_strcmp0(earlier->label, key) == 0) {
            earlier->next_part = table;
            table->is_first_part = false;
        }
    }
    return table;
}

void table_add_cells(struct block *table, struct row_shape shape, const union cell *cells,
                     size_t count)
{
    g_assert(count == table->column_count);
    g_array_append_vals(table->cells, cells, count);
    g_array_append_val(table->shapes, shape);
}
