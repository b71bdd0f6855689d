/* Completes what a profile says about waiting, once its code is named: the samples' causes, one
 * named object for each lock, and the holds. */
#pragma once

#include "symbolize/profile/lock_history.h"

void profile_complete_objects(struct profile *profile, struct lock_history *locks);
