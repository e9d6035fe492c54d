/* Whatever its state, deleting a backup that has no whole one before it deletes the logs before the next whole one. */
#include "shipper/retention/barman.h"

#include "common/base/calendar.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/json/tree.h"
#include "shipper/archive/upload.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Expiry *expiry;
    const char *server;
    json_t *listing;
    const json_t *backups; /* newest first */
    NameList released;     /* ids, oldest first */
    Error held;            /* why the next one stays */
} Barman;

static const char *id_at(const Barman *barman, size_t at)
{
    return tree_text_or_empty(json_array_get(barman->backups, at), "backup_id");
}

static bool has_status(const Barman *barman, size_t at, const char *status)
{
    return text_equal(tree_text(json_array_get(barman->backups, at), "status"), status);
}

static bool is_whole(const Barman *barman, size_t at)
{
    return has_status(barman, at, "DONE") || has_status(barman, at, "WAITING_FOR_WALS");
}

static bool refuse_answer(const char *command, Error *error)
{
    return error_set(error, ERROR_FAILED, NULL, "cannot read the answer of \"barman %s\"", command);
}

static bool check_no_policy(const Barman *barman, Error *error)
{
    json_t *shown;
    if (!tool_ask(&barman->expiry->tool, (const char *[]){"show-server", barman->server, NULL}, &shown, error))
        return false;
    const json_t *server = json_object_get(shown, barman->server);
    const bool has_policy = *tree_text_or_empty(server, "retention_policy") != '\0';
    if (has_policy)
        error_set(error, ERROR_CONFIG, "Remove retention_policy from Barman's settings, and give --backups or --keep.",
                  "server \"%s\" has a retention_policy, so `barman cron` deletes logs that capture may need",
                  barman->server);
    const bool passed = !has_policy && (server || refuse_answer("show-server", error));
    json_decref(shown);
    return passed;
}

static bool list_backups(Barman *barman, Error *error)
{
    if (!tool_ask(&barman->expiry->tool, (const char *[]){"list-backups", barman->server, NULL}, &barman->listing,
                  error))
        return false;
    barman->backups = json_object_get(barman->listing, barman->server);
    for (size_t at = 0; at < json_array_size(barman->backups); at++) {
        if (!*id_at(barman, at) || (at > 0 && strcmp(id_at(barman, at), id_at(barman, at - 1)) >= 0))
            return refuse_answer("list-backups", error);
    }
    return json_is_array(barman->backups) || refuse_answer("list-backups", error);
}

/* The place of the oldest good backup to keep; past the end if all stay. */
static size_t find_oldest_kept(const Barman *barman, int64_t window_ms)
{
    const int64_t since = (clock_now() / (MICROSECONDS_PER_SECOND / 1000) - window_ms) / 1000;
    uint64_t good = 0;
    size_t at = 0;
    for (; at < json_array_size(barman->backups); at++) {
        const int64_t ended = (int64_t)tree_u64(json_array_get(barman->backups, at), "end_time_timestamp");
        if (has_status(barman, at, "DONE") && ++good >= barman->expiry->backups &&
            (window_ms == 0 || (ended > 0 && ended < since)))
            break;
    }
    return at;
}

static bool ask_first_log(const Barman *barman, size_t at, SegmentName *name, Error *error)
{
    json_t *shown;
    if (!tool_ask(&barman->expiry->tool, (const char *[]){"show-backup", barman->server, id_at(barman, at), NULL},
                  &shown, error))
        return false;
    const json_t *facts = json_object_get(json_object_get(shown, barman->server), "base_backup_information");
    snprintf(name->text, sizeof name->text, "%s", tree_text_or_empty(facts, "begin_wal"));
    json_decref(shown);
    return log_name_kind(name->text) == LOG_NAME_SEGMENT || refuse_answer("show-backup", error);
}

/* The mining host's word holds only for its own cluster. */
static bool check_cluster(const Barman *barman, size_t at, Error *error)
{
    SegmentName name;
    Path folder = path_format("%s/placer-barman-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    if (!ask_first_log(barman, at, &name, error))
        return false;
    if (!mkdtemp(folder.text))
        return error_system(error, "could not create \"%s\"", folder.text);
    Buffer output = {0};
    SegmentHeader header;
    const char *const words[] = {"get-wal", "--output-directory", folder.text, barman->server, name.text, NULL};
    const bool checked =
        tool_run(&barman->expiry->tool, words, 0, &output, error) &&
        upload_read_header(path_format("%s/%s", folder.text, name.text).text, name.text, &header, error) &&
        expiry_check_cluster(barman->expiry, header.system_id, error);
    buffer_free(&output);
    return folder_remove(folder.text, checked ? error : &(Error){0}) && checked;
}

static bool ask_is_pinned(const Barman *barman, size_t at, bool *is_pinned, Error *error)
{
    json_t *shown;
    if (!tool_ask(&barman->expiry->tool, (const char *[]){"keep", "--status", barman->server, id_at(barman, at), NULL},
                  &shown, error))
        return false;
    const char *target = tree_text(json_object_get(json_object_get(shown, barman->server), "keep_status"), "message");
    const bool known = target != NULL;
    *is_pinned = !text_equal(target, "nokeep");
    json_decref(shown);
    return known || refuse_answer("keep", error);
}

static bool choose_backups(Barman *barman, size_t oldest_kept, Error *error)
{
    for (size_t at = json_array_size(barman->backups); at-- > oldest_kept + 1;) {
        bool is_pinned = false;
        if (!is_whole(barman, at) && !has_status(barman, at, "FAILED"))
            continue;
        if (!ask_is_pinned(barman, at, &is_pinned, error))
            return false;
        if (is_pinned) {
            log_info("backup %s stays, as `barman keep` holds it", id_at(barman, at));
            continue;
        }
        size_t next = at - 1;
        while (!is_whole(barman, next))
            next--;
        SegmentName first;
        if (!ask_first_log(barman, next, &first, error))
            return false;
        if (!expiry_releases_before(barman->expiry, first.text, &barman->held)) {
            error_prefix(&barman->held, "backup %s stays", id_at(barman, at));
            break;
        }
        name_list_add(&barman->released, id_at(barman, at));
    }
    return true;
}

static bool plan(Barman *barman, int64_t window_ms, Error *error)
{
    if (!check_no_policy(barman, error) || !list_backups(barman, error))
        return false;
    const size_t oldest_kept = find_oldest_kept(barman, window_ms);
    return oldest_kept + 1 >= json_array_size(barman->backups) ||
           (check_cluster(barman, oldest_kept, error) && choose_backups(barman, oldest_kept, error));
}

static bool delete_backups(const Barman *barman, Error *error)
{
    const Arguments *arguments = barman->expiry->arguments;
    const NameList *ids = &barman->released;
    const bool dry_run = arguments_flag(arguments, "dry-run");
    Buffer output = {0};
    bool done = dry_run || ids->count == 0 ||
                arguments_confirm(arguments, error, "Delete %zu backups of \"%s\", and their logs?", ids->count,
                                  barman->server);
    for (size_t at = 0; done && at < ids->count; at++) {
        const char *const words[] = {"delete", barman->server, ids->names[at], NULL};
        done = dry_run || tool_run(&barman->expiry->tool, words, 0, &output, error);
        if (done)
            printf("%s backup %s\n", dry_run ? "would delete" : "deleted", ids->names[at]);
    }
    buffer_free(&output);
    if (done && barman->held.kind != 0) {
        *error = barman->held;
        return false;
    }
    if (ids->count == 0)
        puts("nothing to delete");
    return done;
}

int barman_expire(Expiry *expiry, const char *server, const char *config, int64_t window_ms, Error *error)
{
    Barman barman = {.expiry = expiry, .server = server};
    name_list_add(&expiry->tool, "barman");
    name_list_add(&expiry->tool, "--format=json");
    if (config)
        name_list_add_format(&expiry->tool, "--config=%s", config);
    int code = plan(&barman, window_ms, error) ? EXIT_DONE : expiry_cannot_tell(error);
    if (code == EXIT_DONE && !delete_backups(&barman, error))
        code = EXIT_FAILED;
    name_list_free(&barman.released);
    json_decref(barman.listing);
    return code;
}
