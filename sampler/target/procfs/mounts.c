#include "sampler/target/procfs/mounts.h"

#include <stdlib.h>
#include <string.h>

#include "sampler/target/procfs/process.h"

enum {
    DEVICE_FIELD = 2
};

GHashTable *mounts_list_devices(pid_t tid, const char *type)
{
    g_autofree char *text = procfs_read(tid, "mountinfo", NULL);
    if (!text)
        return NULL;
    GHashTable *devices = g_hash_table_new(NULL, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *separator = strstr(line, " - ");
        if (!separator || !g_str_has_prefix(separator + strlen(" - "), type))
            continue;
        for (unsigned field = 0; field < DEVICE_FIELD; field++)
            strsep(&line, " ");
        uint64_t major = line ? strtoul(line, &line, 10) : 0;
        if (line && *line == ':')
            g_hash_table_add(devices, (void *)(major << 32 | strtoul(line + 1, NULL, 10)));
    }
    return devices;
}
