/* What holds for every frame that is at one address of HotSpot's generated code. */
#pragma once

#include "sampler/unwind/runtimes/java/codelets.h"
#include "sampler/unwind/runtimes/java/scopes.h"

struct java_site {
    struct java_blob *blob;
    bool is_recorded; /* it has a PcDesc */
    bool is_possible; /* for a return address: that a call can return there */

    /* Outside the interpreter: */
    bool has_layout;
    bool counts_from_fp; /* or else from the sp */
    bool keeps_fp;       /* the register still has the caller's value */
    int32_t cfa_offset;
    int32_t return_offset, saved_fp_offset; /* from the CFA, or 0 if it is not saved */
    unsigned return_register;               /* as in struct frame_layout */
    unsigned pushed_bytes;                  /* by code that has no layout */
    /* Inside it, for an interrupted frame: */
    enum java_stage stage;

    const struct script_code *stub; /* its name, in a blob of stubs */
    unsigned scope_count;           /* of a compiled method */
    struct java_scope scopes[];
};

/* NULL if the address is in no blob, or if that or a method in it may be newer than the sample.
 * The result lies in the cache. */
const struct java_site *java_site_find(struct jvm *jvm, const struct architecture *architecture,
                                       uint64_t pc, bool follows_call);
