#include "sampler/tracer/account/awaited_object.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>

#include "sampler/target/procfs/process.h"
#include "sampler/tracer/account/locks.h"

enum {
    SET_LOCK_AND_WAIT_64 = 14, /* F_SETLKW64 of the 32-bit architectures */
    /* Where `ipc` has the arguments of semop. */
    IPC_SET_ARGUMENT = 1,
    IPC_OPERATIONS_ARGUMENT = 4,
};

static bool locks_file(const struct system_call *call)
{
    uint32_t command = call->arguments[1];
    return call_is(call, "flock") ||
           (call_is(call, "fcntl") &&
            (command == F_SETLKW || command == F_OFD_SETLKW || command == SET_LOCK_AND_WAIT_64));
}

/* Of several operations, the first stands for all. */
static void set_semaphore(struct raw_sample *raw, const struct thread *thread,
                          const struct system_call *call)
{
    bool is_multiplexed =
        g_str_equal(thread->process->architecture->call_names[call->number], "ipc");
    uint16_t number = 0;
    process_read_resident(thread->task.tid,
                          call->arguments[is_multiplexed ? IPC_OPERATIONS_ARGUMENT : 1], &number,
                          sizeof number);
    raw->object_kind = OBJECT_SEMAPHORE;
    raw->object_value = (uint32_t)call->arguments[is_multiplexed ? IPC_SET_ARGUMENT : 0];
    raw->object_offset = number;
}

/* Returns its name, to be freed with g_free, or NULL. The waits for a runtime's lock time out only
 * to begin again. */
static char *set_futex(struct raw_sample *raw, const struct thread *thread,
                       const struct system_call *call)
{
    struct script_runtime runtime = process_script_runtime(thread->process);
    struct script_lock lock = script_lock_awaited(runtime, 0, call->arguments[0]);
    if (!lock.kind && runtime.vm->is_ready)
        lock = (struct script_lock){LOCK_MONITOR, locks_awaited_monitor(thread)};
    raw->object_kind = OBJECT_FUTEX;
    raw->object_value = lock.address;
    if (lock.address)
        return script_lock_name(runtime, lock);
    raw->object_value = call->arguments[0];
    raw->object_may_be_shared = !(call->arguments[FUTEX_OPERATION_ARGUMENT] & FUTEX_PRIVATE_FLAG);
    raw->record.timed = call->arguments[FUTEX_TIMEOUT_ARGUMENT] != 0;
    return NULL;
}

void awaited_object_add(struct outbox *outbox, struct raw_sample *raw, const struct thread *thread,
                        const struct system_call *call)
{
    char link[PATH_MAX];
    *link = '\0';
    g_autofree char *name = NULL;
    bool on_semaphore = call_is(call, "semop") || call_is(call, "semtimedop");
    raw->has_object = raw->record.state != THREAD_RUNNING &&
                      (on_semaphore || call->kind->traits & (CALL_ON_DESCRIPTOR | CALL_ON_FUTEX));
    raw->object_offset = 0;
    raw->object_may_be_shared = false;
    if (raw->has_object && on_semaphore) {
        set_semaphore(raw, thread, call);
    } else if (raw->has_object && call->kind->traits & CALL_ON_FUTEX) {
        name = set_futex(raw, thread, call);
    } else if (raw->has_object) {
        raw->object_kind = locks_file(call) ? OBJECT_FILE_LOCK : OBJECT_DESCRIPTOR;
        raw->object_value = (uint32_t)call->arguments[0];
        task_name_descriptor(&thread->task, (int)raw->object_value, link, sizeof link);
    }
    outbox_add_text(outbox, name ?: link);
}
