/* An executable or a library that a target has mapped, with its functions and its call-frame
 * tables. Addresses are the module's own. Most tables are read on first use. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/arch/architecture.h"
#include "lib/elf/go/table.h"
#include "lib/elf/symbols/symbol_table.h"

enum {
    MAX_FINGERPRINT_BYTES = 2048
};

struct module {
    enum module_kind kind;
    char *path;
    uint64_t number; /* in the recording; 0 until it is recorded */

    /* The rest is zero for MODULE_ANONYMOUS. */
    struct elf_file *file;
    const struct architecture *architecture;
    Dwarf_CFI *eh_frame; /* or NULL */
    /* A copy of the build ID, or else of the file's start, with the address at which it is loaded.
     * Comparing it with a process's memory tells whether the module is still mapped. */
    struct memory_range fingerprint;
    bool has_build_id;
    bool lacks_code;   /* only its headers are known */
    bool needs_helper; /* its path is on FUSE, so it is looked up through helper_process_call */
    pid_t opened_for;  /* the process through whose mounts the file was opened, or 0 */
    GArray *unsaved;   /* addresses whose lines are yet to be recorded; NULL if it has no lines */
    /* What the unwinder has cached about the module. It is destroyed together with the module. */
    void *user_data;
    GDestroyNotify destroy_user_data;

    /* Only for module.c, which reads each on first use: */
    bool sought_debug_file, sought_debug_frame, sought_lines, sought_go_table;
    struct elf_file *debug_file;
    struct elf_file *frame_table; /* from bare_frame_table_open */
    const struct elf_file *debug_frame_file;
    Dwarf *debug_frame_owner;
    GArray *ranges; /* from function_ranges_read */
    struct symbol_table *symbols;
    struct go_table *go_table;
};

/* Takes over the file. The module is anonymous if that is NULL, or for another architecture. */
struct module *module_create(enum module_kind kind, const char *path, struct elf_file *file);
void module_destroy(struct module *module);

/* Its texts are the module's. */
struct record_module module_identity(const struct module *module);

/* Adds a sampled address to the unsaved ones, if the module's lines could be lost with its file. */
void module_note_address(struct module *module, uint64_t address);

/* As elf_file_has_changed. Call it before reading the file, because it also tells the watchdog
 * which file to name if the read hangs. */
bool module_file_has_changed(const struct module *module);

/* The same, but also true if its debug file has changed. */
bool module_tables_have_changed(const struct module *module);

/* Whether it keeps its file mapped, and so keeps the file's mount busy. */
bool module_holds_file(const struct module *module);

/* Whether it has released its file, which must be opened again before it is read. */
bool module_is_released(const struct module *module);

/* Looks its path up as a thread sees it, or for 0 as this process does. */
bool module_stat_path(const struct module *module, pid_t tid, struct stat *status);

/* The .debug_frame of its file or of its debug file, or NULL. It lives as long as the module. */
Dwarf_CFI *module_debug_frame(struct module *module);

/* Go's table of functions, or NULL. It lives as long as the module. */
const struct go_table *module_go_table(struct module *module);

/* The function around address. Its name is empty if only its bounds are known, and its size is 0
 * if not even those are. The name lives as long as the module. */
struct symbol module_function(struct module *module, uint64_t address);
