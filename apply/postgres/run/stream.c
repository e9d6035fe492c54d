#include "apply/postgres/run/stream.h"

#include "apply/load/view_copy.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/pg/rows.h"

#include <stdlib.h>

bool stream_flush(Stream *stream, Error *error)
{
    if (stream->part.count == 0)
        return true;
    if (stop_requested())
        return error_set(error, ERROR_TRANSIENT, NULL, "stopped in the middle of a transaction");
    const bool written = writer_write_part(stream->writer, stream->part.changes, stream->part.count, error);
    stream->count += stream->part.count;
    batch_empty(&stream->part);
    return written;
}

static bool add_to_part(Stream *stream, const Entry *entry, Error *error)
{
    batch_add(&stream->part, entry, "");
    return stream->part.size < stream->writer->settings->batch_size || stream_flush(stream, error);
}

static bool read_snapshots(Stream *stream, Error *error)
{
    snapshots_free(stream->loaded->snapshots);
    return snapshots_load(stream->writer->session.connection, stream->writer->settings->id.text,
                          &stream->loaded->snapshots, error);
}

/* The copy holds this transaction's work, so the rest of the view's rows in it are passed over. */
static bool copy_view(Stream *stream, const Entry *entry, Error *error)
{
    Writer *writer = stream->writer;
    const Table *view = entry->table;
    stream->has_copied_view = true;
    return stream_flush(stream, error) && writer_flush(writer, error) &&
           view_copy(writer->session.connection, writer->settings, view->oid, (TableName){view->schema, view->name},
                     error) &&
           read_snapshots(stream, error) &&
           (snapshots_cover(stream->loaded->snapshots, entry->transaction, view->oid) ||
            error_set(error, ERROR_TRANSIENT, "Apply tries again. Check the source's synchronous standbys.",
                      "the source does not show the refresh of materialized view \"%s\".\"%s\" yet", view->schema,
                      view->name));
}

/* The target may have a real materialized view, which its operator made. That becomes a table now. */
static bool find_view(Stream *stream, const Table *view, bool *was_real, Error *error)
{
    Writer *writer = stream->writer;
    PGresult *result = stream_flush(stream, error) && writer_flush(writer, error)
                           ? pg_query(writer->session.connection,
                                      "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
                                      " WHERE (nspname, relname) = ($1, $2)",
                                      PG_PARAMETERS(view->schema, view->name), error)
                           : NULL;
    char *taken = NULL;
    stream->view = view->oid;
    stream->has_view = PQntuples(result) > 0;
    const bool found =
        result && (!stream->has_view ||
                   pg_query_value(writer->session.connection, "SELECT placer.held_take_view($1, $2::oid)",
                                  PG_PARAMETERS(writer->settings->id.text, pg_text(result, 0, 0)), &taken, error));
    *was_real = text_equal(taken, "t");
    free(taken);
    PQclear(result);
    return found && (!*was_real || writer_forget_tables(writer, error));
}

/* A concurrent refresh deletes rows, and the log does not say which. A view that the target lacks is listed. */
static bool add_view_row(Stream *stream, const Entry *entry, Error *error)
{
    bool was_real = false;
    if (stream->view != entry->table->oid && !find_view(stream, entry->table, &was_real, error))
        return false;
    if (!stream->has_view)
        return true;
    const bool is_known = entry->kind == ENTRY_INSERT || entry->kind == ENTRY_RELOAD || entry->old_row;
    return is_known && !was_real ? add_to_part(stream, entry, error) : copy_view(stream, entry, error);
}

static bool find_emptied_views(Stream *stream, const Entry *entry, Error *error)
{
    bool was_real;
    for (size_t at = 0; entry->kind == ENTRY_EMPTY && at < entry->table_count; at++) {
        if (entry->tables[at]->kind == 'm' && !find_view(stream, entry->tables[at], &was_real, error))
            return false;
    }
    stream->view = 0;
    return true;
}

bool stream_add(Stream *stream, const Entry *entry, Error *error)
{
    Writer *writer = stream->writer;
    if (!entry_restructures(entry))
        return add_to_part(stream, entry, error);
    if (entry_is_row(entry->kind))
        return add_view_row(stream, entry, error);
    stream->count++;
    return loaded_check_ddl(stream->loaded, entry, error) && stream_flush(stream, error) &&
           find_emptied_views(stream, entry, error) && writer_restructure(writer, entry, error);
}

bool stream_undo(Stream *stream, Error *error)
{
    Error lost;
    if (!stream->has_copied_view || read_snapshots(stream, &lost))
        return true;
    *error = lost;
    return false;
}
