/* Builds programs with the real toolchains, and makes up recordings of them. For scratch tests. */
#pragma once

#include "tests/support/synthetic.h"

/* Runs a shell script that must succeed, with $SOURCES and $TARGETS set to tests/targets in the
 * source tree and in the build. Returns its output. */
const char *shell(const char *script);

/* Skips the test unless each of these programs, which are separated by spaces, is in PATH. */
void require_programs(const char *programs);

/* A symbol's address, by nm. bytes may be NULL. */
uint64_t address_of(const char *path, const char *symbol, uint64_t *bytes);

/* Writes the default recording: a sample at every step-th byte of a range of the file, which is in
 * one function without a name if `grouped`, and otherwise in no known function. */
void record_range(const char *path, uint64_t address, uint64_t bytes, unsigned step, bool grouped);

const char *build_id_of(const char *path);

/* Skips the test unless the machine is that one, as uname names it. */
void require_architecture(const char *name);
void require_sve(void);
