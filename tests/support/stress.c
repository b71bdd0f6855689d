#include "tests/support/stress.h"

#include <string.h>
#include <unistd.h>

struct child *attach_stressing(const struct child *target, const char *option)
{
    unlink(LOG);
    unlink(RECORDING);
    return start(WITHOUT_KERNEL_STACKS, STOPFRAME, "record", "-p", target->pid_text, HIGH_RATE,
                 "--no-children", "--log", LOG, option);
}

struct child *attach_stressing_remotely(const struct child *target, const char *option)
{
    unlink(LOG);
    unlink(RECORDING);
    run("taskset", "-apc", core_number(0), target->pid_text);
    return start("taskset", "-c", core_number(1), STOPFRAME, "record", "-p", target->pid_text,
                 HIGH_RATE, "--no-children", "--log", LOG, option);
}

unsigned count_in_log(const char *text)
{
    g_autofree char *log = NULL;
    size_t length = 0;
    g_file_get_contents(LOG, &log, &length, NULL);
    unsigned count = 0;
    /* Under AddressSanitizer, strstr would measure the whole log for each match. */
    for (const char *found = log;
         found && (found = g_strstr_len(found, log + length - found, text)); found++)
        count++;
    return count;
}

void await_in_log(struct child *target, const char *text, unsigned times)
{
    await(count_in_log(text) >= times || !is_alive(target->pid));
    if (!is_alive(target->pid))
        fail_test("waiting for '%s', the target exited with %d: %s\n", text,
                  child_finish(target)->status, scratch_read(target->errors_path, NULL));
}

char **output_lines(const char *program)
{
    char *rest = g_strchomp(scratch_keep(g_strdup(run(program)->output)));
    GPtrArray *lines = g_ptr_array_new();
    for (char *line; (line = strsep(&rest, "\n"));)
        g_ptr_array_add(lines, line);
    g_ptr_array_add(lines, NULL);
    return scratch_keep(g_ptr_array_free(lines, false));
}
