/* The registers of a stopped thread, in the layout of the kernel's NT_PRSTATUS. */
#pragma once

#include "lib/arch/architecture.h"

/* Results of a system call that the kernel acts on before the thread returns to user space. */
enum {
    RESULT_RESTART = -512,                /* ERESTARTSYS */
    RESULT_RESTART_UNLESS_HANDLED = -514, /* ERESTARTNOHAND */
    RESULT_RESTART_THROUGH_CALL = -516,   /* ERESTART_RESTARTBLOCK: go on in restart_syscall */
};

struct register_set {
    const struct architecture *architecture;
    uint8_t bytes[sizeof(uint64_t) * 2 * REGISTER_LIMIT];
};

/* The register that has this number in DWARF. */
uint64_t register_set_value(const struct register_set *set, unsigned number);
void register_set_put(struct register_set *set, unsigned number, uint64_t value);

/* Returns false, and leaves *pointer alone, if the set does not have it. */
bool register_set_thread_pointer(const struct register_set *set, uint64_t *pointer);

struct registers register_set_for_unwinding(const struct register_set *set);

/* The call that the thread is leaving. Its number is negative if there is none, or if the
 * set does not show it. */
struct raw_call register_set_call(const struct register_set *set);

/* Whether the thread may be returning from a fault. The architecture's was_interrupted decides. */
bool register_set_has_fault_flag(const struct register_set *set);

int64_t register_set_result(const struct register_set *set);
void register_set_put_result(struct register_set *set, int64_t result);

/* Moves a thread that is at a call's instruction past it, as if the call had given this result. */
void register_set_finish_call(struct register_set *set, int64_t result);

/* Sends a thread that is leaving a call back to that instruction, to make this call instead. */
void register_set_repeat_call(struct register_set *set, int64_t number, const uint64_t *arguments);
