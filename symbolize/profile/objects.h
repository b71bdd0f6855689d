/* Completes what a profile says about waiting, once its code is named: the samples' causes, one
 * named object for each lock, and the holds. */
#pragma once

#include "symbolize/profile/hold_log.h"

void profile_settle_objects(struct profile *profile, struct hold_log *log);
