/* A small program to profile: makes up words, counts them in a hash table that is too small, and
 * sorts them by frequency. `make demo` shows where its time goes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 6000000,
    WORD_BYTES = 4,
    BUCKETS = 128,
    MOST_DISTINCT_WORDS = 26 * 26 * 26,
};

struct entry {
    char word[WORD_BYTES];
    int count;
    struct entry *next;
};

static struct entry entries[MOST_DISTINCT_WORDS];
static size_t entry_count;
static struct entry *buckets[BUCKETS];

static void make_up_word(char *word)
{
    for (int index = 0; index < WORD_BYTES - 1; index++)
        word[index] = (char)('a' + lrand48() % 26);
    word[WORD_BYTES - 1] = '\0';
}

static unsigned hash(const char *word)
{
    unsigned value = 0;
    while (*word)
        value = value * 31 + (unsigned char)*word++;
    return value;
}

static struct entry *find_entry(struct entry *entry, const char *word)
{
    while (entry && strcmp(entry->word, word) != 0)
        entry = entry->next;
    return entry;
}

static void count_word(const char *word)
{
    struct entry **bucket = &buckets[hash(word) % BUCKETS];
    struct entry *entry = find_entry(*bucket, word);
    if (!entry) {
        entry = &entries[entry_count++];
        memcpy(entry->word, word, WORD_BYTES);
        entry->next = *bucket;
        *bucket = entry;
    }
    entry->count++;
}

static int more_frequent_first(const void *left, const void *right)
{
    return ((const struct entry *)right)->count - ((const struct entry *)left)->count;
}

int main(void)
{
    for (int index = 0; index < WORDS; index++) {
        char word[WORD_BYTES];
        make_up_word(word);
        count_word(word);
    }
    qsort(entries, entry_count, sizeof *entries, more_frequent_first);
    printf("%zu different words; the commonest is '%s'\n", entry_count, entries[0].word);
    return 0;
}
