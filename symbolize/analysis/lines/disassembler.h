/* The instructions of a profile's modules, from the files that were recorded. */
#pragma once

#include "lib/arch/machine_code.h"
#include "lib/elf/dwarf/debug_info.h"
#include "symbolize/profile/profile.h"

struct disassembler;
struct module_code;

/* Both arguments must outlive the result. Names go into the profile's pool. */
struct disassembler *disassembler_create(const struct profile *profile,
                                         const struct file_search *search);

/* Accepts NULL. */
void disassembler_destroy(struct disassembler *disassembler);

/* The code of a module, which lives as long as the disassembler. The error's code is ENOENT if its
 * file is not here. */
struct module_code *disassembler_open(struct disassembler *disassembler, uint32_t number,
                                      GError **error);

/* Returns false where the file has no code that can be decoded. The text lives as long as the
 * disassembler. */
bool code_decode(struct module_code *code, uint64_t address, struct instruction *instruction);

struct code_symbol {
    const char *name; /* demangled, or NULL if no symbol covers the address */
    uint64_t address;
    uint64_t bytes;
};

struct code_symbol code_symbol(struct module_code *code, uint64_t address);

/* The source frames at an address, as debug_info_find gives them. Valid until the next call. */
const GArray *code_frames(struct module_code *code, uint64_t address);
