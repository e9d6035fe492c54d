#include "shipper/source/prelude.h"

#include "common/base/cursor.h"
#include "common/base/log.h"
#include "common/wal/archive.h"
#include "common/wal/restore.h"
#include "common/wire/peer.h"

enum {
    /* A cluster with more log than this before its build has been in use. */
    PRELUDE_MOST_SEGMENTS = 256,
    PAGE_FLAGS_OFFSET = 2,
    PAGE_CONTINUES_RECORD = 1,
    FIRST_RECORD_PREVIOUS_OFFSET = SEGMENT_HEADER_SIZE + 8,
};

/* pg_upgrade carries the large objects' tables over as they were. */
static const char FROZEN_XID[] = "SELECT relfrozenxid FROM pg_class WHERE oid < 16384 AND relkind = 'r'"
                                 " AND relname !~ '^pg_largeobject' ORDER BY age(relfrozenxid) DESC LIMIT 1";

typedef struct {
    const Settings *settings;
    const Server *server;
    const Manifest *manifest;
    Path scratch;
} Prelude;

static bool read_frozen_xid(const Server *server, Manifest *manifest, Error *error)
{
    PGresult *result = server_query(server, FROZEN_XID, PG_NO_PARAMETERS, SERVER_ANSWER_MS, error);
    if (!result)
        return false;
    manifest->frozen_xid = (uint32_t)pg_int(result, 0, 0);
    PQclear(result);
    return true;
}

static void keep_link_alive(void *link)
{
    Error failure; /* a link that has failed says so again at its next use */
    if (!link_keep_alive(link, &failure))
        log_progress_end();
}

/* The server removes a log only once it is archived, so it is asked first. */
static bool find_log(const Prelude *prelude, const char *name, Path *path)
{
    const Settings *settings = prelude->settings;
    Error absent = {0};
    *path = prelude->scratch;
    if (server_copy_file(prelude->server, path_format("pg_wal/%s", name).text, path->text, &absent) ||
        (settings->restore_command && restore_command_run(settings->restore_command, name, path->text, keep_link_alive,
                                                          prelude->server->link, &absent)))
        return true;
    return settings->archive_dir && archive_find(settings->archive_dir, name, path);
}

static bool is_of_this_cluster(const Prelude *prelude, SegmentId id, const uint8_t *bytes, size_t size)
{
    SegmentHeader header;
    Error mismatch;
    return size >= SEGMENT_PAGE_SIZE && segment_header_parse("", bytes, size, &header, &mismatch) &&
           segment_header_expect(&header, id, prelude->manifest->system_id, prelude->manifest->segment_size, &mismatch);
}

static bool starts_the_log(const uint8_t *segment)
{
    return !(load_u16(segment + PAGE_FLAGS_OFFSET) & PAGE_CONTINUES_RECORD) &&
           load_u64(segment + FIRST_RECORD_PREVIOUS_OFFSET) == 0;
}

static bool send_log(const Prelude *prelude, SegmentId id, ArchiveFile *file, bool *earlier, Error *error)
{
    Buffer frame = {0};
    buffer_add_u8(&frame, BUILD_FILE_LOG);
    buffer_add_u32(&frame, (uint32_t)(id.start >> 32));
    buffer_add_u32(&frame, (uint32_t)id.start / prelude->manifest->segment_size);
    uint8_t *chunk = buffer_reserve(&frame, FRAME_CHUNK_SIZE);
    size_t got;
    bool done = archive_read(file, chunk, FRAME_CHUNK_SIZE, &got, error);
    const bool wanted = done && is_of_this_cluster(prelude, id, chunk, got);
    *earlier = wanted && !starts_the_log(chunk);
    while (done && wanted && got > 0)
        done = link_send(prelude->server->link, FRAME_BUILD_DATA, frame.data, frame.size + got, error) &&
               archive_read(file, chunk, FRAME_CHUNK_SIZE, &got, error);
    buffer_free(&frame);
    return done;
}

/* Newest first, since only its contents tell which segment is the first. */
static bool send_logs(const Prelude *prelude, Error *error)
{
    const uint32_t size = prelude->manifest->segment_size;
    SegmentId id = {1, segment_start(prelude->manifest->end_scn - 1, size)};
    bool done = true, earlier = true;
    for (int sent = 0; done && earlier && id.start > 0 && sent < PRELUDE_MOST_SEGMENTS; sent++, id.start -= size) {
        const SegmentName name = segment_name(id.timeline, id.start, size);
        Path path;
        ArchiveFile *file = NULL;
        log_progress("copying log %s", name.text);
        if (!find_log(prelude, name.text, &path))
            break;
        done = archive_open(path.text, &file, error) && send_log(prelude, id, file, &earlier, error);
        archive_close(file);
    }
    return done;
}

bool prelude_send(const Settings *settings, const Server *server, Manifest *manifest, Error *error)
{
    Inventory home = {0};
    const bool asked = peer_ask(server->link, &home, error);
    const bool foreign = home.system_id != 0 && home.system_id != manifest->system_id;
    inventory_free(&home);
    if (!asked || !foreign)
        return asked;
    const Prelude prelude = {settings, server, manifest,
                             path_format("%s/prelude", path_absolute(settings->state_dir).text)};
    return read_frozen_xid(server, manifest, error) &&
           (manifest->timeline != 1 || (folder_create(settings->state_dir, error) && send_logs(&prelude, error) &&
                                        file_remove(prelude.scratch.text, error)));
}
