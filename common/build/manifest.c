#include "common/build/manifest.h"

#include "common/base/crc32c.h"
#include "common/base/remedies.h"
#include "common/io/folder.h"
#include "common/json/document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define NEW_BUILD_HINT "Run \"placer-ship build\" again."

enum {
    READ_SIZE = 256 * 1024
};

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

static bool checksum_file(const char *path, uint32_t *checksum, Error *error)
{
    File file;
    uint8_t *chunk = memory_alloc(READ_SIZE);
    bool done = file_open(&file, path, O_RDONLY, error);
    size_t got = READ_SIZE;
    *checksum = 0;
    for (uint64_t offset = 0; done && got == READ_SIZE; offset += got) {
        done = file_read_at(&file, chunk, READ_SIZE, offset, &got, error);
        *checksum = done ? crc32c(*checksum, chunk, got) : 0;
    }
    file_close(&file);
    free(chunk);
    return done;
}

/* The copied files have numbers for names. Logs have checksums of their own. */
static bool add_checksums(json_t *checksums, const char *folder, const char *prefix, Error *error)
{
    NameList names = {0};
    bool done = folder_list(path_format("%s/%s", folder, prefix).text, &names, error);
    for (size_t at = 0; done && at < names.count; at++) {
        const Path name = path_format("%s%s", prefix, names.names[at]);
        uint32_t checksum;
        if (strspn(names.names[at], "0123456789ABCDEF") == 0)
            continue;
        done = checksum_file(path_format("%s/%s", folder, name.text).text, &checksum, error);
        tree_set_int(checksums, name.text, checksum);
    }
    name_list_free(&names);
    return done;
}

bool manifest_save(const char *folder, const Manifest *manifest, Error *error)
{
    json_t *tree = manifest_to_tree(manifest), *checksums = tree_object(tree, "checksums");
    const bool saved = add_checksums(checksums, folder, "", error) &&
                       add_checksums(checksums, folder, "pg_xact/", error) &&
                       document_save(manifest_path(folder).text, BUILD_FORMAT_VERSION, tree, true, error);
    json_decref(tree);
    return saved;
}

static bool check_file(const char *path, int64_t wanted, Error *error)
{
    uint32_t found;
    if (!checksum_file(path, &found, error))
        return error->system_code == ENOENT && error_set(error, ERROR_CORRUPT, REPAIR_HINT, "\"%s\" is missing", path);
    return found == wanted ||
           error_set(error, ERROR_CORRUPT, REPAIR_HINT, "\"%s\" is damaged: it fails its checksum", path);
}

bool manifest_check_files(const char *folder, Error *error)
{
    json_t *tree = NULL, *checksum;
    const char *name;
    bool sound = document_load(manifest_path(folder).text, BUILD_FORMAT_VERSION, &tree, error);
    json_object_foreach(json_object_get(tree, "checksums"), name, checksum) {
        sound = sound && check_file(path_format("%s/%s", folder, name).text, json_integer_value(checksum), error);
    }
    json_decref(tree);
    return sound;
}

bool manifest_load(const char *folder, Manifest *manifest, Error *error)
{
    json_t *tree = NULL;
    if (!document_load(manifest_path(folder).text, BUILD_FORMAT_VERSION, &tree, error))
        return false;
    if (!tree)
        return error_set(error, ERROR_CORRUPT, REPAIR_HINT, "build \"%s\" has no manifest", folder);
    const bool read = manifest_from_tree(tree, manifest, error);
    json_decref(tree);
    return read;
}
