/* Parses a command's arguments by tables of options, each of which says where its value goes. argp
 * does the parsing, and writes the help. A process parses one command line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* For a choice whose default is settled after the parsing. */
#define NOT_CHOSEN G_MAXUINT

/* A table of these ends with {0}. */
struct command_option {
    const char *name;
    char letter;            /* or 0 */
    const char *value_name; /* NULL if it takes no value */
    const char *help;
    bool is_value_optional;
    /* At most one of these takes the value: */
    bool *flag;
    const char **text;
    int *count;         /* a whole number from 0 up */
    unsigned *positive; /* and one from 1 up */
    unsigned *choice;   /* an index into `choices`, which ends with NULL */
    const char *const *choices;
    void (*take)(const char *option, const char *value, void *place); /* option is "--NAME" */
    void *place;
    /* A row with only these begins a group. The help lists groups in the order of their numbers,
     * and several tables can add to one. */
    int group;
    const char *heading; /* or NULL */
};

struct command_line {
    const char *usage; /* these two as argp's args_doc and doc */
    const char *description;
    /* Takes an argument that is no option. If it is NULL, the parsing ends at the first one. */
    void (*take_operand)(const char *operand, void *context);
    void *context;
    GArray *options; /* starts as NULL */
};

/* Copies the table. */
void command_line_add(struct command_line *line, const struct command_option *table);

/* Adds -h and --help, parses in order, and frees the options. Exits on misuse and after help.
 * Returns the arguments that are left, or NULL. */
char **command_line_parse(struct command_line *line, int argc, char **argv);

/* Reports misuse, during the parsing or after it, and exits. */
G_GNUC_PRINTF(1, 2) G_GNUC_NORETURN void command_misuse(const char *format, ...);

/* The index of value among names, which ends with NULL. Anything else is misuse of the option. */
unsigned command_choose(const char *option, const char *value, const char *const *names);
