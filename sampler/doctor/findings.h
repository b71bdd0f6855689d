/* Lists of what the doctor found. */
#pragma once

#include "doctor.h"

GArray *findings_create(void);

/* remedy may be NULL, and is copied. subject must be a constant. */
G_GNUC_PRINTF(5, 6)
void findings_add(GArray *findings, const char *subject, enum verdict verdict, const char *remedy,
                  const char *format, ...);
