/* Registers and memory as symbolic values, on which an architecture's emulator runs instructions to
 * learn what they do to the stack. */
#pragma once

#include "lib/arch/architecture.h"

enum {
    NEW_SP = REGISTER_LIMIT, /* a pseudo-register: the stack pointer once aligned or loaded */
    SYMBOLIC_STORES = 32,
};

struct symbolic {
    enum {
        SYMBOLIC_UNKNOWN,
        SYMBOLIC_SUM,      /* what the register held at the start, plus the offset */
        SYMBOLIC_WORD,     /* what memory held at the start, at that sum */
        SYMBOLIC_CONSTANT, /* the offset itself */
    } kind;
    unsigned number;
    int64_t offset;
};

#define SYMBOLIC_NONE ((struct symbolic){SYMBOLIC_UNKNOWN, 0, 0})

struct symbolic_state {
    const struct architecture *architecture;
    struct symbolic registers[REGISTER_LIMIT]; /* those whose numbers are below the pc's */
    struct {
        struct symbolic address, value;
    } stores[SYMBOLIC_STORES]; /* only the first few stores of known values */
    unsigned store_count;
    bool has_new_sp;
    struct symbolic new_sp_source; /* the word that it was loaded from, if that is known */
};

static inline struct symbolic symbolic_constant(uint64_t value)
{
    return (struct symbolic){.kind = SYMBOLIC_CONSTANT, .offset = (int64_t)value};
}

static inline bool symbolic_counts_from(struct symbolic value, unsigned number)
{
    return value.kind == SYMBOLIC_SUM && value.number == number;
}

static inline bool symbolic_is_original(struct symbolic value, unsigned number)
{
    return symbolic_counts_from(value, number) && value.offset == 0;
}

struct symbolic symbolic_plus(struct symbolic value, uint64_t offset);

void symbolic_init(struct symbolic_state *state, const struct architecture *architecture);
void symbolic_set(struct symbolic_state *state, unsigned number, struct symbolic value);
struct symbolic symbolic_load(const struct symbolic_state *state, struct symbolic address);
void symbolic_store(struct symbolic_state *state, struct symbolic address, struct symbolic value);

/* The effect of a call that returns, and follows the ABI. */
void symbolic_call(struct symbolic_state *state);
