#include "lib/elf/dwarf/unit_index.h"

#include <dwarf.h>
#include <stdbool.h>
#include <stdlib.h>

#include "lib/base/compare.h"
#include "lib/base/row_index.h"
#include "lib/elf/range_index.h"

enum {
    MAX_NESTING = 512
};

struct unit_index {
    GArray *scopes; /* in the order of the file */
    GArray *ranges;
};

enum die_kind {
    DIE_OTHER,
    DIE_BLOCK, /* may hold scopes without being one */
    DIE_QUALIFIER,
    DIE_CODE,
};

static enum die_kind kind_of(Dwarf_Die *die)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
        return DIE_CODE;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return DIE_QUALIFIER;
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return DIE_BLOCK;
    default:
        return DIE_OTHER;
    }
}

/* Parents are collected as row numbers, because the array of scopes moves while it grows. */
static void add_children(struct unit_index *index, GArray *parents, Dwarf_Die *outer,
                         uint32_t parent, unsigned nesting)
{
    Dwarf_Die die;
    if (nesting > MAX_NESTING || dwarf_child(outer, &die) != 0)
        return;
    do {
        enum die_kind kind = kind_of(&die);
        uint32_t row = parent;
        if (kind == DIE_QUALIFIER || kind == DIE_CODE) {
            row = rows_append(index->scopes, &(struct scope){.die = die});
            rows_append(parents, &parent);
        }
        if (kind == DIE_CODE)
            range_index_add_die(index->ranges, &die, row);
        if (kind != DIE_OTHER)
            add_children(index, parents, &die, row, nesting + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static struct scope *scope_at(const struct unit_index *index, uint32_t row)
{
    return row ? &g_array_index(index->scopes, struct scope, row) : NULL;
}

struct unit_index *unit_index_create(Dwarf_Die *unit)
{
    struct unit_index *index = g_new(struct unit_index, 1);
    index->scopes = rows_create(sizeof(struct scope));
    index->ranges = range_index_create();
    g_autoptr(GArray) parents = rows_create(sizeof(uint32_t));
    add_children(index, parents, unit, 0, 0);
    for (uint32_t row = 1; row < parents->len; row++)
        scope_at(index, row)->parent = scope_at(index, g_array_index(parents, uint32_t, row));
    range_index_sort(index->ranges);
    return index;
}

void unit_index_destroy(struct unit_index *index)
{
    g_array_unref(index->scopes);
    g_array_unref(index->ranges);
    g_free(index);
}

struct scope *unit_index_at_address(const struct unit_index *index, uint64_t address)
{
    return scope_at(index, range_index_find(index->ranges, address));
}

static int compare_die_to_scope(const void *die, const void *scope)
{
    return COMPARE((uintptr_t)((const Dwarf_Die *)die)->addr,
                   (uintptr_t)((const struct scope *)scope)->die.addr);
}

struct scope *unit_index_at_die(const struct unit_index *index, const Dwarf_Die *die)
{
    return bsearch(die, index->scopes->data, index->scopes->len, sizeof(struct scope),
                   compare_die_to_scope);
}
