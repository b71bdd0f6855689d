/* The 64-bit ARM architecture. */
#pragma once

#include "lib/arch/aarch64/registers.h"
#include "lib/arch/architecture.h"

extern const struct architecture architecture_aarch64;
