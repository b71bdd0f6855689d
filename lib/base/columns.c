#include "lib/base/columns.h"

#include <string.h>

static size_t character_columns(const char *text)
{
    if ((unsigned char)*text < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(text);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    for (; *text; text = g_utf8_next_char(text))
        columns += character_columns(text);
    return columns;
}

size_t text_bytes_within(const char *text, size_t columns)
{
    const char *end = text;
    for (; *end && character_columns(end) <= columns; end = g_utf8_next_char(end))
        columns -= character_columns(end);
    return end - text;
}

static const char *tail_within(const char *text, size_t columns)
{
    const char *tail = text + strlen(text);
    for (const char *before; (before = g_utf8_find_prev_char(text, tail)); tail = before) {
        if (character_columns(before) > columns)
            break;
        columns -= character_columns(before);
    }
    return tail;
}

size_t text_append_fitted(GString *line, const char *text, size_t columns, const char *ellipsis)
{
    size_t start = line->len, fitting_bytes = text_bytes_within(text, columns);
    if (text[fitting_bytes] == 0 || columns <= text_columns(ellipsis)) {
        g_string_append_len(line, text, fitting_bytes);
    } else {
        size_t room = columns - text_columns(ellipsis);
        g_string_append_len(line, text, text_bytes_within(text, room / 2));
        g_string_append(line, ellipsis);
        g_string_append(line, tail_within(text, room - room / 2));
    }
    return text_columns(line->str + start);
}
