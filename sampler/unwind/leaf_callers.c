#include "sampler/unwind/leaf_callers.h"

enum {
    CACHE_INDEX_BITS = 10,
    MAX_SEARCHED_BYTES = 64 << 10,
    MAX_RETURN_ADDRESSES = 12,
    MAX_JUMPS = 4, /* in a row: tail calls and PLT stubs */
    MAX_READ_FUNCTIONS = 4096,
    MAX_CALLERS_A_CALL = 4,

    MAIN_START_BYTES = 512, /* hold the frames of __libc_start_main and its helper */
    /* The frames of a stack whose leaf that function has called. */
    THREAD_START_DEPTH = 4,
    MAIN_START_DEPTH = 5,
};

struct leaf_cache {
    /* The callers of a leaf in which a call of some address can end up. */
    struct callers_of_call {
        uint64_t generation, leaf, target;
        uint64_t uses;
        unsigned count; /* it may exceed the array */
        struct leaf_caller callers[MAX_CALLERS_A_CALL];
    } entries[1 << CACHE_INDEX_BITS];
};

struct leaf_cache *leaf_cache_create(void)
{
    return g_new0(struct leaf_cache, 1);
}

void leaf_cache_destroy(struct leaf_cache *cache)
{
    g_free(cache);
}

struct search {
    const struct code *code;
    GHashTable *verdicts; /* an address to whether it leads to the leaf */
    GHashTable *visited;  /* entries of functions */
    struct callers_of_call *result;
};

static GArray *read_exits(const struct code *code, uint64_t address, uint64_t *entry)
{
    GArray *exits = g_array_new(false, false, sizeof(struct function_exit));
    *entry = code->find_exits(code->context, address, exits);
    return exits;
}

static bool leads_to_leaf(struct search *search, uint64_t address, unsigned jumps)
{
    void *known = NULL;
    if (jumps > MAX_JUMPS || g_hash_table_size(search->verdicts) >= MAX_READ_FUNCTIONS ||
        g_hash_table_lookup_extended(search->verdicts, (void *)address, NULL, &known))
        return known;
    g_hash_table_insert(search->verdicts, (void *)address, NULL);
    uint64_t entry;
    g_autoptr(GArray) exits = read_exits(search->code, address, &entry);
    bool leads = entry == search->result->leaf;
    for (unsigned index = 0; index < exits->len && !leads; index++) {
        struct function_exit exit = g_array_index(exits, struct function_exit, index);
        leads = !exit.return_address && leads_to_leaf(search, exit.target, jumps + 1);
    }
    g_hash_table_insert(search->verdicts, (void *)address, GINT_TO_POINTER(leads));
    return leads;
}

static void search_function(struct search *search, uint64_t address, unsigned jumps)
{
    struct leaf_caller caller = {0};
    g_autoptr(GArray) exits = read_exits(search->code, address, &caller.entry);
    if (!g_hash_table_add(search->visited, (void *)caller.entry))
        return;
    for (unsigned index = 0; index < exits->len; index++) {
        struct function_exit exit = g_array_index(exits, struct function_exit, index);
        if (!exit.return_address && jumps < MAX_JUMPS)
            search_function(search, exit.target, jumps + 1);
        if (exit.return_address && leads_to_leaf(search, exit.target, 0)) {
            caller.has_several_calls = caller.link != 0;
            caller.link = caller.link ?: exit.return_address;
        }
    }
    struct callers_of_call *result = search->result;
    if (caller.link && result->count++ < MAX_CALLERS_A_CALL)
        result->callers[result->count - 1] = caller;
}

/* A stub leads nowhere until the loader has bound it. So a search is repeated, ever more rarely. */
static const struct callers_of_call *find_callers(const struct code *code, struct leaf_cache *cache,
                                                  uint64_t leaf, uint64_t target)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    struct callers_of_call *entry =
        &cache->entries[(target * golden_ratio + leaf) * golden_ratio >> (64 - CACHE_INDEX_BITS)];
    if (entry->generation != code->generation || entry->leaf != leaf || entry->target != target)
        *entry = (struct callers_of_call){.generation = code->generation, leaf, target};
    entry->uses++;
    if (entry->uses & (entry->uses - 1))
        return entry;
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    entry->count = 0;
    search_function(&(struct search){code, verdicts, visited, entry}, target, 0);
    return entry;
}

struct collection {
    const struct code *code;
    struct leaf_cache *cache;
    uint64_t leaf; /* its entry */
    struct leaf_callers callers;
    bool has_overflowed;
};

static struct collection begin(const struct snapshot *snapshot, const struct code *code,
                               struct leaf_cache *cache)
{
    uint64_t pc = snapshot->registers.value[snapshot->architecture->pc];
    return (struct collection){code, cache, .leaf = code->frame(code->context, pc).entry};
}

static void collect(struct collection *collection, uint64_t target, uint64_t own_return_address,
                    unsigned depth)
{
    const struct callers_of_call *found =
        find_callers(collection->code, collection->cache, collection->leaf, target);
    struct leaf_callers *callers = &collection->callers;
    collection->has_overflowed |=
        found->count > MIN(MAX_CALLERS_A_CALL, MAX_LEAF_CALLERS - callers->count);
    for (unsigned index = 0; index < found->count && !collection->has_overflowed; index++) {
        struct leaf_caller *caller = &callers->all[callers->count++];
        *caller = found->callers[index];
        caller->own_return_address = own_return_address;
        caller->depth = depth;
    }
}

static struct leaf_callers finish(const struct collection *collection)
{
    return collection->has_overflowed ? (struct leaf_callers){0} : collection->callers;
}

struct leaf_callers leaf_callers_on_stack(const struct snapshot *snapshot, const struct code *code,
                                          struct leaf_cache *cache)
{
    struct collection collection = begin(snapshot, code, cache);
    uint64_t sp = snapshot->registers.value[snapshot->architecture->sp], word;
    unsigned seen = 0;
    for (uint64_t slot = sp;
         collection.leaf && seen < MAX_RETURN_ADDRESSES && slot - sp < MAX_SEARCHED_BYTES &&
         snapshot_read_return_address(snapshot, slot, &word);
         slot += snapshot->architecture->word_bytes) {
        struct call_site call = code->call_before(code->context, word);
        seen += call.kind == CALL_DIRECT;
        if (call.kind == CALL_DIRECT)
            collect(&collection, call.target, word, 0);
    }
    return finish(&collection);
}

struct leaf_callers leaf_callers_at_start(const struct snapshot *snapshot, const struct code *code,
                                          struct leaf_cache *cache)
{
    struct collection collection = begin(snapshot, code, cache);
    uint64_t top = snapshot->own_top;
    bool is_main = top == snapshot->initial_sp;
    uint64_t low = is_main ? top - MAIN_START_BYTES : top + THREAD_FUNCTION_OFFSET;
    uint64_t high = is_main ? top : low + THREAD_FUNCTION_RANGE_BYTES;
    for (uint64_t slot = low; collection.leaf && top && slot < high;
         slot += snapshot->architecture->word_bytes) {
        uint64_t word = is_main ? 0 : code->read_constant(code->context, slot);
        snapshot_read_word(snapshot, slot, &word);
        if (word && code->frame(code->context, word).entry == word)
            collect(&collection, word, 0, is_main ? MAIN_START_DEPTH : THREAD_START_DEPTH);
    }
    return finish(&collection);
}
