#include "lib/record/salvage.h"

#include "lib/record/format.h"
#include "lib/record/references.h"
#include "lib/record/validator.h"

#define UNKNOWN_NAME "[unknown]"

/* From the numbers that the file has for one type of record to those that are passed on. */
struct numbering {
    uint64_t intact;   /* up to here they are the same */
    GHashTable *later; /* lacks what is lost */
    uint64_t passed;   /* how many have been */
};

struct salvage {
    struct record_sink sink;
    struct validator *validator;
    struct record_checkpoint position; /* in the file */
    struct numbering numberings[RECORD_TYPE_LIMIT];
    struct salvage_status status;
    bool follows_damage;
    /* What a loss makes uncertain, by the numbers that are passed on: */
    GHashTable *sampled_threads;
    GHashTable *held_locks;
    uint64_t unknown_process; /* has the threads whose own is not known; or 0 */
    GError **error;           /* of the call in progress */
};

static unsigned hash_lock(const void *lock)
{
    return g_int64_hash(&((const struct record_lock *)lock)->address);
}

static int is_same_lock(const void *left_pointer, const void *right_pointer)
{
    const struct record_lock *left = left_pointer, *right = right_pointer;
    return left->process == right->process && left->address == right->address;
}

struct salvage *salvage_create(struct record_sink sink)
{
    struct salvage *salvage = g_new(struct salvage, 1);
    *salvage = (struct salvage){
        .sink = sink,
        .validator = validator_create(),
        .sampled_threads = g_hash_table_new(NULL, NULL),
        .held_locks = g_hash_table_new_full(hash_lock, is_same_lock, g_free, NULL),
    };
    return salvage;
}

void salvage_destroy(struct salvage *salvage)
{
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++)
        g_clear_pointer(&salvage->numberings[type].later, g_hash_table_unref);
    validator_destroy(salvage->validator);
    g_hash_table_unref(salvage->sampled_threads);
    g_hash_table_unref(salvage->held_locks);
    g_free(salvage);
}

struct salvage_status salvage_status(const struct salvage *salvage)
{
    return salvage->status;
}

static bool pass(struct salvage *salvage, const struct record *record)
{
    if (!validator_admit(salvage->validator, record, salvage->error))
        return false;
    if (record->type == RECORD_SAMPLE)
        g_hash_table_add(salvage->sampled_threads, (void *)record->sample.thread);
    else if (record->type == RECORD_LOCK && record->lock.holder)
        g_hash_table_add(salvage->held_locks, g_memdup2(&record->lock, sizeof record->lock));
    else if (record->type == RECORD_LOCK)
        g_hash_table_remove(salvage->held_locks, &record->lock);
    salvage->status.saw_start = true;
    salvage->status.saw_end = record->type == RECORD_END;
    salvage->sink.accept(salvage->sink.context, record);
    return true;
}

/* 0 for what is lost. */
static uint64_t look_up(const struct salvage *salvage, enum record_type type, uint64_t number)
{
    const struct numbering *numbering = &salvage->numberings[type];
    return number <= numbering->intact
               ? number
               : (uint64_t)g_hash_table_lookup(numbering->later, (void *)number);
}

static uint64_t assign(struct salvage *salvage, enum record_type type, uint64_t number)
{
    struct numbering *numbering = &salvage->numberings[type];
    g_hash_table_insert(numbering->later, (void *)number, (void *)++numbering->passed);
    return numbering->passed;
}

static bool pass_unnamed_process(struct salvage *salvage, uint64_t process)
{
    return pass(salvage, &(struct record){RECORD_PROCESS, .process = {process, .name = UNKNOWN_NAME,
                                                                      .command = ""}});
}

static bool provide_process(struct salvage *salvage, uint64_t number)
{
    return !number || look_up(salvage, RECORD_PROCESS, number) ||
           pass_unnamed_process(salvage, assign(salvage, RECORD_PROCESS, number));
}

static bool provide_thread(struct salvage *salvage, uint64_t number)
{
    if (!number || look_up(salvage, RECORD_THREAD, number))
        return true;
    bool is_only_process = salvage->position.processes == 1;
    if (is_only_process && !provide_process(salvage, 1))
        return false;
    if (!is_only_process && !salvage->unknown_process) {
        salvage->unknown_process = ++salvage->numberings[RECORD_PROCESS].passed;
        if (!pass_unnamed_process(salvage, salvage->unknown_process))
            return false;
    }
    struct record_thread thread = {
        .thread = assign(salvage, RECORD_THREAD, number),
        .process = is_only_process ? look_up(salvage, RECORD_PROCESS, 1) : salvage->unknown_process,
        .name = UNKNOWN_NAME,
    };
    return pass(salvage, &(struct record){RECORD_THREAD, .thread = thread});
}

/* Gives a number to each process and thread that the record names. The first reference of a process
 * or thread record is to itself. */
static bool provide_actors(struct salvage *salvage, struct record *record)
{
    const struct reference *references = record_references[record->type];
    bool describes_actor = record->type == RECORD_PROCESS || record->type == RECORD_THREAD;
    for (const struct reference *reference = references + describes_actor; reference->type;
         reference++) {
        uint64_t number = *reference_field(record, reference);
        if ((reference->type == RECORD_PROCESS && !provide_process(salvage, number)) ||
            (reference->type == RECORD_THREAD && !provide_thread(salvage, number)))
            return false;
    }
    uint64_t own = describes_actor ? *reference_field(record, references) : 0;
    if (own && !look_up(salvage, record->type, own))
        assign(salvage, record->type, own);
    return true;
}

/* Returns whether all that it refers to is left. */
static bool renumber(const struct salvage *salvage, struct record *record)
{
    bool is_complete = true;
    for (const struct reference *reference = record_references[record->type]; reference->type;
         reference++) {
        uint64_t *field = reference_field(record, reference), number = *field;
        *field = look_up(salvage, reference->type, number);
        is_complete &= !number || *field;
    }
    return is_complete;
}

static void link_to_caller(const struct salvage *salvage, struct record_stack *stack)
{
    if (!stack->caller_distance)
        return;
    uint64_t caller =
        look_up(salvage, RECORD_STACK, salvage->position.stacks - stack->caller_distance);
    stack->caller_distance = caller ? salvage->numberings[RECORD_STACK].passed + 1 - caller : 0;
    stack->end = caller ? stack->end : STACK_LOST;
}

static bool pass_renumbered(struct salvage *salvage, struct record record)
{
    if (!provide_actors(salvage, &record))
        return false;
    /* A sample can do without a part. A stack can do without its callers. */
    if (!renumber(salvage, &record) && record.type != RECORD_SAMPLE)
        return true;
    /* Some of that time would count again, under the unknown process. */
    if (record.type == RECORD_PROCESS_CPU && salvage->unknown_process)
        return true;
    if (record.type == RECORD_STACK)
        link_to_caller(salvage, &record.stack);
    if (record.type == RECORD_THREAD)
        record.thread.process = validator_live_process_of(salvage->validator, record.thread.thread)
                                    ?: record.thread.process;
    if (is_definition(record.type))
        assign(salvage, record.type, *checkpoint_count(&salvage->position, record.type));
    return pass(salvage, &record);
}

static void begin_renumbering(struct salvage *salvage)
{
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++) {
        const uint64_t *count = checkpoint_count(&salvage->position, type);
        if (count)
            salvage->numberings[type] =
                (struct numbering){*count, g_hash_table_new(NULL, NULL), *count};
    }
    salvage->status.lost_records = true;
}

/* Any thread may have moved on in the lost time, and any lock may have been let go. */
static bool withdraw_states(struct salvage *salvage)
{
    g_autoptr(GList) threads = g_hash_table_get_keys(salvage->sampled_threads);
    for (GList *link = threads; link; link = link->next) {
        struct record gap = {RECORD_SAMPLE,
                             .sample = {(uint64_t)link->data, .state = THREAD_SLEEPING}};
        if (validator_live_process_of(salvage->validator, gap.sample.thread) &&
            !pass(salvage, &gap))
            return false;
    }
    g_hash_table_unref(salvage->sampled_threads);
    salvage->sampled_threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) locks = g_hash_table_get_keys(salvage->held_locks);
    for (GList *link = locks; link; link = link->next) {
        struct record release = {RECORD_LOCK, .lock = *(struct record_lock *)link->data};
        release.lock.holder = 0;
        if (!pass(salvage, &release))
            return false;
    }
    return true;
}

static bool pass_start(struct salvage *salvage, const struct record_checkpoint *checkpoint)
{
    struct record_start start = {checkpoint->unix_time_us, checkpoint->interval_ns, .host = "",
                                 .version = "", .has_accounts = checkpoint->has_accounts};
    return pass(salvage, &(struct record){RECORD_START, .start = start});
}

/* The lost time is cut out as a pause is, so that no rate or share counts it. */
static bool skip_to(struct salvage *salvage, const struct record_checkpoint *checkpoint)
{
    uint64_t lost_us = checkpoint->time_us - MIN(checkpoint->time_us, salvage->position.time_us);
    if (!salvage->status.lost_records)
        begin_renumbering(salvage);
    salvage->position = *checkpoint;
    salvage->status.lost_us += lost_us;
    return (salvage->status.saw_start || pass_start(salvage, checkpoint)) &&
           withdraw_states(salvage) && pass(salvage, &(struct record){.type = RECORD_PAUSE}) &&
           pass(salvage, &(struct record){RECORD_RESUME, .resume = {lost_us}});
}

void salvage_note_damage(struct salvage *salvage)
{
    salvage->follows_damage = true;
}

bool salvage_can_use(const struct salvage *salvage, const struct record *first)
{
    if (first->type != RECORD_CHECKPOINT)
        return !salvage->follows_damage || first->type == RECORD_START ||
               (first->type == RECORD_END && salvage->status.saw_start);
    if (!salvage->status.saw_start)
        return first->checkpoint.frames > 0 && first->checkpoint.unix_time_us > 0;
    return !salvage->status.saw_end && first->checkpoint.frames >= salvage->position.frames;
}

bool salvage_misses_frames(const struct salvage *salvage, const struct record *first)
{
    return first->type == RECORD_CHECKPOINT && first->checkpoint.frames > salvage->position.frames;
}

bool salvage_add(struct salvage *salvage, const struct record *record, GError **error)
{
    salvage->error = error;
    bool followed_damage = salvage->follows_damage;
    salvage->follows_damage = false;
    if (record->type == RECORD_CHECKPOINT) {
        bool succeeded =
            !salvage_misses_frames(salvage, record) || skip_to(salvage, &record->checkpoint);
        checkpoint_advance(&salvage->position, record);
        return succeeded;
    }
    if (record->type == RECORD_END && followed_damage && !salvage->status.lost_records)
        begin_renumbering(salvage);
    checkpoint_advance(&salvage->position, record);
    return salvage->status.lost_records ? pass_renumbered(salvage, *record) : pass(salvage, record);
}
