#include "sampler/unwind/runtimes/java/monitors.h"

#include <inttypes.h>

#include "sampler/unwind/runtimes/java/threads.h"

#define BURST_NS (10 * NS_PER_S)

enum {
    /* Values of the owner field. The first says that a waiter made the monitor for an object that
     * is still in its owner's lock stack. */
    OWNER_ANONYMOUS = 1,
    OWNER_DEFLATER = 2,
    LOCK_STACK_CAPACITY = 8,
    MAX_KNOWN_OWNERS = 4096,
    BUDGET_DIVISOR = 100,
};

void java_monitors_init(struct java_monitors *monitors)
{
    *monitors = (struct java_monitors){g_hash_table_new(NULL, NULL),
                                       {BUDGET_DIVISOR, .burst_ns = BURST_NS}};
}

void java_monitors_deinit(struct java_monitors *monitors)
{
    g_hash_table_unref(monitors->owners);
}

uint64_t java_awaited_monitor(const struct jvm *jvm, uint64_t thread)
{
    const struct java_layout *layout = &jvm->layout;
    if (!layout->thread.pending_monitor || !layout->monitor.owner || !layout->monitor.object)
        return 0;
    uint64_t monitor = jvm_read_word(jvm, thread + layout->thread.pending_monitor);
    return monitor ? monitor + layout->monitor.owner : 0;
}

static uint64_t object_of(const struct jvm *jvm, uint64_t monitor)
{
    return java_follow_handle(&jvm->copy_layout.references, jvm->memory,
                              monitor - jvm->layout.monitor.owner + jvm->layout.monitor.object);
}

char *java_monitor_name(struct jvm *jvm, uint64_t monitor)
{
    uint64_t object = object_of(jvm, monitor), class = object ? java_class_of(jvm, object) : 0;
    g_autofree char *name =
        class ? jvm_read_symbol(jvm, jvm_read_word(jvm, class + jvm->layout.class.name), NULL)
              : NULL;
    bool is_sure = name && object_of(jvm, monitor) == object;
    return g_strdup_printf("the %s%smonitor at 0x%" PRIx64,
                           is_sure ? g_strdelimit(name, "/", '.') : "", is_sure ? " " : "",
                           monitor - jvm->layout.monitor.owner);
}

/* The stack's top is an offset from the start of the thread. */
static bool has_in_lock_stack(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
    const struct java_layout *layout = &jvm->layout;
    if (!layout->thread.lock_stack || !object)
        return false;
    uint64_t base = layout->thread.lock_stack + layout->lock_stack.base;
    uint64_t top = jvm_read(jvm, thread + layout->thread.lock_stack + layout->lock_stack.top, 4);
    for (uint64_t at = base; at < MIN(top, base + LOCK_STACK_CAPACITY * JAVA_WORD); at += JAVA_WORD)
        if (jvm_read_word(jvm, thread + at) == object)
            return true;
    return false;
}

/* Since version 24 the field has a thread's id. Before, it has the JavaThread, or a place in the
 * stack of one. */
static bool owns(const struct jvm *jvm, uint64_t thread, uint64_t value, uint64_t object)
{
    const struct java_layout *layout = &jvm->layout;
    if (value == OWNER_ANONYMOUS)
        return has_in_lock_stack(jvm, thread, object);
    if (layout->version >= 24)
        return layout->thread.owner_id &&
               jvm_read_word(jvm, thread + layout->thread.owner_id) == value;
    if (value == thread || !layout->thread.stack_base || !layout->thread.stack_size)
        return value == thread;
    uint64_t base = jvm_read_word(jvm, thread + layout->thread.stack_base);
    return value < base && base - value <= jvm_read_word(jvm, thread + layout->thread.stack_size);
}

static uint64_t search_threads(const struct jvm *jvm, uint64_t value, uint64_t object)
{
    g_autoptr(GBytes) list = java_threads_read_list(jvm);
    const uint64_t *threads = g_bytes_get_data(list, NULL);
    size_t count = g_bytes_get_size(list) / JAVA_WORD;
    for (size_t index = 0; index < count; index++)
        if (threads[index] == value)
            return value;
    for (size_t index = 0; index < MIN(count, MAX_KNOWN_OWNERS); index++)
        if (owns(jvm, threads[index], value, object))
            return threads[index];
    return 0;
}

uint64_t java_monitor_owner(struct java_monitors *monitors, const struct jvm *jvm, uint64_t monitor,
                            uint64_t value)
{
    if (!value || value == OWNER_DEFLATER)
        return 0;
    uint64_t object = value == OWNER_ANONYMOUS ? object_of(jvm, monitor) : 0;
    void *key = (void *)(value == OWNER_ANONYMOUS ? monitor : value);
    uint64_t thread = (uint64_t)g_hash_table_lookup(monitors->owners, key);
    if (thread && owns(jvm, thread, value, object))
        return thread;
    if (!budget_begin(&monitors->budget))
        return 0;
    thread = search_threads(jvm, value, object);
    budget_end(&monitors->budget);
    if (g_hash_table_size(monitors->owners) >= MAX_KNOWN_OWNERS)
        g_hash_table_remove_all(monitors->owners);
    g_hash_table_insert(monitors->owners, key, (void *)thread);
    return thread;
}
