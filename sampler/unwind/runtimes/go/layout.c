#include "sampler/unwind/runtimes/go/layout.h"

#include "lib/arch/decoder.h"
#include "lib/elf/segments.h"
#include "sampler/target/memory.h"
#include "sampler/unwind/runtimes/go/types.h"

enum {
    MAX_FUNCTION_BYTES = 16384,
    MAX_REFERENCES = 256,
    NAMES_SEARCHED = 24,
};

static const char *const g_paths[G_FIELD_LIMIT] = {
    [G_STACK_LOW] = "stack.lo",
    [G_STACK_HIGH] = "stack.hi",
    [G_SP] = "sched.sp",
    [G_PC] = "sched.pc",
    [G_LINK] = "sched.lr",
    [G_SELF] = "sched.g",
    [G_SYSCALL_SP] = "syscallsp",
    [G_SYSCALL_PC] = "syscallpc",
    [G_STATUS] = "atomicstatus",
    [G_ID] = "goid",
    [G_WAIT_REASON] = "waitreason",
    [G_RUNS] = "trackingSeq",
    [G_THREAD] = "m",
    [G_LOCKED_THREAD] = "lockedm",
    [G_CREATOR_PC] = "gopc",
    [G_START_PC] = "startpc",
};

/* Go 1.26 has two words for each of the last two, and both hold the address. */
static const char *const waiter_paths[WAITER_FIELD_LIMIT] = {
    [WAITER_GOROUTINE] = "g", [WAITER_SEMAPHORE] = "elem", [WAITER_CHANNEL] = "c"};

struct search {
    struct go_layout *layout;
    const struct go_table *table;
    struct decoder decoder;
    struct memory memory;
    uint64_t bias;
};

/* The first address that the function refers to and that passes the test, or 0. */
static uint64_t find_reference(struct search *search, const char *function_name,
                               bool (*test)(const struct search *search, uint64_t address))
{
    struct go_function function = go_table_find_name(search->table, function_name);
    struct memory_range code = segments_bytes_at(search->table->file, function.entry);
    code.length = MIN(code.length, MIN(function.end - function.entry, MAX_FUNCTION_BYTES));
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));
    search->decoder.architecture->data_references(&search->decoder, code, addresses);
    for (unsigned index = 0; index < MIN(addresses->len, MAX_REFERENCES); index++) {
        uint64_t address = g_array_index(addresses, uint64_t, index) + search->bias;
        if (test(search, address))
            return address;
    }
    return 0;
}

/* Returns how many bytes from the structure's start hold the fields, or 0 if one is missing. */
static uint32_t find_fields(const struct go_types *types, uint64_t type, const char *const *paths,
                            struct go_field *fields, unsigned count, unsigned max_bytes)
{
    uint32_t end = 0;
    for (unsigned index = 0; index < count; index++) {
        struct go_member member = go_types_find_member(types, type, paths[index]);
        if (!member.type || member.offset > GO_MAX_STRUCT_BYTES - sizeof(uint64_t))
            return 0;
        fields[index] = (struct go_field){member.offset, MIN(member.bytes, max_bytes)};
        end = MAX(end, fields[index].offset + fields[index].bytes);
    }
    return end;
}

/* Fills in the fields if it is. */
static bool is_type_of_g(const struct search *search, uint64_t type)
{
    struct go_layout *layout = search->layout;
    struct go_types types = {search->memory, layout->word_bytes, .offset_shift = 0};
    /* This one follows a single word. */
    struct go_member high = go_types_find_member(&types, type, g_paths[G_STACK_HIGH]);
    if (!high.type)
        return false;
    types.offset_shift = high.offset != layout->word_bytes;
    uint64_t waiter =
        go_types_follow_pointer(&types, go_types_find_member(&types, type, "waiting").type);
    uint64_t thread =
        go_types_follow_pointer(&types, go_types_find_member(&types, type, g_paths[G_THREAD]).type);
    layout->thread_id_offset = go_types_find_member(&types, thread, "procid").offset;
    layout->g_bytes =
        find_fields(&types, type, g_paths, layout->g, G_FIELD_LIMIT, sizeof(uint64_t));
    return layout->g_bytes && find_fields(&types, waiter, waiter_paths, layout->waiter,
                                          WAITER_FIELD_LIMIT, layout->word_bytes);
}

/* Each goroutine points to itself. */
static bool is_slice_of_all_g(const struct search *search, uint64_t address)
{
    const struct go_layout *layout = search->layout;
    uint64_t slice[3], first;
    uint8_t g[GO_MAX_STRUCT_BYTES];
    return memory_read_words(search->memory, address, layout->word_bytes, slice, 3) &&
           slice[1] > 0 && slice[1] <= slice[2] &&
           memory_read_words(search->memory, slice[0], layout->word_bytes, &first, 1) &&
           memory_read_exactly(search->memory, first, g, layout->g_bytes) &&
           go_field_value(g, layout->g[G_SELF]) == first;
}

bool go_layout_read_name(const struct go_layout *layout, struct memory memory, uint64_t array,
                         unsigned index, char name[GO_MAX_NAME_BYTES])
{
    uint64_t string[2];
    if (!memory_read_words(memory, array + index * UINT64_C(2) * layout->word_bytes,
                           layout->word_bytes, string, 2) ||
        string[1] >= GO_MAX_NAME_BYTES)
        return false;
    name[string[1]] = 0;
    return !string[1] || memory_read_exactly(memory, string[0], name, string[1]);
}

static bool has_name_at(const struct search *search, uint64_t array, unsigned index,
                        const char *wanted)
{
    char name[GO_MAX_NAME_BYTES];
    return go_layout_read_name(search->layout, search->memory, array, index, name) &&
           g_str_equal(name, wanted);
}

/* This also confirms the numbers in enum goroutine_status. */
static bool is_array_of_statuses(const struct search *search, uint64_t address)
{
    static const char *const names[] = {"idle",    "runnable", "running", "syscall",
                                        "waiting", "",         "dead"};
    for (unsigned index = 0; index < G_N_ELEMENTS(names); index++)
        if (!has_name_at(search, address, index, names[index]))
            return false;
    return true;
}

static bool is_array_of_reasons(const struct search *search, uint64_t address)
{
    if (!has_name_at(search, address, 0, "") || has_name_at(search, address, 1, ""))
        return false;
    for (unsigned index = 1; index < NAMES_SEARCHED; index++)
        if (has_name_at(search, address, index, "chan receive"))
            return true;
    return false;
}

static bool search_layout(struct search *search)
{
    struct go_layout *layout = search->layout;
    if (!find_reference(search, "runtime.malg", is_type_of_g))
        return false;
    layout->goroutines = find_reference(search, "runtime.forEachG", is_slice_of_all_g);
    layout->status_names = find_reference(search, "runtime.goroutineheader", is_array_of_statuses);
    layout->wait_reasons =
        find_reference(search, "runtime.waitReason.String", is_array_of_reasons)
            ?: find_reference(search, "runtime.goroutineheader", is_array_of_reasons);
    return layout->goroutines && layout->status_names && layout->wait_reasons;
}

bool go_layout_find(struct go_layout *layout, const struct go_table *table, struct memory memory,
                    uint64_t bias)
{
    const struct architecture *architecture = elf_architecture(table->file);
    struct search search = {layout, table, .memory = memory, .bias = bias};
    *layout = (struct go_layout){.word_bytes = table->word_bytes};
    if (!architecture || !decoder_init(&search.decoder, architecture, NULL))
        return false;
    bool found = search_layout(&search);
    decoder_deinit(&search.decoder);
    return found;
}
