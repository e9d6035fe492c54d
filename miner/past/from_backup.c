#include "miner/past/past.h"

#include "common/base/log.h"
#include "common/io/modified.h"
#include "common/wal/restore.h"
#include "dict/dictionary.h"
#include "miner/past/archive_log.h"
#include "miner/past/backup.h"
#include "miner/past/lineage.h"
#include "miner/past/range.h"

typedef struct {
    const char *folder;
    BaseBackup backup;
    Shelf shelf;
    Lineage lineage;
    ArchiveLog log;
    Dictionary *dictionary;
    Range range;
} BackupRun;

static bool load_databases(BackupRun *run, Error *error)
{
    const char *const *names = run->range.query->databases;
    if (!names[0] && !dictionary_load_backup(run->dictionary, run->folder, NULL, error))
        return false;
    for (; *names; names++) {
        if (!dictionary_load_backup(run->dictionary, run->folder, *names, error))
            return false;
    }
    const DatabaseInfo *database;
    for (size_t at = 0; (database = dictionary_database_at(run->dictionary, at)); at++) {
        const MinerBuild build = {
            .database_oid = database->oid,
            .database = database->name,
            .folder = run->folder,
            .timeline = run->backup.timeline,
            .start = run->backup.start,
            .end = run->backup.end,
        };
        if (!miner_add_database(run->range.miner, &build, error))
            return false;
    }
    return true;
}

static bool check_shelf(const Shelf *shelf, Error *error)
{
    if (shelf->folder && !path_exists(shelf->folder))
        return error_set(error, ERROR_CONFIG, "Give --wal the folder that archive_command writes to.",
                         "cannot find the folder \"%s\"", shelf->folder);
    return !shelf->restore_command || restore_command_check(shelf->restore_command, error);
}

static bool begin(BackupRun *run, Error *error)
{
    const BaseBackup *backup = &run->backup;
    if (!check_shelf(&run->shelf, error) || !base_backup_read(run->folder, &run->backup, error) ||
        !range_check_start(&run->range, backup->start, "Use an older backup", error) ||
        !lineage_find(&run->shelf, backup, run->range.query->timeline, &run->lineage, error) ||
        !dictionary_open(NULL, &run->dictionary, error))
        return false;
    run->range.copied_at = path_modified(path_format("%s/backup_label", run->folder).text);
    run->log = (ArchiveLog){.shelf = &run->shelf, .history = &run->lineage.history, .identity = backup->identity};
    range_make_miner(&run->range, (MinerOptions){
                                      .source = archive_log_source(&run->log),
                                      .identity = backup->identity,
                                      .dictionary = run->dictionary,
                                  });
    return load_databases(run, error);
}

/* Where the log stops is its end only if nothing comes after. */
static bool check_no_gap(BackupRun *run, Scn wanted, const char *missing, Error *error)
{
    /* A tool that is set up wrongly answers as one that has no more logs does. */
    if (run->shelf.refusal.kind != 0)
        log_info("the log ends here: %s", run->shelf.refusal.message);
    SegmentName later;
    if (!shelf_later_segment(&run->shelf, &run->lineage.history, wanted, run->backup.identity.segment_size, &later,
                             error))
        return false;
    if (!later.text[0])
        return true;
    const uint32_t timeline = log_name_timeline(later.text);
    const bool lacks_history = timeline > history_timeline(&run->lineage.history);
    return error_set(error, ERROR_FAILED, "Put the file in the archive, or end the range before it with --to.",
                     "cannot mine past %s: %s is missing or unfinished, although %s follows",
                     scn_text(miner_progress(run->range.miner).next).text,
                     lacks_history ? history_name(timeline).text : missing, later.text);
}

static bool mine(BackupRun *run, Error *error)
{
    bool log_ended;
    const Scn fork = run->lineage.doubtful_fork, to = run->range.query->to.scn;
    if (!range_run(&run->range, fork != 0 ? fork : SCN_MAX, &log_ended, error))
        return false;
    if (fork != 0 && !run->range.is_over && (to == 0 || to >= fork))
        return lineage_refuse(&run->lineage, error);
    const uint32_t size = run->backup.identity.segment_size;
    const Scn wanted = miner_progress(run->range.miner).wanted;
    const SegmentName missing = segment_name(history_file_timeline(&run->lineage.history, wanted, size), wanted, size);
    return (!log_ended || check_no_gap(run, wanted, missing.text, error)) &&
           range_conclude(&run->range, missing.text, error);
}

bool past_mine_backup(const PastQuery *query, const char *folder, const char *wal, const char *restore_command,
                      Error *error)
{
    BackupRun run = {
        .folder = folder,
        .shelf = {.folder = wal, .restore_command = restore_command, .backup_logs = path_format("%s/pg_wal", folder)},
        .range.query = query,
    };
    const bool done = begin(&run, error) && mine(&run, error);
    miner_free(run.range.miner);
    dictionary_close(run.dictionary);
    archive_log_close(&run.log);
    history_free(&run.lineage.history);
    shelf_close(&run.shelf);
    return done;
}
