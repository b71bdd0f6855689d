#include "sampler/unwind/runtimes/java/stubs.h"

#include "sampler/target/memory.h"

enum {
    MAX_ROUTINES = 4096,
    MAX_DATA_BYTES = 8 << 20,
    LOWEST_POINTER = 1 << 20,
};

#define POINTER_LIMIT (UINT64_C(1) << 48)

/* A StubCodeDesc. HotSpot keeps a list of them, from the newest on, but does not export it. */
struct routine {
    uint64_t next, group, name, start, end;
};

static bool is_routine(const struct jvm *jvm, const struct routine *routine)
{
    return jvm_has_code_at(jvm, routine->start) && jvm_has_code_at(jvm, routine->end) &&
           routine->start <= routine->end && !jvm_has_code_at(jvm, routine->name);
}

static GArray *read_routines(const struct jvm *jvm, uint64_t list)
{
    GArray *routines = g_array_new(false, false, sizeof(struct routine));
    struct routine routine = {.next = jvm_read_word(jvm, list)};
    while (routines->len < MAX_ROUTINES &&
           memory_read_exactly(jvm->memory, routine.next, &routine, sizeof routine) &&
           is_routine(jvm, &routine))
        g_array_append_val(routines, routine);
    return routines;
}

static char *name_at(const struct jvm *jvm, const GArray *routines, uint64_t address)
{
    for (unsigned index = 0; index < routines->len; index++) {
        const struct routine *routine = &g_array_index(routines, struct routine, index);
        if (routine->start <= address && address < routine->end)
            return jvm_read_text(jvm, routine->name);
    }
    return NULL;
}

/* The list is the one that rightly names the call stub, whose place is exported. */
static bool is_the_list(const struct jvm *jvm, uint64_t variable)
{
    g_autoptr(GArray) routines = read_routines(jvm, variable);
    g_autofree char *name = name_at(jvm, routines, jvm->call_stub_return);
    return name && g_str_has_prefix(name, "call_stub");
}

/* Returns the address of the variable of libjvm.so that begins the list, or 0. */
static uint64_t find_list(const struct jvm *jvm)
{
    uint64_t start = jvm->layout.data.start, end = jvm->layout.data.end;
    size_t bytes = MIN(end - start, MAX_DATA_BYTES);
    g_autofree uint64_t *words = g_malloc(bytes);
    size_t total = memory_read(jvm->memory, start, words, bytes) / JAVA_WORD, count = 0;
    g_autofree uint32_t *indexes = g_new(uint32_t, total);
    for (size_t index = 0; index < total; index++) {
        uint64_t word = words[index];
        if (word < LOWEST_POINTER || word >= POINTER_LIMIT || word % JAVA_WORD != 0 ||
            (jvm->layout.data.module_start <= word && word < end) || jvm_has_code_at(jvm, word))
            continue;
        indexes[count] = index;
        words[count++] = word;
    }
    g_autofree struct routine *firsts = jvm_read_each(jvm, words, count, 0, sizeof *firsts);
    for (size_t index = 0; index < count; index++)
        if (is_routine(jvm, &firsts[index]) && is_the_list(jvm, start + indexes[index] * JAVA_WORD))
            return start + indexes[index] * JAVA_WORD;
    return 0;
}

/* Later versions generate some routines while the program already runs. */
static char *find_routine(struct jvm *jvm, uint64_t address)
{
    struct java_routines *routines = &jvm->routines;
    if (!routines->all)
        routines->list = find_list(jvm);
    uint64_t newest = jvm_read_word(jvm, routines->list);
    if (!routines->all || newest != routines->newest) {
        g_clear_pointer(&routines->all, g_array_unref);
        routines->all = read_routines(jvm, routines->list);
        routines->newest = newest;
    }
    return name_at(jvm, routines->all, address);
}

const struct script_code *java_stub_name(struct jvm *jvm, const struct java_blob *blob,
                                         uint64_t address)
{
    bool is_shared =
        g_str_has_prefix(blob->name, "StubRoutines") && address + 1 != jvm->call_stub_return;
    g_autofree char *routine = is_shared ? find_routine(jvm, address) : NULL;
    struct script_code *code = java_cache_allocate(&jvm->cache, sizeof *code);
    code->name = java_cache_take_text(&jvm->cache, g_strdup_printf("[%s]", routine ?: blob->name));
    code->file = RECORD_JVM_STUBS;
    return code;
}
