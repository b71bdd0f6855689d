/* What the numbers in a live stream of records stand for. Like the sampler, it forgets old stacks,
 * locations and objects, so that it grows with the target's code and not with time. */
#pragma once

#include "lib/record/record.h"

/* Functions of one name in one module are one. Row 0 means none. */
enum {
    LIVE_TRUNCATED = 1,
    LIVE_UNSAMPLED,
};

struct live_function {
    const char *name; /* demangled; not yet printable */
    const char *module;
};

struct glossary;

struct glossary *glossary_create(void);
void glossary_destroy(struct glossary *glossary);

void glossary_add(struct glossary *glossary, const struct record *record);

uint32_t glossary_function_count(const struct glossary *glossary);
struct live_function glossary_function(const struct glossary *glossary, uint32_t function);

/* The functions of a stack as uint32_t, innermost first. There is at least one. */
GBytes *glossary_path(const struct glossary *glossary, uint64_t number);

/* Such as "read /etc/passwd", or empty outside a system call. Free it with g_free. */
char *glossary_call(const struct glossary *glossary, const struct record_sample *sample);
