/* The two x86 architectures. They share the other files of this folder. */
#pragma once

#include "lib/arch/architecture.h"

extern const struct architecture architecture_x86_64, architecture_i386;
