/* From the initial stack pointer upwards there are the count of the arguments, their addresses,
 * those of the environment, the auxiliary vector, and the bytes that AT_RANDOM points to. */
#include "sampler/core/arguments.h"

enum {
    MAX_TABLE_BYTES = 256 << 10,
    MAX_WORDS = 1024,
    MAX_WORD_BYTES = 4096,
};

static uint64_t word_at(struct memory_range table, uint64_t address, unsigned word_bytes)
{
    uint64_t word = 0;
    memory_range_read(&table, address, &word, word_bytes);
    return word;
}

/* Returns the address of the vector, or 0. The loader may change some of its entries, but not the
 * first. */
static uint64_t find_vector(struct memory_range table, const struct core_notes *notes,
                            unsigned word_bytes)
{
    size_t entry_bytes = 2 * (size_t)word_bytes;
    for (size_t end = table.length - table.length % word_bytes; end >= entry_bytes;
         end -= word_bytes)
        if (memcmp(table.bytes + end - entry_bytes, notes->auxiliary, entry_bytes) == 0)
            return table.address + end - entry_bytes;
    return 0;
}

/* The count is the first word below the vector that is neither 0 nor an address. */
static uint64_t find_count(struct memory_range table, uint64_t vector, unsigned word_bytes)
{
    for (uint64_t words = 1; vector && words <= (vector - table.address) / word_bytes; words++) {
        uint64_t address = vector - words * word_bytes, word = word_at(table, address, word_bytes);
        if (word && word < words)
            return address;
    }
    return 0;
}

static char **read_list(struct memory memory, struct memory_range table, uint64_t slot,
                        unsigned word_bytes)
{
    GPtrArray *words = g_ptr_array_new();
    for (uint64_t address; words->len < MAX_WORDS && (address = word_at(table, slot, word_bytes));
         slot += word_bytes) {
        char text[MAX_WORD_BYTES + 1];
        text[memory_read(memory, address, text, MAX_WORD_BYTES)] = '\0';
        g_ptr_array_add(words, g_strdup(text));
    }
    /* A program that has set its title has cleared the rest. */
    while (words->len > 0 && !*(char *)words->pdata[words->len - 1])
        g_free(g_ptr_array_steal_index(words, words->len - 1));
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

void core_arguments_read(struct core_arguments *arguments, struct memory memory,
                         const struct core_file *file, const struct core_notes *notes)
{
    unsigned word_bytes = file->architecture->word_bytes;
    uint64_t end = core_notes_auxiliary(notes, word_bytes, AT_RANDOM);
    end -= end % word_bytes;
    const GElf_Phdr *stack = core_file_find_load(file, end);
    size_t length = stack ? MIN(end - stack->p_vaddr, MAX_TABLE_BYTES) : 0;
    g_autofree uint8_t *bytes = g_malloc(length);
    struct memory_range table = {end - length, bytes,
                                 memory_read(memory, end - length, bytes, length)};
    uint64_t sp = find_count(table, find_vector(table, notes, word_bytes), word_bytes);
    table.length = sp ? table.length : 0;
    uint64_t environment = sp + (word_at(table, sp, word_bytes) + 2) * word_bytes;
    *arguments = (struct core_arguments){sp, read_list(memory, table, sp + word_bytes, word_bytes),
                                         read_list(memory, table, environment, word_bytes)};
}

void core_arguments_deinit(struct core_arguments *arguments)
{
    g_strfreev(arguments->words);
    g_strfreev(arguments->environment);
}
