/* Tells the code that a linker kept from the code that it discarded or folded, whose debug info it
 * leaves in the file.
 *
 * Discarded code gets the address 0 or another that holds no code. But gold adds the offset within
 * the discarded section, and so does a range list that counts from a base. Such an address may be
 * that of real code. Folded code can have the address of the copy that was kept. */
#pragma once

#include <elfutils/libdw.h>

#include "lib/base/memory_range.h"
#include "lib/elf/elf_file.h"

struct kept_code;

/* lines is the file's .debug_line. The file must outlive the result. */
struct kept_code *kept_code_create(const struct elf_file *file, struct memory_range lines);
void kept_code_destroy(struct kept_code *kept);

/* Whether address is in an executable section. */
bool kept_code_holds(const struct kept_code *kept, uint64_t address);

/* Whether several line sequences, of any units, start at this address. */
bool kept_code_is_folded(const struct kept_code *kept, uint64_t start);

/* Adds the ranges of a unit or a function that describe kept code to a range index, and returns
 * whether there were any. claimed is a hash table, empty at first, through which a range goes only
 * to the first DIE that has it. */
bool kept_code_claim(const struct kept_code *kept, Dwarf_Die *die, GHashTable *claimed,
                     GArray *index, uint32_t value);
