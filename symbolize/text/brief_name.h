/* A function's name for where there is little room. */
#pragma once

/* A copy, to be freed with g_free, with `<>` in place of each list of template arguments. */
char *brief_name(const char *name);
