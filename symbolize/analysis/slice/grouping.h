/* Puts each sample's stack on a root frame that names its thread or process. */
#pragma once

#include "slice.h"

/* Samples that are left out stay as they are. Fails only for stacks beyond limit_frames. */
bool group_samples(struct profile *profile, enum grouping grouping, GError **error);
