/* Where a Go runtime keeps its goroutines, and what they look like. No version is known by its
 * number. The variables are found in the code of functions that use them, and the fields in the
 * descriptions of types that every Go program has for its garbage collector and for reflection. */
#pragma once

#include "lib/arch/architecture.h"
#include "lib/elf/go/table.h"
#include "sampler/target/memory.h"

/* Of runtime.g. */
enum g_field {
    G_STACK_LOW,
    G_STACK_HIGH,
    G_SP,
    G_PC,
    G_LINK,
    G_SELF,
    G_SYSCALL_SP,
    G_SYSCALL_PC,
    G_STATUS,
    G_ID,
    G_WAIT_REASON,
    G_RUNS, /* counts, in one byte, the times that it has stopped running */
    G_THREAD,
    G_LOCKED_THREAD,
    G_CREATOR_PC,
    G_START_PC,
    G_FIELD_LIMIT,
};

/* Of runtime.sudog, which stands for a goroutine in the queue of a channel or a semaphore. */
enum waiter_field {
    WAITER_GOROUTINE,
    WAITER_SEMAPHORE,
    WAITER_CHANNEL,
    WAITER_FIELD_LIMIT,
};

enum {
    GO_MAX_STRUCT_BYTES = 1024,
    GO_MAX_NAME_BYTES = 64,
};

struct go_field {
    uint32_t offset;
    uint32_t bytes; /* at most those of a uint64_t */
};

struct go_layout {
    unsigned word_bytes;
    /* Addresses in the process: a slice of pointers to all runtime.g, and two arrays of strings. */
    uint64_t goroutines;
    uint64_t status_names, wait_reasons;
    struct go_field g[G_FIELD_LIMIT];
    struct go_field waiter[WAITER_FIELD_LIMIT];
    uint32_t g_bytes;          /* from its start, that hold those fields */
    uint64_t thread_id_offset; /* in runtime.m; 0 if it is not known */
};

/* False if the layout is not one that can be read, or the runtime has not started yet. bias is an
 * address in the process less the file's own. */
bool go_layout_find(struct go_layout *layout, const struct go_table *table, struct memory memory,
                    uint64_t bias);

/* Reads an element of an array of strings. False if it cannot, or if the string is too long. */
bool go_layout_read_name(const struct go_layout *layout, struct memory memory, uint64_t array,
                         unsigned index, char name[GO_MAX_NAME_BYTES]);

/* A field in a copy of its structure. */
static inline uint64_t go_field_value(const uint8_t *copy, struct go_field field)
{
    uint64_t value = 0;
    if (field.bytes == sizeof value) /* a constant size makes the copy one load */
        memcpy(&value, copy + field.offset, sizeof value);
    else
        memcpy(&value, copy + field.offset, field.bytes);
    return value;
}
