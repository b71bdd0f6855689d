/* Makes a valid stream of the records that are left when frames of a recording are lost. See
 * "Damage" in stopframe-rec(5). Until something is lost, it passes every record on as it is. */
#pragma once

#include "lib/record/record.h"

struct salvage;

struct salvage *salvage_create(struct record_sink sink);
void salvage_destroy(struct salvage *salvage);

/* The records that follow may not go on from those before. */
void salvage_note_damage(struct salvage *salvage);

/* Takes the first record of a frame, to tell whether the frame can be used. */
bool salvage_can_use(const struct salvage *salvage, const struct record *first);

/* Likewise, whether frames before it are lost. */
bool salvage_misses_frames(const struct salvage *salvage, const struct record *first);

/* Takes each record of such a frame. Fails if it breaks a rule that no loss can explain. */
bool salvage_add(struct salvage *salvage, const struct record *record, GError **error);

struct salvage_status {
    bool saw_start, saw_end;
    bool lost_records;
    uint64_t lost_us; /* between records that were passed on */
};

struct salvage_status salvage_status(const struct salvage *salvage);
