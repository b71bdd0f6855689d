/* See lib/elf/segments.h. */
#pragma once

#include "lib/elf/segments.h"
