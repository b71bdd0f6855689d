#include "cli/target.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "cli/message.h"
#include "doctor.h"
#include "kernel_version.h"
#include "lib/base/resources.h"
#include "process_search.h"

enum {
    /* Between searches for a name: at least this long, and this many times as long as one takes. */
    MIN_SEARCH_PAUSE_US = 10000,
    SEARCH_PAUSE_FACTOR = 20,
    MAX_LISTED_GROUPS = 30,
};

/* Spaces and newlines separate too, as they come from pidof and pgrep. */
static void take_pids(const char *option, const char *text, void *list)
{
    GArray *pids = list;
    unsigned known = pids->len;
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
    for (char **word = words; *word; word++) {
        int64_t number;
        if (!**word)
            continue;
        if (!g_ascii_string_to_signed(*word, 10, 1, INT_MAX, &number, NULL))
            command_misuse("%s takes a process id, not '%s'%s", option, *word,
                           g_ascii_isalpha(**word) ? "; for a name use -n" : "");
        g_array_append_vals(pids, &(pid_t){(pid_t)number}, 1);
    }
    if (pids->len == known)
        command_misuse("%s was given no process id", option);
}

static void take_name(const char *option, const char *text, void *place)
{
    const char **name = place;
    if (*name || !*text)
        command_misuse("%s takes one name", option);
    *name = text;
}

void target_add_options(struct target *target, struct command_line *line)
{
    target->pids = g_array_new(false, false, sizeof(pid_t));
    const struct command_option table[] = {
        {.group = 1},
        {"pid", 'p', "PID[,PID...]", "The processes with these ids", .take = take_pids,
         target->pids},
        {"name", 'n', "NAME", "The one process with this name", .take = take_name, &target->name},
        {0},
    };
    command_line_add(line, table);
}

void target_add_sampling_options(struct target *target, struct command_line *line)
{
    target->can_take_all = true;
    const struct command_option table[] = {
        {.group = 1, .heading = "Which processes:"},
        {"cgroup", 0, "GROUP",
         "Every process in a control group and below it: a path, a systemd unit, or the start of a "
         "container's id",
         .take = take_name, &target->cgroup},
        {"all", 0, NULL, "With -n: every process with the name", .flag = &target->all},
        {"wait", 0, NULL, "With -n or --cgroup: wait until there is one", .flag = &target->wait},
        {"no-children", 0, NULL, "Leave child processes out", .flag = &target->no_children},
        {0},
    };
    command_line_add(line, table);
    target_add_options(target, line);
}

void target_deinit(struct target *target)
{
    g_array_unref(target->pids);
    g_clear_pointer(&target->groups, g_ptr_array_unref);
}

bool target_check_options(const struct target *target)
{
    if (target->name && target->pids->len > 0)
        command_misuse("give either --pid or --name, not both");
    if (target->cgroup && (target->name || target->pids->len > 0))
        command_misuse("give either --cgroup or %s, not both", target->name ? "--name" : "--pid");
    if (target->cgroup && target->no_children)
        command_misuse("--cgroup takes every process of the group, so --no-children cannot apply");
    if (target->all && !target->name)
        command_misuse("--all goes with -n NAME");
    if (target->wait && !target->name && !target->cgroup)
        command_misuse("--wait goes with -n NAME or --cgroup GROUP");
    return target->name || target->cgroup || target->pids->len > 0;
}

static void pause_after_search(clock_t start)
{
    g_usleep(MAX(MIN_SEARCH_PAUSE_US,
                 SEARCH_PAUSE_FACTOR * (clock() - start) * G_USEC_PER_SEC / CLOCKS_PER_SEC));
}

static GArray *search(const struct target *target)
{
    for (bool first = true;; first = false) {
        clock_t start = clock();
        g_autoptr(GArray) found = process_search(target->name);
        if (found->len > 0 || !target->wait || strchr(target->name, '/'))
            return g_steal_pointer(&found);
        if (first)
            message("waiting for a process named %s", target->name);
        pause_after_search(start);
    }
}

/* A program goes before a wrapper script of the same name. NULL unless just one is direct. */
static const struct process_match *find_only_direct(const GArray *found)
{
    const struct process_match *only = NULL;
    for (unsigned index = 0; index < found->len; index++) {
        const struct process_match *match = &g_array_index(found, struct process_match, index);
        if (match->is_direct && only)
            return NULL;
        only = match->is_direct ? match : only;
    }
    return only;
}

static bool resolve_name(struct target *target)
{
    g_autoptr(GArray) found = search(target);
    const struct process_match *matches = (const void *)found->data;
    if (found->len == 1 || (found->len > 1 && target->all)) {
        for (unsigned index = 0; index < found->len; index++)
            g_array_append_val(target->pids, matches[index].pid);
        return true;
    }
    const struct process_match *direct = find_only_direct(found);
    if (direct) {
        g_array_append_val(target->pids, direct->pid);
        return true;
    }
    if (found->len == 0)
        message("no process is named %s%s", target->name,
                strchr(target->name, '/') ? "; give the name without its folder" : "");
    else
        message("%u processes are named %s; choose with -p%s:", found->len, target->name,
                target->can_take_all ? ", or take them --all" : "");
    for (unsigned index = 0; index < found->len; index++)
        message_detail("%7d  %.200s", matches[index].pid, matches[index].command);
    return false;
}

static void list_groups(const GPtrArray *groups)
{
    for (unsigned index = 0; index < MIN(groups->len, MAX_LISTED_GROUPS); index++)
        message_detail("%s", ((const struct control_group *)groups->pdata[index])->path);
    if (groups->len > MAX_LISTED_GROUPS)
        message_detail("and %u more", groups->len - MAX_LISTED_GROUPS);
}

static void explain_missing_group(const char *text)
{
    g_autoptr(GPtrArray) others = control_group_suggest(text);
    if (!others) {
        message("cannot look for %s, since no control groups are mounted here", text);
        return;
    }
    message("no control group matches %s; a service or a container has one only while it runs, "
            "which --wait waits for%s",
            text, others->len > 0 ? ". There are these:" : "");
    list_groups(others);
}

static bool take_members(struct target *target, const struct control_group *group)
{
    struct group_listing listing = control_group_list_programs(group);
    g_array_unref(target->pids);
    target->pids = listing.pids;
    bool is_hidden = listing.hidden > 0 && listing.pids->len == 0;
    if (listing.failure)
        message("cannot list the processes of control group %s: %s", group->path,
                failure_cause(listing.failure));
    else if (is_hidden)
        message("cannot see any process of control group %s: " HIDDEN_PROCESSES_CAUSE, group->path);
    return !listing.failure && !is_hidden;
}

/* With --wait, the group must have a process too. */
static bool resolve_group(struct target *target)
{
    for (bool first = true;; first = false) {
        clock_t start = clock();
        target->groups = control_group_search(target->cgroup);
        if (target->groups->len == 1 && !take_members(target, target->groups->pdata[0]))
            return false;
        if (!target->wait || target->pids->len > 0 || target->groups->len > 1)
            break;
        g_ptr_array_unref(target->groups);
        if (first)
            message("waiting for a process in control group %s", target->cgroup);
        pause_after_search(start);
    }
    if (target->groups->len == 0) {
        explain_missing_group(target->cgroup);
    } else if (target->groups->len > 1) {
        message("%u control groups match %s; choose one by its path:", target->groups->len,
                target->cgroup);
        list_groups(target->groups);
    }
    return target->groups->len == 1;
}

bool target_resolve(struct target *target)
{
    g_autoptr(GError) error = NULL;
    if (!resources_require_descriptors(DESCRIPTORS_TO_SAMPLE, &error)) {
        message("%s", error->message);
        return false;
    }
    return target->cgroup ? resolve_group(target) : !target->name || resolve_name(target);
}

static void warn_of_old_kernel(void)
{
    struct utsname system;
    if (uname(&system) == 0 && !kernel_is_supported(system.release))
        message("warning: Linux %s is older than " OLDEST_KERNEL ", the oldest supported kernel; "
                "sampling may fail, or disturb the target's system calls",
                system.release);
}

bool target_choose(struct target *target, struct sampler_options *options)
{
    warn_of_old_kernel();
    if (!doctor_can_read_sleepers())
        message("warning: this kernel has no /proc/TID/syscall, so sleeping threads have times but "
                "no stacks");
    if (!target_resolve(target))
        return false;
    options->pids = (pid_t *)target->pids->data;
    options->pid_count = target->pids->len;
    options->cgroup = target->groups ? target->groups->pdata[0] : NULL;
    options->no_children = target->no_children;
    if (!options->cgroup || options->pid_count > 0)
        return true;
    message("control group %s has no process to sample%s", options->cgroup->path,
            options->single_moment ? "" : " yet");
    return !options->single_moment;
}
