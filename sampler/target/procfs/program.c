#include "sampler/target/procfs/program.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/base/prefix.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    KERNEL_NAME_BYTES = 15,
    MAX_ARGUMENTS = 1024,
};

/* How to find the script among a program's arguments. Each list has spaces around its words. */
struct interpreter_syntax {
    const char *names;       /* less any version */
    const char *with_value;  /* options that take a value */
    const char *inline_code; /* options with which there is no script */
    const char *with_script; /* options whose value is the script or the module */
    const char *flags;       /* letters that more options may follow in one word, as in `sh -ec` */
    bool needs_option;       /* an operand is no script */
};

static const struct interpreter_syntax interpreters[] = {
    {" python pypy ", " -W -X --check-hash-based-pycs ", " -c ", " -m ",
     .flags = "bBdEiIOPqRsSuvx"},
    {" sh ash dash bash ksh mksh zsh fish csh tcsh ", " -o +o -O +O --rcfile --init-file ",
     " -c -s --command ", "", .flags = "abBCeEfhHiklmnpPrtTuvx"},
    {" perl ", " -I ", " -e -E ", "", .flags = "01234567acflnpsStTuUwWX"},
    {" ruby ", " -I -r -C -E ", " -e ", "", .flags = "01234567acdlnpsSvw"},
    {" node nodejs ", " -r --require --import --loader -C --conditions ", " -e -p --eval --print ",
     "", .flags = ""},
    {" lua luajit ", " -l ", " -e ", "", .flags = ""},
    {" php ", " -c -d -S -t ", " -r ", " -f ", .flags = "nq"},
    {" tclsh wish ", " -encoding ", "", "", .flags = ""},
    {" awk gawk mawk nawk ", " -v -F ", "", " -f ", .flags = "", .needs_option = true},
    {" java ",
     " -cp -classpath --class-path -p --module-path --add-modules --add-opens "
     "--add-exports --add-reads --patch-module --source ",
     "", " -jar -m --module ", .flags = ""},
};

static const struct interpreter_syntax loader_syntax = {
    "",
    " --library-path --preload --audit --argv0 --inhibit-rpath --glibc-hwcaps-mask "
    "--glibc-hwcaps-prepend ",
    "", "", .flags = ""};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_listed(const char *list, const char *word)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return !strchr(word, ' ') && strstr(list, spaced);
}

/* The option in a word, after any flags. Free it with g_free. The rest of the word is its value. */
static char *split_option(const struct interpreter_syntax *syntax, const char *word,
                          const char **value)
{
    bool is_long = word[1] == '-' || is_listed(syntax->with_value, word) ||
                   is_listed(syntax->with_script, word);
    const char *start = word + 1 + (is_long ? 0 : strspn(word + 1, syntax->flags));
    size_t length = is_long ? strcspn(start, "=") : *start != '\0';
    *value = start + length + (is_long && start[length] == '=');
    return g_strdup_printf("%c%.*s", *word, (int)length, start);
}

/* The script, in a list that starts with the interpreter. NULL if there is none. */
static const char *find_script(const struct interpreter_syntax *syntax, char *const *argument)
{
    while (*argument && *++argument && !g_str_equal(*argument, "-")) {
        if (g_str_equal(*argument, "--"))
            return argument[1];
        if (!strchr("-+@", **argument))
            return syntax->needs_option ? NULL : *argument;
        const char *value = "";
        g_autofree char *option = **argument ? split_option(syntax, *argument, &value) : NULL;
        if (!option || is_listed(syntax->inline_code, option))
            return NULL;
        if (is_listed(syntax->with_script, option))
            return *value ? value : argument[1];
        argument += is_listed(syntax->with_value, option) && !*value;
    }
    return NULL;
}

static const struct interpreter_syntax *find_interpreter(const char *binary)
{
    g_autofree char *stem = g_strndup(binary, strcspn(binary, "0123456789"));
    for (size_t index = 0; index < G_N_ELEMENTS(interpreters); index++)
        if (is_listed(interpreters[index].names, stem))
            return &interpreters[index];
    return NULL;
}

bool is_library(const char *path)
{
    const char *name = base_name(path);
    return g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

bool is_loader(const char *path)
{
    static const char *const prefixes[] = {"ld-", "ld.so", "ld64.so", NULL};
    return starts_with_any(base_name(path), prefixes) && is_library(path);
}

bool is_interpreter_or_loader(const char *path)
{
    return find_interpreter(base_name(path)) || is_loader(path);
}

static char *without_deleted_mark(char *path)
{
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path;
}

char *procfs_executable(pid_t tid)
{
    return without_deleted_mark(procfs_read_link(tid, "exe") ?: g_strdup(""));
}

static char *find_loaded_program(pid_t tid)
{
    g_autofree char *text = procfs_read(tid, "maps", NULL);
    struct maps_entry entry;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!parse_maps_line(line, &entry) || !entry.executable || *entry.path != '/')
            continue;
        g_autofree char *name = without_deleted_mark(g_strdup(base_name(entry.path)));
        if (!is_library(name))
            return g_steal_pointer(&name);
    }
    return g_strdup("");
}

/* A script that was started with fexecve goes by its descriptor. */
static char *resolve_descriptor(pid_t tid, const char *argument)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/", NULL};
    g_autofree char *link =
        starts_with_any(argument, folders) ? g_strconcat("fd/", base_name(argument), NULL) : NULL;
    g_autofree char *path = link ? procfs_read_link(tid, link) : NULL;
    return path && *path == '/' ? without_deleted_mark(g_steal_pointer(&path)) : g_strdup(argument);
}

static char **read_arguments(pid_t tid)
{
    size_t length = 0;
    g_autofree char *text = procfs_read(tid, "cmdline", &length);
    while (length > 0 && text[length - 1] == '\0')
        length--;
    GPtrArray *words = g_ptr_array_new();
    for (size_t at = 0; at < length && words->len < MAX_ARGUMENTS; at += strlen(text + at) + 1)
        g_ptr_array_add(words, at ? resolve_descriptor(tid, text + at) : g_strdup(text));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

void process_names_read(struct process_names *names, pid_t tid, const char *name)
{
    *names = (struct process_names){g_strdup(name), procfs_executable(tid), read_arguments(tid),
                                    .loaded = NULL};
    names->loaded = is_loader(names->executable) ? find_loaded_program(tid) : g_strdup("");
}

void process_names_deinit(struct process_names *names)
{
    g_free(names->name);
    g_free(names->executable);
    g_strfreev(names->arguments);
    g_free(names->loaded);
}

/* Those of the program itself, without a dynamic loader's. */
static char *const *own_arguments(const struct process_names *names)
{
    char *const *all = names->arguments;
    const char *program = is_loader(names->executable) ? find_script(&loader_syntax, all) : NULL;
    while (program && *all != program)
        all++;
    return all;
}

/* Whether the kernel named the process after this file. */
static bool is_named_after(const struct process_names *names, const char *path)
{
    return *names->name && strncmp(base_name(path), names->name, KERNEL_NAME_BYTES) == 0;
}

static char *file_name(const char *path)
{
    const char *name = base_name(path);
    return g_strdup(g_str_has_prefix(path, "/memfd:") && name == path + 1 && name[strlen("memfd:")]
                        ? name + strlen("memfd:")
                        : name);
}

char *process_binary(const struct process_names *names)
{
    char *const *arguments = own_arguments(names);
    if (*names->loaded)
        return g_strdup(names->loaded);
    if (arguments != names->arguments ||
        (!*names->executable && *arguments && is_named_after(names, *arguments)))
        return file_name(*arguments);
    return *names->executable ? file_name(names->executable) : g_strdup(names->name);
}

/* For `#!` the kernel names the process after the script, and puts that after the interpreter and
 * its one option. */
static const char *find_started_script(const struct process_names *names, const char *binary)
{
    char *const *arguments = names->arguments;
    if (!arguments[0] || is_named_after(names, arguments[0]) || is_named_after(names, binary))
        return NULL;
    for (unsigned index = 1; index <= 2 && arguments[index]; index++)
        if (is_named_after(names, arguments[index]) && strchr(arguments[index], '/'))
            return arguments[index];
    return NULL;
}

char *process_program(const struct process_names *names)
{
    g_autofree char *binary = process_binary(names);
    const char *script = find_started_script(names, binary);
    const struct interpreter_syntax *syntax = find_interpreter(binary);
    if (syntax && !script)
        script = find_script(syntax, own_arguments(names));
    return script && *base_name(script) ? file_name(script) : g_steal_pointer(&binary);
}

bool process_has_title(const struct process_names *names)
{
    const char *first = names->arguments[0];
    if (!first || names->arguments[1] || !strchr(first, ' '))
        return false;
    /* It may be a path with a space. */
    return strstr(first, ": ") ||
           !(is_named_after(names, first) || g_str_has_suffix(names->executable, base_name(first)));
}

bool is_new_title(const char *arguments, const char *text)
{
    for (; *text; arguments++, text++)
        if (!*arguments || (*text != *arguments && !strchr(" xX*", *text)))
            return true;
    return false;
}

char *procfs_title(pid_t tid)
{
    char path[64], title[MAX_TITLE_BYTES + 1];
    g_snprintf(path, sizeof path, "/proc/%d/cmdline", tid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    wait_reason_set_memory(tid);
    ssize_t length = read(descriptor, title, MAX_TITLE_BYTES);
    wait_reason_set_memory(0);
    close(descriptor);
    if (length <= 0)
        return NULL;
    title[length] = '\0';
    for (char *end = title; (end = memchr(end, '\0', title + length - end));)
        *end = ' ';
    return g_strdup(g_strchomp(title));
}
