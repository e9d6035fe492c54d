/* A call that can fail returns bool and takes Error * last. The function that knows the cause fills it in; callers
 * pass it up, and it is logged once, at the top. A message is one lower-case line of fact with quoted names: "could
 * not" if a retry may work, "cannot" if it never will. A hint is a full sentence that names the remedy. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ERROR_CONFIG = 1,  /* bad usage or configuration: exit 2 */
    ERROR_TRANSIENT,   /* a peer is away, or a lock is held: a retry may work */
    ERROR_IO,          /* a file operation failed: reopen and retry */
    ERROR_CORRUPT,     /* damaged input or storage */
    ERROR_UNSUPPORTED, /* valid input that placer cannot handle */
    ERROR_FAILED,      /* anything else that an operator has to mend */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    int system_code; /* errno, if a system call failed; else 0 */
    char message[1024];
    char hint[768];
    char verbatim[512]; /* a server's own words, if they may quote a row: store them only where the rows are */
} Error;

/* These always return false, so a failing path is one statement. hint may be NULL. */
bool error_set(Error *error, ErrorKind kind, const char *hint, const char *format, ...) PRINTF_LIKE(4, 5);
/* ERROR_IO from errno: appends its text, and gives a hint for the common causes. */
bool error_system(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Replaces the hint with a formatted one. */
bool error_hint(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "CONTEXT: " before the message. */
bool error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

bool error_is_retryable(const Error *error);
