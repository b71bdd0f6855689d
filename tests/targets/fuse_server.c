/* Usage: fuse_server MOUNT NAME. Shows the files of the current folder at MOUNT, read-only and with
 * nothing cached but their contents. It takes the requests of threads called NAME and leaves them
 * unanswered, saying "ignored" each time, until a line comes on its input. The name "stopper" means
 * any thread of a tracer but its first. An open with O_SYNC drops the file's cached pages. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/targets/target.h"

enum {
    MAX_NODES = 64,
    MAX_IGNORED = 64,
    MAX_READ_BYTES = 1 << 20,
};

struct request {
    struct fuse_in_header header;
    union {
        struct fuse_open_in open;
        struct fuse_read_in read;
        char name[2 * FUSE_MIN_READ_BUFFER];
    };
};

static int device;
static char *names[MAX_NODES] = {[FUSE_ROOT_ID] = "."};

/* The asker may have given up. */
static void reply(const struct request *request, int error, void *body, size_t bytes)
{
    struct fuse_out_header header = {sizeof header + bytes, -error, request->header.unique};
    struct iovec parts[] = {{&header, sizeof header}, {body, bytes}};
    CHECK(writev(device, parts, COUNT_OF(parts)) > 0 || errno == ENOENT);
}

static struct fuse_attr attributes_of(uint64_t node)
{
    struct stat status;
    CHECK(stat(names[node], &status) == 0);
    return (struct fuse_attr){.ino = node,
                              .size = status.st_size,
                              .mtime = status.st_mtime,
                              .mode = status.st_mode,
                              .nlink = 1};
}

static void look_up(const struct request *request)
{
    if (access(request->name, F_OK) != 0) {
        reply(request, ENOENT, NULL, 0);
        return;
    }
    uint64_t node = FUSE_ROOT_ID;
    while (names[node] && strcmp(names[node], request->name) != 0)
        CHECK(++node < MAX_NODES);
    names[node] = names[node] ?: strdup(request->name);
    struct fuse_entry_out entry = {.nodeid = node, .attr = attributes_of(node)};
    reply(request, 0, &entry, sizeof entry);
}

static void read_file(const struct request *request)
{
    static char contents[MAX_READ_BYTES];
    int file = open(names[request->header.nodeid], O_RDONLY);
    ssize_t bytes = pread(file, contents, request->read.size, (off_t)request->read.offset);
    CHECK(bytes >= 0 && close(file) == 0);
    reply(request, 0, contents, bytes);
}

#define REPLY(type, ...) reply(request, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

static void serve(const struct request *request)
{
    switch (request->header.opcode) {
    case FUSE_INIT:
        REPLY(fuse_init_out, .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION,
              .max_readahead = MAX_READ_BYTES, .flags = FUSE_ASYNC_READ | FUSE_PARALLEL_DIROPS);
        break;
    case FUSE_LOOKUP:
        look_up(request);
        break;
    case FUSE_GETATTR:
        REPLY(fuse_attr_out, .attr = attributes_of(request->header.nodeid));
        break;
    case FUSE_STATFS:
        REPLY(fuse_statfs_out, .st.namelen = 255);
        break;
    case FUSE_OPEN:
        REPLY(fuse_open_out, .open_flags = request->open.flags & O_SYNC ? 0 : FOPEN_KEEP_CACHE);
        break;
    case FUSE_READ:
        read_file(request);
        break;
    case FUSE_FLUSH:
    case FUSE_RELEASE:
        reply(request, 0, NULL, 0);
        break;
    case FUSE_FORGET:
    case FUSE_BATCH_FORGET:
    case FUSE_INTERRUPT:
        break;
    default:
        reply(request, ENOSYS, NULL, 0);
    }
}

static bool is_called(uint32_t tid, const char *name)
{
    char path[64], actual[32] = "";
    if (strcmp(name, "stopper") == 0)
        return is_called(tid, "sf-tracer") && syscall(SYS_tgkill, tid, tid, 0) != 0;
    snprintf(path, sizeof path, "/proc/%u/comm", tid);
    int file = open(path, O_RDONLY);
    if (file < 0)
        return false;
    bool matches = read(file, actual, sizeof actual - 1) > 0 && strstr(actual, name) == actual;
    close(file);
    return matches;
}

int main(int count, char **arguments)
{
    static struct request request, ignored[MAX_IGNORED];
    CHECK(count == 3);
    const char *deaf_to = arguments[2];
    char options[128];
    device = open("/dev/fuse", O_RDWR);
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%u,group_id=%u", device,
             getuid(), getgid());
    CHECK(mount("test", arguments[1], "fuse", MS_RDONLY, options) == 0);
    say("ready");
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {device, POLLIN, 0}};
    for (unsigned waiting = 0; poll(sources, COUNT_OF(sources), -1) > 0;) {
        if (sources[0].revents) {
            if (read(STDIN_FILENO, options, sizeof options) <= 0)
                break;
            for (deaf_to = NULL; waiting > 0;)
                serve(&ignored[--waiting]);
        } else if (read(device, &request, sizeof request) <= 0) {
            break;
        } else if (deaf_to && is_called(request.header.pid, deaf_to)) {
            CHECK(waiting < MAX_IGNORED);
            ignored[waiting++] = request;
            say("ignored");
        } else {
            serve(&request);
        }
    }
    return 0;
}
