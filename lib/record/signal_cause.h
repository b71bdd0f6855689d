/* What the code of a signal in a core file says about why it was sent. */
#pragma once

#include "lib/record/record.h"

struct signal_cause {
    const char *name;    /* such as "SEGV_MAPERR"; empty if the code is not known */
    const char *meaning; /* such as "nothing is mapped there"; may be empty */
    bool has_address, has_sender;
};

struct signal_cause signal_cause_of(const struct record_core_file *core);
