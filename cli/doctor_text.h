/* What `stopframe doctor` writes to standard output. */
#pragma once

#include "doctor.h"

void doctor_print_machine(const GArray *findings);

/* Its findings, its modules, and what would improve its profile. */
void doctor_print_process(const struct process_health *health);
