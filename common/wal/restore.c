#include "common/wal/restore.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/io/child.h"
#include "common/io/file.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TIME_LIMIT_MS = 10 * 60 * 1000,
    LOOK_MS = 200,
    LAST_WORDS_SIZE = 400,
    SHELL_FAILURE = 126, /* from here up the shell, not the tool, has failed */
};

static const char TRY_HINT[] = "Run restore_command by hand, as the same user, to see why.";

bool restore_command_check(const char *command, Error *error)
{
    return (strstr(command, "%f") && strstr(command, "%p")) ||
           error_set(error, ERROR_CONFIG, "%f stands for the log's name and %p for where to put it: cp /archive/%f %p",
                     "restore_command needs both %%f and %%p");
}

/* The path goes by way of a variable, so that no folder's name can be read as shell syntax, whatever quotes the user
 * has put around %p. */
static void expand(Buffer *out, const char *command, const char *name)
{
    char quote = 0;
    for (const char *at = command; *at; at++) {
        const char code = at[0] == '%' ? at[1] : '\0';
        if (code == 'f')
            buffer_add_text(out, name);
        else if (code == 'p')
            buffer_add_text(out, quote == '\'' ? "'\"$1\"'" : quote == '"' ? "${1}" : "\"$1\"");
        else
            buffer_add_char(out, *at);
        if (code == 'f' || code == 'p' || code == '%')
            at++;
        else if (*at == '\\' && quote != '\'' && at[1])
            buffer_add_char(out, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
    }
}

/* Keeps the end of what the tool says, on one line. False at the end of its output. */
static bool collect(int descriptor, Buffer *words)
{
    char *bytes = (char *)buffer_reserve(words, LAST_WORDS_SIZE);
    const ssize_t got = read(descriptor, bytes, LAST_WORDS_SIZE);
    if (got <= 0)
        return got < 0 && (errno == EINTR || errno == EAGAIN);
    for (ssize_t i = 0; i < got; i++) {
        if ((unsigned char)bytes[i] < ' ')
            bytes[i] = ' ';
    }
    words->size += (size_t)got;
    if (words->size > LAST_WORDS_SIZE) {
        memmove(words->data, words->data + words->size - LAST_WORDS_SIZE, LAST_WORDS_SIZE);
        words->size = LAST_WORDS_SIZE;
    }
    return true;
}

static bool await(Child *child, Buffer *words, void (*waiting)(void *), void *context, int *status)
{
    const int64_t began = clock_ms();
    bool talking = true;
    for (int64_t called = began; !stop_requested() && clock_ms() - began < TIME_LIMIT_MS;) {
        struct pollfd output = {.fd = talking ? child->output : -1, .events = POLLIN};
        if (poll(&output, 1, talking ? LOOK_MS : 1) > 0)
            talking = collect(child->output, words);
        else if (child_has_ended(child, status))
            return true;
        if (waiting && clock_ms() - called >= 1000) {
            waiting(context);
            called = clock_ms();
        }
    }
    return false;
}

static bool judge(int status, const char *name, const char *destination, Buffer *words, Error *error)
{
    while (words->size > 0 && words->data[words->size - 1] == ' ')
        words->size--;
    const char *colon = words->size > 0 ? ": " : "";
    if (!WIFEXITED(status) || WEXITSTATUS(status) >= SHELL_FAILURE)
        return error_set(error, ERROR_FAILED, TRY_HINT, "restore_command failed for \"%s\" with %s %d%s%s", name,
                         WIFEXITED(status) ? "exit code" : "signal",
                         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), colon, buffer_text(words));
    if (WEXITSTATUS(status) == 0 && path_exists(destination))
        return true;
    error_set(error, ERROR_TRANSIENT, TRY_HINT, "restore_command did not find \"%s\"%s%s", name, colon,
              buffer_text(words));
    error->system_code = ENOENT;
    return false;
}

bool restore_command_run(const char *command, const char *name, const char *destination, void (*waiting)(void *context),
                         void *context, Error *error)
{
    Buffer script = {0};
    Buffer words = {0};
    Child child = {0};
    int status = 0;
    expand(&script, command, name);
    const char *const arguments[] = {"/bin/sh", "-c", buffer_text(&script), "restore_command", destination, NULL};
    bool done = file_remove(destination, error) && child_start(&child, arguments, error);
    if (done && !await(&child, &words, waiting, context, &status))
        done =
            error_set(error, ERROR_TRANSIENT, TRY_HINT, "restore_command was stopped before it had found \"%s\"", name);
    done = done && judge(status, name, destination, &words, error);
    child_stop(&child);
    buffer_free(&script);
    buffer_free(&words);
    return done;
}
