#include "sampler/tracer/repair/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "lib/base/clock.h"
#include "sampler/target/memory.h"
#include "sampler/target/procfs/process.h"

#define NONE NO_ARGUMENT
#define SEND_UNSAFE (MSG_OOB | MSG_ZEROCOPY)
#define RECEIVE_UNSAFE (MSG_PEEK | MSG_TRUNC)

enum {
    MAX_TRANSFER_BYTES = 0x7ffff000, /* the kernel's own limit on one call */
    RING_BY_INDEX = 1 << 4,          /* IORING_ENTER_REGISTERED_RING */
    /* Words of a msghdr. */
    MESSAGE_PIECES = 2,
    MESSAGE_PIECE_COUNT = 3,
    MESSAGE_CONTROL = 4,
    MESSAGE_FLAGS = 6,
};

static const struct transfer_kind kinds[] = {
    {"connect", SHAPE_CONNECT, true, 0, NONE, NONE, NONE, 0, 0},
    {"copy_file_range", SHAPE_COPY, true, 2, 0, 4, NONE, 0, 0},
    {"getrandom", SHAPE_BUFFER, false, NONE, 0, 1, NONE, 0, 0},
    {"io_getevents", SHAPE_EVENTS, false, NONE, 3, 1, NONE, 0, 0},
    {"io_pgetevents", SHAPE_EVENTS, false, NONE, 3, 1, NONE, 0, 0},
    {"io_uring_enter", SHAPE_RING, false, 0, NONE, 1, 3, 0, RING_BY_INDEX},
    {"pread64", SHAPE_BUFFER, false, 0, 1, 2, NONE, 0, 0},
    {"preadv", SHAPE_VECTOR, false, 0, 1, 2, NONE, 0, 0},
    {"preadv2", SHAPE_VECTOR, false, 0, 1, 2, 5, RWF_NOWAIT, 0},
    {"pwritev2", SHAPE_VECTOR, true, 0, 1, 2, 5, RWF_NOWAIT, 0},
    {"read", SHAPE_BUFFER, false, 0, 1, 2, NONE, 0, 0},
    {"readv", SHAPE_VECTOR, false, 0, 1, 2, NONE, 0, 0},
    {"recv", SHAPE_BUFFER, false, 0, 1, 2, 3, MSG_DONTWAIT, RECEIVE_UNSAFE},
    {"recvfrom", SHAPE_BUFFER, false, 0, 1, 2, 3, MSG_DONTWAIT, RECEIVE_UNSAFE},
    {"recvmmsg", SHAPE_MESSAGES, false, 0, 1, 2, 3, MSG_DONTWAIT | MSG_WAITFORONE, MSG_PEEK},
    {"recvmsg", SHAPE_MESSAGE, false, 0, 1, NONE, 2, MSG_DONTWAIT, RECEIVE_UNSAFE},
    {"send", SHAPE_BUFFER, true, 0, 1, 2, 3, MSG_DONTWAIT, SEND_UNSAFE},
    {"sendfile", SHAPE_COPY, true, 0, 1, 3, NONE, 0, 0},
    {"sendmmsg", SHAPE_MESSAGES, true, 0, 1, 2, 3, MSG_DONTWAIT, SEND_UNSAFE},
    {"sendmsg", SHAPE_MESSAGE, true, 0, 1, NONE, 2, MSG_DONTWAIT, SEND_UNSAFE},
    {"sendto", SHAPE_BUFFER, true, 0, 1, 2, 3, MSG_DONTWAIT, SEND_UNSAFE},
    {"splice", SHAPE_COPY, true, 2, 0, 4, 5, 0, 0},
    {"write", SHAPE_BUFFER, true, 0, 1, 2, NONE, 0, 0},
    {"writev", SHAPE_VECTOR, true, 0, 1, 2, NONE, 0, 0},
};

static uint64_t argument(const struct transfer *transfer, int index)
{
    return index == NO_ARGUMENT ? 0 : transfer->call.arguments[index];
}

static uint64_t read_word(const struct transfer *transfer, uint64_t address, unsigned index)
{
    uint64_t word = 0;
    unsigned bytes = transfer->architecture->word_bytes;
    memory_read_words(live_memory(transfer->tid), address + index * bytes, bytes, &word, 1);
    return word;
}

struct piece_list transfer_pieces(const struct transfer *transfer)
{
    uint64_t data = argument(transfer, transfer->kind->data);
    if (transfer->kind->shape == SHAPE_VECTOR)
        return (struct piece_list){data, MIN(argument(transfer, transfer->kind->count), IOV_MAX)};
    return (struct piece_list){read_word(transfer, data, MESSAGE_PIECES),
                               MIN(read_word(transfer, data, MESSAGE_PIECE_COUNT), IOV_MAX)};
}

static uint64_t amount_wanted(const struct transfer *transfer)
{
    enum transfer_shape shape = transfer->kind->shape;
    if (shape == SHAPE_MESSAGES)
        return MIN((uint32_t)argument(transfer, transfer->kind->count), IOV_MAX);
    if (shape != SHAPE_VECTOR && shape != SHAPE_MESSAGE)
        return MIN(argument(transfer, transfer->kind->count), MAX_TRANSFER_BYTES);
    struct piece_list list = transfer_pieces(transfer);
    uint64_t words[2 * IOV_MAX], total = 0;
    if (!memory_read_words(live_memory(transfer->tid), list.address,
                           transfer->architecture->word_bytes, words, 2 * list.count))
        return 0;
    for (uint64_t index = 0; index < list.count; index++)
        total += MIN(words[2 * index + 1], MAX_TRANSFER_BYTES);
    return MIN(total, MAX_TRANSFER_BYTES);
}

static enum transfer_verdict judge_socket(struct transfer *transfer)
{
    const struct transfer_kind *kind = transfer->kind;
    struct socket_state state;
    if (!descriptor_socket_state(&transfer->descriptor, kind->outgoing, &state))
        return VERDICT_UNSAFE;
    /* A receive may have ended at urgent data, and a batch with an error that is still pending. */
    if (state.is_guess && (!kind->outgoing || kind->shape == SHAPE_MESSAGES))
        return VERDICT_UNSAFE;
    /* On a stream, the last of several messages may itself be short. */
    if (state.stream == (kind->shape == SHAPE_MESSAGES))
        return state.stream ? VERDICT_UNSAFE : VERDICT_NATURAL;
    /* An interrupted recvmmsg may leave the interruption on the socket as its pending error. */
    if (state.failed && !call_is(&transfer->call, "recvmmsg"))
        return VERDICT_NATURAL;
    if (state.timeout_ns && transfer->slept_ns > state.timeout_ns / 2 && !state.ready)
        return VERDICT_NATURAL;
    transfer->deadline_ns = state.timeout_ns ? monotonic_ns() + state.timeout_ns : 0;
    return VERDICT_CUT;
}

static enum transfer_verdict judge_receive(struct transfer *transfer)
{
    const struct transfer_kind *kind = transfer->kind;
    if (!(argument(transfer, kind->flags) & MSG_WAITALL) ||
        !descriptor_is_blocking(&transfer->descriptor))
        return VERDICT_NATURAL;
    if (kind->shape == SHAPE_MESSAGE &&
        read_word(transfer, argument(transfer, kind->data), MESSAGE_FLAGS) & MSG_CTRUNC)
        return VERDICT_NATURAL;
    enum transfer_verdict verdict = judge_socket(transfer);
    /* Control data ends such a read early too, and the size of its buffer is overwritten. */
    bool has_control = kind->shape == SHAPE_MESSAGE &&
                       read_word(transfer, argument(transfer, kind->data), MESSAGE_CONTROL);
    return verdict == VERDICT_CUT && has_control ? VERDICT_UNSAFE : verdict;
}

static enum transfer_verdict judge_bytes(struct transfer *transfer)
{
    enum descriptor_type type = transfer->descriptor.type;
    if (transfer->kind->descriptor == NO_ARGUMENT || type == DESCRIPTOR_GENERATOR)
        return VERDICT_CUT;
    if (!transfer->kind->outgoing)
        return type == DESCRIPTOR_SOCKET ? judge_receive(transfer) : VERDICT_NATURAL;
    /* A terminal looks for signals even when it would not block. */
    if (type == DESCRIPTOR_TERMINAL)
        return VERDICT_CUT;
    if ((type != DESCRIPTOR_PIPE && type != DESCRIPTOR_SOCKET) ||
        !descriptor_is_blocking(&transfer->descriptor))
        return VERDICT_NATURAL;
    return type == DESCRIPTOR_PIPE ? VERDICT_CUT : judge_socket(transfer);
}

/* In all three calls the pointer to the source's offset follows the source. */
static uint64_t source_position(const struct transfer *transfer, const struct descriptor *source)
{
    uint64_t pointer = argument(transfer, transfer->kind->data + 1), position = 0;
    bool narrow = g_strcmp0(transfer->call.name, "sendfile") == 0;
    if (pointer) {
        memory_read_words(live_memory(transfer->tid), pointer,
                          narrow ? transfer->architecture->word_bytes : 8, &position, 1);
        return position;
    }
    g_autofree char *details = descriptor_details(source);
    return details ? (uint64_t)parse_status_number(details, "pos") : UINT64_MAX;
}

/* At RLIMIT_FSIZE a copy ends with a short count, and issuing the rest would raise SIGXFSZ. */
static bool has_file_size_limit(pid_t tid)
{
    g_autofree char *limits = procfs_read(tid, "limits", NULL);
    const char *label = "Max file size", *line = limits ? strstr(limits, label) : NULL;
    return !line || g_ascii_isdigit(line[strlen(label) + strspn(line + strlen(label), " ")]);
}

/* A copy ends by itself when its source runs out, and when a pipe that it fills is full. Even one
 * that does not block is finished: its caller may take a short count to mean that there is no room.
 */
static enum transfer_verdict judge_copy(struct transfer *transfer)
{
    enum descriptor_type type = transfer->descriptor.type;
    if (type == DESCRIPTOR_PIPE)
        return VERDICT_NATURAL;
    struct descriptor source = descriptor_inspect(transfer->pid, transfer->tid,
                                                  (int)argument(transfer, transfer->kind->data));
    uint64_t left = source.type == DESCRIPTOR_GENERATOR ? MAX_TRANSFER_BYTES : 0;
    if (source.type == DESCRIPTOR_FILE) {
        uint64_t position = source_position(transfer, &source);
        left = source.file_bytes - MIN(position, source.file_bytes);
    } else if (source.type == DESCRIPTOR_PIPE && !descriptor_pipe_bytes(&source, &left)) {
        return VERDICT_UNSAFE;
    }
    if (left == 0)
        return VERDICT_NATURAL;
    if (type == DESCRIPTOR_FILE && has_file_size_limit(transfer->tid))
        return VERDICT_UNSAFE;
    transfer->wanted = MIN(transfer->wanted, transfer->done + left);
    transfer->blocking = descriptor_is_blocking(&transfer->descriptor);
    return type == DESCRIPTOR_SOCKET ? judge_socket(transfer) : VERDICT_CUT;
}

static enum transfer_verdict judge_messages(struct transfer *transfer)
{
    /* The kernel counts recvmmsg's timeout down in place. Two words are its first 8 or 16 bytes. */
    uint64_t timeout = transfer->kind->outgoing ? 0 : transfer->call.arguments[4];
    unsigned words = g_str_has_suffix(transfer->call.name, "_time64") ? 4 : 2;
    uint64_t time_left = timeout == 0;
    for (unsigned index = 0; timeout && index < words; index++)
        time_left |= read_word(transfer, timeout, index);
    if (!time_left || !descriptor_is_blocking(&transfer->descriptor))
        return VERDICT_NATURAL;
    return judge_socket(transfer);
}

/* The wait is over when enough completions are there, or when its timeout has expired. */
static enum transfer_verdict judge_ring(const struct transfer *transfer)
{
    uint32_t flags = argument(transfer, transfer->kind->flags);
    uint32_t awaited = transfer->call.arguments[2];
    if (!(flags & IORING_ENTER_GETEVENTS) || awaited == 0 ||
        transfer->done != (uint32_t)argument(transfer, transfer->kind->count) ||
        (flags & IORING_ENTER_EXT_ARG && transfer->slept_ns))
        return VERDICT_NATURAL;
    g_autofree char *details = descriptor_details(&transfer->descriptor);
    int64_t head = details ? parse_status_number(details, "CqHead") : -1;
    if (head < 0)
        return VERDICT_UNSAFE;
    uint32_t available = parse_status_number(details, "CqTail") - head;
    bool timed_out = strstr(details, "res:-" G_STRINGIFY(ETIME) ",") != NULL;
    return available >= awaited || timed_out ? VERDICT_NATURAL : VERDICT_CUT;
}

static enum transfer_verdict judge_shape(struct transfer *transfer)
{
    switch (transfer->kind->shape) {
    case SHAPE_COPY:
        return judge_copy(transfer);
    case SHAPE_MESSAGES:
        return judge_messages(transfer);
    case SHAPE_EVENTS:
        return transfer->call.arguments[4] && transfer->slept_ns ? VERDICT_NATURAL : VERDICT_CUT;
    case SHAPE_RING:
        return judge_ring(transfer);
    case SHAPE_CONNECT:
        return VERDICT_CUT;
    default:
        return judge_bytes(transfer);
    }
}

static const struct transfer_kind *find_kind(const struct system_call *call)
{
    for (size_t index = 0; index < G_N_ELEMENTS(kinds); index++)
        if (call_is(call, kinds[index].name))
            return &kinds[index];
    return NULL;
}

bool transfer_is_outgoing(const struct system_call *call)
{
    const struct transfer_kind *kind = find_kind(call);
    return kind && kind->outgoing && kind->descriptor == 0 && kind->shape != SHAPE_CONNECT;
}

bool transfer_starts_over(const struct transfer *transfer)
{
    return transfer->architecture->call_place && call_is(&transfer->call, "getrandom");
}

enum transfer_verdict transfer_judge(struct transfer *transfer, int64_t result)
{
    const struct transfer_kind *kind = transfer->kind = find_kind(&transfer->call);
    if (!kind || (kind->shape == SHAPE_CONNECT ? result != -EINTR : result <= 0))
        return VERDICT_NATURAL;
    bool only_waits = kind->shape == SHAPE_CONNECT || kind->shape == SHAPE_RING;
    uint32_t flags = argument(transfer, kind->flags);
    transfer->done = result;
    transfer->wanted = only_waits ? 0 : amount_wanted(transfer);
    if ((!only_waits && transfer->done >= transfer->wanted) || flags & kind->natural_flags)
        return VERDICT_NATURAL;
    transfer->blocking = true;
    if (kind->descriptor != NO_ARGUMENT)
        transfer->descriptor = descriptor_inspect(transfer->pid, transfer->tid,
                                                  (int)argument(transfer, kind->descriptor));
    enum transfer_verdict verdict = judge_shape(transfer);
    transfer->filtered = verdict == VERDICT_CUT && procfs_has_seccomp(transfer->tid);
    return verdict == VERDICT_CUT && flags & kind->unsafe_flags ? VERDICT_UNSAFE : verdict;
}
