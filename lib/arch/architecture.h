/* All that differs between the processors that a target may run on. No code outside lib/arch/ knows
 * a register, an instruction, a relocation type or the number of a system call.
 *
 * To add an architecture, define a struct architecture in a new folder beside x86/, and add it to
 * the list in architectures.c. Its number in recordings is an enum architecture_id. */
#pragma once

#include <poll.h>

#include "lib/arch/machine_code.h"
#include "lib/arch/raw_call.h"
#include "lib/arch/shared_calls.h"
#include "lib/record/record.h"

enum {
    NO_SLOT = -1,
    FAULT_CODE_BYTES = 4, /* of code are enough for any was_interrupted */
};

struct decoder;

struct architecture {
    enum architecture_id id;
    unsigned elf_machine;
    unsigned word_bytes;
    uint64_t tag_mask; /* the bits of a pointer to data that the processor ignores */
    /* That of struct snapshot, for the processes of this machine. NULL if nothing is ever signed.
     */
    uint64_t (*own_signature_mask)(void);

    /* Registers, numbered as in DWARF, and the calling convention. */
    unsigned register_count;
    unsigned sp, fp, pc;
    unsigned link_register; /* where a call puts the return address, or 0 if it pushes that */
    unsigned vector_granules_register; /* by which tables name that of struct snapshot, or 0 */
    uint64_t callee_saved;             /* a REGISTER_BIT for each */
    unsigned red_zone_bytes;           /* that a function may use below its stack pointer */
    unsigned stack_alignment_bytes;
    /* A frame pointer points at the saved frame pointer of the caller. The return address and the
     * CFA lie this many bytes above it. With a link register, a function may put that pair
     * anywhere in its frame, and the CFA lies at least that far above. */
    int fp_to_return_address, fp_to_cfa;
    /* The frame of a Go function that has lowered the stack pointer by so many bytes. */
    struct go_frame (*go_frame)(const struct architecture *architecture, uint64_t bytes);

    /* Where ptrace's NT_PRSTATUS register set keeps things, in words. See register_set.h. */
    size_t register_set_bytes;
    int8_t register_slots[REGISTER_LIMIT];
    int8_t call_number_slot;    /* or NO_SLOT */
    int8_t thread_pointer_slot; /* or NO_SLOT */
    int8_t flags_slot;
    /* What has no slot may be in a register set of its own, which ptrace and core files know by a
     * note type. Each is 0 if there is no such set. */
    struct {
        unsigned thread_pointer; /* in the first word */
        unsigned vector_length;  /* in bytes, in the low 16 bits of the second word */
        unsigned signature_mask; /* in the second word: see struct snapshot */
        unsigned call_number;    /* an int */
    } notes;
    /* Is set among the flags of a thread that is returning from a fault. 0 if nothing shows that.
     */
    uint64_t fault_flag;
    /* Whether an interrupt, and not a fault, has set that flag. The code starts at the pc. */
    bool (*was_interrupted)(struct memory_range code, const struct registers *registers);

    /* System calls. */
    uint8_t argument_registers[CALL_ARGUMENT_COUNT];
    uint8_t number_register, result_register;
    uint8_t call_instruction[4];
    unsigned call_instruction_bytes;
    const char *const *call_names; /* CALL_NUMBER_LIMIT of them, by number, with gaps */
    /* The kernel's entry function for a call is named entry_prefix and then the call's name. That
     * name starts with own_call_prefix, if not NULL, where the architecture has its own version. */
    const char *entry_prefix, *own_call_prefix;
    /* These two are NULL if the call's number has a slot. The first takes the value of the number
     * register. The second tells whether any of the code goes directly to an address. */
    enum call_place (*call_place)(struct memory_range code, uint64_t pc, uint64_t number);
    bool (*jumps_to)(struct memory_range code, uint64_t address);
    /* Makes a call that waits as poll does. Newer architectures have only ppoll. */
    struct raw_call (*poll_call)(const struct architecture *architecture, struct pollfd request,
                                 int64_t timeout_ms, struct call_memory *memory);

    /* Signal frames. At TRAMPOLINE_SIGNAL_RETURN, each register is saved this many words above the
     * stack pointer. */
    uint8_t signal_slots[REGISTER_LIMIT];
    /* Searches for the frame that the kernel pushes when it enters an alternate signal stack.
     * Returns the stack pointer of the code that the signal interrupted, or 0. */
    uint64_t (*find_interrupted_sp)(struct memory_range stack);

    /* Machine code. */
    int capstone_architecture, capstone_mode;
    unsigned instruction_bytes; /* or 0 if they differ in length */
    /* Recognizes the call that ends where the code ends. */
    struct call_site (*call_before)(struct memory_range code);
    /* Recognizes the trampoline that starts where the code starts. */
    enum trampoline (*trampoline)(struct memory_range code);
    /* Whether the code starts with an instruction that is there only to fault. */
    bool (*is_trap)(struct memory_range code);
    /* Adds each function_exit of a function to the array. NULL without a link register. */
    void (*find_exits)(struct memory_range function, GArray *exits);
    /* Measures the frame at an address, given the code of the whole function. */
    struct frame_size (*frame_size)(const struct architecture *architecture,
                                    struct memory_range function, uint64_t address);
    /* Returns false if the instructions do not show the layout. */
    bool (*analyze_frame)(const struct architecture *architecture, const struct frame_query *query,
                          struct frame_layout *frame);
    /* Decodes the first instruction of the code, and keeps its text in `texts`. Returns false if
     * the bytes are no instruction. */
    bool (*disassemble)(struct decoder *decoder, struct memory_range code, GStringChunk *texts,
                        struct instruction *instruction);
    /* Adds a uint64_t to the array for each address of data that the code reads, writes or takes.
     */
    void (*data_references)(struct decoder *decoder, struct memory_range code, GArray *addresses);

    /* Dynamic linking. */
    struct {
        unsigned jump_slot, global_data, indirect;
    } relocation_types;
    unsigned stub_alignment_bytes, usual_stub_bytes;
    /* Recognizes the stub that starts where the code starts. got is the address of the global
     * offset table, for stubs that count from there. */
    struct plt_stub (*decode_stub)(const struct architecture *architecture,
                                   struct memory_range code, uint64_t got);
    /* Adds a uint64_t to the array for each constant that the resolver of an indirect function,
     * from start to end, returns on some path. segment is the code around it. What it loads from
     * memory is not found. */
    void (*resolver_results)(struct decoder *decoder, struct memory_range segment, uint64_t start,
                             uint64_t end, GArray *results);
};

/* From the stack pointer at a function's first instruction to its CFA. */
static inline unsigned architecture_pushed_by_call(const struct architecture *architecture)
{
    return architecture->link_register ? 0 : architecture->word_bytes;
}

/* Returns -1 if the architecture has no such call. */
int64_t architecture_call_number(const struct architecture *architecture, const char *name);

/* The poll_call of any architecture that has poll itself. */
struct raw_call architecture_plain_poll(const struct architecture *architecture,
                                        struct pollfd request, int64_t timeout_ms,
                                        struct call_memory *memory);

/* That of a 64-bit architecture that has only ppoll. */
struct raw_call architecture_ppoll(const struct architecture *architecture, struct pollfd request,
                                   int64_t timeout_ms, struct call_memory *memory);
