#include "common/queue/scan.h"

#include "common/queue/block.h"
#include "common/queue/decoder.h"

#include <inttypes.h>

static bool scan_block(Decoder *decoder, const Buffer *block, Transaction *begun, uint64_t *highest_xid, Error *error)
{
    if (!decoder_feed(decoder, block->data, block->size, error))
        return false;
    for (const Entry *entry; decoder_next(decoder, &entry, error);) {
        if (!entry)
            return true;
        if (entry->kind != ENTRY_BEGIN)
            continue;
        *begun = *entry->transaction;
        begun->database = begun->tag = "";
        if (begun->xid > *highest_xid)
            *highest_xid = begun->xid;
    }
    return false;
}

static void note_whole(QueueScan *scan, const Transaction *last, uint64_t size)
{
    scan->last = *last;
    scan->whole.size = size;
    scan->whole.last_commit = last->commit_scn;
    scan->whole.through = last->commit_scn + 1;
    if (last->commit_time)
        scan->whole.last_time = last->commit_time;
}

static bool scan_blocks(const File *file, uint64_t size, Scn through, QueueScan *scan, Error *error)
{
    Buffer block = {0};
    Decoder *decoder = decoder_new();
    Transaction begun = {0};
    bool done = true;
    for (uint64_t offset = 0; done && offset < size; offset += block.size) {
        done = block_read(file, offset, size, &block, error) &&
               scan_block(decoder, &block, &begun, &scan->highest_xid, error);
        if (!done)
            error_prefix(error, "queue file \"%s\", byte %" PRIu64, file->path, offset);
        else if (begun.commit_scn > through)
            break;
        else if (!decoder_in_transaction(decoder))
            note_whole(scan, &begun, offset + block.size);
    }
    decoder_free(decoder);
    buffer_free(&block);
    return done;
}

bool queue_scan_file(const char *home, Scn name, uint64_t size, Scn through, QueueScan *scan, Error *error)
{
    *scan = (QueueScan){.whole = {.file = name, .through = name ? name + 1 : 0, .last_commit = name}};
    File file;
    const bool done = file_open(&file, queue_file_path(home, name).text, O_RDONLY, error) &&
                      (size != UINT64_MAX || file_size(&file, &size, error)) &&
                      scan_blocks(&file, size, through, scan, error);
    file_close(&file);
    return done;
}
