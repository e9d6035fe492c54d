/* One host's entries in an OpenSSH known_hosts file, plain or hashed. */
#pragma once

#include "common/base/buffer.h"
#include "common/ssh/address.h"

#include <libssh2.h>

/* A zeroed KnownHost may be freed. */
typedef struct {
    LIBSSH2_KNOWNHOSTS *entries;
    unsigned key_types; /* a bit for each type of key that the file lists for this host */
} KnownHost;

/* Reads the file and makes the session ask for the listed types of key, since any other would look like a mismatch. */
MUST_CHECK bool known_host_load(KnownHost *known, LIBSSH2_SESSION *session, const SshAddress *address, Error *error);
/* After the handshake: fails, with the fingerprint, unless the server's key is listed. */
MUST_CHECK bool known_host_verify(const KnownHost *known, LIBSSH2_SESSION *session, const SshAddress *address,
                                  Error *error);
/* The error for a handshake that found nothing in common. Returns false. */
bool known_host_explain_mismatch(const KnownHost *known, const SshAddress *address, Error *error);
void known_host_free(KnownHost *known);
