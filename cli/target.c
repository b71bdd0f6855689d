#include "cli/target.h"

#include <string.h>

#include "cli/command.h"
#include "cli/message.h"
#include "process_search.h"

static const struct argp_option options[] = {
    {"pid", 'p', "PID[,PID...]", 0, "The processes with these ids", 0},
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

const struct argp target_parser = {.options = options, .parser = parse_option};

bool target_is_given(const struct target *target)
{
    return target->name || target->pids->len > 0;
}

bool target_resolve(struct target *target)
{
    if (!target->name)
        return true;
    g_autoptr(GArray) found = process_search(target->name);
    const struct process_match *matches = (const void *)found->data;
    if (found->len == 1) {
        g_array_append_val(target->pids, matches[0].pid);
        return true;
    }
    if (found->len == 0)
        message("no process is named %s%s", target->name,
                strchr(target->name, '/') ? "; give the name without its folder" : "");
    else
        message("%u processes are named %s; choose with -p:", found->len, target->name);
    for (unsigned index = 0; index < found->len; index++)
        message_detail("%7d  %.200s", matches[index].pid, matches[index].command);
    return false;
}
