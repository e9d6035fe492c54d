/* What the bytes in the log mean: the catalogs of each captured database, kept current from the log.
 *
 * Reading the log feeds the *shadow*, commit or not. That turns a catalog's heap record into change bytes, which the
 * caller keeps among the transaction's rows. At the commit the caller walks them in order: catalog changes go to
 * dictionary_apply(), and rows are decoded by what dictionary_relation() says at that point.
 *
 * One thread and one process at a time. After any failure only dictionary_close() is allowed. */
#pragma once

#include "common/build/manifest.h"
#include "common/build/page.h"
#include "common/queue/table.h"
#include "dict/tuple/row_plan.h"

typedef struct Dictionary Dictionary;

/* As the log names a file. */
typedef struct {
    uint32_t tablespace;
    uint32_t database; /* 0 for a shared catalog */
    uint32_t number;
} FileId;

static inline bool file_id_equal(FileId left, FileId right)
{
    return left.number == right.number && left.database == right.database && left.tablespace == right.tablespace;
}

/* ---- Opening and committing ---- */

/* Creates it if need be. With a NULL folder it is scratch: it needs no commits, keeps no history, leaves no file. */
MUST_CHECK bool dictionary_open(const char *folder, Dictionary **dictionary, Error *error);
/* Forgets whatever was not committed. Accepts NULL. */
void dictionary_close(Dictionary *dictionary);
/* The one commit point: every change so far, and the caller's state, durably. Call it between source transactions. */
MUST_CHECK bool dictionary_commit(Dictionary *dictionary, const void *state, size_t size, Error *error);
/* Appends the state last committed, if any. */
MUST_CHECK bool dictionary_state(Dictionary *dictionary, Buffer *state, Error *error);

/* These two are for a process that does not have the folder open, and work while another does. */
/* Appends the state last committed; nothing if there is no dictionary yet. */
MUST_CHECK bool dictionary_read_state(const char *folder, Buffer *state, Error *error);
/* Makes a synced copy of the last commit in a new folder. */
MUST_CHECK bool dictionary_copy(const char *folder, const char *copy, Error *error);

/* ---- Databases ---- */

typedef enum {
    DATABASE_LOADING, /* the log from its build's start goes to the shadow only, until dictionary_finish_load() */
    DATABASE_READY,
    DATABASE_DROPPED, /* on the source; nothing of it is tracked */
} DatabaseState;

typedef struct {
    uint32_t oid;
    char name[DATABASE_NAME_SIZE]; /* as at its build: a rename must not hide its changes from consumers */
    DatabaseState state;
    uint32_t major_version;
    uint32_t encoding;
} DatabaseInfo;

/* NULL if it is not captured, or past the last. Borrowed until a database is loaded or removed. */
const DatabaseInfo *dictionary_database(const Dictionary *dictionary, uint32_t oid);
const DatabaseInfo *dictionary_database_at(const Dictionary *dictionary, size_t index);

/* Starts a database, in place of any that has the same OID or name. Call it before feeding the record at the build's
 * start_scn. The history of the one that it replaces is kept. */
MUST_CHECK bool dictionary_load_build(Dictionary *dictionary, const char *build_folder, Error *error);
/* The same from a plain base backup, with the record that backup_label names. A NULL name loads every database but the
 * templates. */
MUST_CHECK bool dictionary_load_backup(Dictionary *dictionary, const char *backup_folder, const char *name,
                                       Error *error);
/* Makes a database ready, once every record before the build's or backup's end has been fed. folder is the same. */
MUST_CHECK bool dictionary_finish_load(Dictionary *dictionary, uint32_t database, const char *folder, Scn end,
                                       Error *error);
/* Stops capturing it from scn on. The history of its definitions stays. */
MUST_CHECK bool dictionary_remove_database(Dictionary *dictionary, uint32_t database, Scn scn, Error *error);

/* ---- Reading the log: main forks only, in log order ---- */

/* Whether this is the file of a catalog that the shadow follows. Quick. */
bool dictionary_tracks(const Dictionary *dictionary, FileId file);

/* For each block of a tracked file, in any record, before the record's own changes. page is the whole image, or NULL
 * for a block that the record initialises. */
MUST_CHECK bool dictionary_set_page(Dictionary *dictionary, FileId file, uint32_t block, const uint8_t *page,
                                    Error *error);

typedef enum {
    HEAP_CHANGE_INSERT, /* also each tuple of a multi-insert */
    HEAP_CHANGE_UPDATE,
    HEAP_CHANGE_DELETE,
    HEAP_CHANGE_INPLACE,
} HeapChangeKind;

typedef struct {
    HeapChangeKind kind;
    Scn scn;
    uint32_t xid; /* the record's own */
    FileId file;
    uint32_t block; /* block reference 0 */
    uint16_t offset;
    uint32_t old_block; /* UPDATE: block reference 1 if there is one, else 0's */
    uint16_t old_offset;
    uint8_t update_flags; /* UPDATE: as in the record */
    bool has_image;       /* of block reference 0, which then already shows the change */
    const uint8_t *data;  /* block reference 0's data; of a multi-insert, one tuple after its length */
    size_t size;
} HeapChange;

/* A heap record on a tracked file. Appends to changes the bytes to keep with the record's xid; there may be none. They
 * matter whichever database the transaction runs in, since some catalogs are shared. */
MUST_CHECK bool dictionary_heap_change(Dictionary *dictionary, const HeapChange *change, Buffer *changes, Error *error);

/* Storage CREATE. */
MUST_CHECK bool dictionary_file_created(Dictionary *dictionary, FileId file, Error *error);
/* Each file that a commit or an abort lists. */
MUST_CHECK bool dictionary_file_dropped(Dictionary *dictionary, FileId file, Error *error);
/* RelMap UPDATE; map is the new pg_filenode.map. */
MUST_CHECK bool dictionary_map_updated(Dictionary *dictionary, uint32_t database, const uint8_t *map, size_t size,
                                       Error *error);
/* RUNNING_XACTS. */
MUST_CHECK bool dictionary_oldest_running(Dictionary *dictionary, uint32_t xid, Error *error);

/* ---- At a commit ---- */

/* For every commit in the log, of any database and even with nothing buffered, before its changes are walked. Quick.
 * subxids is the record's list, at any alignment. Afterwards DDL may be pending. */
MUST_CHECK bool dictionary_begin_transaction(Dictionary *dictionary, Scn commit_scn, uint32_t xid, const void *subxids,
                                             size_t subxid_count, Error *error);

/* Applies what one dictionary_heap_change() gave. *emptied is normally 0. Otherwise it is a table that a rewrite has
 * just left with no rows (a materialized view, or one that became logged): send an ENTRY_EMPTY for it. */
MUST_CHECK bool dictionary_apply(Dictionary *dictionary, const uint8_t *changes, size_t size, uint32_t *emptied,
                                 Error *error);

/* Quick. If true, call dictionary_take_ddl() before the next row, truncate or message, and at the transaction's end,
 * also for a transaction that is not emitted. */
bool dictionary_ddl_pending(const Dictionary *dictionary);
/* The detail of an ENTRY_DDL (docs/definitions.md), which the caller owns; NULL if none of a user's differs. */
MUST_CHECK bool dictionary_take_ddl(Dictionary *dictionary, json_t **detail, Error *error);
/* Removes from an array of the DDL trigger's texts those about placer's own objects, and completes the others. */
MUST_CHECK bool dictionary_sift_texts(Dictionary *dictionary, uint32_t database, json_t *changes, Error *error);

typedef enum {
    RELATION_UNKNOWN, /* no such file */
    RELATION_IGNORED, /* a system table */
    RELATION_TABLE,
    RELATION_RELOAD, /* the transient heap of a rewrite: its inserts reload the table */
    RELATION_TOAST,
    RELATION_SEQUENCE,
} RelationKind;

typedef struct {
    RelationKind kind;
    uint32_t oid;        /* for RELOAD, that of the table being reloaded */
    bool is_own;         /* it is placer's, by common/pg/own_objects.h */
    const Table *table;  /* TABLE, RELOAD */
    const RowPlan *plan; /* TABLE, RELOAD */
    const char *schema;  /* TABLE, RELOAD, SEQUENCE */
    const char *name;
} Relation;

/* A hash hit once it is warm. *relation is never NULL, and is borrowed until the next call that takes an Error;
 * table_retain() keeps its table for longer. Look up a transient heap only for a row that it really got. */
MUST_CHECK bool dictionary_relation(Dictionary *dictionary, FileId file, const Relation **relation, Error *error);
/* For as long as that number stays the same, a Relation of a table remains valid, and remains what its file holds. */
NEVER_NULL const uint64_t *dictionary_relations_version(const Dictionary *dictionary);
/* The table with that OID, for a TRUNCATE, which the caller releases; NULL if it is not a user's table. */
MUST_CHECK bool dictionary_table(Dictionary *dictionary, uint32_t database, uint32_t oid, const Table **table,
                                 Error *error);
/* The same as it was before the pending DDL, for an ENTRY_EMPTY; NULL if that DDL creates it. */
MUST_CHECK bool dictionary_table_before_ddl(Dictionary *dictionary, uint32_t database, uint32_t oid,
                                            const Table **table, Error *error);
/* A sequence's "owner" (docs/definitions.md), which the caller owns; NULL if no column owns it. */
MUST_CHECK bool dictionary_sequence_owner(Dictionary *dictionary, uint32_t database, uint32_t oid, json_t **owner,
                                          Error *error);
/* For looking ahead among changes not applied yet: whether these create a transient heap, and if so for which table. */
bool dictionary_peek_rewrite(const Dictionary *dictionary, const uint8_t *changes, size_t size, uint32_t *table,
                             FileId *heap);
/* Appends the name of a replication origin; nothing if there is none. */
MUST_CHECK bool dictionary_origin_name(Dictionary *dictionary, uint32_t database, uint16_t origin, Buffer *name,
                                       Error *error);

/* ---- The past ---- */

/* Drops the versions of definitions that were replaced at or before scn, and adds their number to *count. */
MUST_CHECK bool dictionary_prune_history(Dictionary *dictionary, Scn scn, uint64_t *count, Error *error);
