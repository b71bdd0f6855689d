/* The one error convention. A function that can fail takes a GError ** last, and returns false or
 * NULL with the error set. The message names the operation, its object and the cause, starts in
 * lower case and has no full stop. The code is an errno value, or 0 where none applies. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define FAILURE_DOMAIN g_quark_from_static_string("stopframe")

/* Both are false, so that a function can `return fail(...)`. fail_errno appends errno's text. */
#define fail(error, ...) (failure_set(error, 0, __VA_ARGS__), false)
#define fail_errno(error, ...) (failure_set(error, errno, __VA_ARGS__), false)

/* errno's text, and the limit to look at where there is one. It does not allocate for those. */
static inline const char *failure_cause(int code)
{
    return code == EMFILE   ? "Too many open files (see ulimit -n)"
           : code == ENOMEM ? "out of memory (see ulimit -v and -d)"
                            : g_strerror(code);
}

G_GNUC_PRINTF(3, 4)
static inline void failure_set(GError **error, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (code)
        g_set_error(error, FAILURE_DOMAIN, code, "%s: %s", text, failure_cause(code));
    else
        g_set_error_literal(error, FAILURE_DOMAIN, 0, text);
}
