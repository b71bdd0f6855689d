/* Short results that are natural, each of which would hang if a tracer tried to finish it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "tests/targets/channels.h"

static char buffer[1 << 20];

static void read_less(struct channel channel, int flags)
{
    CHECK(write(channel.writer, buffer, 4096) == 4096);
    CHECK((flags < 0 ? read(channel.reader, buffer, sizeof buffer)
                     : recv(channel.reader, buffer, sizeof buffer, flags)) == 4096);
}

static void drain(struct channel channel, ssize_t count)
{
    CHECK(count > 0 && count < (ssize_t)sizeof buffer);
    CHECK(read(channel.reader, buffer, sizeof buffer) == count);
}

int main(void)
{
    struct channel pipe = open_pipe(), stream = open_unix(), datagrams = open_datagrams();
    struct channel unblocked = open_pipe();
    fcntl(unblocked.writer, F_SETFL, O_NONBLOCK);
    int file = memfd_create("file", 0);
    CHECK(write(file, buffer, sizeof buffer) == sizeof buffer);
    say("ready");
    while (input_is_open()) {
        read_less(pipe, -1);
        read_less(stream, -1);
        read_less(stream, 0);
        read_less(datagrams, MSG_WAITALL);
        drain(unblocked, write(unblocked.writer, buffer, sizeof buffer));
        drain(stream, send(stream.writer, buffer, sizeof buffer, MSG_DONTWAIT));
        drain(pipe, sendfile(pipe.writer, file, &(off_t){0}, sizeof buffer));
        drain(stream, sendfile(stream.writer, file, &(off_t){sizeof buffer - 9000}, sizeof buffer));
    }
    return 0;
}
