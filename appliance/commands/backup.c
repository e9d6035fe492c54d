/* backup and restore. */
#include "miner/retention/backup.h"

#include "appliance/context.h"
#include "common/base/text.h"
#include "common/io/folder.h"

#include <stdio.h>

static bool forget_backup(const char *home, const Arguments *arguments, Error *error)
{
    BackupRecord record;
    if (!backup_record_load(home, &record, error))
        return false;
    if (record.time == 0) {
        puts("This home has no backup to forget.");
        return true;
    }
    const bool dry_run = arguments_flag(arguments, "dry-run");
    if (!dry_run &&
        (!arguments_confirm(arguments, error, "Let the logs go that the backup in \"%s\" needs?", record.folder.text) ||
         !backup_record_forget(home, error)))
        return false;
    printf("%s the backup of %s in %s. It can be restored only while the source still has the logs from %s on.\n",
           dry_run ? "Would forget" : "Forgot", timestamp_text(record.time).text, record.folder.text,
           scn_text(record.scn).text);
    return true;
}

static bool take_backup(const char *home, const char *folder, Error *error)
{
    BackupRecord record;
    if (!backup_take(home, folder, &record, error))
        return false;
    printf("Backed up the home to %s (%s).\n", record.folder.text, size_text(folder_size(folder)).text);
    if (record.scn != 0)
        printf("It holds the source's logs from %s on, until a newer backup or `placer backup --forget`.\n",
               scn_text(record.scn).text);
    return true;
}

static int back_up(const Home *home, const Arguments *arguments, Error *error)
{
    const char *folder = arguments_operand(arguments, 0);
    const bool forget = arguments_flag(arguments, "forget");
    if (forget && !folder)
        return command_result(forget_backup(home->path.text, arguments, error), error);
    if (!forget && folder && *folder && !arguments_flag(arguments, "dry-run"))
        return command_result(take_backup(home->path.text, folder, error), error);
    error_set(error, ERROR_CONFIG, "Run `placer backup DIR`, or `placer backup --forget [--dry-run]`.",
              "backup takes either a folder or --forget");
    return command_fail(error);
}

static int run_backup(const Arguments *arguments, Error *error)
{
    return home_run(arguments, back_up, error);
}

static int run_restore(const Arguments *arguments, Error *error)
{
    const Path home = home_path(arguments);
    BackupRecord record;
    if (!backup_restore(arguments_operand(arguments, 0), home.text, &record, error))
        return command_fail(error);
    printf("Restored %s from the backup of %s.\n", home.text, timestamp_text(record.time).text);
    if (record.scn != 0)
        printf("The shipper sends the logs from %s on again. Start `placer run`: each apply goes on from the position "
               "on its target.\n",
               scn_text(record.scn).text);
    return EXIT_DONE;
}

static const Command BACKUP = {
    .name = "backup",
    .operands = "DIR | --forget",
    .max_operands = 1,
    .summary = "make a consistent copy of the home, while it runs",
    .description = "DIR must be new or empty. The newest backup holds the source's logs from its position on, since a "
                   "restore mines them again. It does so until a newer one is taken or it is forgotten.",
    .example = "placer backup /mnt/backups/placer-monday",
    .options = (const Option[]){{.name = "forget", .help = "stop holding logs for the newest backup"},
                                {.name = "dry-run", .help = "with --forget: say what would be done, and do nothing"},
                                OPTION_YES,
                                {0}},
    .run = run_backup,
};
REGISTER_COMMAND(BACKUP);

static const Command RESTORE = {
    .name = "restore",
    .operands = "DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "make a new home from a backup",
    .description = "The home must not exist yet, or hold only what \"placer init\" made. Targets are not loaded again.",
    .example = "placer restore /mnt/backups/placer-monday",
    .run = run_restore,
};
REGISTER_COMMAND(RESTORE);
