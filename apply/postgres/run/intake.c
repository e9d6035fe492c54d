#include "apply/postgres/run/intake.h"

#include "apply/postgres/books/guard.h"
#include "apply/postgres/write/handler.h"
#include "apply/postgres/writers/loop.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/source.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_WARNINGS = 100
};

static bool is_looped(const Intake *intake, const Transaction *transaction)
{
    return transaction->tag[0] && text_equal(transaction->tag, intake->tags.target);
}

/* The ranges come in order, and so do transactions. */
static bool was_done_ahead(Intake *intake, Scn scn)
{
    while (intake->ahead_passed < intake->ahead_count && intake->ahead[intake->ahead_passed].last < scn)
        intake->ahead_passed++;
    return intake->ahead_passed < intake->ahead_count && intake->ahead[intake->ahead_passed].first <= scn;
}

/* Looks again at each new timeline. It is first asked before the transaction has written anything. */
static bool loads_are_sound(Intake *intake, const Transaction *transaction)
{
    if (transaction->timeline != intake->timeline &&
        snapshots_check_not_stranded(intake->target, intake->settings, &intake->unsound))
        intake->timeline = transaction->timeline;
    return transaction->timeline == intake->timeline;
}

static bool veto_row(void *context, const Transaction *transaction, const Table *table)
{
    Intake *intake = context;
    return snapshots_cover(intake->loaded.snapshots, transaction, table->oid) && loads_are_sound(intake, transaction);
}

bool intake_open(Intake *intake, const ApplySettings *settings, PGconn *target, Scn after, Error *error)
{
    const char *apply = settings->id.text;
    intake->settings = settings;
    intake->target = target;
    intake->warnings = json_array();
    if (!loaded_read(&intake->loaded, target, apply, error) || !tags_load(target, settings, &intake->tags, error) ||
        !progress_load_ahead(target, apply, &intake->ahead, &intake->ahead_count, error) ||
        !feed_open(settings->home, settings->rules, after, &intake->feed, error))
        return false;
    feed_set_veto(intake->feed, veto_row, intake);
    return feed_bind(intake->feed, settings->name, settings->history ? KEEPS_CHANGES : KEEPS_ROWS, error);
}

void intake_close(Intake *intake)
{
    feed_close(intake->feed);
    loaded_free(&intake->loaded);
    tags_free(&intake->tags);
    json_decref(intake->warnings);
    free(intake->ahead);
    map_free(&intake->warned, NULL);
    history_rows_free(&intake->history);
    *intake = (Intake){0};
}

void intake_seek(Intake *intake, Scn after)
{
    intake->truncate = NULL;
    feed_seek(intake->feed, after);
}

void intake_return(Intake *intake, const Point *point)
{
    intake->truncate = NULL;
    intake->ahead_passed = 0;
    feed_return(intake->feed, point->position, point->commit_time);
}

static bool begin_transaction(Intake *intake, const Transaction *transaction, Error *error)
{
    if (!loads_are_sound(intake, transaction)) {
        *error = intake->unsound;
        return false;
    }
    const ApplySettings *settings = intake->settings;
    intake->is_echo = is_looped(intake, transaction);
    intake->passing_over = (intake->is_echo && (!settings->notes_writes || settings->history)) ||
                           was_done_ahead(intake, transaction->commit_scn);
    intake->origin = tags_origin(&intake->tags, transaction);
    history_rows_begin(&intake->history);
    if (intake->is_echo && !intake->has_noted_echo)
        intake->has_noted_echo = tags_prove(&intake->tags, intake->target, settings, error) &&
                                 loop_note_echo(intake->target, settings->id.text, error);
    return !intake->is_echo || intake->has_noted_echo;
}

static bool is_echo_needed(const ApplySettings *settings, const Entry *entry)
{
    if (!entry_is_row(entry->kind) || entry->kind == ENTRY_RELOAD || !entry->table->has_replica_key)
        return false;
    const Operation operation = entry->kind == ENTRY_INSERT   ? OPERATION_INSERT
                                : entry->kind == ENTRY_UPDATE ? OPERATION_UPDATE
                                                              : OPERATION_DELETE;
    const Action *line = actions_find(&settings->conflicts, settings->database, entry->table, operation);
    return line && resolver_picks_row(line->resolver) &&
           !actions_find(&settings->handlers, settings->database, entry->table, operation);
}

static void warn(Intake *intake, const Error *warning)
{
    log_warning("%s. %s", warning->message, warning->hint);
    if (json_array_size(intake->warnings) < MAX_WARNINGS)
        json_array_append_new(intake->warnings, json_pack("{so so}", "message", tree_string(warning->message), "hint",
                                                          tree_string(warning->hint)));
}

/* From the build's fence on, rows are left out only by `capture skip`, and then apply goes on. */
static bool accept_skipped(Intake *intake, const Transaction *transaction, Error *error)
{
    if (transaction->commit_scn <= intake->warned_of_skip)
        return true;
    const ApplySettings *settings = intake->settings;
    json_t *source;
    if (!source_load(settings->home, &source, error))
        return false;
    const json_t *database = json_object_get(json_object_get(source, "databases"), settings->database);
    const bool on_purpose = database && transaction->xid >= (uint64_t)tree_int(database, "fence_xid");
    json_decref(source);
    Error gap;
    error_set(&gap, ERROR_FAILED, NULL,
              "capture left out the rows of transaction %" PRIu64 ", so the target lacks them", transaction->xid);
    error_hint(&gap,
               on_purpose ? "\"placer compare %s --converge\" mends the tables."
                          : "Load the target again with \"placer instantiate %s --reload\".",
               settings->name);
    if (!on_purpose) {
        *error = gap;
        return false;
    }
    warn(intake, &gap);
    intake->warned_of_skip = transaction->commit_scn;
    return true;
}

/* A mark says that changes are missing from the queue, which is harmless if the first load has them. */
static bool check_mark(Intake *intake, const Entry *entry, Error *error)
{
    const Transaction *transaction = entry->transaction;
    const char *mark = tree_text(entry->detail, "mark");
    if ((transaction->database[0] && !text_equal(transaction->database, intake->settings->database)) ||
        loaded_covers(&intake->loaded, transaction, 0))
        return true;
    if (text_equal(mark, MARK_SKIPPED))
        return accept_skipped(intake, transaction, error);
    if (!text_equal(mark, MARK_BREAK))
        return true;
    error_set(error, ERROR_FAILED, NULL, "capture started again at %s, so changes before that may be missing",
              scn_text(transaction->commit_scn).text);
    return error_hint(error, "Load the target again with \"placer instantiate %s --reload\".", intake->settings->name);
}

static void warn_of_identity(Intake *intake, const Table *table)
{
    if (table->has_replica_key || table->identity == 'f' || table->kind == 'm' ||
        map_put(&intake->warned, table->oid, intake))
        return;
    Error warning;
    char *remedy = table_identity_remedy(table);
    error_set(&warning, ERROR_FAILED, NULL,
              "table \"%s\".\"%s\" has no replica identity, so an update or delete of it cannot be applied",
              table->schema, table->name);
    error_hint(&warning, "If it gets any, run on the source: %s", remedy);
    free(remedy);
    warn(intake, &warning);
}

static bool next_truncated(Intake *intake, const Entry **entry, Error *error)
{
    const Entry *truncate = intake->truncate;
    const Table *table = truncate->tables[intake->truncate_at++];
    if (intake->truncate_at == truncate->table_count)
        intake->truncate = NULL;
    *entry = table->kind == 'p' ? NULL : history_rows_convert(&intake->history, truncate, table, error);
    return *entry || table->kind == 'p';
}

static bool admit_data(Intake *intake, const Entry **entry, Error *error)
{
    const Entry *given = *entry;
    if (given->kind == ENTRY_TRUNCATE) {
        *entry = loaded_trim(&intake->loaded, given);
        if (!*entry || !intake->settings->history)
            return true;
        intake->truncate = *entry;
        intake->truncate_at = 0;
        return next_truncated(intake, entry, error);
    }
    if (intake->settings->history)
        return (*entry = history_rows_convert(&intake->history, given, given->table, error)) != NULL;
    warn_of_identity(intake, given->table);
    return true;
}

/* Sets *entry to NULL to leave it out. */
static bool admit(Intake *intake, const Entry **entry, Error *error)
{
    const Entry *given = *entry;
    if (given->kind == ENTRY_BEGIN)
        return begin_transaction(intake, given->transaction, error);
    if (given->kind == ENTRY_COMMIT)
        return true;
    const bool passes_over = intake->passing_over || (intake->is_echo && !is_echo_needed(intake->settings, given));
    if (passes_over || given->kind == ENTRY_MARK) {
        *entry = NULL;
        return passes_over || check_mark(intake, given, error);
    }
    if (!books_guard_entry(given, error) ||
        (!intake->settings->history && !loaded_check_names(&intake->loaded, given, intake->settings->name, error)))
        return false;
    if (entry_is_row(given->kind) || given->kind == ENTRY_TRUNCATE)
        return admit_data(intake, entry, error);
    if (given->kind == ENTRY_EMPTY)
        *entry = loaded_trim(&intake->loaded, given);
    if (given->kind == ENTRY_MESSAGE &&
        (!handler_of_message(intake->settings, given) || loaded_covers(&intake->loaded, given->transaction, 0)))
        *entry = NULL;
    return true;
}

bool intake_next(Intake *intake, const Entry **entry, Error *error)
{
    for (*entry = NULL; !*entry;) {
        if (intake->truncate) {
            if (!next_truncated(intake, entry, error))
                return false;
            continue;
        }
        if (!feed_next(intake->feed, entry, error))
            return false;
        if (!*entry)
            return true;
        if (!admit(intake, entry, error))
            return false;
    }
    return true;
}
