#include "common/base/log.h"

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/text.h"

#include <stdio.h>
#include <unistd.h>

enum {
    PROGRESS_INTERVAL_MS = 100
};
static const char CLEAR_LINE[] = "\r\033[K";

static char log_name[96] = "placer";
static bool with_timestamps;
static _Atomic bool progress_shown;

void log_set_name(const char *name)
{
    snprintf(log_name, sizeof log_name, "%s", name);
}

void log_set_timestamps(bool on)
{
    with_timestamps = on;
}

static void add_line(Buffer *out, const char *level, const char *text)
{
    if (with_timestamps)
        buffer_format(out, "%.19sZ ", timestamp_text(clock_now()).text);
    buffer_format(out, "%s: %s", log_name, level);
    text_add_printable(out, text);
    buffer_add_char(out, '\n');
}

static void write_out(Buffer *lines)
{
    fwrite(lines->data, 1, lines->size, stderr);
    buffer_free(lines);
}

PRINTF_LIKE(2, 0)
static void log_line(const char *level, const char *format, va_list arguments)
{
    Buffer text = {0};
    Buffer line = {0};
    buffer_vformat(&text, format, arguments);
    add_line(&line, level, buffer_text(&text));
    buffer_free(&text);
    log_progress_end();
    write_out(&line);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_error(const Error *error)
{
    Buffer lines = {0};
    add_line(&lines, "error: ", error->message);
    if (error->hint[0])
        add_line(&lines, "hint: ", error->hint);
    log_progress_end();
    write_out(&lines);
}

void log_progress(const char *format, ...)
{
    static _Atomic int64_t last_ms;
    const int64_t now = clock_ms();
    if (now - last_ms < PROGRESS_INTERVAL_MS)
        return;
    last_ms = now;
    if (!isatty(STDERR_FILENO))
        return;

    char text[80]; /* a line that wraps could not be rewritten */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    Buffer line = {0};
    buffer_add_text(&line, CLEAR_LINE);
    text_add_printable(&line, text);
    write_out(&line);
    progress_shown = true;
}

void log_progress_end(void)
{
    if (progress_shown)
        fputs(CLEAR_LINE, stderr);
    progress_shown = false;
}
