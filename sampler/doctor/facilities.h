/* Checks the system calls and procfs files that sampling uses besides ptrace and process_vm_readv,
 * by trying each on this process. */
#pragma once

#include "sampler/access/facts.h"
#include "sampler/doctor/findings.h"

/* Adds a finding for each one that is missing, and one for all the others. */
void facilities_check(GArray *findings, const struct own_facts *own);
