#include "sampler/goroutines/records.h"

#include "lib/base/compare.h"
#include "sampler/unwind/runtimes/go/globals.h"

enum {
    /* Only the definition of a stack lets the earlier ones be forgotten, and objects count too. */
    GOROUTINES_A_DEFINITION = 4096
};

struct goroutine_records {
    struct sample_builder *builder;
    struct record_sink sink;
    bool has_read_globals; /* of the process that is being recorded */
    struct call_stack stack;
    struct kernel_stack no_kernel_frames;
};

struct goroutine_records *goroutine_records_create(struct sample_builder *builder,
                                                   struct record_sink sink)
{
    struct goroutine_records *records = g_new0(struct goroutine_records, 1);
    records->builder = builder;
    records->sink = sink;
    return records;
}

void goroutine_records_destroy(struct goroutine_records *records)
{
    g_free(records);
}

static uint64_t define_frames(struct goroutine_records *records, uint64_t process,
                              const uint64_t *addresses, unsigned depth, enum stack_end end)
{
    records->stack.end = end;
    records->stack.depth = depth;
    for (unsigned index = 0; index < depth; index++)
        records->stack.addresses[index] = addresses[index];
    return define_stack(
        sample_builder_definitions(records->builder),
        sample_builder_space(records->builder, process),
        (struct stack_parts){.native = &records->stack, .kernel = &records->no_kernel_frames});
}

static uint64_t define_place(struct goroutine_records *records, uint64_t process,
                             const struct place *place)
{
    return define_frames(records, process, place->addresses, place->depth, place->end);
}

/* A channel goes by the variable that holds it, if there is one. */
static uint64_t find_home(struct goroutine_records *records, const struct goroutine_scan *scan,
                          const struct place *place, uint64_t object)
{
    if (!object || !g_str_has_prefix(place->state, "chan "))
        return object;
    if (!records->has_read_globals)
        go_globals_update(scan->globals, scan->program);
    records->has_read_globals = true;
    return (uint64_t)g_hash_table_lookup(scan->globals, (void *)object) ?: object;
}

static uint64_t define_address(const struct goroutine_records *records, uint64_t process,
                               uint64_t address)
{
    const struct address_space *space = sample_builder_space(records->builder, process);
    struct record_object object = {OBJECT_FUTEX, process, address, .name = ""};
    return address ? define_object(sample_builder_definitions(records->builder), space,
                                   space->memory.tid, &object, false)
                   : 0;
}

/* The second definition may make the first one forgotten. */
static void define_both_stacks(struct goroutine_records *records, const struct place *place,
                               struct record_goroutine *goroutine)
{
    do {
        goroutine->stack = define_place(records, goroutine->process, place);
        goroutine->creator = define_frames(records, goroutine->process, &place->creator,
                                           place->creator != 0, STACK_WHOLE);
    } while (goroutine->stack != define_place(records, goroutine->process, place));
}

static int compare_slots(const void *left_slot, const void *right_slot)
{
    const struct slot *left = *(struct slot *const *)left_slot;
    const struct slot *right = *(struct slot *const *)right_slot;
    return COMPARE((uintptr_t)left->place, (uintptr_t)right->place)
               ?: COMPARE(left->seen.id, right->seen.id);
}

void goroutine_records_add_list(struct goroutine_records *records, uint64_t process,
                                const struct goroutine_scan *scan)
{
    g_autoptr(GPtrArray) slots = g_ptr_array_new();
    for (unsigned index = 0; index < scan->slots->len; index++)
        if (scan_slot(scan, index)->place)
            g_ptr_array_add(slots, scan_slot(scan, index));
    g_ptr_array_sort(slots, compare_slots);
    struct record record = {RECORD_GOROUTINE, .goroutine.process = process};
    const struct go_program *program = scan->program;
    g_autoptr(GHashTable) threads = memory_threads_by_own_id(
        program->memory, sample_builder_space(records->builder, process)->pid);
    const struct place *defined = NULL;
    for (unsigned index = 0; index < slots->len; index++) {
        const struct slot *slot = slots->pdata[index];
        if (index % GOROUTINES_A_DEFINITION == 0 || slot->place != defined)
            define_both_stacks(records, slot->place, &record.goroutine);
        defined = slot->place;
        record.goroutine.id = slot->seen.id;
        record.goroutine.state = slot->place->state;
        record.goroutine.object =
            define_address(records, process, find_home(records, scan, slot->place, slot->object));
        record.goroutine.is_locked = slot->seen.is_locked;
        pid_t own_id = goroutine_thread_id(&program->layout, program->memory, &slot->seen);
        record.goroutine.tid = (uint64_t)g_hash_table_lookup(threads, GINT_TO_POINTER(own_id));
        records->sink.accept(records->sink.context, &record);
    }
    records->has_read_globals = false;
}

static void add_waits_at(struct goroutine_records *records, struct record record,
                         const struct goroutine_scan *scan, struct place *place)
{
    struct record_goroutine_wait *wait = &record.goroutine_wait;
    g_autoptr(GArray) sums = place_take_waits(place);
    wait->state = place->state;
    wait->stack = sums->len ? define_place(records, wait->process, place) : 0;
    for (unsigned index = 0; index < sums->len; index++) {
        const struct wait_sum *sum = &g_array_index(sums, struct wait_sum, index);
        wait->object =
            define_address(records, wait->process, find_home(records, scan, place, sum->object));
        wait->wait_us = sum->wait_us;
        wait->wakeups = sum->wakeups;
        records->sink.accept(records->sink.context, &record);
    }
}

void goroutine_records_add_waits(struct goroutine_records *records, uint64_t process,
                                 struct goroutine_scan *scan, uint64_t span_us)
{
    struct record record = {RECORD_GOROUTINE_WAIT,
                            .goroutine_wait = {.process = process, .span_us = span_us}};
    GHashTableIter places;
    g_hash_table_iter_init(&places, scan->places);
    for (void *place; g_hash_table_iter_next(&places, &place, NULL);)
        add_waits_at(records, record, scan, place);
    places_sweep(scan->places);
    records->has_read_globals = false;
}

void goroutine_records_add_unknown(struct goroutine_records *records, uint64_t process)
{
    struct record record = {RECORD_GOROUTINES_UNKNOWN, .goroutines_unknown = {process}};
    records->sink.accept(records->sink.context, &record);
}
