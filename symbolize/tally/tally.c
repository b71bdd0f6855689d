#include "tally.h"

#include <string.h>

#include "symbolize/names/demangler.h"
#include "symbolize/names/labels.h"
#include "symbolize/tables/row_index.h"
#include "symbolize/tally/sampling_meter.h"

/* A function, or an address outside every function. */
struct place {
    const char *module;
    const char *symbol;
    uint64_t address;
    uint64_t cpu_us; /* not part of the key */
};

struct thread_account {
    uint64_t pending_us;
    uint32_t place; /* of its latest running sample */
};

struct tally {
    struct sampling_meter *meter;
    struct text_pool *texts;
    GArray *places; /* row 0 takes the time that has no place */
    struct row_index *place_index;
    /* By the numbers in the records: */
    GArray *module_labels;
    GArray *function_places;
    GArray *location_places;
    GArray *stack_places;
    GArray *threads;
};

struct tally *tally_create(void)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){
        .meter = sampling_meter_create(),
        .texts = text_pool_create(),
        .places = rows_create(sizeof(struct place)),
        .module_labels = rows_create(sizeof(const char *)),
        .function_places = rows_create(sizeof(uint32_t)),
        .location_places = rows_create(sizeof(uint32_t)),
        .stack_places = rows_create(sizeof(uint32_t)),
        .threads = rows_create(sizeof(struct thread_account)),
    };
    tally->place_index = row_index_create(tally->places, offsetof(struct place, cpu_us));
    g_array_index(tally->module_labels, const char *, 0) = LABEL_NO_MODULE;
    return tally;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    sampling_meter_destroy(tally->meter);
    text_pool_destroy(tally->texts);
    row_index_destroy(tally->place_index);
    g_array_unref(tally->places);
    g_array_unref(tally->module_labels);
    g_array_unref(tally->function_places);
    g_array_unref(tally->location_places);
    g_array_unref(tally->stack_places);
    g_array_unref(tally->threads);
    g_free(tally);
}

static uint32_t find_place(struct tally *tally, uint64_t module, const char *symbol,
                           uint64_t address)
{
    struct place place = {
        .module = g_array_index(tally->module_labels, const char *, module),
        .symbol = text_pool_add(tally->texts, symbol),
        .address = address,
    };
    return row_index_add(tally->place_index, &place);
}

static void add_definition(struct tally *tally, const struct record *record)
{
    if (record->type == RECORD_MODULE) {
        const char *label = text_pool_take(tally->texts, module_label(record->module.path));
        rows_append(tally->module_labels, &label);
    } else if (record->type == RECORD_FUNCTION) {
        const struct record_function *function = &record->function;
        uint32_t place = find_place(tally, function->module, function->name, function->address);
        rows_append(tally->function_places, &place);
    } else if (record->type == RECORD_LOCATION) {
        const struct record_location *location = &record->location;
        uint32_t place = g_array_index(tally->function_places, uint32_t, location->function)
                             ?: find_place(tally, location->module, "", location->address);
        rows_append(tally->location_places, &place);
    } else if (record->type == RECORD_STACK) {
        rows_append(tally->stack_places,
                    &g_array_index(tally->location_places, uint32_t, record->stack.location));
    } else if (record->type == RECORD_THREAD && record->thread.thread == tally->threads->len) {
        rows_append(tally->threads, &(struct thread_account){0});
    }
}

static struct thread_account *charge(struct tally *tally, uint64_t number, uint64_t cpu_us)
{
    struct thread_account *thread = &g_array_index(tally->threads, struct thread_account, number);
    thread->pending_us += cpu_us;
    return thread;
}

static void settle(struct tally *tally, struct thread_account *thread)
{
    g_array_index(tally->places, struct place, thread->place).cpu_us += thread->pending_us;
    thread->pending_us = 0;
}

static void add_sample(struct tally *tally, const struct record_sample *sample)
{
    struct thread_account *thread = charge(tally, sample->thread, sample->cpu_us);
    if (sample->state != THREAD_RUNNING)
        return;
    thread->place = g_array_index(tally->stack_places, uint32_t, sample->stack);
    settle(tally, thread);
}

void tally_add(struct tally *tally, const struct record *record)
{
    sampling_meter_add(tally->meter, record);
    if (record->type == RECORD_SAMPLE)
        add_sample(tally, &record->sample);
    else if (record->type == RECORD_THREAD_END)
        settle(tally, charge(tally, record->thread_end.thread, record->thread_end.cpu_us));
    else
        add_definition(tally, record);
}

struct sampling_totals tally_totals(const struct tally *tally)
{
    return sampling_meter_totals(tally->meter);
}

/* With what is pending on each thread's latest running sample. Free it with g_free. */
static uint64_t *cpu_by_place(const struct tally *tally)
{
    uint64_t *cpu_us = g_new0(uint64_t, tally->places->len);
    for (unsigned place = 0; place < tally->places->len; place++)
        cpu_us[place] = g_array_index(tally->places, struct place, place).cpu_us;
    for (unsigned number = 1; number < tally->threads->len; number++) {
        struct thread_account thread = g_array_index(tally->threads, struct thread_account, number);
        cpu_us[thread.place] += thread.pending_us;
    }
    return cpu_us;
}

/* Places of one name, such as overloads, become one. The names are in the pool `names`. */
static GArray *cpu_by_name(const struct tally *tally, struct text_pool *names)
{
    g_autofree uint64_t *cpu_us = cpu_by_place(tally);
    GArray *merged = rows_create(sizeof(struct place));
    struct row_index *index = row_index_create(merged, offsetof(struct place, address));
    struct demangler *demangler = demangler_create(names);
    for (unsigned number = 1; number < tally->places->len; number++) {
        struct place place = g_array_index(tally->places, struct place, number);
        if (cpu_us[number] == 0)
            continue;
        place.symbol = *place.symbol
                           ? demangle(demangler, text_pool_add(names, place.symbol))
                           : text_pool_take(names, address_label(place.module, place.address));
        place.cpu_us = 0;
        uint32_t row = row_index_add(index, &place);
        g_array_index(merged, struct place, row).cpu_us += cpu_us[number];
    }
    demangler_destroy(demangler);
    row_index_destroy(index);
    return g_array_remove_index_fast(merged, 0);
}

static int compare_hotter(const void *left_pointer, const void *right_pointer)
{
    const struct place *left = left_pointer, *right = right_pointer;
    if (left->cpu_us != right->cpu_us)
        return left->cpu_us > right->cpu_us ? -1 : 1;
    return strcmp(left->symbol, right->symbol);
}

static void clear_hot_function(void *function)
{
    g_free(((struct hot_function *)function)->name);
}

GArray *tally_hottest(const struct tally *tally, unsigned limit)
{
    struct text_pool *names = text_pool_create();
    g_autoptr(GArray) places = cpu_by_name(tally, names);
    g_array_sort(places, compare_hotter);
    double total_us = tally_totals(tally).cpu_us;
    GArray *hottest = g_array_new(false, false, sizeof(struct hot_function));
    g_array_set_clear_func(hottest, clear_hot_function);
    for (unsigned rank = 0; rank < MIN(limit, places->len); rank++) {
        const struct place *place = &g_array_index(places, struct place, rank);
        rows_append(hottest,
                    &(struct hot_function){g_strdup(place->symbol), place->cpu_us / total_us});
    }
    text_pool_destroy(names);
    return hottest;
}
