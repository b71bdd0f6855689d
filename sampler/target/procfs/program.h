/* Which program a process really runs, and the title that it has given itself. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    MAX_TITLE_BYTES = 256
};

/* What procfs says of a process. Nothing is NULL, and what cannot be read is empty. */
struct process_names {
    char *name;       /* the kernel's, of at most 15 bytes */
    char *executable; /* the file's path, even if it is deleted */
    char **arguments;
    char *loaded; /* the base name of the file that a dynamic loader has mapped as its program */
};

/* tid is any live thread of the process. */
void process_names_read(struct process_names *names, pid_t tid, const char *name);
void process_names_deinit(struct process_names *names);

/* These two go by the file's name. */
bool is_library(const char *path);
bool is_loader(const char *path);

/* Whether only the arguments tell which program this executable runs. */
bool is_interpreter_or_loader(const char *path);

/* The rest return texts to be freed with g_free. */

/* The base name of the compiled program, however it was started. */
char *process_binary(const struct process_names *names);

/* The same, but for an interpreter the name of its script, module or main class, if it has one. */
char *process_program(const struct process_names *names);

/* Whether the process has written a title over its arguments, as far as one reading can tell. */
bool process_has_title(const struct process_names *names);

/* Whether a later reading is a title, and not the same arguments with parts blanked: by strtok or
 * dirname, or to hide a password. */
bool is_new_title(const char *arguments, const char *text);

/* The start of the arguments as ps(1) shows them, with one read. NULL if they cannot be read. */
char *procfs_title(pid_t tid);

/* The path of the executable, even if it is deleted. Empty if it cannot be read. */
char *procfs_executable(pid_t tid);
