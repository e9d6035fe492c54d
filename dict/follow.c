/* Reading the log: records go to the shadow of each database that tracks their file. */
#include "dict/catalog/bootstrap.h"
#include "dict/catalog/files.h"
#include "dict/catalog/logical.h"
#include "dict/internal.h"
#include "dict/load/early.h"

static void add_sized(Buffer *out, Datum bytes)
{
    buffer_add_u32(out, (uint32_t)bytes.size);
    buffer_add(out, bytes.bytes, bytes.size);
}

static Datum take_sized(Cursor *cursor)
{
    const size_t size = cursor_u32(cursor);
    return size > 0 ? (Datum){cursor_take(cursor, size), size} : (Datum){0};
}

static void catalog_change_encode(Buffer *out, const CatalogChange *change)
{
    buffer_add_u32(out, change->load);
    buffer_add_u8(out, (uint8_t)change->catalog);
    add_sized(out, change->old_row);
    add_sized(out, change->new_row);
}

bool catalog_change_decode(Cursor *cursor, CatalogChange *change)
{
    change->load = cursor_u32(cursor);
    change->catalog = cursor_u8(cursor);
    change->old_row = take_sized(cursor);
    change->new_row = take_sized(cursor);
    return !cursor->overrun && change->catalog < CATALOG_COUNT && (change->old_row.bytes || change->new_row.bytes);
}

/* for (Tracker tracker = {0}; next_tracker(dictionary, file, &tracker);) visits the databases that track a file. */
typedef struct {
    size_t next;
    Database *database;
    TrackedFile file;
} Tracker;

static bool next_tracker(const Dictionary *dictionary, FileId file, Tracker *tracker)
{
    while (tracker->next < dictionary->database_count) {
        tracker->database = dictionary->databases[tracker->next++];
        const TrackedFile *tracked = files_find_logged(tracker->database, file);
        if (tracked) {
            tracker->file = *tracked;
            return true;
        }
    }
    return false;
}

bool dictionary_tracks(const Dictionary *dictionary, FileId file)
{
    return next_tracker(dictionary, file, &(Tracker){0});
}

bool dictionary_set_page(Dictionary *dictionary, FileId file, uint32_t block, const uint8_t *page, Error *error)
{
    for (Tracker tracker = {0}; next_tracker(dictionary, file, &tracker);)
        shadow_set_page(tracker.database, tracker.file, block, page);
    return store_check(dictionary->store, error);
}

/* A catalog's new heap fills with images before its transaction commits, so it is tracked from its first mention. */
static void follow_rewrite(Database *database, Datum class_row)
{
    ClassHead head;
    if (!class_head_read(database->info.major_version, class_row, &head))
        return;
    const Catalog catalog = catalog_by_oid(head.rewrites);
    if (catalog < CATALOG_COUNT)
        files_track(database, (TrackedFile){head.file, catalog, false});
}

static void follow_heap(Dictionary *dictionary, const Tracker *tracker, const HeapChange *heap, Buffer *changes)
{
    Database *database = tracker->database;
    shadow_change(database, tracker->file, heap, &dictionary->old_row, &dictionary->new_row);
    const CatalogChange change = {
        .load = database->load,
        .catalog = tracker->file.catalog,
        .old_row = {dictionary->old_row.data, dictionary->old_row.size},
        .new_row = {dictionary->new_row.data, dictionary->new_row.size},
    };
    const Datum row = change.new_row.size > 0 ? change.new_row : change.old_row;
    if (row.size == 0)
        return;
    if (change.catalog == PG_CLASS && heap->kind == HEAP_CHANGE_INSERT)
        follow_rewrite(database, row);
    if (database->info.state == DATABASE_READY && logical_keeps(database, change.catalog, row))
        catalog_change_encode(changes, &change);
}

bool dictionary_heap_change(Dictionary *dictionary, const HeapChange *change, Buffer *changes, Error *error)
{
    for (Tracker tracker = {0}; next_tracker(dictionary, change->file, &tracker);) {
        if (tracker.file.catalog < CATALOG_COUNT)
            follow_heap(dictionary, &tracker, change, changes);
    }
    return store_check(dictionary->store, error);
}

bool dictionary_file_dropped(Dictionary *dictionary, FileId file, Error *error)
{
    for (Tracker tracker = {0}; next_tracker(dictionary, file, &tracker);)
        files_untrack(tracker.database, tracker.file.file);
    return store_check(dictionary->store, error);
}

/* A tracked file that is created again was left by a rewrite that crashed. A shared catalog can be rewritten from a
 * database that is not captured, so every new shared file is tracked until the relation map says what it is. */
bool dictionary_file_created(Dictionary *dictionary, FileId file, Error *error)
{
    if (!dictionary_file_dropped(dictionary, file, error))
        return false;
    for (size_t i = 0; file.tablespace == GLOBAL_TABLESPACE && i < dictionary->database_count; i++) {
        if (dictionary->databases[i]->info.state != DATABASE_DROPPED)
            files_track(dictionary->databases[i], (TrackedFile){{file.tablespace, file.number}, CATALOG_COUNT, false});
    }
    return store_check(dictionary->store, error);
}

bool dictionary_map_updated(Dictionary *dictionary, uint32_t database, const uint8_t *map, size_t size, Error *error)
{
    for (size_t i = 0; i < dictionary->database_count; i++) {
        if (database == 0 || dictionary->databases[i]->info.oid == database)
            files_follow_map(dictionary->databases[i], (Datum){map, size}, database == 0);
    }
    return store_check(dictionary->store, error);
}

bool dictionary_oldest_running(Dictionary *dictionary, uint32_t xid, Error *error)
{
    for (size_t i = 0; i < dictionary->database_count; i++)
        early_expire(dictionary->databases[i], xid);
    return store_check(dictionary->store, error);
}
