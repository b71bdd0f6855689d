#include "cli/message.h"

#include <glib.h>
#include <stdio.h>

#include "printable.h"

G_GNUC_PRINTF(2, 0)
static void print_line(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *safe_text = printable(text);
    fprintf(stderr, "%s%s\n", prefix, safe_text);
}

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("stopframe: ", format, arguments);
    va_end(arguments);
}

void message_detail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("  ", format, arguments);
    va_end(arguments);
}
