/* Logs and progress, on stderr. Each line is written whole, with control characters escaped. */
#pragma once

#include "common/base/error.h"

/* The word that starts each line: the program, or a worker such as "apply main". */
void log_set_name(const char *name);
/* Long-running commands turn time stamps on. */
void log_set_timestamps(bool on);

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const Error *error);
/* One line that rewrites itself, on a terminal only and at most ten times a second. The next log line clears it. */
void log_progress(const char *format, ...) PRINTF_LIKE(1, 2);
void log_progress_end(void);
