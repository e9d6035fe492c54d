#include "miner/past/backup.h"

#include "common/base/text.h"
#include "common/io/file.h"
#include "common/pg/versions.h"
#include "common/wal/segment.h"
#include "miner/wal/record.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SMALL_FILE_LIMIT = 64 * 1024,
    /* In pg_control, the same in every supported version. */
    CONTROL_VERSION_AT = 8,
    CONTROL_MIN_RECOVERY_POINT_AT = 136,
    CONTROL_LEVEL_AT = 172,
    CONTROL_ALIGNMENT_AT = 204,
    CONTROL_PAGE_SIZE_AT = 216,
    CONTROL_LOG_PAGE_SIZE_AT = 224,
    CONTROL_SEGMENT_SIZE_AT = 228,
    CONTROL_NAME_SIZE_AT = 232,
    CONTROL_SIZE = 236,
    LEVEL_LOGICAL = 2,
    USUAL_ALIGNMENT = 8,
    USUAL_NAME_SIZE = 64,
};

static const char FOLDER_HINT[] = "Give a plain base backup, as `pg_basebackup -D` makes it or a backup tool restores "
                                  "it. Unpack a tar one first, and do not start a server on it.";

static bool load(const char *folder, const char *name, Buffer *contents, Error *error)
{
    const Path path = path_format("%s/%s", folder, name);
    buffer_clear(contents);
    if (!path_exists(path.text))
        return error_set(error, ERROR_CONFIG, FOLDER_HINT, "cannot find %s in backup \"%s\"", name, folder);
    return file_load(path.text, SMALL_FILE_LIMIT, contents, error);
}

static bool refuse_damaged(const char *folder, const char *name, Error *error)
{
    return error_set(error, ERROR_CORRUPT, FOLDER_HINT, "%s of backup \"%s\" is damaged", name, folder);
}

static bool check_version(const char *folder, const char *text, Error *error)
{
    const long major = strtol(text, NULL, 10);
    if (major <= 0)
        return refuse_damaged(folder, "PG_VERSION", error);
    if (major >= SERVER_MAJOR_OLDEST && major <= SERVER_MAJOR_NEWEST)
        return true;
    error_set(error, ERROR_UNSUPPORTED, NULL, "cannot mine a backup of PostgreSQL %ld", major);
    return error_hint(error, "This release of placer supports PostgreSQL %d to %d.", SERVER_MAJOR_OLDEST,
                      SERVER_MAJOR_NEWEST);
}

static bool check_layout(const uint8_t *control, Error *error)
{
    static const char HINT[] = "placer needs a 64-bit little-endian server, built with the default sizes.";
    if (load_u16(control + CONTROL_VERSION_AT) == 0 && load_u32(control + CONTROL_VERSION_AT) != 0)
        return error_set(error, ERROR_UNSUPPORTED, HINT, "cannot mine a backup in big-endian byte order");
    if (load_u32(control + CONTROL_ALIGNMENT_AT) != USUAL_ALIGNMENT)
        return error_set(error, ERROR_UNSUPPORTED, HINT, "cannot mine a backup whose data is not aligned to 8 bytes");
    const uint32_t data_page = load_u32(control + CONTROL_PAGE_SIZE_AT);
    const uint32_t log_page = load_u32(control + CONTROL_LOG_PAGE_SIZE_AT);
    if (data_page != WAL_PAGE_SIZE || log_page != WAL_PAGE_SIZE)
        return error_set(error, ERROR_UNSUPPORTED, HINT, "cannot mine a backup with a page size of %u bytes",
                         data_page != WAL_PAGE_SIZE ? data_page : log_page);
    if (load_u32(control + CONTROL_NAME_SIZE_AT) != USUAL_NAME_SIZE)
        return error_set(error, ERROR_UNSUPPORTED, HINT, "cannot mine a backup whose NAMEDATALEN is %u",
                         load_u32(control + CONTROL_NAME_SIZE_AT));
    return true;
}

static bool read_control(const char *folder, const Buffer *file, BaseBackup *backup, Error *error)
{
    if (file->size < CONTROL_SIZE)
        return refuse_damaged(folder, "pg_control", error);
    const uint8_t *control = file->data;
    if (!check_layout(control, error))
        return false;
    backup->identity = (LogIdentity){load_u64(control), load_u32(control + CONTROL_SEGMENT_SIZE_AT)};
    backup->end = load_u64(control + CONTROL_MIN_RECOVERY_POINT_AT);
    if (!segment_size_is_valid(backup->identity.segment_size))
        return refuse_damaged(folder, "pg_control", error);
    if (load_u32(control + CONTROL_LEVEL_AT) < LEVEL_LOGICAL)
        return error_set(error, ERROR_FAILED,
                         "Set wal_level = logical on the source, restart it, and take a new base backup.",
                         "cannot mine from backup \"%s\": its server ran with wal_level below logical", folder);
    return true;
}

static bool read_label(const char *folder, const char *label, BaseBackup *backup, Error *error)
{
    ScnText start;
    SegmentName file;
    Scn file_start;
    if (sscanf(label, "START WAL LOCATION: %17s (file %24s", start.text, file.text) != 2 ||
        !scn_parse(start.text, &backup->start) || backup->start == 0 ||
        !segment_name_parse(file.text, backup->identity.segment_size, &backup->timeline, &file_start))
        return refuse_damaged(folder, "backup_label", error);
    if (strstr(label, "\nINCREMENTAL FROM LSN: "))
        return error_set(error, ERROR_UNSUPPORTED, "Make a whole one from it with pg_combinebackup.",
                         "cannot mine from \"%s\", which is an incremental backup", folder);
    if (!strstr(label, "\nBACKUP FROM: standby\n"))
        backup->end = 0;
    else if (backup->end < backup->start)
        backup->end = backup->start;
    return true;
}

bool base_backup_read(const char *folder, BaseBackup *backup, Error *error)
{
    Buffer file = {0};
    const bool done = load(folder, "PG_VERSION", &file, error) && check_version(folder, buffer_text(&file), error) &&
                      load(folder, "global/pg_control", &file, error) && read_control(folder, &file, backup, error) &&
                      load(folder, "backup_label", &file, error) &&
                      read_label(folder, buffer_text(&file), backup, error);
    buffer_free(&file);
    return done;
}
