#include "sampler/unwind/runtimes/python/frames.h"

#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/python/layout.h"

enum {
    PAGE_BYTES = 4096,
    MAX_SEARCHED_STATES = 16384,
    /* A pthread_t points to the C library's structure for the thread, which is smaller than this.
     */
    PTHREAD_BYTES = 4096,
    /* Since 3.12, a frame with this owner or a later one only marks where native code called. */
    OWNED_BY_NATIVE_CODE = 3,
    CODE_TAG_BITS = 7, /* of the reference to its code, since 3.14 */
};

struct reader {
    const struct script_thread *thread;
    const uint32_t *layout;
    struct memory_range window;
    uint8_t bytes[PAGE_BYTES + STATE_BYTES];
};

/* NULL if the bytes cannot be read. The result is valid until the next call. A frame's callers
 * mostly lie just below it, so the part of its page before it is read too. */
static const uint8_t *read_bytes(struct reader *reader, uint64_t address, size_t bytes)
{
    struct memory_range part = memory_range_from(reader->thread->snapshot->ranges[0], address);
    if (part.length < bytes)
        part = memory_range_from(reader->window, address);
    if (part.length < bytes) {
        uint64_t start = address - address % PAGE_BYTES;
        size_t wanted = address - start + bytes;
        size_t length = memory_read(reader->thread->memory, start, reader->bytes, wanted);
        /* A frame may be shorter than FRAME_BYTES, and the last in its mapping. */
        memset(reader->bytes + length, 0, wanted - length);
        reader->window = (struct memory_range){start, reader->bytes, length ? wanted : 0};
        part = memory_range_from(reader->window, address);
    }
    return part.bytes;
}

static uint64_t read_word(struct reader *reader, uint64_t address)
{
    const uint8_t *bytes = read_bytes(reader, address, sizeof(uint64_t));
    return bytes ? word_at(bytes, 0) : 0;
}

struct python_thread {
    uint64_t address, newer, older;
    bool is_own;
    uint64_t frame, cframe; /* only if it is the thread's own */
};

static struct python_thread read_state(struct reader *reader, uint64_t address)
{
    const struct script_thread *thread = reader->thread;
    const uint32_t *layout = reader->layout;
    uint8_t bytes[STATE_BYTES];
    if (!address || !memory_read_exactly(thread->memory, address, bytes, sizeof bytes))
        return (struct python_thread){0};
    struct python_thread state = {address, word_at(bytes, layout[STATE_NEWER]),
                                  .older = word_at(bytes, layout[STATE_OLDER])};
    /* Some versions leave the parent's thread id in the child of a fork. */
    state.is_own =
        thread->thread_data
            ? thread->thread_data - word_at(bytes, layout[STATE_PTHREAD]) < PTHREAD_BYTES
            : layout[STATE_TID] && word_at(bytes, layout[STATE_TID]) == (uint64_t)thread->own_id;
    if (!state.is_own)
        return state;
    state.cframe = layout[STATE_CFRAME] ? word_at(bytes, layout[STATE_CFRAME]) : 0;
    state.frame = layout[STATE_FRAME] ? word_at(bytes, layout[STATE_FRAME])
                                      : read_word(reader, state.cframe + layout[CFRAME_FRAME]);
    return state;
}

/* A state that is made for a new thread has its maker's id at first, but no frames. */
static struct python_thread search_states(struct reader *reader, uint64_t globals)
{
    const uint32_t *layout = reader->layout;
    struct memory memory = reader->thread->memory;
    struct python_thread found = {0};
    unsigned steps = 0;
    for (uint64_t interpreter = memory_read_u64(memory, globals + layout[RUNTIME_INTERPRETERS]);
         interpreter && !found.frame && steps++ < MAX_SEARCHED_STATES;
         interpreter = memory_read_u64(memory, interpreter + layout[INTERPRETER_NEXT])) {
        uint64_t address = memory_read_u64(memory, interpreter + layout[INTERPRETER_THREADS]);
        while (address && !found.frame && steps++ < MAX_SEARCHED_STATES) {
            struct python_thread state = read_state(reader, address);
            found = state.is_own ? state : found;
            address = state.older;
        }
    }
    return found;
}

/* Threads are first met from the oldest to the newest, while the list begins with the newest. So
 * searching it for each would take time in the square of their number. */
static struct python_thread find_state(struct reader *reader, uint64_t globals)
{
    struct python_thread state = read_state(reader, reader->thread->last_state);
    if (!state.frame)
        state = read_state(reader, read_state(reader, reader->thread->newest_state).newer);
    return state.frame ? state : search_states(reader, globals);
}

static struct script_frame parse_frame(const uint32_t *layout, const uint8_t *bytes)
{
    unsigned minor = layout[PYTHON_MINOR];
    return (struct script_frame){
        .code = word_at(bytes, layout[FRAME_CODE]) & ~(uint64_t)CODE_TAG_BITS,
        .position = minor <= 10 ? (uint64_t)int_at(bytes, layout[FRAME_POSITION])
                                : word_at(bytes, layout[FRAME_POSITION]),
        .variant = layout[FRAME_VARIANT] ? int_at(bytes, layout[FRAME_VARIANT]) : 0,
        .is_entry = minor <= 10 || (minor == 11 && bytes[layout[FRAME_ENTRY]]),
    };
}

/* In 3.11 and 3.12, a _PyCFrame has the innermost frame of one call from native code. */
static uint64_t frame_of(struct reader *reader, uint64_t cframe)
{
    return cframe ? read_word(reader, cframe + reader->layout[CFRAME_FRAME]) : 0;
}

/* False if the chain is broken. In 3.11 and 3.12, the innermost call from native code must lead to
 * the frame of the _PyCFrame before it. */
static bool copy_chain(struct reader *reader, uint64_t address, uint64_t cframe,
                       struct script_stack *stack)
{
    const uint32_t *layout = reader->layout;
    bool is_checked = layout[STATE_FRAME];
    uint64_t remembered = 0; /* at each power of two, to find a cycle */
    stack->count = 0;
    for (unsigned steps = 1; address && stack->count < MAX_SCRIPT_FRAMES; steps++) {
        const uint8_t *bytes = read_bytes(reader, address, FRAME_BYTES);
        if (!bytes || address == remembered || steps > 2 * MAX_SCRIPT_FRAMES + 1)
            return false;
        remembered = steps & (steps - 1) ? remembered : address;
        bool is_mark =
            layout[PYTHON_MINOR] >= 12 && bytes[layout[FRAME_ENTRY]] >= OWNED_BY_NATIVE_CODE;
        uint64_t previous = word_at(bytes, layout[FRAME_PREVIOUS]);
        if (!is_mark)
            stack->frames[stack->count++] = parse_frame(layout, bytes);
        struct script_frame *last = stack->count ? &stack->frames[stack->count - 1] : NULL;
        if (is_mark || (last && last->is_entry)) {
            uint64_t anchor = is_mark ? address : cframe;
            cframe = cframe ? read_word(reader, cframe + layout[CFRAME_PREVIOUS]) : 0;
            if (!is_checked && previous != frame_of(reader, cframe))
                return false;
            is_checked = true;
            if (last && !last->anchor) {
                last->is_entry = true;
                last->anchor = anchor;
            }
        }
        address = previous;
    }
    stack->is_cut = address != 0;
    return is_checked || stack->is_cut;
}

void python_copy_frames(const struct script_thread *thread, struct script_stack *stack)
{
    struct reader reader;
    reader.thread = thread;
    reader.layout = stack->interpreter.layout;
    reader.window = (struct memory_range){0};
    struct python_thread state = find_state(&reader, stack->interpreter.globals);
    stack->thread_state = state.address;
    bool is_copied = copy_chain(&reader, state.frame, state.cframe, stack);
    /* The loop links its _PyCFrame a few instructions before it sets the frame in it. */
    if (!is_copied && state.cframe && !reader.layout[STATE_FRAME]) {
        uint64_t cframe = read_word(&reader, state.cframe + reader.layout[CFRAME_PREVIOUS]);
        is_copied = copy_chain(&reader, frame_of(&reader, cframe), cframe, stack);
    }
    stack->count = is_copied ? stack->count : 0;
}
