/* The list of supported architectures. */
#pragma once

#include "lib/arch/architecture.h"

/* It ends with NULL. */
extern const struct architecture *const architectures[];
