#include "dict/load/load.h"

#include "common/pg/versions.h"
#include "dict/catalog/bootstrap.h"
#include "dict/catalog/files.h"
#include "dict/catalog/logical.h"
#include "dict/load/early.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define AGAIN_HINT "Take a new build or base backup."

enum {
    BLOCKS_PER_READ = 32,
    VERSION_NUMBER_PER_MAJOR = 10000,
};

bool load_check_version(Store *store, uint32_t major_version)
{
    if (major_version >= SERVER_MAJOR_OLDEST && major_version <= SERVER_MAJOR_NEWEST)
        return true;
    Error error;
    error_set(&error, ERROR_UNSUPPORTED, "Use a release of placer that supports this version.",
              "cannot read the catalogs of PostgreSQL %u: placer supports %d to %d", major_version, SERVER_MAJOR_OLDEST,
              SERVER_MAJOR_NEWEST);
    return store_fail(store, &error);
}

/* A short last page is one that was being added, and the log has it. */
static bool load_segment(Database *database, TrackedFile tracked, const File *file, uint32_t *block, Error *error)
{
    const size_t size = (size_t)BLOCKS_PER_READ * PAGE_BYTES;
    uint8_t *pages = memory_alloc(size);
    size_t got = size;
    bool read = true;
    for (uint64_t offset = 0; read && got == size; offset += size) {
        read = file_read_at(file, pages, size, offset, &got, error);
        for (size_t at = 0; read && at + PAGE_BYTES <= got; at += PAGE_BYTES)
            shadow_set_page(database, tracked, (*block)++, pages + at);
    }
    free(pages);
    return read;
}

bool load_file(Database *database, TrackedFile file, const char *path)
{
    uint32_t block = 0;
    Error error;
    for (uint32_t segment = 0;; segment++) {
        File input = {0};
        const Path name = segment == 0 ? path_format("%s", path) : path_format("%s.%u", path, segment);
        if (!file_open(&input, name.text, O_RDONLY, &error))
            return error.system_code == ENOENT ? segment > 0 : store_fail(database->store, &error);
        if (segment == 0)
            files_track(database, file);
        const bool loaded = load_segment(database, file, &input, &block, &error);
        file_close(&input);
        if (!loaded)
            return store_fail(database->store, &error);
    }
}

static bool refuse(Database *database, Catalog catalog, const char *hint, const char *problem)
{
    Error error;
    error_set(&error, ERROR_CORRUPT, hint, "cannot load the dictionary of database \"%s\": %s %s", database->info.name,
              CATALOGS[catalog].name, problem);
    return store_fail(database->store, &error);
}

static bool check_files(Database *database, const char *folder)
{
    Error error;
    return manifest_check_files(folder, &error) || store_fail(database->store, &error);
}

void load_build(Database *database, const char *folder, const Manifest *manifest)
{
    database->info.oid = manifest->database_oid;
    snprintf(database->info.name, sizeof database->info.name, "%s", manifest->database);
    database->info.major_version = manifest->server_version / VERSION_NUMBER_PER_MAJOR;
    database->info.encoding = manifest->encoding;
    database->tablespace = manifest->tablespace;
    if (!load_check_version(database->store, database->info.major_version) || !check_files(database, folder))
        return;
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        const FileId named = {.tablespace = manifest->files[catalog].tablespace,
                              .number = manifest->files[catalog].number};
        const TrackedFile file = {files_from_log(database, named), catalog, true};
        if (!load_file(database, file, build_catalog_path(folder, catalog, 0).text))
            refuse(database, catalog, AGAIN_HINT, "is missing from the build");
    }
}

/* A rewrite that overlaps the copy leaves a catalog with several files. */
static const TrackedFile *live_file(Database *database, Catalog catalog)
{
    Row row;
    if (catalog != PG_ATTRIBUTE && logical_get(database, PG_CLASS, CATALOGS[catalog].oid, &row) &&
        row_oid(&row, "relfilenode") != 0)
        return files_find(database, (CatalogFile){row_oid(&row, "reltablespace"), row_oid(&row, "relfilenode")});
    for (size_t i = 0; i < database->file_count; i++) {
        if (database->files[i].catalog == catalog && database->files[i].mapped)
            return &database->files[i];
    }
    return NULL;
}

typedef struct {
    Xact xact;
    uint64_t early_count;
    Buffer tuple;
} Judge;

static bool judge_slot(Judge *judge, Catalog catalog, const Slot *slot)
{
    Database *database = judge->xact.database;
    if (!slot->tuple.bytes)
        return refuse(database, catalog, AGAIN_HINT, "has a damaged page");
    if (!logical_keeps(database, catalog, slot->tuple))
        return true;
    const Verdict verdict = xact_judge(&judge->xact, slot);
    if (verdict.unknown)
        return refuse(database, catalog, "Run VACUUM on that catalog, then take a new build or base backup.",
                      "has a row whose transaction's outcome is not in pg_xact");
    if (!verdict.dead && verdict.inserter == 0)
        logical_add(database, catalog, slot->tuple);
    if (verdict.inserter != 0 || verdict.deleter != 0)
        early_add(database, judge->early_count++, catalog, verdict, slot->tuple);
    return true;
}

static void judge_catalog(Judge *judge, Catalog catalog)
{
    Database *database = judge->xact.database;
    const TrackedFile *file = live_file(database, catalog);
    if (!file) {
        refuse(database, catalog, AGAIN_HINT, "was rewritten while it was being copied");
        return;
    }
    Slot slot;
    for (Scan scan = shadow_scan(database, file->file); shadow_next(database, &scan, &judge->tuple, &slot);) {
        if (!judge_slot(judge, catalog, &slot))
            return;
    }
}

void load_finish(Database *database, const char *folder)
{
    Judge judge = {0};
    check_files(database, folder);
    xact_open(&judge.xact, database, folder);
    judge_catalog(&judge, PG_ATTRIBUTE);
    logical_read_layouts(database);
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        if (catalog != PG_ATTRIBUTE)
            judge_catalog(&judge, catalog);
    }
    buffer_free(&judge.tuple);
    xact_forget_commits(database);
}
