/* The fields of each record that hold the number of another, for those who renumber a stream. A
 * stack's caller is not among them, as it is a distance. */
#pragma once

#include <stddef.h>

#include "lib/record/record.h"

struct reference {
    enum record_type type; /* of what it numbers; 0 ends a list */
    size_t offset;         /* in struct record */
};

enum {
    RECORD_MAX_REFERENCES = 5
};

// clang-format off
#define TO(type, member) {RECORD_##type, offsetof(struct record, member)}
// clang-format on

static const struct reference record_references[RECORD_TYPE_LIMIT][RECORD_MAX_REFERENCES + 1] = {
    [RECORD_PROCESS] = {TO(PROCESS, process.process), TO(PROCESS, process.parent)},
    [RECORD_PROCESS_CPU] = {TO(PROCESS, process_cpu.process)},
    [RECORD_PROCESS_END] = {TO(PROCESS, process_end.process)},
    [RECORD_THREAD] = {TO(THREAD, thread.thread), TO(PROCESS, thread.process)},
    [RECORD_THREAD_END] = {TO(THREAD, thread_end.thread)},
    [RECORD_MAPPING] = {TO(MODULE, mapping.module), TO(PROCESS, mapping.process)},
    [RECORD_UNMAPPING] = {TO(PROCESS, unmapping.process)},
    [RECORD_FUNCTION] = {TO(MODULE, function.module)},
    [RECORD_LOCATION] = {TO(MODULE, location.module), TO(FUNCTION, location.function)},
    [RECORD_STACK] = {TO(LOCATION, stack.location)},
    [RECORD_OBJECT] = {TO(MODULE, object.module), TO(PROCESS, object.process)},
    [RECORD_SAMPLE] = {TO(STACK, sample.stack), TO(CALL, sample.call), TO(OBJECT, sample.object),
                       TO(LOCATION, sample.wchan), TO(THREAD, sample.thread)},
    [RECORD_LOCK] = {TO(PROCESS, lock.process), TO(THREAD, lock.holder)},
    [RECORD_CGROUP] = {TO(PROCESS, cgroup.process)},
};

#undef TO

static inline uint64_t *reference_field(struct record *record, const struct reference *reference)
{
    return (uint64_t *)(void *)((char *)record + reference->offset);
}

/* Whether records of this type are numbered by their order. */
static inline bool is_definition(enum record_type type)
{
    return type == RECORD_MODULE || (type >= RECORD_FUNCTION && type <= RECORD_OBJECT);
}
