#include "sampler/target/memory.h"

#include "sampler/target/procfs/process.h"

struct memory memory_of_process(struct memory memory, pid_t pid)
{
    return memory.dead ? memory : live_memory(procfs_live_thread(pid));
}

GHashTable *memory_threads_by_own_id(struct memory memory, pid_t pid)
{
    return memory.dead ? g_hash_table_ref(memory.dead->threads) : procfs_threads_by_own_id(pid);
}

char *memory_maps(struct memory memory)
{
    return memory.dead ? g_strdup(memory.dead->maps) : procfs_read(memory.tid, "maps", NULL);
}

size_t memory_read(struct memory memory, uint64_t address, void *buffer, size_t bytes)
{
    return memory.dead ? memory.dead->read(memory.dead->context, address, buffer, bytes)
                       : process_read_memory(memory.tid, address, buffer, bytes);
}

bool memory_read_exactly(struct memory memory, uint64_t address, void *buffer, size_t bytes)
{
    return memory_read(memory, address, buffer, bytes) == bytes;
}

uint64_t memory_read_u64(struct memory memory, uint64_t address)
{
    uint64_t value = 0;
    return memory_read_exactly(memory, address, &value, sizeof value) ? value : 0;
}

bool memory_read_words(struct memory memory, uint64_t address, unsigned word_bytes, uint64_t *words,
                       size_t count)
{
    if (!memory_read_exactly(memory, address, words, count * word_bytes))
        return false;
    for (size_t index = count; word_bytes < sizeof *words && index-- > 0;) {
        uint64_t word = 0;
        memcpy(&word, (const char *)words + index * word_bytes, word_bytes);
        words[index] = word;
    }
    return true;
}

void memory_read_pieces(struct memory memory, struct iovec *local, const struct iovec *remote,
                        unsigned count)
{
    if (!memory.dead) {
        process_read_pieces(memory.tid, local, remote, count);
        return;
    }
    for (struct iovec *piece = local; piece < local + count; piece++, remote++) {
        size_t got =
            memory_read(memory, (uint64_t)remote->iov_base, piece->iov_base, piece->iov_len);
        if (got < piece->iov_len)
            memset((char *)piece->iov_base + got, 0, piece->iov_len - got);
        piece->iov_len = got;
    }
}

size_t memory_read_resident(struct memory memory, uint64_t address, void *buffer, size_t bytes)
{
    return memory.dead ? memory_read(memory, address, buffer, bytes)
                       : process_read_resident(memory.tid, address, buffer, bytes);
}
