/* The C library takes LD_LIBRARY_PATH, TMPDIR and others out of the environment of a program that
 * has file capabilities. A command that the program launches must get them all the same. */
#pragma once

/* Makes the environment what exec was given. For a process that has no privilege left to protect.
 */
void environment_restore(void);
