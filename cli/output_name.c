#include "cli/output_name.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/command_line.h"
#include "lib/base/printable.h"
#include "lib/base/privileges.h"
#include "lib/record/rotation/store.h"
#include "rank.h"
#include "report.h"

static const char FIELDS[] = "hpr";

static int own_rank(void)
{
    return rank_in_environment(environ);
}

const char *output_name_default(void)
{
    return own_rank() == NO_RANK ? DEFAULT_RECORDING : "stopframe-rank%r.rec";
}

bool is_later_rank(void)
{
    return own_rank() > 0;
}

/* Appends the text up to the next field, and returns that field's letter; 0 at the end. A percent
 * sign that no letter follows is just that. */
static char next_field(const char **pattern, GString *text)
{
    for (const char *rest = *pattern; *rest; rest++) {
        if (rest[0] == '%' && g_ascii_isalpha(rest[1])) {
            *pattern = rest + 2;
            return rest[1];
        }
        rest += rest[0] == '%' && rest[1] == '%';
        g_string_append_c(text, *rest);
    }
    return 0;
}

void output_name_take(const char *option, const char *pattern, void *place)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *rest = pattern;
    char field = next_field(&rest, text);
    while (field && strchr(FIELDS, field))
        field = next_field(&rest, text);
    if (field)
        command_misuse("%s knows %%r (rank), %%h (host), %%p (process id) and %%%%, but not %%%c",
                       option, field);
    *(const char **)place = pattern;
}

bool promises_other_format(const char *path)
{
    return g_regex_match_simple("\\.(gz|pdf|png)$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

void output_name_check(const char *name)
{
    if (!*name)
        command_misuse("--output was given no file name");
    if (report_path_implies_format(name) || promises_other_format(name))
        command_misuse("-o saves a recording, which %s does not sound like; name it NAME.rec, and "
                       "make a report of that with 'stopframe report NAME.rec -o OUT'",
                       name);
}

/* One stopframe on each node has a rank of its own, in another job than its targets. */
static int target_rank(const struct sampler_options *target)
{
    int lowest = NO_RANK;
    privileges_raise();
    for (unsigned index = 0; index < target->pid_count; index++) {
        int rank = rank_of_process(target->pids[index]);
        if (rank != NO_RANK && (lowest == NO_RANK || rank < lowest))
            lowest = rank;
    }
    privileges_lower();
    return lowest == NO_RANK ? own_rank() : lowest;
}

static bool append_field(GString *text, char field, pid_t pid, int rank)
{
    if (field == 'h') {
        g_autofree char *host = g_strdelimit(g_strdup(g_get_host_name()), "/", '_');
        g_string_append(text, host);
        return true;
    }
    g_string_append_printf(text, "%d", field == 'r' ? rank : pid);
    return field != 'r' || rank != NO_RANK;
}

static bool fill(const char **name, pid_t pid, int rank, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *rest = *name;
    for (char field; (field = next_field(&rest, text));)
        if (!append_field(text, field, pid, rank))
            return fail(error,
                        "%s needs a rank, and no launcher has given one to stopframe or its "
                        "target; start it as in 'mpirun stopframe ...', or leave out %%r",
                        *name);
    *name = g_intern_string(text->str);
    return true;
}

/* The file is made before a command is launched, so there the id is our own. */
bool output_name_fill(const char **name, const struct sampler_options *target, GError **error)
{
    return !*name || fill(name, target->pid_count ? target->pids[0] : getpid(),
                          strstr(*name, "%r") ? target_rank(target) : NO_RANK, error);
}

bool output_name_fill_for(const char **name, const struct record_process *process, GError **error)
{
    return !*name || fill(name, (pid_t)process->pid, (int)process->rank_plus_one - 1, error);
}

char *output_name_wildcard(const char *pattern, bool is_series)
{
    g_autoptr(GString) words = g_string_new(*pattern == '-' ? "./" : "");
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned fields = 0;
    for (bool more = true; more; g_string_truncate(text, 0)) {
        more = next_field(&pattern, text) != 0;
        g_autofree char *quoted =
            is_series && !more ? rotated_files_pattern(text->str) : shell_word(text->str);
        const char *piece = g_str_has_prefix(quoted, "''") ? quoted + strlen("''") : quoted;
        g_string_append_printf(words, "%s%s", piece, more ? "*" : "");
        fields += more;
    }
    return fields && own_rank() != NO_RANK ? g_strdup(words->str) : NULL;
}
