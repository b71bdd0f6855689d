/* Reads objects in the Java heap. A collector may move one at any time, so a result counts only if
 * it passes a check. */
#pragma once

#include "sampler/unwind/runtimes/java/jvm.h"

struct java_references java_references_read(const struct jvm *jvm);

/* These two return 0 for null, and do not allocate. A handle is how HotSpot's own structures refer
 * to an object. */
uint64_t java_follow_field(const struct java_references *references, struct memory memory,
                           uint64_t address);
uint64_t java_follow_handle(const struct java_references *references, struct memory memory,
                            uint64_t address);

uint64_t java_class_of(const struct jvm *jvm, uint64_t object);

/* The offset of a field that the class itself declares, or 0. */
uint32_t java_field_offset(struct jvm *jvm, uint64_t class, const char *name);

/* The offsets in a String; 0 until they are known. */
struct java_string_layout {
    uint32_t value, coder;
};

/* In UTF-8, and cut after MAX_SYMBOL_BYTES. NULL if the object is not a String. */
char *java_read_string(struct jvm *jvm, struct java_string_layout *layout, uint64_t object);
