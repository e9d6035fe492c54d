#include "dict/load/backup.h"

#include "common/base/text.h"
#include "common/io/folder.h"
#include "dict/catalog/bootstrap.h"
#include "dict/catalog/files.h"
#include "dict/load/load.h"
#include "dict/load/xact.h"

#include <stdlib.h>

#define BACKUP_HINT "Give the folder of a whole base backup in plain format, as \"pg_basebackup -D\" makes it."

enum {
    DEFAULT_TABLESPACE = 1663,
    SMALL_FILE_LIMIT = 4096,
    DATNAME_OFFSET = 4,
    ENCODING_OFFSET = 72,
};

static bool load_small_file(Store *store, const char *folder, const char *name, Buffer *contents)
{
    Error error;
    if (file_load(path_format("%s/%s", folder, name).text, SMALL_FILE_LIMIT, contents, &error))
        return true;
    error_hint(&error, BACKUP_HINT);
    return store_fail(store, &error);
}

static uint32_t read_major_version(Store *store, const char *folder)
{
    Buffer text = {0};
    load_small_file(store, folder, "PG_VERSION", &text);
    const uint32_t version = (uint32_t)strtoul(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    return version;
}

static bool refuse_missing(Store *store, const char *folder, const char *what)
{
    Error error;
    error_set(&error, ERROR_CORRUPT, BACKUP_HINT, "cannot find %s in backup \"%s\"", what, folder);
    return store_fail(store, &error);
}

/* Loads the catalogs that the relation map in a folder names, or just one of them. */
static void load_mapped(Database *database, const char *folder, uint32_t tablespace, Catalog only)
{
    Buffer map = {0};
    load_small_file(database->store, folder, "pg_filenode.map", &map);
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        const uint32_t number = relation_map_file((Datum){map.data, map.size}, CATALOGS[catalog].oid);
        if (number != 0 && (only == CATALOG_COUNT || catalog == only) &&
            !load_file(database, (TrackedFile){{tablespace, number}, catalog, true},
                       path_format("%s/%u", folder, number).text))
            refuse_missing(database->store, folder, CATALOGS[catalog].name);
    }
    buffer_free(&map);
}

typedef void TupleVisitor(Database *database, Datum tuple, void *context);

/* The log has not been replayed yet, so this gives every row that pg_xact does not show to be dead. */
static void visit_possible_rows(Database *database, const char *backup, Catalog catalog, TupleVisitor *visit,
                                void *context)
{
    size_t at = 0;
    while (at < database->file_count && database->files[at].catalog != catalog)
        at++;
    if (at == database->file_count) {
        refuse_missing(database->store, backup, CATALOGS[catalog].name);
        return;
    }
    Xact xact;
    xact_open(&xact, database, backup);
    Buffer copy = {0};
    Slot slot;
    for (Scan scan = shadow_scan(database, database->files[at].file); shadow_next(database, &scan, &copy, &slot);) {
        if (slot.tuple.bytes && !xact_judge(&xact, &slot).dead)
            visit(database, slot.tuple, context);
    }
    buffer_free(&copy);
}

typedef struct {
    const char *wanted;
    DatabaseInfo *found;
    size_t count;
    size_t capacity;
    Buffer all_names;
} Search;

static bool is_wanted(const Search *search, const DatabaseInfo *info)
{
    for (size_t i = 0; i < search->count; i++) {
        if (search->found[i].oid == info->oid)
            return false;
    }
    if (search->wanted)
        return text_equal(info->name, search->wanted);
    return !text_equal(info->name, "template0") && !text_equal(info->name, "template1");
}

static void consider_database(Database *database, Datum bytes, void *context)
{
    Search *search = context;
    Tuple tuple;
    Error ignored;
    if (!tuple_from_record(bytes.bytes, bytes.size, &tuple, &ignored) ||
        tuple.size < ENCODING_OFFSET + sizeof(uint32_t))
        return;
    DatabaseInfo info = {
        .oid = load_u32(tuple.data),
        .major_version = database->info.major_version,
        .encoding = load_u32(tuple.data + ENCODING_OFFSET),
    };
    memcpy(info.name, tuple.data + DATNAME_OFFSET, NAME_BYTES);
    buffer_format(&search->all_names, "%s%s", search->all_names.size > 0 ? ", " : "", info.name);
    if (!is_wanted(search, &info))
        return;
    search->found = memory_grow(search->found, &search->capacity, search->count + 1, sizeof info);
    search->found[search->count++] = info;
}

size_t backup_find_databases(Store *store, const char *folder, const char *name, DatabaseInfo **found)
{
    Search search = {.wanted = name};
    Database *probe = database_new(store);
    probe->info.major_version = read_major_version(store, folder);
    if (load_check_version(store, probe->info.major_version)) {
        load_mapped(probe, path_format("%s/global", folder).text, GLOBAL_TABLESPACE, PG_DATABASE);
        visit_possible_rows(probe, folder, PG_DATABASE, consider_database, &search);
    }
    database_erase(probe);
    database_free(probe);
    if (search.count == 0) {
        Error error;
        error_set(&error, ERROR_CONFIG, NULL, "backup \"%s\" has no database \"%s\"", folder, name ? name : "*");
        error_hint(&error, "Its databases are: %s.", buffer_text(&search.all_names));
        store_fail(store, &error);
    }
    buffer_free(&search.all_names);
    *found = search.found;
    return search.count;
}

/* The database's folder in a tablespace, whose own sub-folder is named after the catalog version. */
static Path tablespace_folder(const Database *database, const char *backup, uint32_t tablespace)
{
    Path folder = path_format("%s/base/%u", backup, database->info.oid);
    if (tablespace == DEFAULT_TABLESPACE)
        return folder;
    const Path root = path_format("%s/pg_tblspc/%u", backup, tablespace);
    const Path prefix = path_format("PG_%u_", database->info.major_version);
    NameList names = {0};
    Error ignored;
    folder = root;
    if (folder_list(root.text, &names, &ignored)) {
        for (size_t i = 0; i < names.count; i++) {
            if (text_starts_with(names.names[i], prefix.text))
                folder = path_format("%s/%s/%u", root.text, names.names[i], database->info.oid);
        }
    }
    name_list_free(&names);
    return folder;
}

static bool holds_catalogs(const Database *database, const char *backup, uint32_t tablespace)
{
    return path_exists(path_format("%s/pg_filenode.map", tablespace_folder(database, backup, tablespace).text).text);
}

/* 0 if no tablespace in the backup has the database. */
static uint32_t find_tablespace(const Database *database, const char *backup)
{
    uint32_t found = holds_catalogs(database, backup, DEFAULT_TABLESPACE) ? DEFAULT_TABLESPACE : 0;
    NameList names = {0};
    Error ignored;
    if (found == 0 && folder_list(path_format("%s/pg_tblspc", backup).text, &names, &ignored)) {
        for (size_t i = 0; i < names.count; i++) {
            const uint32_t tablespace = (uint32_t)strtoul(names.names[i], NULL, 10);
            if (holds_catalogs(database, backup, tablespace))
                found = tablespace;
        }
    }
    name_list_free(&names);
    return found;
}

static void load_unmapped(Database *database, const char *backup, Catalog catalog, CatalogFile file)
{
    const Path folder = tablespace_folder(database, backup, file.tablespace ? file.tablespace : database->tablespace);
    if (!files_find(database, file))
        load_file(database, (TrackedFile){file, catalog, false}, path_format("%s/%u", folder.text, file.number).text);
}

/* Takes every file that may be a catalog's, or that is becoming one. The end of the load settles which is live. */
static void consider_relation(Database *database, Datum tuple, void *backup)
{
    ClassHead head;
    if (!class_head_read(database->info.major_version, tuple, &head) || (head.mapped && head.rewrites == 0))
        return;
    const Catalog catalog = catalog_by_oid(head.rewrites ? head.rewrites : head.oid);
    if (catalog < CATALOG_COUNT && !CATALOGS[catalog].shared)
        load_unmapped(database, backup, catalog, head.file);
}

static bool has_file(const Database *database, Catalog catalog)
{
    for (size_t i = 0; i < database->file_count; i++) {
        if (database->files[i].catalog == catalog)
            return true;
    }
    return false;
}

void backup_load(Database *database, const char *folder)
{
    database->tablespace = find_tablespace(database, folder);
    if (database->tablespace == 0) {
        refuse_missing(database->store, folder, path_format("the files of database \"%s\"", database->info.name).text);
        return;
    }
    load_mapped(database, path_format("%s/global", folder).text, GLOBAL_TABLESPACE, CATALOG_COUNT);
    load_mapped(database, tablespace_folder(database, folder, database->tablespace).text, 0, CATALOG_COUNT);
    visit_possible_rows(database, folder, PG_CLASS, consider_relation, (void *)folder);
    /* A catalog whose row was on a torn page most likely still has its first file. */
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        if (!has_file(database, catalog))
            load_unmapped(database, folder, catalog, (CatalogFile){0, CATALOGS[catalog].oid});
    }
}
