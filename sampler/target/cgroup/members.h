/* Which processes a control group has. This file also implements the lists of control_group.h. */
#pragma once

#include "control_group.h"
#include "sampler/target/procfs/text.h"

enum member_kind {
    MEMBER_PROGRAM,
    MEMBER_EXITING, /* or gone */
    MEMBER_HIDDEN,  /* by hidepid */
    MEMBER_KERNEL_THREAD,
    MEMBER_STOPFRAME, /* any process that runs this executable */
};

/* It fills in stat for a program. Raise privileges first. */
enum member_kind cgroup_member_kind(pid_t pid, struct task_stat *stat);

/* Quick if the answer is yes. */
bool control_group_has(const struct control_group *group, pid_t pid);

bool group_listing_has(const struct group_listing *listing, pid_t pid);

/* A group's folder and those below it, each after its parent. *failure is as in a listing. */
GPtrArray *cgroup_list_folders(const char *top, int *failure);

/* What follows top in a path that is at or below it: nothing, or a slash and more. Else NULL. */
const char *cgroup_path_below(const char *path, const char *top);
