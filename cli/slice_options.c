#include "cli/slice_options.h"

#include "cli/command.h"
#include "cli/quantity.h"

enum {
    OPTION_FOCUS = 768,
    OPTION_FROM,
    OPTION_GROUP_BY,
    OPTION_IGNORE,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_TO,
};

static const char *const grouping_names[GROUP_LIMIT + 1] = {
    "none", "thread", "process", "thread-name", "process-name",
};

static const struct argp_option option_table[] = {
    {NULL, 0, NULL, 0, "Which part (a PATTERN is a whole name, or else a regular expression):", 3},
    {"process", OPTION_PROCESS, "PIDS|PATTERN", 0, "Only these processes; may repeat", 0},
    {"thread", OPTION_THREAD, "TIDS|PATTERN", 0, "Only these threads; may repeat", 0},
    {"from", OPTION_FROM, "TIME", 0, "Begin so long after the recording's start, as in 2.5s", 0},
    {"to", OPTION_TO, "TIME", 0, "End so long after the recording's start", 0},
    {"focus", OPTION_FOCUS, "PATTERN", 0, "Only stacks with such a function; may repeat", 0},
    {"ignore", OPTION_IGNORE, "PATTERN", 0, "No stacks with such a function; may repeat", 0},
    {"group-by", OPTION_GROUP_BY, "WHAT", 0,
     "Give each thread, process, thread-name or process-name a root frame", 0},
    {0},
};

static error_t add_pattern(const struct argp_state *state, const char *option, GPtrArray **list,
                           char *pattern)
{
    if (!*pattern)
        command_misuse(state, "%s needs a pattern that is not empty", option);
    *list = *list ?: g_ptr_array_new();
    g_ptr_array_add(*list, pattern);
    return 0;
}

static uint64_t nearest_us(int64_t time_ns)
{
    return (time_ns + 500) / 1000;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct slice *slice = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *slice = (struct slice){0};
        return 0;
    case OPTION_PROCESS:
        return add_pattern(state, "--process", &slice->processes, value);
    case OPTION_THREAD:
        return add_pattern(state, "--thread", &slice->threads, value);
    case OPTION_FOCUS:
        return add_pattern(state, "--focus", &slice->focus, value);
    case OPTION_IGNORE:
        return add_pattern(state, "--ignore", &slice->ignore, value);
    case OPTION_FROM:
        slice->from_us = nearest_us(parse_offset_ns(state, "--from", value));
        return 0;
    case OPTION_TO:
        slice->to_us = nearest_us(parse_duration_ns(state, "--to", value));
        return 0;
    case OPTION_GROUP_BY:
        slice->grouping = command_choose(state, "--group-by", value, grouping_names);
        return 0;
    case ARGP_KEY_END:
        if (slice->to_us && slice->to_us <= slice->from_us)
            command_misuse(state, "--to must be later than --from");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp slice_options_parser = {.options = option_table, .parser = parse_option};

void slice_options_deinit(struct slice *slice)
{
    g_clear_pointer(&slice->processes, g_ptr_array_unref);
    g_clear_pointer(&slice->threads, g_ptr_array_unref);
    g_clear_pointer(&slice->focus, g_ptr_array_unref);
    g_clear_pointer(&slice->ignore, g_ptr_array_unref);
}
