#include "sampler/tracer/repair/remainder.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/base/clock.h"
#include "sampler/target/memory.h"

enum {
    PIECE_WORDS = 2,                         /* struct iovec */
    MESSAGE_WORDS = 7,                       /* struct msghdr */
    MESSAGE_ENTRY_WORDS = MESSAGE_WORDS + 1, /* struct mmsghdr */
};

static uint64_t add_words(struct call_memory *memory, const struct transfer *transfer,
                          const uint64_t *words, unsigned count)
{
    uint64_t address = memory->address + memory->used;
    for (unsigned index = 0; index < count; index++)
        call_memory_add(memory, &words[index], transfer->architecture->word_bytes);
    return address;
}

/* The thread's own iovec array is never changed. So a piece that is partly done is transferred
 * alone, through a new array. */
static bool pieces_left(const struct transfer *transfer, struct call_memory *memory,
                        struct piece_list *left)
{
    struct piece_list list = transfer_pieces(transfer);
    unsigned word_bytes = transfer->architecture->word_bytes;
    uint64_t words[PIECE_WORDS * IOV_MAX], skipped = transfer->done, index = 0;
    if (!memory_read_words(live_memory(transfer->tid), list.address, word_bytes, words,
                           PIECE_WORDS * list.count))
        return false;
    for (; index < list.count && skipped >= words[PIECE_WORDS * index + 1]; index++)
        skipped -= words[PIECE_WORDS * index + 1];
    if (index == list.count)
        return false;
    const uint64_t *piece = &words[PIECE_WORDS * index];
    uint64_t tail[PIECE_WORDS] = {piece[0] + skipped, piece[1] - skipped};
    *left = skipped ? (struct piece_list){add_words(memory, transfer, tail, PIECE_WORDS), 1}
                    : (struct piece_list){list.address + index * PIECE_WORDS * word_bytes,
                                          list.count - index};
    return true;
}

static bool skip_pieces(const struct transfer *transfer, struct call_memory *memory,
                        uint64_t *arguments)
{
    const struct transfer_kind *kind = transfer->kind;
    struct piece_list left;
    if (!pieces_left(transfer, memory, &left))
        return false;
    if (kind->shape == SHAPE_VECTOR) {
        arguments[kind->data] = left.address;
        arguments[kind->count] = left.count;
    } else {
        uint64_t header[MESSAGE_WORDS] = {0, 0, left.address, left.count};
        arguments[kind->data] = add_words(memory, transfer, header, MESSAGE_WORDS);
    }
    return true;
}

static void skip_elements(const struct transfer *transfer, uint64_t *arguments, size_t bytes_each)
{
    arguments[transfer->kind->data] += transfer->done * bytes_each;
    arguments[transfer->kind->count] = transfer->wanted - transfer->done;
}

static bool skip_done(const struct transfer *transfer, struct call_memory *memory,
                      uint64_t *arguments)
{
    switch (transfer->kind->shape) {
    case SHAPE_VECTOR:
    case SHAPE_MESSAGE:
        return skip_pieces(transfer, memory, arguments);
    case SHAPE_BUFFER:
        skip_elements(transfer, arguments, 1);
        break;
    case SHAPE_COPY:
        skip_elements(transfer, arguments, 0);
        break;
    case SHAPE_MESSAGES:
        skip_elements(transfer, arguments,
                      MESSAGE_ENTRY_WORDS * transfer->architecture->word_bytes);
        break;
    case SHAPE_EVENTS:
        skip_elements(transfer, arguments, sizeof(struct io_event));
        arguments[2] -= transfer->done;
        break;
    case SHAPE_RING:
        arguments[transfer->kind->count] = 0;
        break;
    case SHAPE_CONNECT:
        break;
    }
    return true;
}

static void adjust_flags(const struct transfer *transfer, uint64_t *arguments)
{
    const struct system_call *call = &transfer->call;
    int flags = (int)transfer->kind->flags;
    bool sends = call_is(call, "send") || call_is(call, "sendto") || call_is(call, "sendmsg");
    if (sends)
        arguments[flags] &= ~(uint64_t)MSG_FASTOPEN;
    if (sends && !transfer->filtered)
        arguments[flags] |= MSG_NOSIGNAL;
    /* The flag affects only the pipe's side, which another reader may have emptied. */
    if (call_is(call, "splice") && !transfer->filtered)
        arguments[flags] |= SPLICE_F_NONBLOCK;
    if (call_is(call, "sendto") || call_is(call, "recvfrom"))
        arguments[4] = arguments[5] = 0; /* the peer's address */
}

bool remainder_transfer(const struct transfer *transfer, struct call_memory *memory,
                        struct raw_call *call)
{
    call->number = transfer->call.number;
    memcpy(call->arguments, transfer->call.arguments, sizeof call->arguments);
    if (!transfer_starts_over(transfer) && !skip_done(transfer, memory, call->arguments))
        return false;
    adjust_flags(transfer, call->arguments);
    /* A call that was made through socketcall is repeated that way, with arguments in memory. */
    if (transfer->call.socket_operation) {
        uint64_t block = add_words(memory, transfer, call->arguments, CALL_ARGUMENT_COUNT);
        *call = (struct raw_call){transfer->call.number, {transfer->call.socket_operation, block}};
    }
    return true;
}

struct raw_call remainder_wait(const struct transfer *transfer, struct call_memory *memory)
{
    struct pollfd request = {transfer->descriptor.number,
                             transfer->kind->outgoing ? POLLOUT : POLLIN, 0};
    int64_t left_ms = (transfer->deadline_ns - monotonic_ns() + NS_PER_MS - 1) / NS_PER_MS;
    int64_t timeout_ms = transfer->deadline_ns ? CLAMP(left_ms, 0, INT_MAX) : -1;
    return transfer->architecture->poll_call(transfer->architecture, request, timeout_ms, memory);
}
