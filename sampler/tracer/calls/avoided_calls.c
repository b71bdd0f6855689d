#include "sampler/tracer/calls/avoided_calls.h"

#include <string.h>

#include "lib/arch/architectures.h"
#include "sampler/tracer/calls/known_calls.h"

/* The kernel's functions are matched by a part of their names, which differ between versions. A
 * longer name comes before one that it contains. */
static const struct {
    const char *function, *family;
} transfers[] = {
    {"sendfile", "sendfile"},   {"sys_splice", "splice"},     {"sys_sendmmsg", "sendmmsg"},
    {"sys_sendmsg", "sendmsg"}, {"sys_sendto", "sendto"},     {"recvmmsg", "recvmmsg"},
    {"sys_recvmsg", "recvmsg"}, {"sys_recvfrom", "recvfrom"}, {"vfs_writev", "writev"},
    {"sys_write", "write"},
};

/* A write whose kernel stack has none of these goes to a file. */
static const char *const stream_functions[] = {"pipe_write", "tty_write", "sock_", "_sendmsg",
                                               NULL};

/* KVM_RUN is meant to be interrupted. fallocate reacts to signals only on tmpfs, and only in
 * kernels before this release. */
#define SAFE_TMPFS_RELEASE "6.12"
static const char *const safe_functions[] = {"kvm_vcpu_ioctl", "ext4_fallocate",
                                             "xfs_file_fallocate", "btrfs_fallocate", NULL};

/* Searches the text for each of the parts in turn. Returns what follows the first match, or NULL.
 */
static const char *after_any(const char *text, const char *const *parts)
{
    for (const char *found; *parts; parts++)
        if ((found = strstr(text, *parts)))
            return found + strlen(*parts);
    return NULL;
}

/* Finds the function at which a call entered the kernel. Returns the text from the call's name on,
 * or NULL. The kernel's architecture need not be the thread's, so all are tried. */
static const char *find_call_name(const char *kernel_stack)
{
    const char *name = after_any(kernel_stack, (const char *[]){"_compat_sys_", NULL});
    for (const struct architecture *const *row = architectures; *row && !name; row++)
        name = after_any(kernel_stack, (const char *[]){(*row)->entry_prefix, NULL});
    return name ?: after_any(kernel_stack, (const char *[]){"__do_sys_", "__se_sys_", NULL});
}

static const char *without_architecture(const char *name)
{
    for (const struct architecture *const *row = architectures; *row; row++)
        if ((*row)->own_call_prefix && g_str_has_prefix(name, (*row)->own_call_prefix))
            return name + strlen((*row)->own_call_prefix);
    return name;
}

struct call_family call_family_of(const char *name)
{
    static const char *const suffixes[] = {"_time64", "_time32", "64", "32", "16"};
    static const char *const aliases[][2] = {
        {"send", "sendto"}, {"recv", "recvfrom"}, {"vmsplice", "splice"}, {"pwritev2", "writev"}};
    struct call_family family = {""};
    name = without_architecture(name);
    g_strlcpy(family.name, name, MIN(strcspn(name, ".+ \n") + 1, sizeof family.name));
    for (size_t index = 0; index < G_N_ELEMENTS(suffixes); index++)
        if (g_str_has_suffix(family.name, suffixes[index]))
            family.name[strlen(family.name) - strlen(suffixes[index])] = '\0';
    for (size_t index = 0; index < G_N_ELEMENTS(aliases); index++)
        if (g_str_equal(family.name, aliases[index][0]))
            g_strlcpy(family.name, aliases[index][1], sizeof family.name);
    return family;
}

struct call_family call_on_stack(const char *kernel_stack)
{
    return call_family_of(find_call_name(kernel_stack) ?: "");
}

/* The stack does not name a call that is returning, or whose entry function made a tail call. */
struct call_family avoided_call_on_stack(const char *kernel_stack, const char *release)
{
    const struct call_family none = {""};
    for (size_t index = 0; index < G_N_ELEMENTS(transfers); index++)
        if (strstr(kernel_stack, transfers[index].function))
            return !g_str_has_prefix(transfers[index].family, "write") ||
                           after_any(kernel_stack, stream_functions)
                       ? call_family_of(transfers[index].family)
                       : none;
    const char *name = find_call_name(kernel_stack);
    if (!name || after_any(kernel_stack, safe_functions) ||
        (strstr(kernel_stack, "shmem_fallocate") && strverscmp(release, SAFE_TMPFS_RELEASE) >= 0))
        return none;
    struct call_family family = call_family_of(name);
    return call_is_known_safe(family.name) ? none : family;
}
