#include "sampler/unwind/runtimes/java/sites.h"

#include "sampler/unwind/runtimes/java/stubs.h"

enum {
    LONGEST_CALL_BYTES = 8,
    EPILOGUE_BYTES = 32,
    BYTES_TO_POP = 128,
    ANALYZED_BYTES = 4096, /* of stubs, to each side of the pc */
};

struct place {
    struct jvm *jvm;
    const struct architecture *architecture;
    const struct java_blob *blob;
    uint64_t pc;
    bool follows_call;
};

static bool has_call_before(const struct place *place)
{
    uint8_t buffer[LONGEST_CALL_BYTES];
    struct memory_range code =
        jvm_read_range(place->jvm, place->pc - sizeof buffer, buffer, sizeof buffer);
    return code.length == sizeof buffer && place->architecture->call_before(code).kind != CALL_NONE;
}

/* Runs the instructions from the entry to the pc, if there is an entry, or else on to a return. */
static bool analyze(const struct place *place, uint64_t entry, size_t before, size_t after,
                    struct java_site *site)
{
    const struct architecture *architecture = place->architecture;
    uint8_t buffer[2 * ANALYZED_BYTES];
    uint64_t start = place->pc - MIN(before, place->pc - place->blob->code_start);
    size_t bytes = MIN(place->pc + after, place->blob->code_end) - start;
    struct frame_query query = {jvm_read_range(place->jvm, start, buffer, bytes), place->pc,
                                place->follows_call, entry, .function_end = place->blob->code_end};
    struct frame_layout frame;
    if (!architecture->analyze_frame(architecture, &query, &frame) || frame.cfa_is_saved ||
        (frame.cfa_register != architecture->sp && frame.cfa_register != architecture->fp))
        return false;
    site->has_layout = true;
    site->counts_from_fp = frame.cfa_register == architecture->fp;
    site->keeps_fp = frame.kept & REGISTER_BIT(architecture->fp);
    site->cfa_offset = frame.cfa_offset;
    site->return_register = frame.return_register;
    site->return_offset = frame.saved_at[architecture->pc];
    site->saved_fp_offset = frame.saved_at[architecture->fp];
    return true;
}

static unsigned count_pushed_bytes(const struct place *place)
{
    const struct java_machine *machine = place->jvm->layout.machine;
    uint8_t buffer[BYTES_TO_POP];
    size_t bytes = MIN(sizeof buffer, place->blob->code_end - place->pc);
    return machine->count_pushed_bytes
               ? machine->count_pushed_bytes(jvm_read_range(place->jvm, place->pc, buffer, bytes))
               : 0;
}

/* Every whole frame saves the frame pointer in the usual place, even if it does not set it. */
static void use_frame_size(const struct place *place, struct java_site *site)
{
    site->has_layout = place->blob->frame_bytes > 0 && place->blob->frame_bytes <= INT32_MAX;
    site->cfa_offset = place->blob->frame_bytes;
    site->return_offset = -JAVA_WORD;
    site->saved_fp_offset = -place->architecture->fp_to_cfa;
}

static void find_method_layout(const struct place *place, struct java_site *site)
{
    const struct java_blob *blob = place->blob;
    if (!place->follows_call && place->pc < blob->frame_complete) {
        analyze(place, blob->code_start, ANALYZED_BYTES, 1, site);
    } else if (place->follows_call || !analyze(place, 0, 0, EPILOGUE_BYTES, site)) {
        use_frame_size(place, site);
        if (site->has_layout && !site->is_recorded)
            site->cfa_offset += (int32_t)count_pushed_bytes(place);
    }
}

static void find_stub_layout(const struct place *place, struct java_site *site)
{
    if (place->follows_call && place->blob->frame_bytes > 0)
        use_frame_size(place, site);
    else
        analyze(place, 0, ANALYZED_BYTES, ANALYZED_BYTES, site);
    if (!site->has_layout)
        site->pushed_bytes = count_pushed_bytes(place);
}

/* Some of a method's calls go through a stub at its end, which has no frame. The method is then
 * that stub's caller, and must not be shown twice. */
static bool is_in_method_stub(const struct place *place)
{
    const struct java_blob *blob = place->blob;
    return blob->kind == BLOB_METHOD && !place->follows_call &&
           blob->stubs_start > blob->code_start && place->pc >= blob->stubs_start;
}

static struct java_site *read_site(struct place place, struct java_blob *blob)
{
    struct jvm *jvm = place.jvm;
    struct java_scopes found;
    found.count = 0;
    bool is_in_method = blob->kind == BLOB_METHOD && !is_in_method_stub(&place);
    if (is_in_method &&
        !java_scopes_find(jvm, place.architecture, blob, place.pc, place.follows_call, &found))
        return NULL;
    size_t scope_bytes = found.count * sizeof *found.scopes;
    struct java_site *site = java_cache_allocate(&jvm->cache, sizeof *site + scope_bytes);
    site->blob = blob;
    site->stub =
        blob->kind == BLOB_STUBS ? java_stub_name(jvm, blob, place.pc - place.follows_call) : NULL;
    site->scope_count = found.count;
    memcpy(site->scopes, found.scopes, scope_bytes);
    site->is_recorded = java_scopes_are_recorded(jvm, blob, place.pc);
    /* The interpreter sets its return addresses itself. */
    site->is_possible = !place.follows_call || blob->kind == BLOB_INTERPRETER ||
                        site->is_recorded || has_call_before(&place);
    if (is_in_method)
        find_method_layout(&place, site);
    else if (blob->kind == BLOB_STUBS)
        find_stub_layout(&place, site);
    else if (blob->kind == BLOB_INTERPRETER && !place.follows_call)
        site->stage = java_codelet_stage(jvm, place.pc);
    return site;
}

/* A method lives as long as the code into which it is inlined. So a site's methods are checked only
 * in the round that reads it. */
static bool is_stale(const struct java_site *site)
{
    bool stale = site->blob->entry.is_stale;
    for (unsigned index = 0; index < site->scope_count; index++)
        stale |= site->scopes[index].method->entry.is_stale;
    return stale;
}

/* Version 17 frees code long after its classes. So an old blob can point to newer methods. */
static bool may_be_newer(const struct java_cache *cache, const struct java_site *site)
{
    bool newer =
        site->blob->kind == BLOB_METHOD && java_cache_may_be_newer(cache, &site->blob->entry);
    for (unsigned index = 0; index < site->scope_count; index++)
        newer |= java_cache_may_be_newer(cache, &site->scopes[index].method->entry);
    return newer;
}

const struct java_site *java_site_find(struct jvm *jvm, const struct architecture *architecture,
                                       uint64_t pc, bool follows_call)
{
    if (!jvm_has_code_at(jvm, pc))
        return NULL;
    void *key = (void *)(pc << 1 | follows_call);
    struct java_site *site = g_hash_table_lookup(jvm->cache.sites, key);
    if (!site || is_stale(site)) {
        struct java_blob *blob = java_blob_find(jvm, pc - follows_call);
        site = blob ? read_site((struct place){jvm, architecture, blob, pc, follows_call}, blob)
                    : NULL;
        if (!site)
            return NULL;
        g_hash_table_insert(jvm->cache.sites, key, site);
    }
    java_cache_use(&jvm->cache, &site->blob->entry);
    return may_be_newer(&jvm->cache, site) ? NULL : site;
}
