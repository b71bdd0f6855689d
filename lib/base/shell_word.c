#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "lib/base/printable.h"

char *shell_word(const char *text)
{
    bool plain = *text && !strpbrk(text, " \t\n\"'`$\\|&;<>()*?[]{}#~!");
    return plain ? g_strdup(text) : g_shell_quote(text);
}
