#include "control/sockets.h"

#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    STREAM = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC
};

static int keep_if(bool usable, int descriptor)
{
    if (usable)
        return descriptor;
    const int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
    return -1;
}

/* An address holds 107 bytes, and a scheduler's TMPDIR can be longer: go by the open folder. */
static int open_unix(const char *path, bool listens)
{
    char *parent = path_parent(path);
    const int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    free(parent);
    if (folder < 0)
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) < sizeof address.sun_path)
        snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    else
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder,
                 path_name(path));

    const struct sockaddr *generic = (const struct sockaddr *)&address;
    const int descriptor = socket(AF_UNIX, STREAM, 0);
    const bool usable =
        descriptor >= 0 && (listens ? bind(descriptor, generic, sizeof address) == 0 &&
                                          listen(descriptor, SOMAXCONN) == 0
                                    : connect(descriptor, generic, sizeof address) == 0);
    keep_if(false, folder);
    return keep_if(usable, descriptor);
}

int socket_listen_unix(const char *path)
{
    return open_unix(path, true);
}

int socket_dial_unix(const char *path)
{
    return open_unix(path, false);
}

static int listen_everywhere(int family)
{
    const struct sockaddr_storage any = {.ss_family = (sa_family_t)family};
    const int descriptor = socket(family, STREAM, 0);
    if (descriptor >= 0 && family == AF_INET6)
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    return keep_if(descriptor >= 0 &&
                       bind(descriptor, (const struct sockaddr *)&any, sizeof any) == 0 &&
                       listen(descriptor, SOMAXCONN) == 0,
                   descriptor);
}

static bool leads_here_from_outside(const struct ifaddrs *interface)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP) || (interface->ifa_flags & IFF_LOOPBACK))
        return false;
    if (address->sa_family != AF_INET6)
        return address->sa_family == AF_INET;
    struct sockaddr_in6 six;
    memcpy(&six, address, sizeof six);
    return !IN6_IS_ADDR_LINKLOCAL(&six.sin6_addr);
}

int socket_listen_tcp(struct strvec *endpoints)
{
    int descriptor = listen_everywhere(AF_INET6);
    if (descriptor < 0)
        descriptor = listen_everywhere(AF_INET);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char port[NI_MAXSERV];
    struct ifaddrs *interfaces = NULL;
    if (descriptor < 0 || getsockname(descriptor, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, NULL, 0, port, sizeof port, NI_NUMERICSERV) ||
        getifaddrs(&interfaces) != 0)
        return keep_if(false, descriptor);

    for (const struct ifaddrs *next = interfaces; next; next = next->ifa_next) {
        char address[NI_MAXHOST];
        if (leads_here_from_outside(next) &&
            getnameinfo(next->ifa_addr, sizeof(struct sockaddr_in6), address, sizeof address, NULL,
                        0, NI_NUMERICHOST) == 0)
            strvec_addf(endpoints, "%s/%s", address, port);
    }
    freeifaddrs(interfaces);
    return descriptor;
}

int socket_dial_tcp(const char *endpoint)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *target = NULL;
    char *address = mem_strndup(endpoint, strcspn(endpoint, "/"));
    const bool valid = getaddrinfo(address, path_name(endpoint), &hints, &target) == 0;
    free(address);
    if (!valid) {
        errno = EINVAL;
        return -1;
    }
    const int descriptor = socket(target->ai_family, STREAM, 0);
    const bool usable =
        descriptor >= 0 &&
        (connect(descriptor, target->ai_addr, target->ai_addrlen) == 0 || errno == EINPROGRESS);
    freeaddrinfo(target);
    return keep_if(usable, descriptor);
}

const char *socket_host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (!name[0] && gethostname(name, sizeof name - 1) == 0)
        name[strcspn(name, ".")] = '\0';
    return name;
}
