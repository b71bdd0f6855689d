/* An executable or a library that a target has mapped, and what its file says about its code.
 * Addresses are the module's own. Tables are read on first use. */
#pragma once

#include "lib/elf/symbol_table.h"
#include "sampler/unwind/code.h"

enum {
    MAX_FINGERPRINT_BYTES = 2048
};

struct module {
    enum module_kind kind;
    char *path;
    struct elf_file *file; /* NULL for MODULE_ANONYMOUS */
    /* A copy of the build ID, or else of the file's start, and where it is loaded. It tells whether
     * the module is still there. */
    struct memory_range fingerprint;
    bool has_build_id;
    bool is_go;
    bool needs_helper; /* to look at its path */
    pid_t holder;      /* the process through whose mounts the file was opened; 0 if none */
    uint64_t number;   /* in the recording; 0 until it is recorded */
    struct module_tables *tables;
};

/* Takes over file. Without one that can be used, the module is anonymous. */
struct module *module_create(enum module_kind kind, const char *path, struct elf_file *file);
void module_destroy(struct module *module);

/* As elf_file_has_changed. Ask before reading the file, which is then blamed for a hang. */
bool module_file_has_changed(const struct module *module);

/* Whether it keeps its file's mount busy, and whether it has let go of the file for that reason. */
bool module_holds_file(const struct module *module);
bool module_is_released(const struct module *module);

/* What the rule points to lives as long as the module. */
struct rule module_rule(struct module *module, uint64_t address);

/* As in struct code. */
bool module_trace(struct module *module, uint64_t pc, bool follows_call,
                  struct traced_frame *frame);

struct function_frame module_frame(struct module *module, uint64_t address);

/* The function around address. Its name is empty if only its bounds are known, and its size is 0
 * if not even those are. The name lives as long as the module. */
struct symbol module_function(struct module *module, uint64_t address);
