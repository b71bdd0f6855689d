#include "sampler/unwind/runtimes/go/aarch64.h"

#include "lib/arch/aarch64/aarch64.h"

enum {
    WORD_BYTES = 8,
    G_REGISTER = 28,
    STACK_ALIGNMENT_BYTES = 16,
    M_CURG = 192, /* in the versions whose systemstack needs it */
    MIN_DEPTH_BYTES = 64,
    MAX_DEPTH_BYTES = 1 << 28,
    MAX_CANDIDATES = 12,
};

/* The start of a runtime.g. The compiler and cgo rely on it, and it is the same in all versions. */
struct g {
    uint64_t stack_low, stack_high, guard, system_guard, panic, defer, m;
    uint64_t sp, pc, self;
};

/* Only a thread's own two have a guard for the system's code. */
static bool is_goroutine(const struct g *g, uint64_t address)
{
    return g->self == address && g->system_guard == UINT64_MAX && g->m;
}

static struct left_stack find_by_register(const struct snapshot *snapshot, struct memory memory)
{
    uint64_t address = snapshot->registers.value[G_REGISTER];
    struct g own, user;
    if (!(snapshot->registers.known & REGISTER_BIT(G_REGISTER)) ||
        !memory_read_exactly(memory, address, &own, sizeof own))
        return (struct left_stack){0};
    uint64_t sp = snapshot->registers.value[AARCH64_SP];
    if (sp - own.stack_low > own.stack_high - own.stack_low)
        return (struct left_stack){0};
    if (is_goroutine(&own, address))
        return (struct left_stack){address, own.stack_high, 0};
    address = memory_read_u64(memory, own.m + M_CURG);
    return address && memory_read_exactly(memory, address, &user, sizeof user) &&
                   is_goroutine(&user, address) && user.m == own.m
               ? (struct left_stack){address, user.stack_high, user.sp}
               : (struct left_stack){0};
}

/* asmcgocall pushes the goroutine and the depth of its stack, near the top of the thread's own. */
static struct left_stack find_by_call_of_c(struct memory_range stack, struct memory memory)
{
    struct g candidates[MAX_CANDIDATES];
    struct iovec local[MAX_CANDIDATES], remote[MAX_CANDIDATES] = {0};
    uint64_t depths[MAX_CANDIDATES], pair[2];
    unsigned count = 0;
    for (uint64_t slot = (stack.address + stack.length) & -STACK_ALIGNMENT_BYTES;
         count < MAX_CANDIDATES &&
         memory_range_read(&stack, slot -= sizeof pair, pair, sizeof pair);) {
        if (pair[0] <= UINT32_MAX || (pair[0] | pair[1]) % STACK_ALIGNMENT_BYTES != 0 ||
            pair[1] < MIN_DEPTH_BYTES || pair[1] > MAX_DEPTH_BYTES ||
            pair[0] - stack.address < stack.length)
            continue;
        depths[count] = pair[1];
        local[count] = (struct iovec){&candidates[count], sizeof *candidates};
        remote[count++] = (struct iovec){(void *)pair[0], sizeof *candidates};
    }
    memory_read_pieces(memory, local, remote, count);
    for (unsigned index = 0; index < count; index++) {
        const struct g *g = &candidates[index];
        uint64_t address = (uint64_t)remote[index].iov_base;
        if (is_goroutine(g, address) && depths[index] <= g->stack_high - g->stack_low)
            return (struct left_stack){address, g->stack_high,
                                       g->sp == g->stack_high - depths[index] ? g->sp : 0};
    }
    return (struct left_stack){0};
}

struct left_stack go_aarch64_find_left_stack(const struct snapshot *snapshot, struct memory memory)
{
    unsigned count = snapshot_count_ranges(snapshot);
    if (snapshot->architecture->id != ARCHITECTURE_AARCH64 || count == 0)
        return (struct left_stack){0};
    struct left_stack left = find_by_register(snapshot, memory);
    return left.owner ? left : find_by_call_of_c(snapshot->ranges[count - 1], memory);
}

/* Moves on to the caller of a frame of that size at that stack pointer. */
static void leave_frame(struct cursor *cursor, uint64_t sp, uint64_t bytes, uint64_t pc)
{
    struct registers *registers = &cursor->registers;
    uint64_t fp;
    registers->known &= bytes ? 0 : REGISTER_BIT(AARCH64_FP);
    if (bytes && snapshot_read_word(cursor->snapshot, sp - WORD_BYTES, &fp))
        registers_set(registers, AARCH64_FP, fp);
    registers_set(registers, AARCH64_SP, sp + bytes);
    registers_set(registers, AARCH64_PC, pc);
}

/* The signal handler has pushed the link register, and put the interrupted address in it. */
static enum stack_end step_injected(struct cursor *cursor, uint64_t bytes)
{
    uint64_t sp = cursor_sp(cursor), pc = cursor->registers.value[AARCH64_LR], link;
    if (!bytes && !cursor_knows(cursor, AARCH64_LR))
        return cursor->interrupted ? STACK_UNKNOWN_REGISTER : STACK_NO_RULE;
    if ((bytes && !snapshot_read_word(cursor->snapshot, sp, &pc)) ||
        !snapshot_read_word(cursor->snapshot, sp + bytes, &link))
        return STACK_COPY_ENDED;
    leave_frame(cursor, sp, bytes, pc);
    registers_set(&cursor->registers, AARCH64_SP, sp + bytes + STACK_ALIGNMENT_BYTES);
    registers_set(&cursor->registers, AARCH64_LR, link);
    return STEPPED;
}

/* Where asmcgocall has left its stack, if the frame is that function's. Without a goroutine, it
 * pushes the stack pointer itself. */
static uint64_t sp_before_call_of_c(const struct cursor *cursor)
{
    const struct left_stack *left = &cursor->snapshot->left_stack;
    uint64_t goroutine, word;
    if (!snapshot_read_word(cursor->snapshot, cursor_sp(cursor), &goroutine) ||
        !snapshot_read_word(cursor->snapshot, cursor_sp(cursor) + WORD_BYTES, &word))
        return 0;
    if (!goroutine)
        return word == cursor_sp(cursor) + STACK_ALIGNMENT_BYTES ? word : 0;
    return goroutine == left->owner ? left->top - word : 0;
}

/* The function's frame is at one of a few places, and begins with a return from a call to it. */
static enum stack_end step_switch(struct cursor *cursor, uint64_t address, uint64_t bytes)
{
    const struct code *code = cursor->code;
    uint64_t entry = code->frame(code->context, address).entry, pc;
    const uint64_t places[] = {
        cursor_knows(cursor, AARCH64_FP) ? cursor_fp(cursor) + WORD_BYTES : 0,
        cursor_sp(cursor),
        sp_before_call_of_c(cursor),
        cursor->snapshot->left_stack.sp,
    };
    for (size_t index = 0; entry && index < G_N_ELEMENTS(places); index++) {
        if (!snapshot_read_word(cursor->snapshot, places[index], &pc) ||
            code->call_before(code->context, pc).target != entry ||
            !cursor_accept_sp(cursor, places[index] + bytes, true))
            continue;
        leave_frame(cursor, places[index], bytes, pc);
        return STEPPED;
    }
    if (!cursor_knows(cursor, AARCH64_FP))
        return STACK_UNKNOWN_REGISTER;
    *cursor->missed = cursor_fp(cursor);
    return STACK_NO_RULE;
}

bool go_aarch64_step(struct cursor *cursor, uint64_t address, enum stack_end *end)
{
    if (cursor->architecture->id != ARCHITECTURE_AARCH64)
        return false;
    struct rule rule = cursor->code->rule(cursor->code->context, address);
    if (rule.cfa_offset < 0)
        *end = STACK_NO_RULE;
    else if (rule.kind == RULE_INJECTED)
        *end = step_injected(cursor, rule.cfa_offset);
    else
        *end = step_switch(cursor, address, rule.cfa_offset);
    return true;
}
