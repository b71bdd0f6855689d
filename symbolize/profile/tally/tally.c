#include "tally.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "lib/elf/demangler.h"
#include "lib/record/labels.h"
#include "lib/record/references.h"
#include "symbolize/profile/tally/cpu_batch.h"
#include "symbolize/profile/tally/recent_rows.h"
#include "symbolize/profile/tally/sampling_meter.h"

enum {
    PLACE_UNSAMPLED, /* the key of what no sample can carry */
    PLACE_NO_STACK,
    /* At a RECORD_FORGET only the hottest are kept. */
    KEPT_PLACES = 4096,
};

/* A function, or an address outside every function. */
struct place {
    const char *module;
    const char *symbol;
    uint64_t address; /* 0 where there is a symbol */
    uint64_t cpu_us;  /* not part of the key */
};

struct places {
    struct text_pool *texts;
    GArray *rows;
    struct row_index *index;
};

struct tally {
    struct sampling_meter *meter;
    struct places places;
    struct recent_rows definitions[RECORD_STACK + 1]; /* their places; a module has one too */
    GHashTable *threads; /* live ones by number, to a struct cpu_batch keyed by places */
    struct stream_clock clock;
    uint64_t forgotten_us; /* of the places that were not kept */
};

static uint32_t find_place(struct places *places, struct place place)
{
    place.module = text_pool_add(places->texts, place.module);
    place.symbol = text_pool_add(places->texts, place.symbol);
    return row_index_add(places->index, &place);
}

static struct place *place_at(const GArray *rows, uint32_t number)
{
    return &g_array_index(rows, struct place, number);
}

static void places_init(struct places *places)
{
    places->texts = text_pool_create();
    places->rows = rows_create(sizeof(struct place));
    places->index = row_index_create(places->rows, offsetof(struct place, cpu_us));
    *place_at(places->rows, 0) = (struct place){LABEL_NO_MODULE, .symbol = LABEL_UNSAMPLED};
    find_place(places, (struct place){LABEL_NO_MODULE, .symbol = LABEL_TRUNCATED});
}

static void places_deinit(struct places *places)
{
    row_index_destroy(places->index);
    g_array_unref(places->rows);
    text_pool_destroy(places->texts);
}

struct tally *tally_create(void)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->meter = sampling_meter_create();
    tally->threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cpu_batch_destroy);
    places_init(&tally->places);
    for (enum record_type type = RECORD_MODULE; type <= RECORD_STACK; type++)
        recent_rows_init(&tally->definitions[type]);
    return tally;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    sampling_meter_destroy(tally->meter);
    places_deinit(&tally->places);
    for (enum record_type type = RECORD_MODULE; type <= RECORD_STACK; type++)
        recent_rows_deinit(&tally->definitions[type]);
    g_hash_table_unref(tally->threads);
    g_free(tally);
}

static uint32_t place_of(const struct tally *tally, enum record_type type, uint64_t number)
{
    return recent_rows_at(&tally->definitions[type], number);
}

/* Where a compiler's mark for a part or a clone begins, or else the end. */
static const char *suffix_of(const char *symbol)
{
    static const char *const marks[] = {".cold", ".part.", ".isra.", ".constprop."};
    const char *suffix = symbol + strlen(symbol);
    for (size_t index = 0; index < G_N_ELEMENTS(marks); index++)
        suffix = g_strstr_len(symbol, suffix - symbol, marks[index]) ?: suffix;
    return suffix;
}

/* Overloads stay apart, but a part such as "f.cold" goes with its function. */
static uint32_t place_in(struct tally *tally, uint64_t module, const char *symbol, uint64_t address)
{
    const char *label =
        place_at(tally->places.rows, place_of(tally, RECORD_MODULE, module))->module;
    g_autofree char *whole = g_strndup(symbol, (size_t)(suffix_of(symbol) - symbol));
    return find_place(&tally->places,
                      (struct place){label, whole, .address = *symbol ? 0 : address});
}

static uint32_t define_place(struct tally *tally, const struct record *record)
{
    if (record->type == RECORD_MODULE) {
        g_autofree char *label = module_label(record->module.path);
        return find_place(&tally->places, (struct place){label, .symbol = ""});
    }
    if (record->type == RECORD_FUNCTION)
        return place_in(tally, record->function.module, record->function.name,
                        record->function.address);
    if (record->type == RECORD_LOCATION)
        return place_of(tally, RECORD_FUNCTION, record->location.function)
                   ?: place_in(tally, record->location.module, "", record->location.address);
    return place_of(tally, RECORD_LOCATION, record->stack.location);
}

static uint32_t place_of_sample(const struct tally *tally, const struct record_sample *sample)
{
    return sample_is_unsought(sample) ? PLACE_UNSAMPLED
                                      : place_of(tally, RECORD_STACK, sample->stack) ?: PLACE_NO_STACK;
}

static struct cpu_batch *batch_of(const struct tally *tally, uint64_t thread)
{
    struct cpu_batch *batch = g_hash_table_lookup(tally->threads, (void *)thread);
    if (!batch) {
        batch = cpu_batch_create(&tally->clock);
        g_hash_table_insert(tally->threads, (void *)thread, batch);
    }
    return batch;
}

static void credit_place(void *places, uint32_t place, uint64_t cpu_us)
{
    place_at(places, place)->cpu_us += cpu_us;
}

static void settle(void *thread G_GNUC_UNUSED, void *batch, void *places)
{
    cpu_batch_settle(batch, 0, (struct cpu_credits){credit_place, places});
}

static int compare_hotter(const void *left_pointer, const void *right_pointer)
{
    const struct place *left = left_pointer, *right = right_pointer;
    if (left->cpu_us != right->cpu_us)
        return left->cpu_us > right->cpu_us ? -1 : 1;
    return strcmp(left->symbol, right->symbol);
}

/* With what is still open on each thread. */
static GArray *settled_places(const struct tally *tally)
{
    GArray *places = g_array_copy(tally->places.rows);
    g_hash_table_foreach(tally->threads, settle, places);
    return places;
}

static void forget(struct tally *tally)
{
    g_autoptr(GArray) settled = settled_places(tally);
    g_array_remove_index_fast(settled, PLACE_UNSAMPLED);
    g_array_sort(settled, compare_hotter);
    struct places kept;
    places_init(&kept);
    for (unsigned rank = 0; rank < settled->len; rank++) {
        struct place place = *place_at(settled, rank);
        if (rank >= KEPT_PLACES) {
            tally->forgotten_us += place.cpu_us;
            continue;
        }
        uint32_t number = find_place(&kept, place);
        place_at(kept.rows, number)->cpu_us = place.cpu_us;
    }
    places_deinit(&tally->places);
    tally->places = kept;
    g_hash_table_remove_all(tally->threads);
    for (enum record_type type = RECORD_MODULE; type <= RECORD_STACK; type++)
        recent_rows_forget(&tally->definitions[type]);
}

void tally_add(struct tally *tally, const struct record *record)
{
    sampling_meter_add(tally->meter, record);
    struct cpu_credits credits = {credit_place, tally->places.rows};
    if (record->type == RECORD_TICK) {
        stream_clock_tick(&tally->clock, &record->tick);
    } else if (record->type == RECORD_SAMPLE) {
        cpu_batch_add(batch_of(tally, record->sample.thread), &record->sample,
                      place_of_sample(tally, &record->sample), &tally->clock, credits);
    } else if (record->type == RECORD_THREAD_END) {
        cpu_batch_settle(batch_of(tally, record->thread_end.thread), record->thread_end.cpu_us,
                         credits);
        g_hash_table_remove(tally->threads, (void *)record->thread_end.thread);
    } else if (record->type == RECORD_FORGET) {
        forget(tally);
    } else if (is_definition(record->type) && record->type <= RECORD_STACK) {
        recent_rows_add(&tally->definitions[record->type], define_place(tally, record));
    }
}

struct sampling_totals tally_totals(const struct tally *tally)
{
    return sampling_meter_totals(tally->meter);
}

static void clear_hot_function(void *function)
{
    g_free(((struct hot_function *)function)->name);
}

GArray *tally_hottest(const struct tally *tally, unsigned limit)
{
    g_autoptr(GArray) places = settled_places(tally);
    uint64_t total_us = tally_totals(tally).cpu_us, placed_us = tally->forgotten_us;
    for (unsigned number = 1; number < places->len; number++)
        placed_us += place_at(places, number)->cpu_us;
    place_at(places, PLACE_UNSAMPLED)->cpu_us = total_us - MIN(placed_us, total_us);
    g_array_sort(places, compare_hotter);
    struct text_pool *names = text_pool_create();
    struct demangler *demangler = demangler_create(names);
    GArray *hottest = g_array_new(false, false, sizeof(struct hot_function));
    g_array_set_clear_func(hottest, clear_hot_function);
    for (unsigned rank = 0; rank < MIN(limit, places->len) && place_at(places, rank)->cpu_us;
         rank++) {
        const struct place *place = place_at(places, rank);
        char *name = *place->symbol
                         ? g_strdup(demangle(demangler, text_pool_add(names, place->symbol)))
                         : address_label(place->module, place->address);
        rows_append(hottest,
                    &(struct hot_function){name, (double)place->cpu_us / (double)total_us});
    }
    demangler_destroy(demangler);
    text_pool_destroy(names);
    return hottest;
}
