#include "tally.h"

#include <string.h>

#include "symbolize/names/demangler.h"
#include "symbolize/names/labels.h"
#include "symbolize/profile/cpu_spreader.h"
#include "symbolize/tables/row_index.h"
#include "symbolize/tally/sampling_meter.h"

/* A function, or an address outside every function. */
struct place {
    const char *module;
    const char *symbol;
    uint64_t address;
    uint64_t cpu_us; /* not part of the key */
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
    GArray *threads; /* struct cpu_spreader, keyed by places */
    uint64_t clock_us;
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
        .threads = rows_create(sizeof(struct cpu_spreader)),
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
    for (unsigned number = 1; number < tally->threads->len; number++)
        cpu_spreader_clear(&g_array_index(tally->threads, struct cpu_spreader, number));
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
        rows_append(tally->threads, &(struct cpu_spreader){0});
    }
}

static struct cpu_spreader *spreader_of(const struct tally *tally, uint64_t thread)
{
    return &g_array_index(tally->threads, struct cpu_spreader, thread);
}

static void credit_place(void *places, uint32_t place, uint64_t cpu_us)
{
    g_array_index((GArray *)places, struct place, place).cpu_us += cpu_us;
}

void tally_add(struct tally *tally, const struct record *record)
{
    sampling_meter_add(tally->meter, record);
    struct cpu_creditor creditor = {credit_place, tally->places};
    if (record->type == RECORD_TICK) {
        tally->clock_us += record->tick.elapsed_us;
    } else if (record->type == RECORD_SAMPLE) {
        cpu_spreader_add(
            spreader_of(tally, record->sample.thread), &record->sample, tally->clock_us,
            g_array_index(tally->stack_places, uint32_t, record->sample.stack), creditor);
    } else if (record->type == RECORD_THREAD_END) {
        struct cpu_spreader *spreader = spreader_of(tally, record->thread_end.thread);
        cpu_spreader_settle(spreader, record->thread_end.cpu_us, creditor);
        cpu_spreader_clear(spreader);
    } else {
        add_definition(tally, record);
    }
}

struct sampling_totals tally_totals(const struct tally *tally)
{
    return sampling_meter_totals(tally->meter);
}

/* With what is still open on each thread. */
static GArray *settled_places(const struct tally *tally)
{
    GArray *places = g_array_copy(tally->places);
    for (unsigned number = 1; number < tally->threads->len; number++)
        cpu_spreader_settle(spreader_of(tally, number), 0,
                            (struct cpu_creditor){credit_place, places});
    return places;
}

/* Places of one name, such as overloads, become one. The names are in the pool `names`. */
static GArray *cpu_by_name(const struct tally *tally, struct text_pool *names)
{
    g_autoptr(GArray) places = settled_places(tally);
    GArray *merged = rows_create(sizeof(struct place));
    struct row_index *index = row_index_create(merged, offsetof(struct place, address));
    struct demangler *demangler = demangler_create(names);
    for (unsigned number = 1; number < tally->places->len; number++) {
        struct place place = g_array_index(places, struct place, number);
        uint64_t cpu_us = place.cpu_us;
        if (cpu_us == 0)
            continue;
        place.symbol = *place.symbol
                           ? demangle(demangler, text_pool_add(names, place.symbol))
                           : text_pool_take(names, address_label(place.module, place.address));
        place.cpu_us = 0;
        uint32_t row = row_index_add(index, &place);
        g_array_index(merged, struct place, row).cpu_us += cpu_us;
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
