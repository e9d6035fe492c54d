#include "common/build/manifest.h"

#include "common/json/document.h"

#include <stdio.h>

#define NEW_BUILD_HINT "Run \"placer-ship build\" again."

Path build_catalog_path(const char *folder, Catalog catalog, uint32_t segment)
{
    if (segment == 0)
        return path_format("%s/%u", folder, CATALOGS[catalog].oid);
    return path_format("%s/%u.%u", folder, CATALOGS[catalog].oid, segment);
}

Path build_xact_folder(const char *folder)
{
    return path_format("%s/pg_xact", folder);
}

json_t *manifest_to_tree(const Manifest *manifest)
{
    json_t *tree = json_object();
    tree_set_int(tree, "format_version", BUILD_FORMAT_VERSION);
    tree_set_u64(tree, "system_id", manifest->system_id);
    tree_set_int(tree, "timeline", manifest->timeline);
    tree_set_int(tree, "server_version", manifest->server_version);
    tree_set_int(tree, "segment_size", manifest->segment_size);
    tree_set_text(tree, "database", manifest->database);
    tree_set_int(tree, "database_oid", manifest->database_oid);
    tree_set_int(tree, "tablespace", manifest->tablespace);
    tree_set_int(tree, "encoding", manifest->encoding);
    tree_set_scn(tree, "start_scn", manifest->start_scn);
    tree_set_scn(tree, "end_scn", manifest->end_scn);
    tree_set_int(tree, "fence_xid", (int64_t)manifest->fence_xid);
    tree_set_int(tree, "frozen_xid", manifest->frozen_xid);
    tree_set_time(tree, "time", manifest->time);
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        json_t *file = tree_object(tree_object(tree, "files"), CATALOGS[catalog].name);
        tree_set_int(file, "tablespace", manifest->files[catalog].tablespace);
        tree_set_int(file, "number", manifest->files[catalog].number);
    }
    return tree;
}

static bool refuse_member(const char *key, Error *error)
{
    return error_set(error, ERROR_CORRUPT, NEW_BUILD_HINT, "the build's manifest has no valid \"%s\"", key);
}

static bool read_u32(const json_t *tree, const char *key, uint32_t minimum, uint32_t *value, Error *error)
{
    const int64_t number = tree_int(tree, key);
    *value = (uint32_t)number;
    return (number >= minimum && number <= UINT32_MAX) || refuse_member(key, error);
}

static bool read_files(const json_t *files, Manifest *manifest, Error *error)
{
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        const json_t *file = json_object_get(files, CATALOGS[catalog].name);
        if (!read_u32(file, "tablespace", 0, &manifest->files[catalog].tablespace, error) ||
            !read_u32(file, "number", 1, &manifest->files[catalog].number, error))
            return refuse_member(CATALOGS[catalog].name, error);
    }
    return true;
}

bool manifest_from_tree(const json_t *tree, Manifest *manifest, Error *error)
{
    if (tree_int(tree, "format_version") > BUILD_FORMAT_VERSION)
        return format_too_new(error, "the build", tree_int(tree, "format_version"), BUILD_FORMAT_VERSION);
    *manifest = (Manifest){
        .system_id = tree_u64(tree, "system_id"),
        .start_scn = tree_scn(tree, "start_scn"),
        .end_scn = tree_scn(tree, "end_scn"),
        .fence_xid = (uint64_t)tree_int(tree, "fence_xid"),
        .time = tree_time(tree, "time"),
    };
    const char *database = tree_text_or_empty(tree, "database");
    if (!*database || strlen(database) >= sizeof manifest->database)
        return refuse_member("database", error);
    snprintf(manifest->database, sizeof manifest->database, "%s", database);
    if (manifest->system_id == 0)
        return refuse_member("system_id", error);
    if (manifest->start_scn == 0 || manifest->end_scn < manifest->start_scn)
        return refuse_member("end_scn", error);
    return read_u32(tree, "timeline", 1, &manifest->timeline, error) &&
           read_u32(tree, "server_version", 1, &manifest->server_version, error) &&
           read_u32(tree, "segment_size", 1, &manifest->segment_size, error) &&
           read_u32(tree, "database_oid", 1, &manifest->database_oid, error) &&
           read_u32(tree, "tablespace", 1, &manifest->tablespace, error) &&
           read_u32(tree, "encoding", 0, &manifest->encoding, error) &&
           read_u32(tree, "frozen_xid", 0, &manifest->frozen_xid, error) &&
           read_files(json_object_get(tree, "files"), manifest, error);
}

static Path manifest_path(const char *folder)
{
    return path_format("%s/manifest.json", folder);
}

bool manifest_save(const char *folder, const Manifest *manifest, Error *error)
{
    json_t *tree = manifest_to_tree(manifest);
    const bool saved = document_save(manifest_path(folder).text, BUILD_FORMAT_VERSION, tree, true, error);
    json_decref(tree);
    return saved;
}

bool manifest_load(const char *folder, Manifest *manifest, Error *error)
{
    json_t *tree = NULL;
    if (!document_load(manifest_path(folder).text, BUILD_FORMAT_VERSION, &tree, error))
        return false;
    if (!tree)
        return error_set(error, ERROR_CORRUPT, NEW_BUILD_HINT, "build \"%s\" has no manifest", folder);
    const bool read = manifest_from_tree(tree, manifest, error);
    json_decref(tree);
    return read;
}
