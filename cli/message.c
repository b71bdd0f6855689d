#include "cli/message.h"

#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/printable.h"
#include "rank.h"

/* A launcher mixes the lines of all ranks. */
G_GNUC_PRINTF(3, 0)
static void print_line(const char *prefix, int lowest_named_rank, const char *format,
                       va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    int rank = rank_in_environment(environ);
    g_autofree char *line =
        rank < lowest_named_rank
            ? g_strconcat(prefix, text, NULL)
            : g_strdup_printf("%srank %d on %s: %s", prefix, rank, g_get_host_name(), text);
    g_autofree char *safe_line = printable(line);
    fprintf(stderr, "%s\n", safe_line);
}

void message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("stopframe: ", 0, format, arguments);
    va_end(arguments);
}

void message_detail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("  ", 1, format, arguments);
    va_end(arguments);
}
