#include "miner/receive/build_upload.h"

#include "common/base/text.h"
#include "common/io/folder.h"
#include "miner/capture/input/builds.h"
#include "miner/receive/admission.h"
#include "miner/receive/build_store.h"
#include "miner/receive/log_store.h"
#include "miner/receive/relay.h"

enum {
    FILE_SIZE_LIMIT = 1 << 30, /* PostgreSQL's own */
    CATALOG_SEGMENT_LIMIT = 1024,
    XACT_FILE_LIMIT = 0x1000,
};

bool build_upload_begin(BuildUpload *upload, const char *home, Workspace *workspace, uint64_t min_free,
                        const json_t *request, Error *error)
{
    build_upload_drop(upload);
    if (relay_is_fed(home))
        return error_set(error, ERROR_CONFIG, "Send the build to the home that mines the logs, or to a new one.",
                         "cannot store a build in a home whose queue is fed by propagation");
    if (tree_scn(request, "hold") == 0)
        return error_set(error, ERROR_CORRUPT, NULL, "the build's announcement has no position");
    if (!admission_check_room(home, min_free, error) || !workspace_open(workspace, home, error))
        return false;
    upload->folder = path_format("%s/build", workspace->folder.text);
    upload->min_free = min_free;
    return folder_remove(upload->folder.text, error) &&
           folder_create(build_xact_folder(upload->folder.text).text, error) &&
           folder_create(log_store_folder(upload->folder.text).text, error) &&
           build_store_announce(home, workspace, tree_scn(request, "hold"), &upload->announcement, error);
}

static bool name_file(const BuildUpload *upload, Cursor *header, Path *path)
{
    const uint8_t kind = cursor_u8(header);
    const uint32_t number = cursor_u32(header);
    const uint32_t segment = cursor_u32(header);
    if (header->overrun)
        return false;
    if (kind == BUILD_FILE_CATALOG && number < CATALOG_COUNT && segment < CATALOG_SEGMENT_LIMIT)
        *path = build_catalog_path(upload->folder.text, (Catalog)number, segment);
    else if (kind == BUILD_FILE_XACT && number < XACT_FILE_LIMIT)
        *path = path_format("%s/%04X", build_xact_folder(upload->folder.text).text, number);
    else if (kind == BUILD_FILE_LOG)
        *path = path_format("%s/00000001%08X%08X", log_store_folder(upload->folder.text).text, number, segment);
    else
        return false;
    return true;
}

static bool finish_file(BuildUpload *upload, Error *error)
{
    const bool synced = !upload->file.path || file_sync(&upload->file, error);
    file_close(&upload->file);
    upload->size = 0;
    return synced;
}

bool build_upload_add(BuildUpload *upload, const char *home, const Frame *frame, Error *error)
{
    Cursor data = cursor_over(frame->payload, frame->size);
    Path path;
    if (!upload->announcement.path || !name_file(upload, &data, &path))
        return frame_refuse(frame, error);
    if (!text_equal(upload->file.path, path.text) &&
        (!finish_file(upload, error) || !file_open(&upload->file, path.text, O_WRONLY | O_CREAT | O_EXCL, error)))
        return false;
    if (upload->size + data.left > FILE_SIZE_LIMIT)
        return frame_refuse(frame, error);
    upload->size += data.left;
    return admission_check_room(home, upload->min_free, error) &&
           file_write_at(&upload->file, data.next, data.left, upload->size - data.left, error);
}

static bool check_whole(const BuildUpload *upload, const Manifest *manifest, Error *error)
{
    if (!segment_size_is_valid(manifest->segment_size))
        return error_set(error, ERROR_CORRUPT, NULL, "the build has no valid segment size");
    for (Catalog catalog = 0; catalog < CATALOG_COUNT; catalog++) {
        if (!path_exists(build_catalog_path(upload->folder.text, catalog, 0).text))
            return error_set(error, ERROR_CORRUPT, NULL, "the build lacks catalog \"%s\"", CATALOGS[catalog].name);
    }
    return true;
}

bool build_upload_end(BuildUpload *upload, const char *home, const json_t *manifest_tree, Error *error)
{
    if (!upload->announcement.path)
        return error_set(error, ERROR_CORRUPT, NULL, "cannot end a build that was not begun");
    Manifest manifest;
    const bool stored = manifest_from_tree(manifest_tree, &manifest, error) && finish_file(upload, error) &&
                        check_whole(upload, &manifest, error) && build_check_in_time(home, &manifest, error) &&
                        folder_sync(build_xact_folder(upload->folder.text).text, error) &&
                        folder_sync(log_store_folder(upload->folder.text).text, error) &&
                        build_store_add(home, upload->folder.text, &manifest, error);
    build_upload_drop(upload);
    return stored;
}

void build_upload_drop(BuildUpload *upload)
{
    file_close(&upload->file);
    build_store_withdraw(&upload->announcement);
    upload->size = 0;
}
