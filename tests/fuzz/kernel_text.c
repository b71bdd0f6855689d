#include <string.h>

#include "sampler/kernel_stack.h"
#include "sampler/target/cgroup/text.h"
#include "sampler/target/steal.h"
#include "tests/fuzz/fuzzer.h"

static void parse_mount(const char *text, const char *controller)
{
    struct cgroup_mount mount;
    if (!parse_cgroup_mount(text, controller, &mount))
        return;
    g_assert(*mount.root == '/' && *mount.point == '/');
    g_free(mount.root);
    g_free(mount.point);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *padded = g_strndup((const char *)data, size);
    g_autofree char *text = g_strdup(padded ?: ""); /* with nothing readable after its end */
    g_autofree char *path = parse_cgroup_path(text, "cpu", &(bool){false});
    g_assert(!path || *path == '/');
    parse_mount(text, "cpu");
    parse_mount(text, NULL);
    struct cpu_quota quota;
    if (parse_cpu_quota(text, &quota))
        g_assert(quota.quota_us && quota.period_us);
    parse_throttling(text);
    g_assert(parse_core_count(text) <= INT32_MAX);
    steal_meter_add(&(struct steal_meter){0}, text, 1, &(struct record_steal){0});
    struct kernel_stack stack;
    kernel_stack_build(&stack, text, size % (ENTRY_OTHER + 1));
    for (unsigned depth = 0; depth < stack.depth; depth++)
        g_assert(*stack.names[depth] && memchr(stack.names[depth], '\0', KERNEL_NAME_BYTES));
    return 0;
}
