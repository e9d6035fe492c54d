/* pgBackRest's own dry run says what its settings would delete, whatever they are. The real run is then told which
 * backup's logs to keep, so it deletes no more even if its clock has passed a limit meanwhile. */
#include "shipper/retention/pgbackrest.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/json/tree.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HELP_MS = 15000,
    KEEP_EVERY_LOG = 9999999, /* the most that repo-retention-archive takes */
};

typedef struct {
    Expiry *expiry;
    json_t *info;
    const json_t *stanza;
    NameList settings; /* the tool's words for `expire` */
    NameList limits;   /* options that hold the real run to the plan */
    NameList effects;  /* for the operator */
    Error held;
} Pgbackrest;

/* `help` ends with "current: VALUE" if the option is set. */
static bool read_setting(const NameList *tool, const char *command, const char *option, ShortText *value, Error *error)
{
    Buffer output = {0};
    const bool ran = tool_run(tool, (const char *[]){"help", command, option, NULL}, HELP_MS, &output, error);
    const char *line = strstr(buffer_text(&output), "\ncurrent:");
    *value = (ShortText){0};
    if (line)
        sscanf(line, "\ncurrent: %31s", value->text);
    buffer_free(&output);
    return ran;
}

bool pgbackrest_expires_by_itself(const NameList *tool, bool *expires, Error *error)
{
    ShortText value;
    const bool read = read_setting(tool, "backup", "expire-auto", &value, error);
    *expires = !text_equal(value.text, "false") && !text_equal(value.text, "n");
    return read;
}

bool pgbackrest_has_repository_host(const NameList *tool, bool *has_host, Error *error)
{
    ShortText value;
    const bool read = read_setting(tool, "archive-get", "repo-host", &value, error);
    *has_host = value.text[0] != '\0';
    return read;
}

static bool read_info(Pgbackrest *run, Error *error)
{
    if (!tool_ask(&run->expiry->tool, (const char *[]){"info", "--output=json", NULL}, &run->info, error))
        return false;
    run->stanza = json_array_get(run->info, 0);
    const json_t *status = json_object_get(run->stanza, "status");
    if (json_array_size(json_object_get(run->stanza, "db")) == 0)
        return error_set(error, ERROR_FAILED, "Check the stanza's name with `pgbackrest info`.",
                         "pgBackRest cannot read the stanza: %s", tree_text_or_empty(status, "message"));
    /* It would count among those to keep as soon as it ended. */
    return !tree_bool(json_object_get(json_object_get(status, "lock"), "backup"), "held") ||
           error_set(error, ERROR_TRANSIENT, "Run this again when it has ended.", "a backup or an expire is running");
}

/* The cluster that the repository archives now, as an item of "db". Earlier ones are from before a stanza-upgrade. */
static const json_t *current_cluster(const Pgbackrest *run, int64_t key)
{
    const json_t *current = NULL;
    size_t index;
    const json_t *cluster;
    json_array_foreach(json_object_get(run->stanza, "db"), index, cluster) {
        if (tree_int(cluster, "repo-key") == key && tree_int(cluster, "id") > tree_int(current, "id"))
            current = cluster;
    }
    return current;
}

static bool has_line(const char *report, const char *format, ...) PRINTF_LIKE(2, 3);
static bool has_line(const char *report, const char *format, ...)
{
    Buffer ending = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&ending, format, arguments);
    va_end(arguments);
    buffer_add_char(&ending, '\n');
    const bool found = strstr(report, buffer_text(&ending)) != NULL;
    buffer_free(&ending);
    return found;
}

static const char *first_log(const json_t *backup)
{
    return tree_text_or_empty(json_object_get(backup, "archive"), "start");
}

/* What a dry run would leave of one repository. */
typedef struct {
    const json_t *oldest; /* the backup from which every log stays; NULL if no log goes */
    size_t backups;       /* that stay, from that one on */
    size_t fulls;         /* among them */
} Kept;

static Kept read_report(Pgbackrest *run, int64_t key, const char *report)
{
    Kept kept = {0};
    size_t index;
    const json_t *backup;
    json_array_foreach(json_object_get(run->stanza, "backup"), index, backup) {
        const char *label = tree_text_or_empty(backup, "label");
        const json_t *place = json_object_get(backup, "database");
        if (tree_int(place, "repo-key") != key)
            continue;
        if (has_line(report, " remove expired backup %s", label)) {
            name_list_add_format(&run->effects, "backup %s of repo%" PRId64, label, key);
            continue;
        }
        if (tree_int(place, "id") == tree_int(current_cluster(run, key), "id") &&
            has_line(report, " archive retention on backup %s, start = %s", label, first_log(backup)))
            kept = (Kept){.oldest = backup};
        kept.backups++;
        kept.fulls += text_equal(tree_text(backup, "type"), "full");
    }
    return kept;
}

static bool add_limit(Pgbackrest *run, int64_t key, const char *report, Error *error)
{
    const Kept kept = read_report(run, key, report);
    const bool removes_logs = strstr(report, " remove archive") != NULL;
    if (!removes_logs) {
        name_list_add_format(&run->limits, "--repo%" PRId64 "-retention-archive=%d", key, KEEP_EVERY_LOG);
        return true;
    }
    if (!kept.oldest)
        return error_set(error, ERROR_FAILED, "Take a full backup, and run this again.",
                         "cannot tell which logs pgBackRest would keep in repo%" PRId64, key);
    const bool is_full = text_equal(tree_text(kept.oldest, "type"), "full");
    name_list_add_format(&run->limits, "--repo%" PRId64 "-retention-archive-type=%s", key, is_full ? "full" : "incr");
    name_list_add_format(&run->limits, "--repo%" PRId64 "-retention-archive=%zu", key,
                         is_full ? kept.fulls : kept.backups);
    name_list_add_format(&run->effects, "the logs before %s in repo%" PRId64, first_log(kept.oldest), key);
    if (run->held.kind == 0 && !expiry_releases_before(run->expiry, first_log(kept.oldest), &run->held))
        error_prefix(&run->held, "nothing was deleted");
    return true;
}

static bool plan_repository(Pgbackrest *run, int64_t key, Error *error)
{
    const json_t *cluster = current_cluster(run, key);
    if (!cluster)
        return error_set(error, ERROR_FAILED, "`pgbackrest info` says why. Give --repo to take one of the others.",
                         "pgBackRest cannot read the stanza in repo%" PRId64, key);
    if (!expiry_check_cluster(run->expiry, (uint64_t)tree_int(cluster, "system-id"), error))
        return false;
    if (run->expiry->backups > 0) {
        name_list_add_format(&run->settings, "--repo%" PRId64 "-retention-full-type=count", key);
        name_list_add_format(&run->settings, "--repo%" PRId64 "-retention-full=%" PRIu64, key, run->expiry->backups);
    }
    char *choice = string_format("--repo=%" PRId64, key);
    const char *const words[] = {choice, "--dry-run", "--log-level-console=detail", "expire", NULL};
    Buffer report = {0};
    const bool planned =
        tool_run(&run->settings, words, 0, &report, error) && add_limit(run, key, buffer_text(&report), error);
    buffer_free(&report);
    free(choice);
    return planned;
}

static bool plan(Pgbackrest *run, uint64_t repository, Error *error)
{
    bool by_itself = false;
    if (!pgbackrest_expires_by_itself(&run->expiry->tool, &by_itself, error))
        return false;
    if (by_itself)
        log_warning("pgBackRest also expires by itself, and does not ask: set expire-auto=n in pgbackrest.conf");
    if (!read_info(run, error))
        return false;
    size_t index;
    const json_t *listed;
    json_array_foreach(json_object_get(run->stanza, "repo"), index, listed) {
        const int64_t key = tree_int(listed, "key");
        if ((repository == 0 || repository == (uint64_t)key) && !plan_repository(run, key, error))
            return false;
    }
    if (run->limits.count == 0)
        return error_set(error, ERROR_CONFIG, "`pgbackrest info` lists them.", "the stanza has no such repository");
    if (repository > 0)
        name_list_add_format(&run->limits, "--repo=%" PRIu64, repository);
    return true;
}

static bool run_expire(Pgbackrest *run, Error *error)
{
    NameList *tool = &run->settings;
    for (size_t at = 0; at < run->limits.count; at++)
        name_list_add(tool, run->limits.names[at]);
    Buffer output = {0};
    const bool ran = tool_run(tool, (const char *[]){"expire", NULL}, 0, &output, error);
    buffer_free(&output);
    return ran;
}

/* A backup may have ended while the question was open. */
static bool check_no_new_backup(Pgbackrest *run, Error *error)
{
    json_t *planned = json_incref(json_object_get(run->stanza, "backup"));
    json_decref(run->info);
    run->info = NULL;
    const bool same = read_info(run, error) && (json_equal(planned, json_object_get(run->stanza, "backup")) ||
                                                error_set(error, ERROR_TRANSIENT, "Run this again.",
                                                          "nothing was deleted, as the backups have just changed"));
    json_decref(planned);
    return same;
}

static bool carry_out(Pgbackrest *run, Error *error)
{
    const Arguments *arguments = run->expiry->arguments;
    const bool dry_run = arguments_flag(arguments, "dry-run");
    if (run->held.kind != 0) {
        *error = run->held;
        return false;
    }
    if (!dry_run &&
        !((run->effects.count == 0 || arguments_confirm(arguments, error, "Let pgBackRest expire backups and logs?")) &&
          check_no_new_backup(run, error) && run_expire(run, error)))
        return false;
    for (size_t at = 0; at < run->effects.count; at++)
        printf("%s %s\n", dry_run ? "would delete" : "deleted", run->effects.names[at]);
    if (run->effects.count == 0)
        puts("nothing to delete");
    return true;
}

static void add_tool(NameList *words, const char *stanza, const char *config)
{
    name_list_add(words, "pgbackrest");
    name_list_add_format(words, "--stanza=%s", stanza);
    if (config)
        name_list_add_format(words, "--config=%s", config);
}

int pgbackrest_expire(Expiry *expiry, const char *stanza, const char *config, uint64_t repository, Error *error)
{
    Pgbackrest run = {.expiry = expiry};
    add_tool(&expiry->tool, stanza, config);
    add_tool(&run.settings, stanza, config);
    int code = plan(&run, repository, error) ? EXIT_DONE : expiry_cannot_tell(error);
    if (code == EXIT_DONE && !carry_out(&run, error))
        code = EXIT_FAILED;
    name_list_free(&run.settings);
    name_list_free(&run.limits);
    name_list_free(&run.effects);
    json_decref(run.info);
    return code;
}
