#include "common/base/signals.h"
#include "common/wal/archive.h"
#include "common/wal/history.h"
#include "shipper/archive/upload.h"
#include "shipper/source/hold.h"

#include <stdio.h>

enum {
    HOLD_LOOK_MS = 50
};

static bool await_standbys(const Settings *settings, Link *link, const char *path, const char *name, Error *error)
{
    SegmentHeader header;
    if (!upload_read_header(path, name, &header, error))
        return false;
    Hold hold = hold_new(settings);
    bool allowed = false;
    while (!(allowed = hold_allows(&hold, link, header.start + header.segment_size)) && !hold_is_stuck(&hold) &&
           signals_sleep(HOLD_LOOK_MS))
        continue;
    if (!allowed)
        *error = hold.reason;
    hold_free(&hold);
    return allowed;
}

static bool push_segment(const Settings *settings, Link *link, const char *path, const char *file_name, Error *refusal,
                         Error *error)
{
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%.*s", SEGMENT_NAME_LENGTH, file_name);
    return await_standbys(settings, link, path, name.text, error) &&
           upload_segment(link, path, name.text, refusal, error);
}

static bool push_history(Link *link, const char *path, const char *file_name, Error *refusal, Error *error)
{
    Buffer text = {0};
    const bool sent = archive_load(path, HISTORY_MAX_SIZE, &text, error) &&
                      upload_history(link, log_name_timeline(file_name), &text, 0, refusal, error);
    buffer_free(&text);
    return sent;
}

static int push(const Settings *settings, const Arguments *arguments, Error *error)
{
    const char *path = arguments_operand(arguments, 0);
    const char *name = basename(path);
    const LogNameKind kind = log_name_kind(name);
    if (kind == LOG_NAME_OTHER) {
        error_set(error, ERROR_CONFIG, "In archive_command, pass %p.", "\"%s\" does not have a log's name", path);
        return EXIT_USAGE;
    }
    if (!path_exists(path)) {
        error_system(error, "could not open \"%s\"", path);
        return EXIT_FAILED;
    }
    /* Capture needs no backup's label, and a partial log's records are in the next timeline's first. */
    if (kind == LOG_NAME_BACKUP || kind == LOG_NAME_PARTIAL)
        return EXIT_DONE;
    Link *link = NULL;
    Error refusal = {0};
    signals_install();
    const bool sent = settings_connect(settings, &link, error) &&
                      (kind == LOG_NAME_HISTORY ? push_history(link, path, name, &refusal, error)
                                                : push_segment(settings, link, path, name, &refusal, error));
    link_close(link);
    if (sent && refusal.kind != 0)
        *error = refusal;
    return command_result(sent && refusal.kind == 0, error);
}

static int run_push(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, push, error);
}

static const Command PUSH = {
    .name = "push",
    .operands = "PATH",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "ship one log, and exit 0 once it is stored",
    .description = "This is an archive_command of last resort: while the mining host is down, PostgreSQL keeps every "
                   "log, and pg_wal fills. Prefer an archive and `placer-ship run`. A log that is there already is "
                   "accepted if it holds the same records. Backup labels and .partial files are accepted and not sent.",
    .example = "placer-ship push pg_wal/000000010000000000000003",
    .run = run_push,
};
REGISTER_COMMAND(PUSH);
