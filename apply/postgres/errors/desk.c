#include "apply/postgres/errors/desk.h"

#include "apply/postgres/books/books.h"
#include "apply/postgres/books/progress.h"
#include "apply/postgres/books/summary.h"
#include "apply/postgres/errors/queue.h"
#include "apply/postgres/held/held.h"
#include "apply/postgres/run/stream.h"
#include "apply/postgres/write/handler.h"

bool error_desk_open(ErrorDesk *desk, ApplySettings *settings, Error *error)
{
    const char *apply = settings->id.text;
    desk->settings = settings;
    desk->holds = holds_new();
    if (!writer_open(&desk->writer, settings, desk->holds, loaded_covers, &desk->loaded, error))
        return false;
    PGconn *target = desk->writer.session.connection;
    Progress progress;
    bool stopped;
    return books_expect_entry(target, settings, &progress, error) && books_hold(target, settings, &desk->hold, error) &&
           pg_run(target, "SET synchronous_commit = on", PG_NO_PARAMETERS, error) &&
           error_queue_drop_void(target, apply, &stopped, error) && loaded_read(&desk->loaded, target, apply, error) &&
           tags_load(target, settings, &desk->tags, error) && (settings->history || held_install(target, error));
}

void error_desk_close(ErrorDesk *desk)
{
    PQfinish(desk->reader);
    writer_close(&desk->writer);
    holds_free(desk->holds);
    file_close(&desk->hold);
    loaded_free(&desk->loaded);
    tags_free(&desk->tags);
}

typedef struct {
    ErrorDesk *desk;
    Stream stream;
} Retry;

static bool replay_entry(void *context, const Entry *entry, Error *error)
{
    Retry *retry = context;
    ErrorDesk *desk = retry->desk;
    if (entry->kind == ENTRY_BEGIN)
        return holds_extend(desk->holds, desk->reader, desk->settings->id.text, desk->loaded.snapshots,
                            entry->transaction->commit_scn, error) &&
               progress_begin_aside(&desk->writer.session, desk->settings->id.text,
                                    tags_origin(&desk->tags, entry->transaction), error) &&
               writer_note_time(&desk->writer, entry->transaction->commit_time, error);
    if (entry->kind == ENTRY_COMMIT)
        return stream_flush(&retry->stream, error) && writer_flush(&desk->writer, error);
    /* A table may have been loaded again since. */
    const Entry *remains = loaded_trim(&desk->loaded, entry);
    return !remains || stream_add(&retry->stream, remains, error);
}

bool error_desk_retry(ErrorDesk *desk, const char *id, bool *applied, Error *error)
{
    ApplySettings *settings = desk->settings;
    Writer *writer = &desk->writer;
    PGconn *target = writer->session.connection;
    if (!desk->reader && !(handlers_look_up(target, settings, error) && target_connect(settings, &desk->reader, error)))
        return false;
    Retry retry = {desk, {.writer = writer, .loaded = &desk->loaded}};
    *applied = error_queue_read(desk->reader, settings->id.text, id, replay_entry, &retry, error) &&
               error_queue_remove(target, settings->id.text, id, error) && writer_commit(writer, error);
    const Error cause = *applied ? (Error){0} : *error;
    const bool usable = *applied || (writer_roll_back(writer, error) && stream_undo(&retry.stream, error) &&
                                     writer_forget_tables(writer, error) &&
                                     error_queue_note_attempt(target, settings->id.text, id, &cause, error));
    batch_free(&retry.stream.part);
    if (usable)
        *error = cause;
    return usable;
}

bool error_desk_delete(ErrorDesk *desk, const char *id, Error *error)
{
    return error_queue_remove(desk->writer.session.connection, desk->settings->id.text, id, error);
}

bool error_desk_finish(ErrorDesk *desk, Error *error)
{
    return summary_refresh(desk->writer.session.connection, desk->settings, error);
}
