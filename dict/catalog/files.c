#include "dict/catalog/files.h"

#include "dict/catalog/bootstrap.h"
#include "dict/catalog/shadow.h"

static Key file_key(const Database *database, CatalogFile file)
{
    Key key = key_in(database->load, SPACE_FILE);
    key_add(&key, file.tablespace, sizeof file.tablespace);
    key_add(&key, file.number, sizeof file.number);
    return key;
}

static size_t position_of(const Database *database, CatalogFile file)
{
    size_t at = 0;
    while (at < database->file_count &&
           (database->files[at].file.number != file.number || database->files[at].file.tablespace != file.tablespace))
        at++;
    return at;
}

static void remember(Database *database, TrackedFile tracked)
{
    const size_t at = position_of(database, tracked.file);
    if (at == database->file_count)
        database->files =
            memory_grow(database->files, &database->file_capacity, ++database->file_count, sizeof tracked);
    database->files[at] = tracked;
    database->file_filter[tracked.file.number % FILE_FILTER_SIZE] = true;
}

void files_read(Database *database)
{
    for (Scan scan = scan_over(key_in(database->load, SPACE_FILE)); store_next(database->store, &scan);) {
        Cursor value = cursor_over(scan.value.bytes, scan.value.size);
        TrackedFile tracked;
        tracked.file.tablespace = (uint32_t)key_number(&scan.key, KEY_HEAD_SIZE, sizeof(uint32_t));
        tracked.file.number = (uint32_t)key_number(&scan.key, KEY_HEAD_SIZE + sizeof(uint32_t), sizeof(uint32_t));
        tracked.catalog = catalog_by_oid(cursor_u32(&value));
        tracked.mapped = cursor_u8(&value);
        remember(database, tracked);
    }
}

const TrackedFile *files_find(const Database *database, CatalogFile file)
{
    const size_t at = position_of(database, file);
    return at < database->file_count ? &database->files[at] : NULL;
}

CatalogFile files_from_log(const Database *database, FileId file)
{
    return (CatalogFile){file.tablespace == database->tablespace ? 0 : file.tablespace, file.number};
}

const TrackedFile *files_find_logged(const Database *database, FileId file)
{
    if (!database->file_filter[file.number % FILE_FILTER_SIZE] ||
        (file.database != 0 && file.database != database->info.oid))
        return NULL;
    return files_find(database, files_from_log(database, file));
}

void files_track(Database *database, TrackedFile tracked)
{
    remember(database, tracked);
    const uint32_t oid = tracked.catalog < CATALOG_COUNT ? CATALOGS[tracked.catalog].oid : 0;
    uint8_t value[sizeof oid + 1] = {[sizeof oid] = tracked.mapped};
    memcpy(value, &oid, sizeof oid);
    const Key key = file_key(database, tracked.file);
    store_put(database->store, &key, value, sizeof value);
}

void files_untrack(Database *database, CatalogFile file)
{
    const size_t at = position_of(database, file);
    if (at == database->file_count)
        return;
    database->files[at] = database->files[--database->file_count];
    const Key key = file_key(database, file);
    store_delete(database->store, &key);
    shadow_drop_file(database, file);
}

static Catalog mapped_catalog(Datum map, uint32_t number)
{
    Catalog catalog = 0;
    while (catalog < CATALOG_COUNT && relation_map_file(map, CATALOGS[catalog].oid) != number)
        catalog++;
    return catalog;
}

void files_follow_map(Database *database, Datum map, bool shared)
{
    for (size_t at = database->file_count; at-- > 0;) {
        const TrackedFile tracked = database->files[at];
        if ((tracked.file.tablespace == GLOBAL_TABLESPACE) != shared)
            continue;
        const Catalog catalog = mapped_catalog(map, tracked.file.number);
        if (catalog < CATALOG_COUNT && !tracked.mapped)
            files_track(database, (TrackedFile){tracked.file, catalog, true});
        else if (catalog == CATALOG_COUNT && tracked.mapped)
            files_track(database, (TrackedFile){tracked.file, tracked.catalog, false});
        else if (tracked.catalog == CATALOG_COUNT && relation_map_has_file(map, tracked.file.number))
            files_untrack(database, tracked.file);
    }
}
