/* What tests see of recordings and of the processes involved. All of it needs a scratch_test. */
#pragma once

#include "sampling_counter.h"
#include "tests/support/child.h"

#define RECORDING "stopframe.rec"
/* On a noisy machine the budget would drop ticks, and leave a test too few samples. */
#define EVERY_TICK "--max-overhead", "100"

/* `stopframe report --format folded` in a mode: cpu, wall or wait. */
const char *folded_report(const char *path, const char *mode);

/* The microseconds of the folded stacks that match a regular expression; "" matches all. */
double folded_weight(const char *folded, const char *pattern);
double folded_share(const char *folded, const char *pattern);

struct recording_facts {
    struct sampling_totals totals;
    bool cut_off;
    enum end_reason end_reason;
    uint64_t user_us;
};

/* All zero for a file that is not a recording yet. */
struct recording_facts read_facts(const char *path);

/* Starts a target and waits until it says that it is ready. */
struct child *start_ready(const char *const *arguments);
#define start_target(...) start_ready(ARGUMENTS(__VA_ARGS__))

/* Starts `stopframe record -p` on a child, with further options. */
#define attach(target, ...) start(STOPFRAME, "record", "-p", (target)->pid_text, ##__VA_ARGS__)

/* Waits until the default recording holds that many ticks, or that many stops. */
void await_ticks(uint64_t ticks);
void await_stops(uint64_t stops);

/* Waits until the default recording has time, in a mode, on a stack that matches the pattern. */
void await_stack(const char *mode, const char *pattern);

/* Ends a recorder with SIGINT, and expects it to succeed. */
struct child *end_recorder(struct child *recorder);

/* The first child of a process, or 0: a recorder's tracer, or a tracer's launched command. */
pid_t first_child(pid_t parent);

/* How many threads are in one of these states, as letters of /proc/PID/stat. */
unsigned threads_in_state(pid_t pid, const char *states);
bool is_traced(pid_t pid);
bool is_alive(pid_t pid);

/* The number that follows a label in a text. */
double number_after(const char *text, const char *label);

/* Skips the test unless kernel stacks can be read, for --kernel or for a look before a stop. */
void require_kernel_stacks(void);

/* The index-th of the cores that the test may use, for taskset. Skips the test if it has too few.
 */
const char *core_number(unsigned index);
