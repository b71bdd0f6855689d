/* Steps from one frame of HotSpot's code to its caller. */
#pragma once

#include "sampler/unwind/runtimes/java/sites.h"

struct java_frame {
    uint64_t pc, sp, fp;
    bool is_interrupted; /* it is the innermost, and its registers are the snapshot's */
    bool is_anchored;    /* its pc is near a call, and not just after it */
    bool fp_is_guess;
};

struct java_stepper {
    struct jvm *jvm;
    const struct snapshot *snapshot;
    struct memory_range memory; /* that holds the frames: the stack, or a chunk */
    bool is_frozen;             /* in a chunk, a frame's pointers into the stack are relative */
};

struct java_step {
    const struct java_site *site;
    struct java_scope interpreted; /* its method is NULL unless the interpreter runs one */
    uint64_t locals;               /* of an interpreted frame that is frozen */
    struct java_frame caller;
    /* For the frame through which the VM calls Java: the address of a JavaFrameAnchor. */
    uint64_t anchor;
};

/* 0 if the memory lacks it. */
uint64_t java_stack_word(const struct java_stepper *stepper, uint64_t address);

/* The same for a word that may be a return address, which loses its signature. */
uint64_t java_return_address(const struct java_stepper *stepper, uint64_t address);

/* Whether a few frames follow from a caller that no rule has given. */
bool java_leads_on(const struct java_stepper *stepper, struct java_frame frame);

/* False if this is no frame. A caller whose pc is 0 was not found. */
bool java_step(const struct java_stepper *stepper, const struct java_frame *frame,
               struct java_step *step);
