#include "cli/doctor_text.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/printable.h"

enum {
    LINE_COLUMNS = 80,
    FINDING_INDENT = 22,
    ADVICE_INDENT = 4,
    COMMAND_COLUMNS = 60,
};

static const char *const verdict_names[] = {
    [VERDICT_GOOD] = "ok", [VERDICT_LIMITED] = "note", [VERDICT_FATAL] = "FAIL"};
static const char *const table_names[] = {
    [EXTENT_NONE] = "no", [EXTENT_PARTIAL] = "partial", [EXTENT_FULL] = "yes"};
static const char *const symbol_names[] = {
    [EXTENT_NONE] = "no", [EXTENT_PARTIAL] = "exported", [EXTENT_FULL] = "yes"};

/* Fills lines with the words of text. The first begins with lead, and the others with spaces. */
static void print_wrapped(const char *lead, int indent, const char *text)
{
    g_autofree char *safe_text = printable(text);
    g_auto(GStrv) words = g_strsplit(safe_text, " ", -1);
    long column = printf("%-*s", indent, lead);
    for (char **word = words; *word; word++) {
        long width = g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + width > LINE_COLUMNS)
            column = printf("\n%*s", indent, "") - 1;
        else if (word != words)
            column += printf(" ");
        fputs(*word, stdout);
        column += width;
    }
    putchar('\n');
}

static void print_findings(const GArray *findings)
{
    for (unsigned index = 0; index < findings->len; index++) {
        const struct finding *finding = &g_array_index(findings, struct finding, index);
        g_autofree char *lead =
            g_strdup_printf("  %-4s  %s", verdict_names[finding->verdict], finding->subject);
        print_wrapped(lead, FINDING_INDENT, finding->text);
        if (finding->remedy)
            print_wrapped("          remedy:", FINDING_INDENT, finding->remedy);
    }
}

void doctor_print_machine(const GArray *findings)
{
    puts("This machine");
    print_findings(findings);
}

static void print_modules(const GArray *modules)
{
    const char *const row = "  %-8s %-9s %-11s %s\n";
    putchar('\n');
    printf(row, "unwind", "symbols", "debug info", "module");
    for (unsigned index = 0; index < modules->len; index++) {
        const struct module_health *module = &g_array_index(modules, struct module_health, index);
        g_autofree char *path = printable(module->path);
        if (module->readable)
            printf(row, table_names[module->unwind_tables], symbol_names[module->symbols],
                   module->debug_info ? "yes" : "no", path);
        else
            printf(row, "-", "-", "-", path);
    }
}

/* Each of these gives the word by which a module appears in one piece of advice, or NULL. */

static const char *file_name(const struct module_health *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

static const char *lacking_tables(const struct module_health *module)
{
    return module->readable && module->unwind_tables != EXTENT_FULL ? file_name(module) : NULL;
}

static const char *package_to_install(const struct module_health *module)
{
    return module->debug_package;
}

static const char *dbgsym_to_install(const struct module_health *module)
{
    return module->debug_package && strstr(module->debug_package, "-dbgsym") ? "" : NULL;
}

static const char *lacking_names(const struct module_health *module)
{
    bool lacking = module->readable && !module->debug_package && module->symbols != EXTENT_FULL;
    return lacking ? file_name(module) : NULL;
}

static const char *lacking_lines(const struct module_health *module)
{
    bool lacking = module->symbols == EXTENT_FULL && !module->debug_package && !module->debug_info;
    return lacking ? file_name(module) : NULL;
}

static const char *unreadable_file(const struct module_health *module)
{
    return !module->readable && module->path[0] == '/' ? file_name(module) : NULL;
}

static const char *generated_code(const struct module_health *module)
{
    return !module->readable && module->path[0] != '/' ? module->path : NULL;
}

static const struct advice {
    const char *(*word)(const struct module_health *module);
    const char *text; /* the words follow it */
} advice_table[] = {
    {lacking_tables, "For whole stacks, build with -fasynchronous-unwind-tables:"},
    {package_to_install, "For all names and lines: apt install"},
    {dbgsym_to_install, "The -dbgsym packages come from deb.debian.org/debian-debug or "
                        "ddebs.ubuntu.com, which must be among apt's sources."},
    {lacking_names, "For all names and lines, build with -g and do not strip, or install the "
                    "debug file of:"},
    {lacking_lines, "For lines and inlined calls, build with -g:"},
    {unreadable_file, "Deleted, replaced, unreadable or not ELF, and so without names; for a "
                      "deleted file, run stopframe as root or restart the process:"},
    {generated_code, "Code made at run time has no names, and is unwound by its frame pointers:"},
};

/* NULL if the advice concerns none of the modules. */
static char *compose(const struct advice *advice, const GArray *modules)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    GString *text = g_string_new(advice->text);
    for (unsigned index = 0; index < modules->len; index++) {
        const char *word = advice->word(&g_array_index(modules, struct module_health, index));
        if (word && g_hash_table_add(said, (char *)word) && *word)
            g_string_append_printf(text, " %s", word);
    }
    return g_string_free(text, g_hash_table_size(said) == 0);
}

static void print_advice(const GArray *modules)
{
    unsigned printed = 0;
    for (size_t index = 0; index < G_N_ELEMENTS(advice_table); index++) {
        g_autofree char *text = compose(&advice_table[index], modules);
        if (!text)
            continue;
        if (printed++ == 0)
            putchar('\n');
        print_wrapped("  *", ADVICE_INDENT, text);
    }
}

void doctor_print_process(const struct process_health *health)
{
    g_autofree char *command = printable(health->command);
    long length = g_utf8_strlen(command, -1);
    *g_utf8_offset_to_pointer(command, MIN(length, COMMAND_COLUMNS)) = '\0';
    printf("\nProcess %d%s%s%s\n", health->pid, length ? ": " : "", command,
           length > COMMAND_COLUMNS ? "..." : "");
    print_findings(health->findings);
    if (health->modules->len > 0)
        print_modules(health->modules);
    print_advice(health->modules);
}
