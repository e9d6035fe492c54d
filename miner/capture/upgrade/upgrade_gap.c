#include "miner/capture/upgrade/upgrade_gap.h"

#include "common/pg/oids.h"
#include "miner/capture/input/home_log.h"
#include "miner/engine/xid.h"
#include "miner/receive/log_store.h"
#include "miner/wal/heap.h"
#include "miner/wal/reader.h"

#include <stdlib.h>

enum {
    RECORD_PREVIOUS_OFFSET = 8,
    XIDS_PER_BYTE = 4,
    XIDS_PER_XACT_FILE = 32 * 8192 * XIDS_PER_BYTE,
    XID_COMMITTED = 1,
};

#define HINT_FORCE "`placer capture replace-source --force`, then `placer compare NAME --converge` for each apply."

static bool xid_has_committed(const char *build_folder, uint32_t xid, bool *committed, Error *error)
{
    File file;
    uint8_t statuses = 0;
    size_t got;
    const Path path = path_format("%s/%04X", build_xact_folder(build_folder).text, xid / XIDS_PER_XACT_FILE);
    const bool read = file_open(&file, path.text, O_RDONLY, error) &&
                      file_read_at(&file, &statuses, 1, xid % XIDS_PER_XACT_FILE / XIDS_PER_BYTE, &got, error);
    file_close(&file);
    *committed = (statuses >> xid % XIDS_PER_BYTE * 2 & 3) == XID_COMMITTED;
    return read;
}

static bool check_not_committed(const CommitPoint *point, const char *build_folder, uint32_t xid, Error *error)
{
    bool committed;
    return xid_has_committed(build_folder, xid, &committed, error) &&
           (!committed || error_set(error, ERROR_FAILED,
                                    "Ship the rest of the old cluster's logs, and let `placer run` mine them. If they "
                                    "are gone, run " HINT_FORCE,
                                    "the old cluster's log is not mined to its end: capture is at %s, and has not seen "
                                    "transaction %u commit",
                                    scn_text(point->scn).text, xid));
}

bool upgrade_check_old_side(const CommitPoint *point, const char *build_folder, const Manifest *build, Error *error)
{
    const uint32_t next_xid = (uint32_t)tree_u64(point->facts, "next_xid");
    if (build->frozen_xid == 0 || xid_precedes(build->frozen_xid, next_xid) || build->start_scn <= point->scn)
        return error_set(error, ERROR_FAILED, "Give another cluster a home of its own.",
                         "the build of database \"%s\" is not of a cluster that pg_upgrade made from this source, as "
                         "it was at %s",
                         build->database, scn_text(point->scn).text);
    size_t at;
    const json_t *open;
    json_array_foreach(json_object_get(point->facts, "open"), at, open) {
        if (!check_not_committed(point, build_folder, (uint32_t)tree_int(open, "xid"), error))
            return false;
    }
    for (uint32_t xid = next_xid; xid != build->frozen_xid; xid++) {
        if (!check_not_committed(point, build_folder, xid, error))
            return false;
    }
    return true;
}

/* Grants on functions are a usual step after an upgrade, and bear on no table. */
static bool is_followed_file(const Manifest *build, uint32_t file)
{
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        if (!CATALOGS[catalog].shared && build->files[catalog].number == file)
            return catalog != PG_PROC;
    }
    return file >= FIRST_USER_OID;
}

static bool check_record(const Manifest *build, const WalRecord *record, Error *error)
{
    WalHeap heap = {0};
    if ((record->manager == RMGR_HEAP || record->manager == RMGR_HEAP2) && !wal_heap_decode(record, &heap, error))
        return false;
    /* ANALYZE writes in place, and a TRUNCATE shows in pg_class. */
    if (heap.kind == WAL_HEAP_OTHER || heap.kind == WAL_HEAP_INPLACE || heap.kind == WAL_HEAP_TRUNCATE ||
        heap.block->locator.database != build->database_oid || !is_followed_file(build, heap.block->locator.file))
        return true;
    return error_set(
        error, ERROR_FAILED, "Such changes cannot be mined. Repeat any DDL on the targets, and run " HINT_FORCE,
        "database \"%s\" was changed after the upgrade and before its build ended, first by transaction %u "
        "at %s",
        build->database, record->xid, scn_text(record->scn).text);
}

static bool refuse_incomplete(const Manifest *build, Error *error)
{
    return error_set(
        error, ERROR_FAILED,
        "Put the new cluster's first logs in its archive, and build again. If they are gone, run " HINT_FORCE,
        "cannot tell whether database \"%s\" was changed before its build: the build lacks some of the new "
        "cluster's log",
        build->database);
}

static bool check_records(WalReader *reader, const Manifest *build, Error *error)
{
    for (bool first = true; wal_reader_next_start(reader) < build->end_scn; first = false) {
        const WalRecord *record;
        if (!wal_reader_next(reader, &record, error))
            return false;
        /* pg_upgrade resets the log last of all, and the record that it then starts with has none before it. */
        if (!record || (first && load_u64(record->bytes.data + RECORD_PREVIOUS_OFFSET) != 0))
            return refuse_incomplete(build, error);
        if (!check_record(build, record, error))
            return false;
    }
    return true;
}

/* A build keeps its logs as a home does. */
bool upgrade_check_new_side(const char *build_folder, const Manifest *build, Error *error)
{
    StoredLog *logs = NULL;
    size_t count = 0;
    if (path_exists(log_store_folder(build_folder).text) &&
        !log_store_list(build_folder, build->segment_size, &logs, &count, error))
        return false;
    const Scn start = count > 0 ? logs[0].id.start : 0;
    free(logs);
    if (start == 0 || build->timeline != 1)
        return refuse_incomplete(build, error);
    const LogIdentity identity = {build->system_id, build->segment_size};
    HomeLog *log = home_log_new(build_folder, identity);
    const LogSource source = home_log_source(log);
    WalReader *reader = wal_reader_new(&source, &identity);
    wal_reader_seek(reader, (WalPosition){.next = start});
    const bool quiet = home_log_follow(log, build->timeline, error) && check_records(reader, build, error);
    wal_reader_free(reader);
    home_log_free(log);
    return quiet;
}
