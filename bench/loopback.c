/* Debian's Orthanc has no setting for the address that it listens on. Preloaded, this makes it loopback. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
  if (address->sa_family == AF_INET) {
    struct sockaddr_in own = *(const struct sockaddr_in *)address;
    own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return syscall(SYS_bind, socket, &own, sizeof own);
  }
  if (address->sa_family == AF_INET6) {
    struct sockaddr_in6 own = *(const struct sockaddr_in6 *)address;
    own.sin6_addr = in6addr_loopback;
    return syscall(SYS_bind, socket, &own, sizeof own);
  }
  return syscall(SYS_bind, socket, address, length);
}
