#include "dict/catalog/database.h"

#include "common/pg/versions.h"

#include <stdio.h>
#include <stdlib.h>

Scan database_scan(void)
{
    return scan_over(key_in(NO_OWNER, SPACE_DATABASE));
}

Database *database_new(Store *store)
{
    Database *database = memory_zeroed(1, sizeof *database);
    database->store = store;
    database->load = 1;
    for (Scan scan = database_scan(); store_next(store, &scan);)
        database->load = (uint32_t)key_number(&scan.key, KEY_HEAD_SIZE, sizeof database->load) + 1;
    return database;
}

void database_save(const Database *database)
{
    Buffer record = {0};
    buffer_add_u32(&record, database->info.oid);
    buffer_add_string(&record, database->info.name);
    buffer_add_u8(&record, (uint8_t)database->info.state);
    buffer_add_u32(&record, database->info.major_version);
    buffer_add_u32(&record, database->info.encoding);
    buffer_add_u32(&record, database->tablespace);
    buffer_add_u64(&record, database->first_scn);
    buffer_add_u8(&record, database->removed);
    buffer_add_u8(&record, (uint8_t)database->adopted.count);
    for (size_t at = 0; at < database->adopted.count; at++)
        buffer_add_u32(&record, database->adopted.tables[at]);
    Key key = key_in(NO_OWNER, SPACE_DATABASE);
    key_add(&key, database->load, sizeof database->load);
    store_put(database->store, &key, record.data, record.size);
    buffer_free(&record);
}

static bool read_adopted(Cursor *record, Database *database)
{
    Adopted *adopted = &database->adopted;
    if (record->left == 0) {
        adopted->is_due = database->info.state == DATABASE_READY;
        return true;
    }
    adopted->count = cursor_u8(record);
    for (size_t at = 0; at < adopted->count && at < ADOPTED_TABLES; at++)
        adopted->tables[at] = cursor_u32(record);
    return adopted->count <= ADOPTED_TABLES;
}

Database *database_next(Store *store, Scan *scan)
{
    if (!store_next(store, scan))
        return NULL;
    Database *database = memory_zeroed(1, sizeof *database);
    Cursor record = cursor_over(scan->value.bytes, scan->value.size);
    database->store = store;
    database->load = (uint32_t)key_number(&scan->key, KEY_HEAD_SIZE, sizeof database->load);
    database->info.oid = cursor_u32(&record);
    snprintf(database->info.name, sizeof database->info.name, "%s", cursor_string(&record));
    database->info.state = cursor_u8(&record);
    database->info.major_version = cursor_u32(&record);
    database->info.encoding = cursor_u32(&record);
    database->tablespace = cursor_u32(&record);
    database->first_scn = cursor_u64(&record);
    database->removed = cursor_u8(&record);
    if (read_adopted(&record, database) && !record.overrun && database->info.state <= DATABASE_DROPPED &&
        database->info.major_version >= SERVER_MAJOR_OLDEST && database->info.major_version <= SERVER_MAJOR_NEWEST)
        return database;
    store_damaged(store, "a database's record is malformed");
    free(database);
    return NULL;
}

void database_free(Database *database)
{
    if (!database)
        return;
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++)
        map_free(&database->layouts[catalog].by_name, NULL);
    arena_free(&database->column_names);
    renderer_close(database->renderer);
    map_free(&database->early_xids, NULL);
    map_free(&database->own.present, NULL);
    map_free(&database->own.former, NULL);
    free(database->files);
    free(database);
}

void database_erase(Database *database)
{
    static const Space spaces[] = {SPACE_FILE,  SPACE_SHADOW,     SPACE_COMMITTED, SPACE_EARLY,  SPACE_ROW,
                                   SPACE_INDEX, SPACE_DEPENDENCY, SPACE_MISSING,   SPACE_MENTION};
    for (size_t i = 0; i < LENGTH_OF(spaces); i++)
        store_delete_all(database->store, key_in(database->load, spaces[i]));
    database->file_count = 0;
    map_clear(&database->early_xids);
}

void database_mention(Database *database, uint32_t oid)
{
    if (database->mentions && (oid >= FIRST_USER_OID || oid == PUBLIC_SCHEMA))
        map_put(database->mentions, oid, database);
}
