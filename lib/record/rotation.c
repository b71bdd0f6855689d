#include "lib/record/rotation.h"

#include "lib/record/renumber.h"

/* A live process or thread. */
struct actor {
    uint64_t number; /* in the file; 0 until it is written there */
    struct entry *description;
    struct entry *sample; /* a thread's last */
    struct entry *cgroup; /* a process's last */
    GTree *mappings;      /* these two are a process's entries, by address */
    GTree *locks;
};

struct cast {
    GTree *actors; /* by their numbers in the stream */
    uint64_t written;
};

struct carrier {
    struct recording_writer *writer;
    struct lexicon *lexicon;
    struct cast processes, threads;
    struct entry *start; /* of the file, but with the time that the stream has reached */
    bool paused;
};

static int compare_keys(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static GTree *tree_of(void *release)
{
    return g_tree_new_full(compare_keys, NULL, NULL, (GDestroyNotify)release);
}

static void actor_destroy(struct actor *actor)
{
    entry_release(actor->description);
    entry_release(actor->sample);
    entry_release(actor->cgroup);
    g_tree_unref(actor->mappings);
    g_tree_unref(actor->locks);
    g_free(actor);
}

static struct cast *cast_of(struct carrier *carrier, enum record_type type)
{
    return type == RECORD_PROCESS ? &carrier->processes : &carrier->threads;
}

static struct actor *find(const struct cast *cast, uint64_t number)
{
    return g_tree_lookup(cast->actors, (void *)number);
}

static uint64_t number_in_file(const struct cast *cast, uint64_t number)
{
    const struct actor *actor = find(cast, number);
    return actor ? actor->number : 0;
}

static bool describes_actor(const struct record *record)
{
    return record->type == RECORD_PROCESS || record->type == RECORD_THREAD;
}

static bool write_record(void *context, struct record record)
{
    struct carrier *carrier = context;
    const struct reference *references = record_references[record.type];
    for (const struct reference *reference = references; reference->type; reference++) {
        uint64_t *field = reference_field(&record, reference);
        if (!is_definition(reference->type))
            *field = number_in_file(cast_of(carrier, reference->type), *field);
    }
    if (describes_actor(&record) && !*reference_field(&record, references))
        *reference_field(&record, references) = cast_of(carrier, record.type)->written + 1;
    return recording_writer_add(carrier->writer, &record);
}

struct carrier *carrier_create(struct recording_writer *writer)
{
    struct carrier *carrier = g_new(struct carrier, 1);
    *carrier = (struct carrier){
        .writer = writer,
        .lexicon = lexicon_create((struct lexicon_outlet){write_record, carrier}),
        .processes.actors = tree_of(actor_destroy),
        .threads.actors = tree_of(actor_destroy),
    };
    lexicon_begin_file(carrier->lexicon);
    return carrier;
}

void carrier_destroy(struct carrier *carrier)
{
    g_tree_unref(carrier->processes.actors);
    g_tree_unref(carrier->threads.actors);
    entry_release(carrier->start);
    lexicon_destroy(carrier->lexicon);
    g_free(carrier);
}

static void replace(struct entry **place, struct entry *entry)
{
    entry_release(*place);
    *place = entry;
    entry->references++;
}

static void describe(struct cast *cast, uint64_t number, struct entry *description)
{
    struct actor *actor = find(cast, number);
    if (!actor) {
        actor = g_new(struct actor, 1);
        *actor = (struct actor){++cast->written, .mappings = tree_of(entry_release),
                                .locks = tree_of(entry_release)};
        g_tree_insert(cast->actors, (void *)number, actor);
    }
    replace(&actor->description, description);
}

/* Without an entry, it removes what is at the address. */
static void place_at(GTree *tree, uint64_t address, struct entry *entry)
{
    if (!entry) {
        g_tree_remove(tree, (void *)address);
        return;
    }
    entry->references++;
    g_tree_insert(tree, (void *)address, entry);
}

/* The entry has been written. It is made into what a later file has to be told. */
static void remember(struct carrier *carrier, struct entry *entry)
{
    struct record *record = &entry->record;
    struct cast *processes = &carrier->processes, *threads = &carrier->threads;
    switch (record->type) {
    case RECORD_START:
        replace(&carrier->start, entry);
        break;
    case RECORD_TICK:
        carrier->start->record.start.unix_time_us += record->tick.elapsed_us;
        break;
    case RECORD_PAUSE:
        carrier->paused = true;
        break;
    case RECORD_RESUME:
        carrier->paused = false;
        carrier->start->record.start.unix_time_us += record->resume.paused_us;
        break;
    case RECORD_PROCESS:
        describe(processes, record->process.process, entry);
        break;
    case RECORD_PROCESS_END:
        g_tree_remove(processes->actors, (void *)record->process_end.process);
        break;
    case RECORD_THREAD:
        describe(threads, record->thread.thread, entry);
        break;
    case RECORD_THREAD_END:
        g_tree_remove(threads->actors, (void *)record->thread_end.thread);
        break;
    case RECORD_MAPPING:
        place_at(find(processes, record->mapping.process)->mappings, record->mapping.start, entry);
        break;
    case RECORD_UNMAPPING:
        place_at(find(processes, record->unmapping.process)->mappings, record->unmapping.start,
                 NULL);
        break;
    case RECORD_LOCK:
        place_at(find(processes, record->lock.process)->locks, record->lock.address,
                 record->lock.holder ? entry : NULL);
        break;
    case RECORD_CGROUP:
        replace(&find(processes, record->cgroup.process)->cgroup, entry);
        break;
    case RECORD_SAMPLE:
        record->sample.cpu_us = record->sample.core_wait_us = record->sample.pause_ns = 0;
        record->sample.age_us = record->sample.period_us = record->sample.stayed_awake = 0;
        replace(&find(threads, record->sample.thread)->sample, entry);
        break;
    default:
        break;
    }
}

bool carrier_add(struct carrier *carrier, const struct record *record)
{
    if (is_definition(record->type) || record->type == RECORD_FORGET) {
        lexicon_learn(carrier->lexicon, record);
        return true;
    }
    /* The locks of a process are let go in the tick after its end. */
    if (record->type == RECORD_LOCK && !find(&carrier->processes, record->lock.process))
        return true;
    struct entry *entry = entry_create(carrier->lexicon, record);
    if (record->type == RECORD_START) {
        entry->record.start.series = ((uint64_t)g_random_int() << 32 | g_random_int()) ?: 1;
        entry->record.start.part = 1;
    }
    bool fits = lexicon_write(carrier->lexicon, entry);
    if (fits)
        remember(carrier, entry);
    entry_release(entry);
    return fits;
}

static int restate_entry(void *address G_GNUC_UNUSED, void *entry, void *lexicon)
{
    lexicon_write(lexicon, entry);
    return false;
}

static void restate_cast(struct carrier *carrier, struct cast *cast)
{
    cast->written = 0;
    for (GTreeNode *node = g_tree_node_first(cast->actors); node; node = g_tree_node_next(node)) {
        struct actor *actor = g_tree_node_value(node);
        actor->number = ++cast->written;
        lexicon_write(carrier->lexicon, actor->description);
        g_tree_foreach(actor->mappings, restate_entry, carrier->lexicon);
    }
}

static int restate_state(void *number G_GNUC_UNUSED, void *element, void *lexicon)
{
    struct actor *actor = element;
    if (actor->sample)
        lexicon_write(lexicon, actor->sample);
    if (actor->cgroup)
        lexicon_write(lexicon, actor->cgroup);
    g_tree_foreach(actor->locks, restate_entry, lexicon);
    return false;
}

/* A writer that has refused one record refuses the rest, so the last one tells for all. */
bool carrier_move(struct carrier *carrier, struct recording_writer *writer)
{
    carrier->writer = writer;
    carrier->start->record.start.part++;
    lexicon_begin_file(carrier->lexicon);
    lexicon_write(carrier->lexicon, carrier->start);
    restate_cast(carrier, &carrier->processes);
    restate_cast(carrier, &carrier->threads);
    g_tree_foreach(carrier->threads.actors, restate_state, carrier->lexicon);
    g_tree_foreach(carrier->processes.actors, restate_state, carrier->lexicon);
    if (carrier->paused)
        recording_writer_add(writer, &(struct record){.type = RECORD_PAUSE});
    return recording_writer_add(writer, &(struct record){.type = RECORD_TICK});
}
