/* CPython, as a program or as libpython. */
#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/python/code.h"
#include "sampler/unwind/runtimes/python/frames.h"
#include "sampler/unwind/runtimes/python/layout.h"
#include "sampler/unwind/runtimes/runtime.h"

/* In a _gil_runtime_state, last_holder and locked are followed by two conditions and their mutexes.
 * The lock's address is that of last_holder. */
enum {
    GIL_LOCKED = 8,
    GIL_BYTES = 200,
    MAX_INTERPRETERS = 1024,
};

/* Finds the GIL of the main interpreter, which is the last in the list. */
static uint64_t find_lock(const struct interpreter *python, struct memory memory)
{
    const uint32_t *layout = python->layout;
    uint64_t holder_offset = (layout[PYTHON_IS_FREE_THREADED] ? 2 : 1) * sizeof(uint64_t);
    if (layout[RUNTIME_GIL])
        return python->globals + layout[RUNTIME_GIL] + holder_offset;
    uint64_t last = 0,
             next = memory_read_u64(memory, python->globals + layout[RUNTIME_INTERPRETERS]);
    for (unsigned count = 0; next && count < MAX_INTERPRETERS; count++) {
        last = next;
        next = memory_read_u64(memory, last + layout[INTERPRETER_NEXT]);
    }
    uint64_t gil = last ? memory_read_u64(memory, last + layout[INTERPRETER_GIL]) : 0;
    return gil ? gil + holder_offset : 0;
}

static uint64_t lock_holder(const void *bytes)
{
    return int_at(bytes, GIL_LOCKED) == 1 ? word_at(bytes, 0) : 0;
}

static const struct interpreter_type interpreter = {
    .find = python_find,
    .library_name = "python",
    .copy_frames = python_copy_frames,
    .identify_code = python_identify_code,
    .read_code = python_read_code,
    .find_offset = python_find_offset,
    .find_lock = find_lock,
    .lock_name = "the GIL",
    .lock_bytes = GIL_BYTES,
    .lock_holder = lock_holder,
};

const struct runtime runtime_python = {.interpreter = &interpreter};
