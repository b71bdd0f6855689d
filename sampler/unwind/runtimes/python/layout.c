#include "sampler/unwind/runtimes/python/layout.h"

#include "sampler/target/memory.h"
#include "sampler/target/modules/loaded_symbols.h"

enum {
    OLDEST_MINOR = 9,
    FIRST_SELF_DESCRIBING_MINOR = 13,
    NEWEST_MINOR = 14,
    RELEASE_CANDIDATE = 0xc0, /* in PY_VERSION_HEX; the layout may change until then */
    DEBUG_OFFSETS_WORDS = 96,
};

G_STATIC_ASSERT((int)PYTHON_FIELD_LIMIT <= (int)INTERPRETER_LAYOUT_FIELDS);

/* From each version's headers. Until 3.12 a number is the offset. Since 3.13 _PyRuntime begins with
 * a _Py_DebugOffsets, and the number says which of its words holds the offset. */
// clang-format off
static const struct {
    uint16_t by_minor[NEWEST_MINOR - OLDEST_MINOR + 1];
    unsigned within_bytes; /* or 0 */
} fields[PYTHON_FIELD_LIMIT] = {
    /*                            3.9 3.10 3.11 3.12 3.13 3.14 */
    [PYTHON_IS_FREE_THREADED] = {{  0,   0,   0,   0,   2,   2}, 0},
    [RUNTIME_INTERPRETERS]    = {{ 32,  32,  40,  40,   5,   5}, 0},
    [RUNTIME_GIL]             = {{352, 352, 360,   0,   0,   0}, 0},
    [INTERPRETER_NEXT]        = {{  0,   0,   0,   0,   8,   8}, 0},
    [INTERPRETER_THREADS]     = {{  8,   8,  16,  72,   9,   9}, 0},
    [INTERPRETER_GIL]         = {{  0,   0,   0, 384,  14,  15}, 0},
    [STATE_NEWER]             = {{  0,   0,   0,   0,  20,  23}, STATE_BYTES},
    [STATE_OLDER]             = {{  8,   8,   8,   8,  21,  24}, STATE_BYTES},
    [STATE_FRAME]             = {{ 24,  24,   0,   0,  23,  26}, STATE_BYTES},
    [STATE_CFRAME]            = {{  0,  48,  56,  56,   0,   0}, STATE_BYTES},
    [STATE_PTHREAD]           = {{176, 176, 152, 136,  24,  27}, STATE_BYTES},
    [STATE_TID]               = {{  0,   0, 160, 144,  25,  28}, STATE_BYTES},
    [CFRAME_FRAME]            = {{  0,   0,   8,   0,   0,   0}, 0},
    [CFRAME_PREVIOUS]         = {{  0,   8,  16,   8,   0,   0}, 0},
    [FRAME_PREVIOUS]          = {{ 24,  24,  48,   8,  29,  32}, FRAME_BYTES},
    [FRAME_CODE]              = {{ 32,  32,  32,   0,  30,  33}, FRAME_BYTES},
    [FRAME_POSITION]          = {{104,  96,  56,  56,  31,  34}, FRAME_BYTES},
    [FRAME_ENTRY]             = {{  0,   0,  68,  70,  33,  36}, FRAME_BYTES},
    [FRAME_VARIANT]           = {{  0,   0,   0,   0,   0,  38}, FRAME_BYTES},
    [CODE_FIRST_LINE]         = {{ 40,  40,  72,  68,  39,  44}, CODE_BYTES},
    [CODE_FILE]               = {{104, 104, 112, 112,  35,  40}, CODE_BYTES},
    [CODE_NAME]               = {{112, 112, 128, 128,  37,  42}, CODE_BYTES},
    [CODE_LINES]              = {{120, 120, 136, 136,  38,  43}, CODE_BYTES},
    [CODE_INSTRUCTIONS]       = {{  0,   0, 184, 192,  43,  48}, 0},
    [CODE_VARIANTS]           = {{  0,   0,   0,   0,   0,  49}, 0},
    [BYTES_LENGTH]            = {{ 16,  16,  16,  16,  65,  75}, STRING_HEADER_BYTES},
    [BYTES_DATA]              = {{ 32,  32,  32,  32,  66,  76}, STRING_HEADER_BYTES},
    [TEXT_LENGTH]             = {{ 16,  16,  16,  16,  69,  79}, STRING_HEADER_BYTES},
    [TEXT_STATE]              = {{ 32,  32,  32,  32,  68,  78}, STRING_HEADER_BYTES},
    [TEXT_ASCII_DATA]         = {{ 48,  48,  48,  40,  70,  80}, STRING_HEADER_BYTES},
};
// clang-format on

/* 0 for a version that is not known. Before 3.11 only the functions that each version added tell
 * them apart. */
static unsigned find_minor(const struct loaded_symbols *symbols)
{
    uint64_t address = loaded_symbols_find(symbols, "Py_Version").address;
    if (address) {
        uint64_t version = memory_read_u64(symbols->segments->memory, address);
        bool is_stable = version >> 24 == 3 && (uint8_t)version >= RELEASE_CANDIDATE;
        return is_stable ? (uint8_t)(version >> 16) : 0;
    }
    if (loaded_symbols_find(symbols, "Py_NewRef").address)
        return 10;
    return loaded_symbols_find(symbols, "PyFrame_GetCode").address ? 9 : 0;
}

static bool fill_layout(struct interpreter *python, struct memory memory, unsigned minor)
{
    uint64_t words[DEBUG_OFFSETS_WORDS];
    bool describes_itself = minor >= FIRST_SELF_DESCRIBING_MINOR;
    if (describes_itself && (!memory_read_exactly(memory, python->globals, words, sizeof words) ||
                             memcmp(words, "xdebugpy", sizeof *words) != 0))
        return false;
    for (enum python_field field = 0; field < PYTHON_FIELD_LIMIT; field++) {
        unsigned number = fields[field].by_minor[minor - OLDEST_MINOR];
        uint64_t offset = describes_itself && number ? words[number] : number;
        if (offset > (fields[field].within_bytes ?: UINT32_MAX) - sizeof(uint64_t))
            return false;
        python->layout[field] = (uint32_t)offset;
    }
    python->layout[PYTHON_MINOR] = minor;
    return python->layout[CODE_FIRST_LINE] < python->layout[CODE_LINES];
}

bool python_find(const struct loaded_segments *segments, struct interpreter *python)
{
    struct loaded_symbols symbols;
    if (!loaded_symbols_open(&symbols, segments))
        return false;
    struct memory_range loop = loaded_symbols_find(&symbols, "_PyEval_EvalFrameDefault");
    if (!loop.address)
        return false;
    python->loop_start = loop.address;
    python->loop_end = loop.address + loop.length;
    python->globals = loaded_symbols_find(&symbols, "_PyRuntime").address;
    unsigned minor = find_minor(&symbols);
    /* Until 3.12, a build with Py_TRACE_REFS has a longer header in every object. */
    bool has_long_headers = minor < FIRST_SELF_DESCRIBING_MINOR &&
                            loaded_symbols_find(&symbols, "_Py_ForgetReference").address;
    return python->globals && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR && !has_long_headers &&
           fill_layout(python, segments->memory, minor);
}
