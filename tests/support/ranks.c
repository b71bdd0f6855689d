#include "tests/support/ranks.h"

#include <stdlib.h>
#include <string.h>

enum {
    TICK_US = 10000
};

struct synthetic *rank_begin(const char *path, unsigned rank, unsigned late_ticks)
{
    struct synthetic *recording = scratch_keep(g_new0(struct synthetic, 1));
    recording->writer = recording_writer_create(path, NULL);
    assert_non_null(recording->writer);
    emit(recording, RECORD_START,
         .start = {.unix_time_us = 1700000000000000 + (uint64_t)late_ticks * TICK_US,
                   .interval_ns = UINT64_C(1000) * TICK_US,
                   .host = scratch_printf("node%u", rank / 2)});
    emit(recording, RECORD_PROCESS,
         .process = {1, 1000 + rank, .name = "app", .command = "app", .rank_plus_one = rank + 1});
    synthetic_thread(recording, "app");
    recording->module = emit(recording, RECORD_MODULE, .module = {.path = "/nowhere/app"});
    return recording;
}

/* A sample carries the time that led up to it, so each tick has one at either end. */
static void pass_tick(struct synthetic *recording, uint64_t stack, char manner)
{
    struct record_sample sample = {1, manner == '.' ? THREAD_SLEEPING : THREAD_RUNNING, stack};
    emit(recording, RECORD_SAMPLE, .sample = sample);
    synthetic_tick(recording, TICK_US);
    sample.cpu_us = manner ? 0 : TICK_US;
    sample.core_wait_us = manner == '?' ? TICK_US : 0;
    emit(recording, RECORD_SAMPLE, .sample = sample);
}

void rank_act(struct synthetic *recording, const char *script)
{
    g_auto(GStrv) steps = g_strsplit(script, " ", -1);
    for (char **step = steps; *step; step++) {
        char *count = strchr(*step, '=');
        *count++ = '\0';
        bool has_manner = **step == '.' || **step == '?';
        const char *names = *step + has_manner;
        uint64_t stack = *names ? synthetic_stack(recording, names) : 0;
        for (long ticks = strtol(count, NULL, 10); ticks > 0; ticks--)
            pass_tick(recording, stack, (char)(has_manner ? **step : '\0'));
    }
}

void record_rank(unsigned rank, const char *script)
{
    struct synthetic *recording = rank_begin(scratch_printf("rank%u.rec", rank), rank, 0);
    rank_act(recording, script);
    synthetic_end(recording);
}
