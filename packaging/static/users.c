/* GLib's archive refers to the user database, which stopframe never reads. The C library's own
 * functions for it would load modules at run time, so the static program has these, which know
 * nobody. */
#include <glib.h>
#include <pwd.h>

/* NOLINTBEGIN(readability-non-const-parameter): the C library sets these signatures. */

struct passwd *getpwuid(uid_t uid G_GNUC_UNUSED)
{
    return NULL;
}

int getpwuid_r(uid_t uid G_GNUC_UNUSED, struct passwd *resultbuf G_GNUC_UNUSED,
               char *buffer G_GNUC_UNUSED, size_t buflen G_GNUC_UNUSED, struct passwd **result)
{
    *result = NULL;
    return 0;
}

int getpwnam_r(const char *name G_GNUC_UNUSED, struct passwd *resultbuf G_GNUC_UNUSED,
               char *buffer G_GNUC_UNUSED, size_t buflen G_GNUC_UNUSED, struct passwd **result)
{
    *result = NULL;
    return 0;
}

/* NOLINTEND(readability-non-const-parameter) */
