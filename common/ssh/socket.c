#include "common/ssh/socket.h"

#include "common/base/clock.h"
#include "common/base/signals.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WAIT_SLICE_MS = 250
};

/* Returns 0 or an errno. */
static int await_connection(int descriptor, int64_t timeout_ms)
{
    struct pollfd interest = {.fd = descriptor, .events = POLLOUT};
    for (const int64_t began = clock_ms(); poll(&interest, 1, WAIT_SLICE_MS) <= 0;) {
        if (stop_requested() || clock_ms() - began > timeout_ms)
            return ETIMEDOUT;
    }
    int code = 0;
    socklen_t size = sizeof code;
    return getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &code, &size) == 0 ? code : errno;
}

static int connect_to(SshSocket *result, const struct addrinfo *target, int64_t timeout_ms)
{
    const int descriptor = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return errno;
    int code = connect(descriptor, target->ai_addr, target->ai_addrlen) == 0 ? 0 : errno;
    if (code == EINPROGRESS)
        code = await_connection(descriptor, timeout_ms);
    if (code != 0) {
        close(descriptor);
        return code;
    }
    const int on = 1;
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    result->descriptor = descriptor;
    return 0;
}

bool ssh_socket_connect(SshSocket *socket, const SshAddress *address, Error *error)
{
    char port[16];
    snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo *targets = NULL;
    const int result = getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &targets);
    if (result != 0)
        return error_set(error, ERROR_TRANSIENT, "Check the setting `host`.", "could not look up host \"%s\": %s",
                         address->host, gai_strerror(result));
    int code = EHOSTUNREACH;
    for (const struct addrinfo *target = targets; target && code != 0; target = target->ai_next)
        code = connect_to(socket, target, address->timeout_ms);
    freeaddrinfo(targets);
    return code == 0 ||
           error_set(error, ERROR_TRANSIENT, "Check the settings `host` and `port`, and that sshd runs there.",
                     "could not connect to \"%s\" port %d: %s", address->host, address->port, strerror(code));
}

static size_t send_some(SshSocket *socket, const void *bytes, size_t size)
{
    const ssize_t put = send(socket->descriptor, bytes, size, MSG_NOSIGNAL);
    if (put < 0 && errno != EAGAIN && errno != EINTR)
        socket->failure = errno;
    return put > 0 ? (size_t)put : 0;
}

bool ssh_socket_flush(SshSocket *socket)
{
    Buffer *unsent = &socket->unsent;
    if (unsent->size > 0) {
        const size_t put = send_some(socket, unsent->data, unsent->size);
        unsent->size -= put;
        memmove(unsent->data, unsent->data + put, unsent->size);
    }
    return unsent->size == 0;
}

static ssize_t send_packet(libssh2_socket_t descriptor, const void *bytes, size_t size, int flags, void **context)
{
    (void)descriptor;
    (void)flags;
    SshSocket *socket = *context;
    const size_t put = ssh_socket_flush(socket) ? send_some(socket, bytes, size) : 0;
    if (socket->failure != 0)
        return -socket->failure;
    buffer_add(&socket->unsent, (const uint8_t *)bytes + put, size - put);
    return (ssize_t)size;
}

static ssize_t receive_bytes(libssh2_socket_t descriptor, void *bytes, size_t size, int flags, void **context)
{
    SshSocket *socket = *context;
    const ssize_t got = recv(descriptor, bytes, size, flags);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return -EAGAIN;
    socket->ended |= got < 0 || (got == 0 && size > 0);
    return got < 0 ? -errno : got;
}

bool ssh_socket_is_cut(const SshSocket *socket)
{
    return socket->ended || socket->failure != 0;
}

LIBSSH2_SESSION *ssh_socket_new_session(SshSocket *socket)
{
    LIBSSH2_SESSION *session = libssh2_session_init_ex(NULL, NULL, NULL, socket);
    if (!session)
        return NULL;
#if LIBSSH2_VERSION_NUM >= 0x010b01
    libssh2_session_callback_set2(session, LIBSSH2_CALLBACK_SEND, (libssh2_cb_generic *)send_packet);
    libssh2_session_callback_set2(session, LIBSSH2_CALLBACK_RECV, (libssh2_cb_generic *)receive_bytes);
#else
    libssh2_session_callback_set(session, LIBSSH2_CALLBACK_SEND, (void *)send_packet);
    libssh2_session_callback_set(session, LIBSSH2_CALLBACK_RECV, (void *)receive_bytes);
#endif
    libssh2_session_set_blocking(session, 0);
    return session;
}

struct pollfd ssh_socket_interest(const SshSocket *socket)
{
    return (struct pollfd){.fd = socket->descriptor, .events = socket->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN};
}

void ssh_socket_acknowledge(const SshSocket *socket)
{
    const int on = 1;
    setsockopt(socket->descriptor, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
}

void ssh_socket_shut(SshSocket *socket)
{
    if (socket->descriptor >= 0)
        shutdown(socket->descriptor, SHUT_RDWR);
}

void ssh_socket_close(SshSocket *socket)
{
    if (socket->descriptor >= 0)
        close(socket->descriptor);
    buffer_free(&socket->unsent);
    socket->descriptor = -1;
}
