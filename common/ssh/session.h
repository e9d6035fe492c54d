/* A command on another host, run through its stock sshd. */
#pragma once

#include "common/ssh/address.h"
#include "common/wire/transport.h"

/* Connects, checks the host's key, logs in and starts the command. A wrong key of either kind is ERROR_CONFIG. What the
 * command writes to stderr becomes part of the error when it ends. */
MUST_CHECK bool ssh_open(const SshAddress *address, const char *command, Transport **transport, Error *error);
