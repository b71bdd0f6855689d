#include "lib/base/printable.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_harmless(gunichar character)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    default:
        return true;
    }
}

char *printable(const char *text)
{
    GString *result = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && is_harmless(character)) {
            g_string_append_unichar(result, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(result, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(result, false);
}

char *shell_word(const char *text)
{
    bool plain = *text && !strpbrk(text, " \t\n\"'`$\\|&;<>()*?[]{}#~!");
    return plain ? g_strdup(text) : g_shell_quote(text);
}
