/* At a commit: catalog changes go to the logical layer, and rows are looked up in it. */
#include "dict/cache/relations.h"
#include "dict/catalog/files.h"
#include "dict/catalog/missing.h"
#include "dict/catalog/own.h"
#include "dict/ddl/versions.h"
#include "dict/define/view_reads.h"
#include "dict/internal.h"
#include "dict/load/early.h"

static const Relation UNKNOWN_RELATION = {.kind = RELATION_UNKNOWN};

static void follow_own_database(Dictionary *dictionary, Database *database, const Row *new_row)
{
    dictionary->maybe_dropped = new_row ? NULL : database;
    if (new_row && row_oid(new_row, "dattablespace") != database->tablespace) {
        database->tablespace = row_oid(new_row, "dattablespace");
        relations_forget_all(database->relations);
        database_save(database);
    }
}

/* With allow_system_table_mods a catalog can move to a file whose pages the shadow has not seen. */
static void check_catalog_file(const Row *row)
{
    const Catalog catalog = catalog_by_oid(row_id(row));
    const CatalogFile file = {row_oid(row, "reltablespace"), row_oid(row, "relfilenode")};
    if (catalog == CATALOG_COUNT || file.number == 0 || files_find(row->database, file))
        return;
    Error error;
    error_set(&error, ERROR_UNSUPPORTED, "Run \"placer-ship build\", and instantiate the targets again.",
              "cannot follow %s of database \"%s\": it was moved or truncated", CATALOGS[catalog].name,
              row->database->info.name);
    store_fail(row->database->store, &error);
}

/* Returns the table that the change empties, or 0. */
static uint32_t follow_rows(Dictionary *dictionary, const Row *old_row, const Row *new_row)
{
    const Row *row = new_row ? new_row : old_row;
    if (row->catalog == PG_DATABASE && row_id(row) == row->database->info.oid)
        follow_own_database(dictionary, row->database, new_row);
    if (CATALOGS[row->catalog].shared)
        return 0;
    if (own_follow(old_row, new_row))
        relations_forget_all(row->database->relations);
    pending_follow(&dictionary->pending, old_row, new_row);
    if (old_row)
        missing_follow(old_row, new_row);
    if (row->catalog != PG_CLASS || !old_row || !new_row)
        return 0;
    if (row_differs(old_row, new_row, COLUMNS("reltablespace")))
        check_catalog_file(new_row);
    return relations_swap_empties(old_row, new_row) ? row_id(row) : 0;
}

static uint32_t apply_change(Dictionary *dictionary, Database *database, const CatalogChange *change)
{
    Row rows[2];
    const Row *old_row = change->old_row.bytes ? &rows[0] : NULL;
    const Row *new_row = change->new_row.bytes ? &rows[1] : NULL;
    if ((!old_row && !new_row) || (old_row && !row_read(database, change->catalog, change->old_row, &rows[0])) ||
        (new_row && !row_read(database, change->catalog, change->new_row, &rows[1])))
        return 0;
    const uint32_t emptied = follow_rows(dictionary, old_row, new_row);
    if (old_row)
        logical_remove(database, change->catalog, change->old_row);
    if (new_row)
        logical_add(database, change->catalog, change->new_row);
    return emptied;
}

static void apply_early(void *dictionary, Database *database, Catalog catalog, Datum old_row, Datum new_row)
{
    apply_change(dictionary, database, &(CatalogChange){database->load, catalog, old_row, new_row});
}

bool dictionary_begin_transaction(Dictionary *dictionary, Scn commit_scn, uint32_t xid, const void *subxids,
                                  size_t subxid_count, Error *error)
{
    const XidSet xids = {xid, subxids, subxid_count};
    dictionary->commit_scn = commit_scn;
    for (size_t i = 0; i < dictionary->database_count; i++) {
        Database *database = dictionary->databases[i];
        for (size_t at = 0; database->info.state == DATABASE_LOADING && at <= subxid_count; at++)
            xact_note_commit(database, xid_set_at(&xids, at));
        database->copied_table = 0;
        if (database->own.has_changed)
            own_forget_former(database);
        if (database->early_xids.count > 0)
            early_commit(database, &xids, apply_early, dictionary);
    }
    return store_check(dictionary->store, error);
}

/* NULL if the database has been dropped or loaded again since the change was read. */
static Database *database_of(const Dictionary *dictionary, const CatalogChange *change)
{
    for (size_t i = 0; i < dictionary->database_count; i++) {
        Database *database = dictionary->databases[i];
        if (database->load == change->load && database->info.state == DATABASE_READY)
            return database;
    }
    return NULL;
}

bool dictionary_apply(Dictionary *dictionary, const uint8_t *changes, size_t size, uint32_t *emptied, Error *error)
{
    *emptied = 0;
    for (Cursor cursor = cursor_over(changes, size); cursor.left > 0;) {
        CatalogChange change;
        if (!catalog_change_decode(&cursor, &change)) {
            store_damaged(dictionary->store, "a transaction's saved catalog change is malformed");
            break;
        }
        Database *database = database_of(dictionary, &change);
        if (database)
            *emptied = apply_change(dictionary, database, &change);
    }
    return store_check(dictionary->store, error);
}

bool dictionary_ddl_pending(const Dictionary *dictionary)
{
    return dictionary->pending.count > 0 || dictionary->pending.spread.count > 0 || dictionary->maybe_dropped;
}

bool dictionary_take_ddl(Dictionary *dictionary, json_t **detail, Error *error)
{
    Database *database = dictionary->pending.count > 0 ? dictionary->pending.touches->database : NULL;
    *detail = pending_take(&dictionary->pending, dictionary->commit_scn);
    if (*detail)
        view_reads_note_changes(database, json_object_get(*detail, "changes"));
    if (dictionary->maybe_dropped) {
        dictionary->maybe_dropped->info.state = DATABASE_DROPPED;
        databases_end(dictionary->maybe_dropped, dictionary->commit_scn);
        dictionary->maybe_dropped = NULL;
    }
    if (store_check(dictionary->store, error))
        return true;
    json_decref(*detail);
    *detail = NULL;
    return false;
}

bool dictionary_sift_texts(Dictionary *dictionary, uint32_t database, json_t *changes, Error *error)
{
    Database *ready = databases_ready(dictionary, database);
    if (ready) {
        own_sift_changes(ready, changes);
        view_reads_note_changes(ready, changes);
    }
    return store_check(dictionary->store, error);
}

bool dictionary_relation(Dictionary *dictionary, FileId file, const Relation **relation, Error *error)
{
    Database *database = databases_ready(dictionary, file.database);
    *relation = database ? relations_by_file(database, files_from_log(database, file), dictionary->pending.count > 0)
                         : &UNKNOWN_RELATION;
    return store_check(dictionary->store, error);
}

const uint64_t *dictionary_relations_version(const Dictionary *dictionary)
{
    return &dictionary->relations_version;
}

bool dictionary_table(Dictionary *dictionary, uint32_t database, uint32_t oid, const Table **table, Error *error)
{
    Database *ready = databases_ready(dictionary, database);
    const Relation *relation = ready ? relations_by_oid(ready, oid, dictionary->pending.count > 0) : &UNKNOWN_RELATION;
    const bool read = store_check(dictionary->store, error);
    *table = read && relation->kind == RELATION_TABLE && !relation->is_own ? table_retain(relation->table) : NULL;
    return read;
}

bool dictionary_table_before_ddl(Dictionary *dictionary, uint32_t database, uint32_t oid, const Table **table,
                                 Error *error)
{
    Database *ready = databases_ready(dictionary, database);
    const bool is_users = ready && !own_has(ready, PG_CLASS, oid);
    const Definition before =
        is_users ? versions_present(ready, (ObjectId){PG_CLASS, oid}).definition : (Definition){0};
    *table = NULL;
    if (before.kind == DEFINITION_TABLE)
        view_reads_note(ready, before.tree);
    const bool made = store_check(dictionary->store, error) &&
                      (before.kind != DEFINITION_TABLE || table_from_tree(before.tree, table, error));
    json_decref(before.tree);
    return made;
}

bool dictionary_sequence_owner(Dictionary *dictionary, uint32_t database, uint32_t oid, json_t **owner, Error *error)
{
    Database *ready = databases_ready(dictionary, database);
    json_t *sequence = ready ? define_object(ready, (ObjectId){PG_CLASS, oid}).tree : NULL;
    const bool read = store_check(dictionary->store, error);
    *owner = read ? json_incref(json_object_get(sequence, "owner")) : NULL;
    json_decref(sequence);
    return read;
}

bool dictionary_peek_rewrite(const Dictionary *dictionary, const uint8_t *changes, size_t size, uint32_t *table,
                             FileId *heap)
{
    Cursor cursor = cursor_over(changes, size);
    CatalogChange change;
    if (!catalog_change_decode(&cursor, &change) || change.catalog != PG_CLASS || change.old_row.bytes)
        return false;
    Database *database = database_of(dictionary, &change);
    Row row;
    if (!database || !row_read(database, PG_CLASS, change.new_row, &row) || row_char(&row, "relkind") == 't' ||
        row_oid(&row, "relrewrite") < FIRST_USER_OID)
        return false;
    const uint32_t tablespace = row_oid(&row, "reltablespace");
    *table = row_oid(&row, "relrewrite");
    *heap = (FileId){tablespace ? tablespace : database->tablespace, database->info.oid, row_oid(&row, "relfilenode")};
    return true;
}

bool dictionary_origin_name(Dictionary *dictionary, uint32_t database, uint16_t origin, Buffer *name, Error *error)
{
    Database *ready = databases_ready(dictionary, database);
    Row row;
    if (ready && logical_get(ready, PG_REPLICATION_ORIGIN, origin, &row)) {
        Buffer scratch = {0};
        const Datum text = row_payload(&row, "roname", &scratch);
        const size_t start = name->size;
        buffer_add(name, text.bytes, text.size);
        encoding_convert(renderer_encoding(ready->renderer), name, start);
        buffer_free(&scratch);
    }
    return store_check(dictionary->store, error);
}
