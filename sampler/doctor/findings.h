/* Lists of what the doctor found. */
#pragma once

#include "doctor.h"
#include "sampler/access/refusal.h"

GArray *findings_create(void);

/* remedy may be NULL, and is copied. subject must be a constant. */
G_GNUC_PRINTF(5, 6)
void findings_add(GArray *findings, const char *subject, enum verdict verdict, const char *remedy,
                  const char *format, ...);

/* Adds a fatal finding and frees the refusal. For NULL it adds nothing, and returns false. */
bool findings_add_refusal(GArray *findings, const char *subject, struct refusal *refusal);
