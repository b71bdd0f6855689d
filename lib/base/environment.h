/* The C library takes LD_LIBRARY_PATH, TMPDIR and others out of the environment of a program that
 * has file capabilities. A command that the program launches must get them all the same. */
#pragma once

/* Restores the environment that exec was given. Call it only after dropping those capabilities. */
void environment_restore(void);
