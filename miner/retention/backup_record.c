#include "miner/retention/backup_record.h"

#include "common/io/folder.h"
#include "common/json/document.h"

enum {
    BACKUP_RECORD_VERSION = 1
};

static Path record_path(const char *home)
{
    return path_format("%s/backup.json", home);
}

bool backup_record_load(const char *home, BackupRecord *record, Error *error)
{
    json_t *document = NULL;
    const bool loaded = document_load(record_path(home).text, BACKUP_RECORD_VERSION, &document, error);
    *record = (BackupRecord){
        .time = tree_time(document, "time"),
        .folder = path_format("%s", tree_text_or_empty(document, "folder")),
        .system_id = tree_u64(document, "system_id"),
        .scn = tree_scn(document, "scn"),
    };
    json_decref(document);
    return loaded;
}

bool backup_record_save(const char *home, const BackupRecord *record, Error *error)
{
    json_t *document = json_object();
    tree_set_time(document, "time", record->time);
    tree_set_text(document, "folder", record->folder.text);
    tree_set_u64(document, "system_id", record->system_id);
    tree_set_scn(document, "scn", record->scn);
    const bool saved = document_save(record_path(home).text, BACKUP_RECORD_VERSION, document, true, error);
    json_decref(document);
    return saved;
}

bool backup_record_forget(const char *home, Error *error)
{
    return file_remove(record_path(home).text, error) && folder_sync(home, error);
}

Scn backup_record_hold(const BackupRecord *record, uint64_t system_id)
{
    return record->scn != 0 && record->system_id == system_id ? record->scn : SCN_MAX;
}
