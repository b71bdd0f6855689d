/* Programs that a test starts, in a scratch directory of the test's own. Everything here ends the
 * test on failure, and everything returned lives until the test's teardown. */
#pragma once

#include <sys/types.h>

#include "tests/support/testing.h"

#define STOPFRAME (BUILD_DIRECTORY "/stopframe")
#define TARGET(name) (BUILD_DIRECTORY "/tests/targets/" name)
/* AND_32_BIT follows the last of a list of targets, and adds the 32-bit build of one, if any. */
#ifdef __x86_64__
#define BY_ARCHITECTURE(x86_64, aarch64) x86_64
#define AND_32_BIT(name) , TARGET(name "-32")
#else
#define BY_ARCHITECTURE(x86_64, aarch64) aarch64
#define AND_32_BIT(name)
#endif
#define LOADER BY_ARCHITECTURE("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1")
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A test that runs in a new, empty directory. Children still alive at its end are killed. */
#define scratch_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

/* Hands memory from g_malloc to the teardown, and returns it. */
void *scratch_keep(void *memory);
G_GNUC_PRINTF(1, 2) const char *scratch_printf(const char *format, ...);

/* A file's contents, with a zero byte after them. length may be NULL. */
const char *scratch_read(const char *path, size_t *length);

/* Waits until a condition holds, looking every millisecond, for at most $PATIENCE seconds. */
#define await(condition)                                                                           \
    for (int64_t deadline_us = await_deadline_us(); !(condition);)                                 \
    await_pause(deadline_us, #condition)
int64_t await_deadline_us(void);
void await_pause(int64_t deadline_us, const char *condition);

struct child {
    pid_t pid;
    const char *pid_text;
    int input; /* writes to its standard input */
    const char *output_path;
    const char *errors_path;
    /* Once it has finished: */
    int status; /* as a shell gives it */
    const char *output;
    const char *errors;
};

/* Starts a program, found in PATH, as the leader of a new process group. */
struct child *child_start(const char *const *arguments);

/* Writes text to the child's standard input. */
void child_send(const struct child *child, const char *text);

/* Waits until the child's standard output holds text, and returns all of that output so far. */
const char *child_await_output(struct child *child, const char *text);

/* Closes the child's standard input, and waits for it to exit. Returns the child. */
struct child *child_finish(struct child *child);

/* Finishes the child, and fails the test unless it exits with this status. */
struct child *child_expect(struct child *child, int status);

#define start(...) child_start(ARGUMENTS(__VA_ARGS__))
#define run_expecting(status, ...) child_expect(start(__VA_ARGS__), status)
#define run(...) run_expecting(0, __VA_ARGS__)

/* One list of arguments after another. Either may be NULL. */
const char *const *joined(const char *const *first, const char *const *second);
#define start_joined(first, second) child_start(joined(first, second))
