/* Loading and removing databases. */
#include "common/base/text.h"
#include "dict/cache/relations.h"
#include "dict/cache/types.h"
#include "dict/catalog/files.h"
#include "dict/catalog/own.h"
#include "dict/ddl/versions.h"
#include "dict/define/names.h"
#include "dict/internal.h"
#include "dict/load/backup.h"
#include "dict/load/early.h"
#include "dict/load/load.h"

#include <stdlib.h>

static void open_caches(Dictionary *dictionary, Database *database)
{
    const RendererSettings settings = {
        .major_version = (int)database->info.major_version,
        .encoding = (int)database->info.encoding,
        .lookup = name_look_up,
        .lookup_context = database,
    };
    Error error;
    own_open(database);
    database->types = types_new();
    database->relations = relations_new(&dictionary->relations_version);
    if (!renderer_open(&settings, &database->renderer, &error))
        store_fail(database->store, &error);
}

static void close_database(Database *database)
{
    relations_free(database->relations);
    types_free(database->types);
    database_free(database);
}

static void add_database(Dictionary *dictionary, Database *database)
{
    dictionary->databases = memory_grow(dictionary->databases, &dictionary->database_capacity,
                                        dictionary->database_count + 1, sizeof(Database *));
    dictionary->databases[dictionary->database_count++] = database;
}

void databases_free(Dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->database_count; i++)
        close_database(dictionary->databases[i]);
    free(dictionary->databases);
}

void databases_read(Dictionary *dictionary)
{
    Database *database;
    for (Scan scan = database_scan(); (database = database_next(dictionary->store, &scan));) {
        if (database->removed) {
            database_free(database);
            continue;
        }
        add_database(dictionary, database);
        files_read(database);
        if (database->info.state == DATABASE_READY) {
            logical_read_layouts(database);
            early_read(database);
            open_caches(dictionary, database);
        }
    }
}

static Database *find_database(const Dictionary *dictionary, uint32_t oid)
{
    for (size_t i = 0; i < dictionary->database_count; i++) {
        if (dictionary->databases[i]->info.oid == oid)
            return dictionary->databases[i];
    }
    return NULL;
}

Database *databases_ready(const Dictionary *dictionary, uint32_t oid)
{
    Database *database = find_database(dictionary, oid);
    return database && database->info.state == DATABASE_READY ? database : NULL;
}

const DatabaseInfo *dictionary_database(const Dictionary *dictionary, uint32_t oid)
{
    const Database *database = find_database(dictionary, oid);
    return database ? &database->info : NULL;
}

const DatabaseInfo *dictionary_database_at(const Dictionary *dictionary, size_t index)
{
    return index < dictionary->database_count ? &dictionary->databases[index]->info : NULL;
}

void databases_end(Database *database, Scn scn)
{
    versions_end_all(database, scn);
    database_erase(database);
    database_save(database);
}

/* name may be NULL. */
static void remove_matching(Dictionary *dictionary, uint32_t oid, const char *name, Scn scn)
{
    size_t kept = 0;
    for (size_t i = 0; i < dictionary->database_count; i++) {
        Database *database = dictionary->databases[i];
        if (database->info.oid != oid && !text_equal(database->info.name, name)) {
            dictionary->databases[kept++] = database;
            continue;
        }
        database->removed = true;
        databases_end(database, scn);
        close_database(database);
    }
    dictionary->database_count = kept;
}

bool dictionary_remove_database(Dictionary *dictionary, uint32_t database, Scn scn, Error *error)
{
    remove_matching(dictionary, database, NULL, scn);
    return store_check(dictionary->store, error);
}

static void start_database(Dictionary *dictionary, Database *database, Scn scn)
{
    remove_matching(dictionary, database->info.oid, database->info.name, scn);
    database_save(database);
    add_database(dictionary, database);
}

bool dictionary_load_build(Dictionary *dictionary, const char *build_folder, Error *error)
{
    Manifest manifest;
    if (!manifest_load(build_folder, &manifest, error))
        return false;
    Database *database = database_new(dictionary->store);
    load_build(database, build_folder, &manifest);
    start_database(dictionary, database, manifest.start_scn);
    return store_check(dictionary->store, error);
}

bool dictionary_load_backup(Dictionary *dictionary, const char *backup_folder, const char *name, Error *error)
{
    DatabaseInfo *found = NULL;
    const size_t count = backup_find_databases(dictionary->store, backup_folder, name, &found);
    for (size_t i = 0; i < count; i++) {
        Database *database = database_new(dictionary->store);
        database->info = found[i];
        backup_load(database, backup_folder);
        start_database(dictionary, database, 0);
    }
    free(found);
    return store_check(dictionary->store, error);
}

bool dictionary_finish_load(Dictionary *dictionary, uint32_t oid, const char *folder, Scn end, Error *error)
{
    Database *database = find_database(dictionary, oid);
    if (!database || database->info.state != DATABASE_LOADING)
        return error_set(error, ERROR_FAILED, NULL, "database %u is not being loaded into the dictionary", oid);
    load_finish(database, folder);
    open_caches(dictionary, database);
    versions_define_all(database, end);
    database->info.state = DATABASE_READY;
    database->first_scn = end;
    database_save(database);
    return store_check(dictionary->store, error);
}
