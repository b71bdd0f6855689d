#include "sampler/core/waits.h"

#include "sampler/target/locks/joins.h"

static bool is_call_instruction(struct memory memory, const struct architecture *architecture,
                                uint64_t address)
{
    uint8_t code[sizeof architecture->call_instruction];
    return memory_read_exactly(memory, address, code, architecture->call_instruction_bytes) &&
           memcmp(code, architecture->call_instruction, architecture->call_instruction_bytes) == 0;
}

static bool was_interrupted(const struct register_set *set)
{
    int64_t result = register_set_result(set);
    return result == -EINTR || (result >= RESULT_RESTART_THROUGH_CALL && result <= RESULT_RESTART);
}

/* Some kernels forget the number of the call before they deliver a signal. They have by then sent a
 * call that is to be restarted back to its instruction, with its arguments as they were. */
static struct raw_call find_call(struct memory memory, const struct register_set *set,
                                 bool *is_asleep)
{
    const struct architecture *architecture = set->architecture;
    struct raw_call call = register_set_call(set);
    uint64_t pc = register_set_value(set, architecture->pc);
    bool forgets = architecture->call_number_slot == NO_SLOT;
    bool is_before = forgets && is_call_instruction(memory, architecture, pc);
    if (is_before || (forgets && is_call_instruction(memory, architecture,
                                                     pc - architecture->call_instruction_bytes)))
        call.number = (int32_t)register_set_value(set, architecture->number_register);
    *is_asleep = call.number >= 0 && (is_before || was_interrupted(set));
    if (forgets && !is_before)
        call.arguments[0] = 0; /* the result has taken its place */
    return call;
}

static bool is_futex(const char *name)
{
    return name && (g_str_equal(name, "futex") || g_str_equal(name, "futex_time64"));
}

/* A core does not tell what a descriptor led to, so only a futex can be an object. The waits for a
 * runtime's lock time out only to begin again. */
struct core_wait core_wait_find(const struct core_scripts *scripts,
                                const struct core_thread *thread, uint64_t state,
                                struct raw_sample *raw)
{
    const struct architecture *architecture = thread->registers.architecture;
    bool is_asleep;
    struct raw_call call = find_call(scripts->memory, &thread->registers, &is_asleep);
    raw->record.state = is_asleep ? THREAD_SLEEPING : THREAD_RUNNING;
    raw->call_number = MAX(call.number, -1);
    raw->call_name =
        (uint64_t)call.number < CALL_NUMBER_LIMIT ? architecture->call_names[call.number] : NULL;
    struct core_wait wait = {0};
    if (!is_asleep || !is_futex(raw->call_name) || !call.arguments[0])
        return wait;
    struct script_runtime runtime = core_scripts_runtime(scripts);
    wait.futex = futex_wait_from_call(call.arguments);
    wait.script_lock = script_lock_awaited(runtime, state, wait.futex.address);
    if (wait.script_lock.kind) {
        wait.futex.address = wait.script_lock.address;
        wait.name = script_lock_name(runtime, wait.script_lock);
    }
    raw->has_object = true;
    raw->object_kind = OBJECT_FUTEX;
    raw->object_value = wait.futex.address;
    raw->object_name = wait.name ?: "";
    raw->record.timed = wait.futex.timed && !wait.script_lock.kind;
    return wait;
}

struct lock_reading core_wait_read_lock(const struct core_scripts *scripts,
                                        const struct core_wait *wait, unsigned word_bytes,
                                        GHashTable *owners)
{
    uint32_t words[LOCK_WORDS];
    lock_copy(scripts->memory, wait->futex.address, true, words);
    if (wait->script_lock.kind) {
        uint64_t state = script_lock_holder(core_scripts_runtime(scripts), wait->script_lock,
                                            (const char *)words + LOCK_BYTES_BEFORE);
        return (struct lock_reading){
            wait->script_lock.kind,
            .owner = GPOINTER_TO_UINT(g_hash_table_lookup(owners, (void *)state))};
    }
    if (!futex_wait_may_be_for_lock(&wait->futex))
        return (struct lock_reading){.kind = LOCK_UNKNOWN};
    uint32_t joined_id = join_read_thread(scripts->memory, &wait->futex, word_bytes);
    return joined_id ? (struct lock_reading){LOCK_THREAD, .owner = joined_id}
                     : lock_read(&wait->futex, words, word_bytes);
}
