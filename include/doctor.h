/* Examines the machine and a process for what sampling needs. No process but a child of the
 * caller's own is ever stopped. Texts may come from a target, and are not yet printable.
 *
 * Part of sampler/doctor/. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum verdict {
    VERDICT_GOOD,
    VERDICT_LIMITED, /* sampling works, but not of everything or not at its best */
    VERDICT_FATAL,
};

struct finding {
    const char *subject;
    enum verdict verdict;
    char *text;
    char *remedy; /* or NULL */
};

/* An array of struct finding that owns the texts. The last is a self-test, which starts a sampler:
 * see sampler_start for its conditions and side effects. */
GArray *doctor_check_machine(void);

/* False where procfs has no syscall file, as under gVisor. Running threads still give stacks. */
bool doctor_can_read_sleepers(void);

enum extent {
    EXTENT_NONE,
    EXTENT_PARTIAL,
    EXTENT_FULL,
};

struct module_health {
    char *path;
    bool readable; /* false for code with no ELF file that can be opened; then nothing is known */
    enum extent unwind_tables;
    enum extent symbols; /* partial: only the exported ones */
    bool debug_info;
    char *debug_package; /* the package with its missing debug info, or NULL */
};

struct process_health {
    pid_t pid;
    char *command;
    GArray *findings; /* struct finding */
    GArray *modules;  /* struct module_health, the executable first; empty without permission */
};

struct process_health *doctor_check_process(pid_t pid);
void process_health_destroy(struct process_health *health);
