#include "common/base/signals.h"
#include "common/wal/archive.h"
#include "common/wal/history.h"
#include "common/wire/peer.h"
#include "shipper/archive/upload.h"
#include "shipper/source/hold.h"
#include "shipper/source/identity.h"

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

typedef struct {
    const Settings *settings;
    const char *path;
    bool forced;
    Link *link;
    ServerState server; /* zeroed unless it was reached, and is of the home's cluster */
    Error refusal;
} Push;

/* A server that is shutting down lets nobody in while it archives its last log. */
static bool introduce(Push *push, Error *error)
{
    const char *conninfo = push->settings->conninfo;
    Inventory home = {0};
    Error ignored = {0};
    bool linked = peer_ask(push->link, &home, error);
    if (!linked || !conninfo || !server_look_at(conninfo, push->link, &push->server, &ignored) ||
        push->server.system_id != home.system_id)
        push->server = (ServerState){0};
    const AgentNews news = server_news(&push->server);
    linked = linked && peer_tell(push->link, &news, true, &home, error);
    inventory_free(&home);
    return linked;
}

static bool is_ahead_of_source(const Push *push, const char *name)
{
    SegmentHeader header;
    Error ignored = {0};
    return push->server.primary && push->server.timeline == log_name_timeline(name) &&
           upload_read_header(push->path, name, &header, &ignored) &&
           push->server.end < header.start + header.segment_size;
}

static bool push_segment(Push *push, const char *file_name, Error *error)
{
    const char *conninfo = push->settings->conninfo;
    SegmentName name;
    snprintf(name.text, sizeof name.text, "%.*s", SEGMENT_NAME_LENGTH, file_name);
    if (!await_standbys(push->settings, push->link, push->path, name.text, error))
        return false;
    if (conninfo && !push->forced) {
        const bool is_ahead = is_ahead_of_source(push, name.text);
        if (!is_ahead && !upload_segment(push->link, push->path, name.text, UPLOAD_UNCONFIRMED, &push->refusal, error))
            return false;
        if ((!is_ahead && !upload_needs_confirming(&push->refusal)) ||
            identity_find_author(conninfo, push->link, push->path, name.text, &push->refusal) != AUTHOR_SOURCE)
            return true;
    }
    return upload_segment(push->link, push->path, name.text, UPLOAD_CONFIRMED, &push->refusal, error);
}

static bool push_history(Push *push, const char *file_name, Error *error)
{
    const uint32_t timeline = log_name_timeline(file_name);
    const bool is_own = push->server.primary && push->server.timeline == timeline;
    const int64_t age_ms = is_own ? identity_timeline_age_ms(push->settings->conninfo, push->link, timeline) : 0;
    Buffer text = {0};
    const bool sent = archive_load(push->path, HISTORY_MAX_SIZE, &text, error) &&
                      upload_history(push->link, timeline, &text, 0, age_ms, &push->refusal, error);
    buffer_free(&text);
    return sent;
}

static int push_file(const Settings *settings, const Arguments *arguments, Error *error)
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
    Push push = {.settings = settings, .path = path, .forced = arguments_flag(arguments, "force")};
    signals_install();
    const bool sent = settings_connect(settings, &push.link, error) && introduce(&push, error) &&
                      (kind == LOG_NAME_HISTORY ? push_history : push_segment)(&push, name, error);
    link_close(push.link);
    if (sent && push.refusal.kind != 0)
        *error = push.refusal;
    return command_result(sent && push.refusal.kind == 0, error);
}

static int run_push(const Arguments *arguments, Error *error)
{
    return settings_run(arguments, push_file, error);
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
    .options =
        (const Option[]){{.name = "force", .help = "take the log for the source's without asking the source"}, {0}},
    .run = run_push,
};
REGISTER_COMMAND(PUSH);
