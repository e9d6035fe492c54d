#include "apply/postgres/books/summary.h"

#include "apply/postgres/books/books.h"
#include "apply/postgres/books/not_carried.h"
#include "common/home/report.h"
#include "common/json/document.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

enum {
    SUMMARY_FORMAT_VERSION = 1
};

static Path summary_path(const char *home, const char *name)
{
    return path_format("%s/summary.json", consumer_folder(home, name).text);
}

/* As `status` shows every problem. */
static void add_messages(json_t *not_carried, const char *apply)
{
    size_t at;
    json_t *item;
    json_array_foreach(not_carried, at, item) {
        char *message = string_format("%s was not carried: %s", tree_text_or_empty(item, "object"),
                                      tree_text_or_empty(item, "reason"));
        tree_set_text(item, "message", message);
        Buffer hint = {0};
        if (tree_text(item, "remedy"))
            buffer_format(&hint, "%s ", tree_text(item, "remedy"));
        sql_format(&hint,
                   "Once it is mended, or if it is not wanted, run on the target: DELETE FROM placer.not_carried"
                   " WHERE apply = %L AND object = %L",
                   apply, tree_text_or_empty(item, "object"));
        tree_set_text(item, "hint", buffer_text(&hint));
        buffer_free(&hint);
        free(message);
    }
}

static bool save_if_changed(const char *path, json_t *summary, Error *error)
{
    json_t *saved = NULL;
    Error unreadable;
    const bool loaded = document_load(path, SUMMARY_FORMAT_VERSION, &saved, &unreadable);
    json_object_del(saved, "format_version");
    const bool is_same = loaded && json_equal(saved, summary);
    json_decref(saved);
    return is_same || document_save(path, SUMMARY_FORMAT_VERSION, summary, true, error);
}

bool summary_refresh(PGconn *target, const ApplySettings *settings, Error *error)
{
    bool has_notes;
    return summary_refresh_notes(target, settings, &has_notes, error);
}

bool summary_refresh_notes(PGconn *target, const ApplySettings *settings, bool *has_notes, Error *error)
{
    const char *apply = settings->id.text;
    Progress progress;
    json_t *counts = NULL;
    json_t *not_carried = NULL;
    bool done = books_progress(target, apply, &progress, error) &&
                pg_query_rows(target,
                              "SELECT schema_name AS schema, table_name AS table, kind, resolver, total"
                              " FROM placer.conflict_count WHERE apply = $1 ORDER BY 1, 2, 3, 4",
                              PG_PARAMETERS(apply), &counts, error) &&
                not_carried_list(target, apply, &not_carried, error);
    *has_notes = json_array_size(not_carried) > 0;
    if (done) {
        add_messages(not_carried, apply);
        json_t *summary =
            json_pack("{sI sI sO sO}", "errors", (json_int_t)progress.errors, "conflicts",
                      (json_int_t)progress.conflicts, "conflict_counts", counts, "not_carried", not_carried);
        done = save_if_changed(summary_path(settings->home, settings->name).text, summary, error);
        json_decref(summary);
    }
    json_decref(counts);
    json_decref(not_carried);
    return done;
}

bool summary_exists(const ApplySettings *settings)
{
    return path_exists(summary_path(settings->home, settings->name).text);
}

bool summary_describe(const char *home, const char *name, json_t *status, Error *error)
{
    Consumer consumer;
    const bool loaded = consumer_load(home, name, &consumer, error);
    json_t *report = report_load(home, path_format("apply.%s", name).text);
    const Scn reported = tree_scn(report, "scn");
    tree_set_scn(status, "applied_scn", reported > consumer.released.scn ? reported : consumer.released.scn);
    json_decref(report);
    consumer_free(&consumer);
    tree_set_int(status, "errors", 0);
    tree_set_int(status, "conflicts", 0);
    tree_array(status, "conflict_counts");
    tree_array(status, "not_carried");
    json_t *summary;
    if (!loaded || !document_load(summary_path(home, name).text, SUMMARY_FORMAT_VERSION, &summary, error))
        return false;
    json_object_del(summary, "format_version");
    json_object_update(status, summary);
    json_decref(summary);
    return true;
}
