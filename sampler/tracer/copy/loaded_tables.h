/* Finds the .eh_frame_hdr indexes in the memory of a 64-bit process. It opens no module's file. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct loaded_table {
    uint64_t code_start, code_end;
    uint64_t address; /* of the index */
    uint64_t entries; /* their address; 0 if there is no index that can be searched */
    uint64_t count;
};

/* A struct loaded_table for each executable mapping. */
GArray *loaded_tables_read(pid_t tid);

/* The table of the mapping that holds pc, or NULL. */
const struct loaded_table *loaded_tables_find(const GArray *tables, uint64_t pc);
