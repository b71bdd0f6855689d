/* Keeps the definitions of a stream, and gives each file of a series those that it uses, under
 * numbers of its own. */
#pragma once

#include "lib/record/references.h"

/* A copy of a record. It keeps the definitions that it refers to, even past a RECORD_FORGET. */
struct entry {
    unsigned references;
    uint64_t file, number;                      /* where a definition was last written */
    struct entry *needs[RECORD_MAX_REFERENCES]; /* as in record_references; then a stack's caller */
    struct record record;
};

/* It returns false for a record that did not fit. */
struct lexicon_outlet {
    bool (*write)(void *context, struct record record);
    void *context;
};

struct lexicon;

struct lexicon *lexicon_create(struct lexicon_outlet outlet);
void lexicon_destroy(struct lexicon *lexicon);

/* Takes a definition or a RECORD_FORGET, and writes nothing. */
void lexicon_learn(struct lexicon *lexicon, const struct record *record);

/* From now on, no definition counts as written. */
void lexicon_begin_file(struct lexicon *lexicon);

struct entry *entry_create(const struct lexicon *lexicon, const struct record *record);

/* Accepts NULL. */
void entry_release(struct entry *entry);

/* Writes what the entry needs and the file lacks, and then the entry. */
bool lexicon_write(struct lexicon *lexicon, struct entry *entry);
