/* A goroutine's stack has only Go's frames, even during a call from C back into Go. So it is walked
 * as the runtime walks it, by the sizes of frames in the table of functions. */
#include "sampler/unwind/runtimes/go/program.h"

#include "lib/base/prefix.h"
#include "lib/elf/segments.h"
#include "sampler/target/memory.h"

enum {
    MAX_STEPS = 1 << 16,
    MAX_FRAME_WORDS = 64,
    MAX_PARKING_FRAMES = 2, /* gopark, and goparkunlock where that is not inlined */
    FRAMES_TO_LOCK = 2,     /* from semacquire1, which package sync calls through a wrapper */
};

enum role {
    ROLE_NONE,
    ROLE_CHANNEL,   /* its first argument is the channel that it waits on */
    ROLE_SEMAPHORE, /* the same for a semaphore */
    ROLE_LOCK,      /* it waits on the semaphore that is at a known offset in its lock */
    ROLE_INJECTED,  /* a signal handler faked its call */
    ROLE_OUTERMOST,
};

/* The first GO_WAITING_FUNCTIONS are those that have an object. */
static const struct known_function {
    const char *name;
    enum role role;
    unsigned offset;
} known_functions[] = {
    {"runtime.chansend", ROLE_CHANNEL, 0},
    {"runtime.chanrecv", ROLE_CHANNEL, 0},
    {"runtime.semacquire1", ROLE_SEMAPHORE, 0},
    {"sync.(*Mutex).lockSlow", ROLE_LOCK, 4},
    {"internal/sync.(*Mutex).lockSlow", ROLE_LOCK, 4},
    {"sync.(*RWMutex).Lock", ROLE_LOCK, 8},
    {"sync.(*RWMutex).RLock", ROLE_LOCK, 12},
    {"runtime.asyncPreempt", ROLE_INJECTED, 0},
    {"runtime.sigpanic", ROLE_INJECTED, 0},
    {"runtime.sigpanic0", ROLE_INJECTED, 0},
    {"runtime.goexit", ROLE_OUTERMOST, 0},
    {NULL, ROLE_NONE, 0},
};

/* What the table says at one pc. */
struct step {
    bool is_known;
    bool is_entry;
    bool is_runtimes;
    bool starts_program; /* it is the runtime's, but begins a goroutine of the program */
    const struct known_function *function;
    struct go_frame frame;
};

struct go_program *go_program_create(const struct elf_file *file, struct memory memory,
                                     uint64_t bias)
{
    struct go_program program = {
        .architecture = elf_architecture(file), .bias = bias, .memory = memory};
    if (!go_table_init(&program.table, file) ||
        !go_layout_find(&program.layout, &program.table, memory, bias))
        return NULL;
    program.steps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    program.state_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_memdup2(&program, sizeof program);
}

void go_program_destroy(struct go_program *program)
{
    g_hash_table_unref(program->steps);
    g_hash_table_unref(program->state_names);
    g_free(program);
}

const char *go_program_state_name(struct go_program *program, const struct goroutine *goroutine)
{
    const struct go_layout *layout = &program->layout;
    unsigned reason = goroutine->status == GOROUTINE_WAITING ? goroutine->wait_reason : 0;
    unsigned index = reason ?: MIN(goroutine->status, UINT8_MAX);
    void *key = GUINT_TO_POINTER(2 * index + (reason > 0));
    char *known = g_hash_table_lookup(program->state_names, key), name[GO_MAX_NAME_BYTES];
    if (known)
        return known;
    uint64_t array = reason ? layout->wait_reasons : layout->status_names;
    if (!go_layout_read_name(layout, program->memory, array, index, name) || !*name)
        return "unknown";
    known = g_strdup(name);
    g_hash_table_insert(program->state_names, key, known);
    return known;
}

static struct step read_step(const struct go_program *program, uint64_t address)
{
    static const char *const runtime_packages[] = {"runtime.", "runtime/internal/", "internal/",
                                                   NULL};
    static const char *const program_starts[] = {"runtime.main", "runtime.corostart", NULL};
    struct go_function function = go_table_find(&program->table, address);
    struct step step = {.function = known_functions};
    int32_t bytes = go_function_frame_bytes(&program->table, &function, address);
    if (!function.name || bytes < 0)
        return (struct step){.function = &known_functions[G_N_ELEMENTS(known_functions) - 1]};
    step.is_known = true;
    step.is_entry = address == function.entry;
    step.is_runtimes = starts_with_any(function.name, runtime_packages);
    step.starts_program = g_strv_contains(program_starts, function.name);
    step.frame = program->architecture->go_frame(program->architecture, bytes);
    /* RLock is inlined. */
    const char *inner = go_function_position(&program->table, &function, address - 1).function;
    while (step.function->name && !g_str_equal(step.function->name, function.name) &&
           (step.function->role != ROLE_LOCK || g_strcmp0(step.function->name, inner) != 0))
        step.function++;
    return step;
}

/* The result is valid until the next call. */
static const struct step *find_step(struct go_program *program, uint64_t pc)
{
    struct step *known = g_hash_table_lookup(program->steps, (void *)pc);
    if (known)
        return known;
    if (g_hash_table_size(program->steps) >= MAX_STEPS)
        g_hash_table_remove_all(program->steps);
    struct step step = read_step(program, pc - program->bias);
    known = g_memdup2(&step, sizeof step);
    g_hash_table_insert(program->steps, (void *)pc, known);
    return known;
}

static bool read_word(const struct go_program *program, const struct memory_range *stack,
                      uint64_t address, uint64_t *word)
{
    *word = 0;
    return program->layout.word_bytes == sizeof *word
               ? memory_range_read(stack, address, word, sizeof *word)
               : memory_range_read(stack, address, word, sizeof(uint32_t));
}

/* The words of a frame that waits, with that of its first argument. */
struct frame_words {
    unsigned count;
    uint64_t words[MAX_FRAME_WORDS];
};

/* A bit for each word that has this value. */
static uint64_t find_words(const struct frame_words *frame, uint64_t value)
{
    uint64_t bits = 0;
    for (unsigned index = 0; index < frame->count; index++)
        bits |= (uint64_t)(frame->words[index] == value) << index;
    return bits;
}

static bool is_off_stack(const struct goroutine *goroutine, uint64_t address)
{
    return address && (address < goroutine->stack_low || address > goroutine->stack_high);
}

/* The frame points to the entry that has put the goroutine in its object's queue. Returns 0 if the
 * goroutine has moved on. */
static uint64_t ask_queue(const struct go_program *program, const struct goroutine_copy *copy,
                          const struct frame_words *frame, enum role role)
{
    const struct go_field *fields = program->layout.waiter;
    struct go_field named = fields[role == ROLE_CHANNEL ? WAITER_CHANNEL : WAITER_SEMAPHORE];
    struct go_field owner = fields[WAITER_GOROUTINE];
    size_t bytes = MAX(named.offset + named.bytes, owner.offset + owner.bytes);
    uint8_t waiter[GO_MAX_STRUCT_BYTES];
    for (unsigned index = 0; index < frame->count; index++) {
        if (!is_off_stack(&copy->goroutine, frame->words[index]) ||
            !memory_read_exactly(program->memory, frame->words[index], waiter, bytes) ||
            go_field_value(waiter, owner) != copy->address)
            continue;
        uint64_t object = go_field_value(waiter, named);
        if (!is_off_stack(&copy->goroutine, object) || !find_words(frame, object))
            continue;
        struct goroutine now;
        goroutines_read(&program->layout, program->memory, &copy->address, 1, &now);
        return goroutines_equal(&now, &copy->goroutine) ? object : 0;
    }
    return 0;
}

/* The frame has the object too, and is of the same moment as the stack. The compiler chooses the
 * word, so the queue is asked until all words that have always held the object agree. */
static uint64_t find_object(struct go_program *program, const struct goroutine_copy *copy,
                            uint64_t sp, const struct step *step)
{
    uint64_t word_bytes = program->layout.word_bytes;
    struct frame_words frame = {.count = step->frame.first_argument / word_bytes + 1};
    if (copy->goroutine.status != GOROUTINE_WAITING || frame.count > MAX_FRAME_WORDS)
        return 0;
    for (unsigned index = 0; index < frame.count; index++)
        read_word(program, &copy->stack, sp + index * word_bytes, &frame.words[index]);
    uint64_t *learnt = &program->object_words[step->function - known_functions];
    uint64_t object = *learnt ? frame.words[__builtin_ctzll(*learnt)] : 0;
    if (*learnt && (find_words(&frame, object) & *learnt) == *learnt)
        return object;
    object = ask_queue(program, copy, &frame, step->function->role);
    if (object)
        *learnt = find_words(&frame, object) & (*learnt ?: UINT64_MAX);
    return object;
}

static enum stack_end walk(struct go_program *program, const struct goroutine_copy *copy,
                           struct goroutine_stack *stack)
{
    unsigned lock_depth = 0;
    uint64_t pc = copy->goroutine.pc, sp = copy->goroutine.sp, link = copy->goroutine.link;
    for (bool is_exact = false; stack->depth < RECORD_MAX_STACK_DEPTH;) {
        const struct step *step = find_step(program, pc);
        enum role role = step->function->role;
        stack->addresses[stack->depth] = pc - !(is_exact || step->is_entry);
        if (!step->is_known) /* it is in a plugin, which has a table of its own */
            return stack->depth ? STACK_NO_RULE : STACK_BAD_FRAME;
        stack->is_runtimes &= step->is_runtimes;
        if ((role == ROLE_CHANNEL || role == ROLE_SEMAPHORE) &&
            stack->depth <= MAX_PARKING_FRAMES) {
            stack->object = find_object(program, copy, sp, step);
            lock_depth = stack->depth + FRAMES_TO_LOCK;
        } else if (role == ROLE_LOCK && stack->object && stack->depth == lock_depth) {
            stack->object -= step->function->offset;
        }
        stack->depth++;
        if (role == ROLE_OUTERMOST)
            return STACK_WHOLE;
        if (!step->frame.cfa && !link)
            return STACK_BAD_FRAME;
        pc = link;
        if (step->frame.cfa &&
            !read_word(program, &copy->stack, sp + step->frame.return_address, &pc))
            return sp + step->frame.cfa > copy->goroutine.stack_high ? STACK_BAD_FRAME
                                                                     : STACK_COPY_ENDED;
        sp += step->frame.cfa;
        link = 0;
        is_exact = role == ROLE_INJECTED;
        /* The signal handler has pushed the link register. */
        if (is_exact && program->architecture->link_register) {
            read_word(program, &copy->stack, sp, &link);
            sp += program->architecture->stack_alignment_bytes;
        }
    }
    return STACK_TOO_DEEP;
}

void go_program_unwind(struct go_program *program, const struct goroutine_copy *copy,
                       struct goroutine_stack *stack)
{
    const struct goroutine *goroutine = &copy->goroutine;
    const struct step *start = find_step(program, goroutine->start_pc);
    memset(stack, 0, offsetof(struct goroutine_stack, addresses));
    stack->is_runtimes = start->is_runtimes && !start->starts_program;
    if (goroutine->id != 1 && goroutine->creator_pc)
        stack->creator = goroutine->creator_pc - 1;
    if (copy->kept_still && memory_range_from(copy->stack, goroutine->sp).length)
        stack->end = walk(program, copy, stack);
}
