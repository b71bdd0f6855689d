/* The names of system calls by number, with gaps. A machine's headers have only its own. */
#pragma once

#include "lib/arch/shared_calls.h"

extern const char *const aarch64_call_names[CALL_NUMBER_LIMIT];
