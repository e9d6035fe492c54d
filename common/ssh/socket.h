/* The TCP connection beneath an SSH session.
 *
 * It takes every packet from libssh2 whole, and keeps what the network has no room for. libssh2 hangs if the server
 * starts a new key exchange while one of its packets is half sent; this way none ever is. */
#pragma once

#include "common/base/buffer.h"
#include "common/ssh/address.h"

#include <libssh2.h>
#include <poll.h>

typedef struct {
    int descriptor; /* -1 when closed */
    Buffer unsent;
    int failure; /* the errno that ended it, or 0 */
    bool ended;  /* a read has met its end */
} SshSocket;

MUST_CHECK bool ssh_socket_connect(SshSocket *socket, const SshAddress *address, Error *error);
/* A non-blocking session whose traffic goes through the socket, which must not move; NULL if memory is short. */
LIBSSH2_SESSION *ssh_socket_new_session(SshSocket *socket);
/* Sends what it can of what was kept. True if nothing is left. */
bool ssh_socket_flush(SshSocket *socket);
/* libssh2 gives the same codes for a connection that was cut as for a refusal. */
bool ssh_socket_is_cut(const SshSocket *socket);
struct pollfd ssh_socket_interest(const SshSocket *socket);
/* Makes every later operation fail at once. */
void ssh_socket_shut(SshSocket *socket);
void ssh_socket_close(SshSocket *socket);
/* Until its session starts, sshd holds a small packet back for the last one's acknowledgement, which takes 40 ms. */
void ssh_socket_acknowledge(const SshSocket *socket);
