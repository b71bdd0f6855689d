#include "cli/target.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "cli/command.h"
#include "cli/message.h"
#include "doctor.h"
#include "kernel_version.h"
#include "lib/base/resources.h"
#include "process_search.h"

enum {
    KEY_ALL = 0x200,
    KEY_NO_CHILDREN,
    KEY_WAIT,
};

enum {
    /* Between searches for a name: at least this long, and this many times as long as one takes. */
    MIN_SEARCH_PAUSE_US = 10000,
    SEARCH_PAUSE_FACTOR = 20,
};

static const struct argp_option target_options[] = {
    {"pid", 'p', "PID[,PID...]", 0, "The processes with these ids", 1},
    {"name", 'n', "NAME", 0, "The one process with this name", 0},
    {0},
};

/* Spaces and newlines separate too, as they come from pidof and pgrep. */
static void add_pids(const struct argp_state *state, GArray *pids, const char *text)
{
    unsigned known = pids->len;
    g_auto(GStrv) words = g_strsplit_set(text, ", \t\r\n", -1);
    for (char **word = words; *word; word++) {
        int64_t number;
        if (!**word)
            continue;
        if (!g_ascii_string_to_signed(*word, 10, 1, INT_MAX, &number, NULL))
            command_misuse(state, "--pid takes a process id, not '%s'%s", *word,
                           g_ascii_isalpha(**word) ? "; for a name use -n" : "");
        g_array_append_vals(pids, &(pid_t){(pid_t)number}, 1);
    }
    if (pids->len == known)
        command_misuse(state, "--pid was given no process id");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct target *target = state->input;
    if (key == 'p')
        add_pids(state, target->pids, argument);
    else if (key == 'n' && (target->name || !*argument))
        command_misuse(state, "--name takes one name");
    else if (key == 'n')
        target->name = argument;
    else if (key == ARGP_KEY_END && target->name && target->pids->len > 0)
        command_misuse(state, "give either --pid or --name, not both");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp target_parser = {.options = target_options, .parser = parse_option};

static const struct argp_option sampling_options[] = {
    {NULL, 0, NULL, 0, "Which processes:", 1},
    {"all", KEY_ALL, NULL, 0, "With -n: every process with the name", 0},
    {"wait", KEY_WAIT, NULL, 0, "With -n: wait until there is one", 0},
    {"no-children", KEY_NO_CHILDREN, NULL, 0, "Leave child processes out", 0},
    {0},
};

static error_t parse_sampling_option(int key, char *argument G_GNUC_UNUSED,
                                     struct argp_state *state)
{
    struct target *target = state->input;
    target->can_take_all = true;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = target;
    else if (key == KEY_ALL)
        target->all = true;
    else if (key == KEY_WAIT)
        target->wait = true;
    else if (key == KEY_NO_CHILDREN)
        target->no_children = true;
    else if (key == ARGP_KEY_END && (target->all || target->wait) && !target->name)
        command_misuse(state, "%s goes with -n NAME", target->all ? "--all" : "--wait");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

const struct argp sampling_target_parser = {
    .options = sampling_options,
    .parser = parse_sampling_option,
    .children = (const struct argp_child[]){{.argp = &target_parser}, {0}}};

void target_deinit(struct target *target)
{
    g_array_unref(target->pids);
}

bool target_is_given(const struct target *target)
{
    return target->name || target->pids->len > 0;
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
        g_usleep(MAX(MIN_SEARCH_PAUSE_US,
                     SEARCH_PAUSE_FACTOR * (clock() - start) * G_USEC_PER_SEC / CLOCKS_PER_SEC));
    }
}

bool target_resolve(struct target *target)
{
    g_autoptr(GError) error = NULL;
    if (!resources_require_descriptors(DESCRIPTORS_TO_SAMPLE, &error)) {
        message("%s", error->message);
        return false;
    }
    if (!target->name)
        return true;
    g_autoptr(GArray) found = search(target);
    const struct process_match *matches = (const void *)found->data;
    if (found->len == 1 || (found->len > 1 && target->all)) {
        for (unsigned index = 0; index < found->len; index++)
            g_array_append_val(target->pids, matches[index].pid);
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
    options->no_children = target->no_children;
    return true;
}
