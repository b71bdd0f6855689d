#include "lib/base/environment.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Fields of the stat file, numbered as in proc(5). */
enum {
    STAT_NAME = 2,
    STAT_ENVIRONMENT_START = 50,
    STAT_ENVIRONMENT_END = 51,
};

static char *address_in(char **fields_from_name, unsigned number)
{
    return (char *)g_ascii_strtoull(fields_from_name[number - STAT_NAME], NULL, 10);
}

/* The C library removes only the pointers, and leaves the strings where exec put them.
 * /proc/self/environ has them too, but it belongs to root in a process with file capabilities. */
void environment_restore(void)
{
    g_autofree char *stat = NULL;
    g_file_get_contents("/proc/self/stat", &stat, NULL, NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", -1);
    if (g_strv_length(fields) <= STAT_ENVIRONMENT_END - STAT_NAME)
        return;
    const char *end = address_in(fields, STAT_ENVIRONMENT_END);
    GPtrArray *variables = g_ptr_array_new();
    for (char *text = address_in(fields, STAT_ENVIRONMENT_START); text < end;
         text += strlen(text) + 1)
        g_ptr_array_add(variables, text);
    g_ptr_array_add(variables, NULL);
    environ = (char **)g_ptr_array_free(variables, false);
}
