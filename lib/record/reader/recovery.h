/* Recovers a valid stream from the records that are left when frames of a recording are lost. See
 * "Damage" in stopframe-rec(5). Until something is lost, it only validates and forwards records. */
#pragma once

#include "lib/record/record.h"

struct recovery_status {
    bool follows_damage; /* the caller sets it when it skips bytes, and the next record clears it */
    bool saw_start, saw_end;
    bool lost_records;
    uint64_t lost_us; /* the recorded time that was in the lost frames */
};

struct recovery;

/* It keeps *status up to date, which starts zeroed. */
struct recovery *recovery_create(struct record_sink sink, struct recovery_status *status);
void recovery_destroy(struct recovery *recovery);

/* Whether a frame can be used, judging by its first record. */
bool recovery_can_use(const struct recovery *recovery, const struct record *first);

/* Whether frames are missing before the one that has this first record. */
bool recovery_misses_frames(const struct recovery *recovery, const struct record *first);

/* Takes each record of a usable frame. Fails if it breaks a rule that no loss can explain. */
bool recovery_add(struct recovery *recovery, const struct record *record, GError **error);
