/* Preloaded into mpirun, which listens for its daemons on every address and has no option against
 * that. With this it listens on loopback alone. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int loopback_bind(int descriptor, const struct sockaddr *address, socklen_t length) __asm__("bind");

int loopback_bind(int descriptor, const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in version_4;
    struct sockaddr_in6 version_6;
    if (address->sa_family == AF_INET) {
        version_4 = *(const struct sockaddr_in *)address;
        version_4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&version_4;
    } else if (address->sa_family == AF_INET6) {
        version_6 = *(const struct sockaddr_in6 *)address;
        version_6.sin6_addr = in6addr_loopback;
        address = (const struct sockaddr *)&version_6;
    }
    return (int)syscall(SYS_bind, descriptor, address, length);
}
