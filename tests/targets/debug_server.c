/* A debuginfod server on loopback, which prints its port and then each request. It serves the
 * files under the working directory, or as its argument says: `silent` never answers, and `stalled`
 * stops in the middle of the file. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static void answer(int connection, const char *manner)
{
    char request[4096] = "", path[sizeof request];
    size_t length = 0;
    for (ssize_t count; !strstr(request, "\r\n\r\n"); length += count)
        if ((count = read(connection, request + length, sizeof request - 1 - length)) <= 0)
            return;
    if (sscanf(request, "GET /%s", path) != 1 || strstr(path, ".."))
        return;
    dprintf(STDOUT_FILENO, "GET %s\n", path);
    if (strcmp(manner, "silent") == 0)
        return;
    struct stat status = {0};
    int file = open(path, O_RDONLY), stalls = strcmp(manner, "stalled") == 0;
    dprintf(connection, "HTTP/1.1 %s\r\n", fstat(file, &status) == 0 ? "200 OK" : "404 Not Found");
    dprintf(connection, "Content-Length: %ld\r\nConnection: close\r\n\r\n", (long)status.st_size);
    sendfile(connection, file, NULL, stalls ? status.st_size / 2 : status.st_size);
    close(file);
    if (!stalls)
        close(connection);
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, length) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (void *)&address, &length) != 0)
        return 1;
    signal(SIGPIPE, SIG_IGN);
    dprintf(STDOUT_FILENO, "port %d ready\n", ntohs(address.sin_port));
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;)
        answer(connection, argc > 1 ? argv[1] : "");
    return 1;
}
