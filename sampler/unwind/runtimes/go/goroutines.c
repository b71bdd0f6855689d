#include "sampler/unwind/runtimes/go/goroutines.h"

#include "sampler/target/memory.h"

enum {
    STATUS_SCANNED = 0x1000, /* a flag, while the garbage collector reads the stack */
    /* Each piece of a read costs about as much as copying this many bytes more. */
    MAX_GAP_BYTES = 1024,
    PIECES_A_COPY = 5,
};

bool goroutines_list(const struct go_layout *layout, struct memory memory, GArray *addresses)
{
    uint64_t slice[3], after[3];
    unsigned known = addresses->len, word_bytes = layout->word_bytes;
    if (!memory_read_words(memory, layout->goroutines, word_bytes, slice, G_N_ELEMENTS(slice)))
        return false;
    uint64_t count = MIN(MIN(slice[1], slice[2]), MAX_GOROUTINES);
    if (count <= known)
        return true;
    g_array_set_size(addresses, count);
    uint64_t *words = &g_array_index(addresses, uint64_t, 0);
    /* An array that the slice has outgrown may be freed, and its length is raised before the new
     * element is stored. What is left out now is found the next time. */
    bool is_current =
        memory_read_words(memory, slice[0] + (uint64_t)known * word_bytes, word_bytes,
                          words + known, count - known) &&
        memory_read_words(memory, layout->goroutines, word_bytes, after, G_N_ELEMENTS(after)) &&
        after[0] == slice[0];
    while (is_current && known < count && words[known])
        known++;
    g_array_set_size(addresses, known);
    return true;
}

static struct goroutine decode(const struct go_layout *layout, uint64_t address, const uint8_t *g)
{
    const struct go_field *fields = layout->g;
    uint32_t status = go_field_value(g, fields[G_STATUS]) & ~STATUS_SCANNED;
    if (go_field_value(g, fields[G_SELF]) != address || status == GOROUTINE_NONE ||
        status == GOROUTINE_DEAD || status == GOROUTINE_KEPT_FOR_CALLBACKS)
        return (struct goroutine){0};
    struct goroutine goroutine = {
        .id = go_field_value(g, fields[G_ID]),
        .stack_low = go_field_value(g, fields[G_STACK_LOW]),
        .stack_high = go_field_value(g, fields[G_STACK_HIGH]),
        .start_pc = go_field_value(g, fields[G_START_PC]),
        .creator_pc = go_field_value(g, fields[G_CREATOR_PC]),
        .status = status == GOROUTINE_MOVING ? GOROUTINE_RUNNING : status,
        .wait_reason = status < GOROUTINE_WAITING ? 0 : go_field_value(g, fields[G_WAIT_REASON]),
        .runs = go_field_value(g, fields[G_RUNS]),
        .is_locked = go_field_value(g, fields[G_LOCKED_THREAD]) != 0,
    };
    if (goroutine_is_on_thread(&goroutine))
        goroutine.thread = go_field_value(g, fields[G_THREAD]);
    if (goroutine.status != GOROUTINE_RUNNING) {
        bool in_syscall = status == GOROUTINE_IN_SYSCALL;
        goroutine.sp = go_field_value(g, fields[in_syscall ? G_SYSCALL_SP : G_SP]);
        goroutine.pc = go_field_value(g, fields[in_syscall ? G_SYSCALL_PC : G_PC]);
        goroutine.link = in_syscall ? 0 : go_field_value(g, fields[G_LINK]);
    }
    return goroutine;
}

pid_t goroutine_thread_id(const struct go_layout *layout, struct memory memory,
                          const struct goroutine *goroutine)
{
    return goroutine->thread && layout->thread_id_offset
               ? (pid_t)memory_read_u64(memory, goroutine->thread + layout->thread_id_offset)
               : 0;
}

/* Goroutines that were made one after the other mostly lie side by side, and are read as one. */
void goroutines_read(const struct go_layout *layout, struct memory memory,
                     const uint64_t *addresses, unsigned count, struct goroutine *goroutines)
{
    struct iovec local[GOROUTINE_BATCH], remote[GOROUTINE_BATCH];
    g_autofree uint8_t *buffer = g_malloc_n(count, layout->g_bytes + MAX_GAP_BYTES);
    const uint8_t *copies[GOROUTINE_BATCH];
    unsigned pieces = 0;
    size_t used = 0;
    for (unsigned index = 0; index < count; index++) {
        uint64_t gap = index ? addresses[index] - addresses[index - 1] - layout->g_bytes : 0;
        if (index == 0 || gap > MAX_GAP_BYTES) {
            gap = 0;
            local[pieces] = (struct iovec){buffer + used, 0};
            remote[pieces++] = (struct iovec){(void *)addresses[index], 0};
        }
        copies[index] = buffer + used + gap;
        used += gap + layout->g_bytes;
        local[pieces - 1].iov_len = remote[pieces - 1].iov_len += gap + layout->g_bytes;
    }
    memory_read_pieces(memory, local, remote, pieces);
    for (unsigned index = 0; index < count; index++)
        goroutines[index] = decode(layout, addresses[index], copies[index]);
}

/* The pieces of one copy are runtime.g, the stack, runtime.g, the stack and runtime.g. */
static void judge_pieces(const struct go_layout *layout, struct goroutine_copy *copy,
                         const struct iovec *pieces)
{
    struct goroutine *first = &copy->goroutine;
    *first = decode(layout, copy->address, pieces[0].iov_base);
    struct goroutine second = decode(layout, copy->address, pieces[2].iov_base);
    struct goroutine third = decode(layout, copy->address, pieces[4].iov_base);
    copy->stack.bytes = pieces[1].iov_base;
    struct memory_range used = memory_range_from(copy->stack, first->sp);
    const uint8_t *again = (const uint8_t *)pieces[3].iov_base + copy->stack.length - used.length;
    copy->kept_still = goroutines_equal(first, &second) && goroutines_equal(first, &third) &&
                       pieces[1].iov_len == copy->stack.length &&
                       (!used.length || memcmp(used.bytes, again, used.length) == 0);
}

/* One system call reads the pieces in order, so a goroutine has only a microsecond to change. But
 * the reader may lose its core between two, and the count of runs may then wrap round. Nor does Go
 * 1.26 count the runs between system calls. So two copies must agree as well. */
void goroutines_copy(const struct go_layout *layout, struct memory memory,
                     struct goroutine_copy *copies, unsigned count, GByteArray *buffer)
{
    struct iovec local[GOROUTINE_BATCH * PIECES_A_COPY], remote[GOROUTINE_BATCH * PIECES_A_COPY];
    size_t pieces = (size_t)count * PIECES_A_COPY, bytes = 0;
    for (size_t piece = 0; piece < pieces; bytes += remote[piece++].iov_len) {
        const struct goroutine_copy *copy = &copies[piece / PIECES_A_COPY];
        remote[piece] = piece % PIECES_A_COPY % 2
                            ? (struct iovec){(void *)copy->stack.address, copy->stack.length}
                            : (struct iovec){(void *)copy->address, layout->g_bytes};
    }
    uint8_t *next = g_byte_array_set_size(buffer, bytes)->data;
    for (size_t piece = 0; piece < pieces; next += remote[piece++].iov_len)
        local[piece] = (struct iovec){next, remote[piece].iov_len};
    memory_read_pieces(memory, local, remote, pieces);
    for (size_t piece = 0; piece < pieces; piece += PIECES_A_COPY)
        judge_pieces(layout, &copies[piece / PIECES_A_COPY], local + piece);
}
