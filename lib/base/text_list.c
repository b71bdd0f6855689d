#include "lib/base/text_list.h"

#include <string.h>

void text_list_init(struct text_list *list)
{
    *list = (struct text_list){g_ptr_array_new(), g_hash_table_new(NULL, NULL), 0};
    g_ptr_array_add(list->texts, "");
}

void text_list_deinit(struct text_list *list)
{
    g_ptr_array_unref(list->texts);
    g_hash_table_unref(list->numbers);
}

uint32_t text_list_add(struct text_list *list, const char *text)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(list->numbers, text));
    if (number || !*text)
        return number;
    number = list->texts->len;
    g_ptr_array_add(list->texts, (void *)text);
    g_hash_table_insert(list->numbers, (void *)text, GUINT_TO_POINTER(number));
    list->bytes += strlen(text);
    return number;
}
