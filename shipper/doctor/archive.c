#include "common/wal/archive.h"
#include "common/wal/restore.h"
#include "shipper/agent/folder.h"
#include "shipper/archive/listing.h"
#include "shipper/archive/upload.h"
#include "shipper/doctor/checks.h"

#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool count_log(const char *name, void *context, Error *error)
{
    (void)error;
    *(size_t *)context += log_name_kind(name) == LOG_NAME_SEGMENT;
    return true;
}

static bool check_file(const char *path, const ServerState *server, Error *error)
{
    const char *name = server->archived.text;
    SegmentHeader header;
    return upload_read_header(path, name, &header, error) &&
           (header.system_id == server->system_id ||
            segment_refuse_stranger(name, header.system_id, server->system_id, error));
}

static bool is_installed(const char *program)
{
    const char *search = getenv("PATH");
    for (const char *at = search ? search : ""; *at; at += strspn(at, ":")) {
        const size_t size = strcspn(at, ":");
        if (access(path_format("%.*s/%s", (int)size, at, program).text, X_OK) == 0)
            return true;
        at += size;
    }
    return false;
}

static void check_events(const Settings *settings, Findings *findings)
{
    struct statfs facts;
    if (statfs(settings->archive_dir, &facts) == 0 && facts.f_type == NFS_SUPER_MAGIC)
        findings_add(findings, FINDING_OK, "archive", NULL, "it is on NFS: rescans find what other hosts write");
    else if (!settings->live && !is_installed("inotifywait"))
        findings_add(findings, FINDING_WARNING, "archive", "Run: apt-get install inotify-tools",
                     "inotifywait is not installed, so a new log waits for the next rescan");
}

static bool knows_last_segment(const ServerState *server)
{
    return log_name_kind(server->archived.text) == LOG_NAME_SEGMENT;
}

static void check_archive_dir(const Settings *settings, const ServerState *server, Findings *findings)
{
    size_t count = 0;
    Path path;
    Error error = {0};
    const bool has_last =
        knows_last_segment(server) && archive_find(settings->archive_dir, server->archived.text, &path);
    if (!listing_walk(settings->archive_dir, count_log, &count, &error) ||
        (has_last && !check_file(path.text, server, &error))) {
        findings_add_error(findings, "archive", &error);
        return;
    }
    const bool sound = folder_check(settings, server, &error);
    if (!sound)
        findings_add_error(findings, "archive", &error);
    if (knows_last_segment(server) && !has_last)
        findings_add(findings, FINDING_WARNING, "archive", "Set archive_dir to the folder that archive_command fills.",
                     "\"%s\" lacks \"%s\", the last log that the source archived", settings->archive_dir,
                     server->archived.text);
    else if (sound)
        findings_add(findings, FINDING_OK, "archive", NULL, "\"%s\" holds %zu logs", settings->archive_dir, count);
    check_events(settings, findings);
}

static void check_restore_command(const Settings *settings, const ServerState *server, Findings *findings)
{
    if (!knows_last_segment(server)) {
        findings_add(findings, FINDING_WARNING, "archive", "On the primary, run `placer-ship switch`, then this again.",
                     "restore_command was not tried: the source names no log that it has just archived");
        return;
    }
    Path folder = path_format("%s/placer-doctor-XXXXXX", P_tmpdir);
    Error error = {0};
    const bool made = mkdtemp(folder.text) || error_system(&error, "could not create a folder in \"%s\"", P_tmpdir);
    const Path path = path_format("%s/log", folder.text);
    if (made && restore_command_run(settings->restore_command, server->archived.text, path.text, NULL, NULL, &error) &&
        check_file(path.text, server, &error) && folder_remove(folder.text, &error)) {
        findings_add(findings, FINDING_OK, "archive", NULL, "restore_command gets \"%s\"", server->archived.text);
        return;
    }
    findings_add_error(findings, "archive", &error);
    if (made && !folder_remove(folder.text, &error))
        findings_add_error(findings, "archive", &error);
}

void check_archive(const Settings *settings, const ServerState *server, Findings *findings)
{
    if (settings->archive_dir)
        check_archive_dir(settings, server, findings);
    if (settings->restore_command)
        check_restore_command(settings, server, findings);
}
