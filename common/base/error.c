#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats into a copy first, because an argument may be the text that is being replaced. */
PRINTF_LIKE(3, 0)
static void replace_text(char *text, size_t size, const char *format, va_list arguments)
{
    char copy[sizeof((Error){0}.message)];
    vsnprintf(copy, size, format, arguments);
    memcpy(text, copy, strlen(copy) + 1);
}

static void append_text(char *text, size_t size, const char *more)
{
    const size_t used = strlen(text);
    const size_t added = strnlen(more, size - used - 1);
    memmove(text + used, more, added);
    text[used + added] = '\0';
}

static const char *system_hint(int code)
{
    switch (code) {
    case ENOSPC:
    case EDQUOT:
        return "Free space on that file system.";
    case EACCES:
    case EPERM:
        return "Check the owner and permissions, or run as the user that owns it.";
    case EROFS:
    case EIO:
        return "Check the disk and the kernel log.";
    case EMFILE:
        return "Raise the limit on open files (ulimit -n).";
    default:
        return "";
    }
}

bool error_set(Error *error, ErrorKind kind, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_text(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->kind = kind;
    error->system_code = 0;
    error->verbatim[0] = '\0';
    return error_hint(error, "%s", hint ? hint : "");
}

bool error_system(Error *error, const char *format, ...)
{
    const int code = errno;
    va_list arguments;
    va_start(arguments, format);
    replace_text(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error_set(error, ERROR_IO, system_hint(code), "%s: %s", error->message, strerror(code));
    error->system_code = code;
    return false;
}

bool error_hint(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_text(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(Error *error, const char *format, ...)
{
    const Error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    replace_text(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    append_text(error->message, sizeof error->message, ": ");
    append_text(error->message, sizeof error->message, cause.message);
    return false;
}

bool error_is_retryable(const Error *error)
{
    return error->kind == ERROR_TRANSIENT || error->kind == ERROR_IO;
}
