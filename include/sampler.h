/* Samples a live process into a stream of records. The stopping is done by a tracer process that
 * sampler_start forks, so the caller may be slow, suspended or killed without holding the target.
 *
 * Part of sampler/. */
#pragma once

#include "sampler_options.h"
#include "sampler_outcome.h"

struct sampler_status {
    pid_t command_pid;
    bool paused;
    bool recording_ended; /* RECORD_END has been delivered */
    bool finished;        /* nothing more will come */
    enum end_reason end_reason;
    enum command_fate fate;
    int exit_status;          /* with FATE_EXITED, as a shell gives it */
    bool waited_for_children; /* a thread was seen doing so, under no_children */
    struct survivors survivors;
    char *lost_access; /* why stacks are missing, as a message; NULL if none are */
    char *obstacle;    /* a file that has been keeping the samples waiting for seconds, or NULL */
    struct sampler_shortfall shortfall;
    GError *failure; /* with END_FAILURE */
};

struct sampler;

/* Tells, without touching it, whether the target can be sampled. A command that cannot be run gives
 * the code ENOENT or EACCES. It corrects any of the pids that names a thread. It fails as
 * file_probe does if a program's file hangs. */
bool sampler_check(struct sampler_options *options, GError **error);

/* The part of that which tells whether a command can be run. */
bool sampler_check_command(const char *name, GError **error);

/* The caller must have no other threads, and SIGPIPE blocked or ignored. If exec of the command
 * fails, the error's code is its errno; other failures have the code 0. It limits the caller to
 * ROLE_UNWINDER, so open outputs first. The sink and the log run on the caller's thread, with
 * privileges lowered. */
struct sampler *sampler_start(const struct sampler_options *options, struct record_sink sink,
                              GError **error);

/* Abandons the tracer if it has not finished. It then releases the target and exits by itself. */
void sampler_destroy(struct sampler *sampler);

/* Readable when the tracer has sent something. */
int sampler_descriptor(const struct sampler *sampler);

/* Delivers some of what has arrived to the sink. If nothing has, it waits that long, or until a
 * signal. It takes at most a tenth of a second more, whatever the target's files do. Call it
 * several times a second in any case: once the recording should end, it gives up on a file or a
 * tracer that hangs. */
void sampler_pump(struct sampler *sampler, int64_t timeout_us);

/* Asks for a pause, or for its end. The sink is told when either has happened. */
void sampler_request_pause(struct sampler *sampler, bool paused);

/* Asks for a pause that never ends, and in which the duration runs on. A launched command is then
 * ended at the duration as usual. */
void sampler_request_retirement(struct sampler *sampler);

/* Asks for the recording to end. Keep pumping until it has finished. */
void sampler_request_end(struct sampler *sampler);

const struct sampler_status *sampler_status(const struct sampler *sampler);
