/* The command that a remote reader typed, which sshd hands to a forced command as one string. */
#pragma once

#include "common/io/folder.h"

/* Splits it as a shell would, by spaces, quotes and backslashes. Nothing is expanded or run. */
MUST_CHECK bool remote_command_split(const char *command, NameList *words, Error *error);
