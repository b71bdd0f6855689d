/* The names of system calls by number, with gaps. A machine's headers have only its own. */
#pragma once

#include "lib/arch/shared_calls.h"

extern const char *const x86_64_call_names[CALL_NUMBER_LIMIT];
extern const char *const i386_call_names[CALL_NUMBER_LIMIT];
