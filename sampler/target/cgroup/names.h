/* The names that systemd and container runtimes give to control groups. It reads nothing. */
#pragma once

#include <stdbool.h>

/* Whether a text calls a group by the end of its path, by its unit's name, escaped or not and with
 * or without ".service", or by the start of its container's id. */
bool cgroup_is_called(const char *path, const char *text);

/* Whether the group's own name contains the last name in the text, in any case. */
bool cgroup_is_called_like(const char *path, const char *text);
