#include "lib/arch/register_set.h"

static uint64_t get(const struct register_set *set, int slot)
{
    uint64_t value = 0;
    size_t bytes = set->architecture->word_bytes;
    memcpy(&value, set->bytes + slot * bytes, bytes);
    return value;
}

static int64_t get_signed(const struct register_set *set, int slot)
{
    uint64_t value = get(set, slot);
    return set->architecture->word_bytes == 4 ? (int32_t)value : (int64_t)value;
}

static void put(struct register_set *set, int slot, uint64_t value)
{
    size_t bytes = set->architecture->word_bytes;
    memcpy(set->bytes + slot * bytes, &value, bytes);
}

static int slot_of(const struct register_set *set, unsigned number)
{
    return set->architecture->register_slots[number];
}

uint64_t register_set_value(const struct register_set *set, unsigned number)
{
    return get(set, slot_of(set, number));
}

void register_set_put(struct register_set *set, unsigned number, uint64_t value)
{
    put(set, slot_of(set, number), value);
}

bool register_set_thread_pointer(const struct register_set *set, uint64_t *pointer)
{
    int slot = (int)set->architecture->thread_pointer_slot;
    if (slot != NO_SLOT)
        *pointer = get(set, slot);
    return slot != NO_SLOT;
}

struct registers register_set_for_unwinding(const struct register_set *set)
{
    struct registers registers = {0};
    for (unsigned number = 0; number < set->architecture->register_count; number++)
        registers_set(&registers, number, register_set_value(set, number));
    return registers;
}

struct raw_call register_set_call(const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    int slot = (int)architecture->call_number_slot;
    struct raw_call call = {.number = slot == NO_SLOT ? -1 : get_signed(set, slot)};
    for (unsigned index = 0; index < CALL_ARGUMENT_COUNT; index++)
        call.arguments[index] = register_set_value(set, architecture->argument_registers[index]);
    return call;
}

bool register_set_has_fault_flag(const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    return architecture->fault_flag && get_signed(set, architecture->call_number_slot) < 0 &&
           get(set, architecture->flags_slot) & architecture->fault_flag;
}

int64_t register_set_result(const struct register_set *set)
{
    return get_signed(set, slot_of(set, set->architecture->result_register));
}

void register_set_put_result(struct register_set *set, int64_t result)
{
    put(set, slot_of(set, set->architecture->result_register), result);
}

void register_set_finish_call(struct register_set *set, int64_t result)
{
    int pc = slot_of(set, set->architecture->pc);
    put(set, pc, get(set, pc) + set->architecture->call_instruction_bytes);
    register_set_put_result(set, result);
}

void register_set_repeat_call(struct register_set *set, int64_t number, const uint64_t *arguments)
{
    const struct architecture *architecture = set->architecture;
    int pc = slot_of(set, architecture->pc);
    put(set, pc, get(set, pc) - architecture->call_instruction_bytes);
    if (architecture->call_number_slot != NO_SLOT)
        put(set, architecture->call_number_slot, -1);
    put(set, slot_of(set, architecture->number_register), number);
    for (unsigned index = 0; index < CALL_ARGUMENT_COUNT; index++)
        put(set, slot_of(set, architecture->argument_registers[index]), arguments[index]);
}
