#include "apply/postgres/run/stream.h"

#include "common/base/signals.h"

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

bool stream_add(Stream *stream, const Entry *entry, Error *error)
{
    Writer *writer = stream->writer;
    if (!entry_restructures(entry)) {
        batch_add(&stream->part, entry, "");
        return stream->part.size < writer->settings->batch_size || stream_flush(stream, error);
    }
    stream->count++;
    return loaded_check_ddl(stream->loaded, entry, error) && stream_flush(stream, error) &&
           writer_restructure(writer, entry, error);
}
