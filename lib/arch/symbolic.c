#include "lib/arch/symbolic.h"

struct symbolic symbolic_plus(struct symbolic value, uint64_t offset)
{
    value.offset = (int64_t)((uint64_t)value.offset + offset);
    return value.kind == SYMBOLIC_SUM || value.kind == SYMBOLIC_CONSTANT ? value : SYMBOLIC_NONE;
}

void symbolic_init(struct symbolic_state *state, const struct architecture *architecture)
{
    *state = (struct symbolic_state){.architecture = architecture};
    for (unsigned number = 0; number < architecture->pc; number++)
        state->registers[number] = (struct symbolic){SYMBOLIC_SUM, number, 0};
}

/* Only the first stack pointer that cannot be computed gets a name. */
static struct symbolic name_new_sp(struct symbolic_state *state, struct symbolic source)
{
    if (state->has_new_sp)
        return SYMBOLIC_NONE;
    state->has_new_sp = true;
    state->new_sp_source = source;
    return (struct symbolic){SYMBOLIC_SUM, NEW_SP, 0};
}

void symbolic_set(struct symbolic_state *state, unsigned number, struct symbolic value)
{
    bool is_new_sp = number == state->architecture->sp && value.kind != SYMBOLIC_SUM;
    state->registers[number] = is_new_sp ? name_new_sp(state, value) : value;
}

static unsigned find_store(const struct symbolic_state *state, struct symbolic address)
{
    unsigned index = 0;
    while (index < state->store_count && (state->stores[index].address.number != address.number ||
                                          state->stores[index].address.offset != address.offset))
        index++;
    return index;
}

struct symbolic symbolic_load(const struct symbolic_state *state, struct symbolic address)
{
    if (address.kind != SYMBOLIC_SUM)
        return SYMBOLIC_NONE;
    unsigned index = find_store(state, address);
    if (index < state->store_count)
        return state->stores[index].value;
    address.kind = SYMBOLIC_WORD;
    return address;
}

/* Half of the room is kept for the stack, since a prologue may come after many other stores. */
static bool is_worth_keeping(const struct symbolic_state *state, struct symbolic address,
                             struct symbolic value)
{
    bool is_on_stack =
        symbolic_counts_from(state->registers[state->architecture->sp], address.number);
    return value.kind != SYMBOLIC_UNKNOWN && value.kind != SYMBOLIC_CONSTANT &&
           state->store_count < (is_on_stack ? SYMBOLIC_STORES : SYMBOLIC_STORES / 2);
}

void symbolic_store(struct symbolic_state *state, struct symbolic address, struct symbolic value)
{
    if (address.kind != SYMBOLIC_SUM)
        return;
    unsigned index = find_store(state, address);
    bool is_new = index == state->store_count;
    if (is_new && !is_worth_keeping(state, address, value))
        return;
    state->stores[index].address = address;
    state->stores[index].value = value;
    state->store_count += is_new;
}

void symbolic_call(struct symbolic_state *state)
{
    const struct architecture *architecture = state->architecture;
    for (unsigned number = 0; number < architecture->pc; number++)
        if (number != architecture->sp && !(architecture->callee_saved & REGISTER_BIT(number)))
            state->registers[number] = SYMBOLIC_NONE;
}
