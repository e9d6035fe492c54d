/* Gets a log from a backup tool, as PostgreSQL's restore_command does. */
#pragma once

#include "common/base/error.h"

/* ERROR_CONFIG unless the command has %f and %p. */
MUST_CHECK bool restore_command_check(const char *command, Error *error);

/* Runs the command in a shell, with %f as name and %p as destination, which is replaced. The result may be compressed:
 * read it with archive.h. If the tool does not have the log, error->system_code is ENOENT and the message has the
 * tool's last words. A command that cannot run or dies by a signal is another error, so it is never taken for the end
 * of the archive. A stop request (signals.h) ends it. waiting, which may be NULL, is called about once a second. */
MUST_CHECK bool restore_command_run(const char *command, const char *name, const char *destination,
                                    void (*waiting)(void *context), void *context, Error *error);
