/* Adds what a recording defines (modules, locations, stacks, calls and objects) to a profile's
 * tables, and translates the recording's numbers into rows. */
#pragma once

#include "symbolize/profile/profile.h"

struct definition_map;

/* With `merges`, equal definitions become one row. That takes an index, which a profile can do
 * without if it is only read through a row_copier. */
struct definition_map *definition_map_create(struct profile *profile, bool merges);
void definition_map_destroy(struct definition_map *map);

/* Takes valid records. A start record begins a new numbering. */
void definition_map_add(struct definition_map *map, const struct record *record);

/* For a map that does not merge, at a RECORD_FORGET: later definitions go to another profile. */
void definition_map_move(struct definition_map *map, struct profile *profile);

/* A number that is unknown or forgotten counts as 0. That is row 0, but [truncated] for a stack. */
uint32_t definition_map_row(const struct definition_map *map, enum record_type type,
                            uint64_t number);
