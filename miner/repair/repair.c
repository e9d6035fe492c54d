#include "miner/repair/state.h"

#include "common/home/home.h"
#include "miner/capture/control/turn.h"

#include <errno.h>

bool repair_meets(Repair *repair, const char *subject, Error *error)
{
    if (error->kind != ERROR_CORRUPT && error->system_code != EIO)
        return false;
    error->kind = ERROR_CORRUPT;
    if (repair->findings && !repair->mends)
        findings_add_error(repair->findings, subject, error);
    return repair->findings != NULL;
}

bool repair_mended(Repair *repair, const char *subject, const Error *damage, const char *format, ...)
{
    Buffer remedy = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&remedy, format, arguments);
    va_end(arguments);
    findings_add(repair->findings, FINDING_WARNING, subject, buffer_text(&remedy), "%s", damage->message);
    buffer_free(&remedy);
    return true;
}

static Path note_path(const Repair *repair)
{
    return path_format("%s/repair.draft", repair->home);
}

bool repair_note_change(const Repair *repair, Error *error)
{
    return file_replace(note_path(repair).text, "", 0, true, error);
}

bool repair_has_changed_capture(const Repair *repair)
{
    return repair->mends && path_exists(note_path(repair).text);
}

static bool repair_capture(Repair *repair, Error *error)
{
    return repair_histories(repair, error) && repair_builds(repair, error) && repair_state_and_queue(repair, error) &&
           (!repair_has_changed_capture(repair) ||
            (repair_databases(repair, error) && file_remove(note_path(repair).text, error)));
}

bool repair_home(const char *home, const Config *config, bool dry_run, Findings *findings, Error *error)
{
    Repair repair = {.home = home, .config = config, .mends = !dry_run, .findings = findings};
    Turn turn = {0};
    File backup_lock = {0}, purge_lock = {0};
    const bool done = repair_records(&repair, error) && turn_take(home, &turn, error) &&
                      home_lock(home, BACKUP_LOCK, HOME_SHORT_LOCK_WAIT_MS, &backup_lock, error) &&
                      home_lock(home, PURGE_LOCK, HOME_SHORT_LOCK_WAIT_MS, &purge_lock, error) &&
                      repair_capture(&repair, error);
    file_close(&purge_lock);
    file_close(&backup_lock);
    turn_release(&turn);
    return done;
}

bool repair_check_copy(const char *folder, Error *error)
{
    Repair repair = {.home = folder};
    return repair_records(&repair, error) && repair_capture(&repair, error);
}
