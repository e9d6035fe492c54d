#include "apply/load/instantiate.h"

#include "apply/ddl/extension_tables.h"
#include "apply/ddl/notes.h"
#include "apply/load/copies.h"
#include "apply/load/copy.h"
#include "apply/load/enums.h"
#include "apply/load/journal.h"
#include "apply/load/listing.h"
#include "apply/load/pg_dump.h"
#include "apply/load/reload.h"
#include "apply/load/selection.h"
#include "apply/load/start.h"
#include "apply/load/structure.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/rules.h"
#include "apply/postgres/books/snapshots.h"
#include "apply/postgres/books/summary.h"
#include "common/base/log.h"
#include "common/home/source.h"
#include "common/pg/sql.h"

typedef struct Attempt Attempt;
typedef bool AttemptWork(Attempt *attempt, Error *error);

struct Attempt {
    Load load;
    const Consumer *earlier; /* its record before the load */
    Position start;
    Scn at;
    bool has_changed_target;
};

static bool read_schema(Load *load, Error *error)
{
    Path program;
    const Path scratch = path_format("%s/locks/instantiate.%s.dump", load->settings->home, load->settings->name);
    return load->settings->history ||
           (pg_dump_find(load->request->pg_dump, PQserverVersion(load->snapshot.connection), &program, error) &&
            pg_dump_schema(program.text, load->settings->source, &load->snapshot,
                           json_object_get(load->facts, "unreadable"), scratch.text, &load->archive, error));
}

static bool record_snapshot(const Load *load, const Table *table, const char *xids, Scn bound, Error *error)
{
    return snapshots_record(load->target.connection, load->settings->id.text, table ? table->oid : 0,
                            table ? &(TableName){table->schema, table->name} : NULL, xids,
                            source_snapshot_position(&load->snapshot, bound), error);
}

static bool open_books(Attempt *attempt, const char *xids, Scn bound, Error *error)
{
    Load *load = &attempt->load;
    attempt->start.timeline = load->snapshot.timeline;
    return books_start(load->target.connection, load->snapshot.connection, load->settings, &attempt->start, error) &&
           record_snapshot(load, NULL, xids, bound, error);
}

static bool await_table(Load *load, const LoadTable *table, Error *error)
{
    note_missing_rows(&load->target, table_tree(table->plan->target), "the table has not been loaded");
    return !load->target.failed && record_snapshot(load, table->plan->source, NULL, SNAPSHOT_AWAITED, error);
}

/* The rules change together with the marks on the tables that they affect. */
static bool take_rules(Load *load, Error *error)
{
    for (const LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        if (table->treatment == TREATMENT_NONE && table->pending && table->pending->is_stale &&
            !await_table(load, table, error))
            return false;
    }
    return target_rules_write(load->target.connection, load->settings, true, error) && reload_record(load, error) &&
           copies_drop_old(load, error);
}

static bool begin_journal(Attempt *attempt, bool resumes, Error *error)
{
    Load *load = &attempt->load;
    const Binding binding = apply_binding(load->settings);
    const bool begins_anew = load->first && !resumes;
    carrier_run(&load->target, "BEGIN");
    if (load->target.failed ||
        (begins_anew && !open_books(attempt, load->snapshot.xids, load->snapshot.bound, error)) ||
        !take_rules(load, error) || !binding_note_load(&binding, begins_anew ? load->snapshot.bound : 0, error))
        return false;
    if (!resumes) {
        journal_begin(load);
        selection_mark_own_layouts(load);
    }
    carrier_run(&load->target, "COMMIT");
    return !load->target.failed;
}

static void warn_of_missing_identity(const Table *table)
{
    if (table->kind != 'r' || table->identity == 'f' || table->has_replica_key)
        return;
    Buffer mend = {0};
    sql_format(&mend, "ALTER TABLE %I.%I REPLICA IDENTITY FULL;", table->schema, table->name);
    log_warning("table \"%s.%s\" has no replica identity, so its first update or delete would stop the apply; to mend "
                "it, run on the source: %s",
                table->schema, table->name, buffer_text(&mend));
    buffer_free(&mend);
}

/* Tables whose rows were copied have their snapshots already. */
static bool settle_table(Load *load, const LoadTable *table, Error *error)
{
    const Table *source = table->plan->source;
    if (table->treatment == TREATMENT_NONE)
        return !load->first || await_table(load, table, error);
    if (table_is_unlogged(source))
        note_unlogged(&load->target, table_tree(table->plan->target));
    else if (!load->settings->history)
        warn_of_missing_identity(source);
    return !load->target.failed && (load->first || journal_has(load, JOURNAL_ROWS, source->oid) ||
                                    load_record_snapshot(load, table, load->target.connection, error));
}

static bool finish(Load *load, Error *error)
{
    bool resumes;
    carrier_run(&load->target, "BEGIN; SET LOCAL synchronous_commit = on");
    if (!journal_read(load, &resumes, error))
        return false;
    for (size_t index = 0; index < load->table_count; index++) {
        if (!settle_table(load, &load->tables[index], error))
            return false;
    }
    if (!load->settings->history)
        added_tables_note(&load->target, load->snapshot.connection, load->settings->rules, load->settings->database);
    journal_end(load);
    carrier_run(&load->target, "COMMIT");
    return !load->target.failed;
}

static bool fill_target(Load *load, Error *error)
{
    ScriptItem *script = script_select(load);
    if (!script_spare_books(load, script, error) || !structure_before_rows(load, script, error) ||
        (!load->settings->history && !load_sequences(load, error)) || !load_survey_target(load, error))
        return false;
    listing_note(load);
    Indexes indexes = structure_list_indexes(load, script);
    return copy_tables(load, &indexes, error) && indexes_build_rest(&indexes, error) &&
           structure_after_indexes(load, script) && finish(load, error);
}

/* It comes before the snapshot, which would hold its locks on the source while the question stands. */
static bool confirm(const Load *load, Error *error)
{
    const LoadRequest *request = load->request;
    return !request->arguments || request->reload || request->dry_run || load->settings->history ||
           !pending_has_work(&load->pending) ||
           arguments_confirm(request->arguments, error,
                             "Replace the rows of the tables that \"%s\" cannot go on with? --dry-run lists them.",
                             load->settings->name);
}

static bool read_pending(Attempt *attempt, Error *error)
{
    Load *load = &attempt->load;
    Progress progress;
    if (load->first)
        return !load->was_followed || reload_read_pending(load, attempt->earlier, error);
    return books_expect_entry(load->target.connection, load->settings, &progress, error) &&
           load_read_pending(load, progress.position.scn, error) && confirm(load, error);
}

static bool check_includes(const Load *load, Error *error)
{
    const ApplySettings *settings = load->settings;
    for (const ArchiveItem *item = load->archive.items; item < load->archive.items + load->archive.count; item++) {
        if (text_equal(item->kind, "VIEW") || text_equal(item->kind, "FOREIGN TABLE") ||
            text_equal(item->kind, "SEQUENCE"))
            rule_set_note_table(settings->rules, settings->database,
                                &(Table){.schema = item->schema, .name = item->tag});
    }
    return load->first || pending_check_includes(&load->pending, settings->name, error);
}

static bool copy_into_target(Attempt *attempt, Error *error)
{
    Load *load = &attempt->load;
    const LoadRequest *request = load->request;
    bool resumes;
    if (!read_pending(attempt, error) || !load_take_snapshot(load, error) || !read_schema(load, error) ||
        !check_includes(load, error) || !journal_read(load, &resumes, error))
        return false;
    if ((!resumes && !request->dry_run && !copies_undo_load(load, error)) || !load_survey_target(load, error) ||
        !selection_make(load, error))
        return false;
    const size_t loaded = load->table_count - selection_count(load, TREATMENT_NONE);
    if (request->dry_run) {
        selection_print(load);
        return true;
    }

    if (!enums_check(load, error))
        return false;
    attempt->has_changed_target = true;
    if (resumes)
        log_info("carrying on with the load that was interrupted");
    if (!begin_journal(attempt, resumes, error) || !enums_align(load, error) || !fill_target(load, error))
        return false;
    if (loaded == 0 && !load->first)
        log_info("\"%s\" is instantiated already and lacks no table; --reload loads tables again",
                 load->settings->name);
    else
        log_info("\"%s\" has %zu tables as of %s", load->settings->name, loaded, scn_text(load->snapshot.bound).text);
    return true;
}

static bool check_queue_reaches(const Attempt *attempt, Error *error)
{
    const ApplySettings *settings = attempt->load.settings;
    json_t *source;
    if (!source_load(settings->home, &source, error))
        return false;
    const json_t *database = source_database(source, settings->database, error);
    const bool is_built = database != NULL;
    const Scn built = tree_scn(database, "build_scn");
    json_decref(source);
    const Scn oldest = built > attempt->start.scn ? built : attempt->start.scn + 1;
    return is_built &&
           (attempt->at >= oldest ||
            error_set(error, ERROR_FAILED, "Copy the target again from a later point, or leave out --no-copy.",
                      "the queue has no changes from before %s, so it cannot start a target at %s",
                      scn_text(oldest).text, scn_text(attempt->at).text));
}

static bool check_source_reaches(const Attempt *attempt, Error *error)
{
    return attempt->at <= attempt->load.snapshot.bound ||
           error_set(error, ERROR_CONFIG, "Give a position in the source's log, not in the target's own.",
                     "the source has not reached %s yet", scn_text(attempt->at).text);
}

static bool adopt_target(Attempt *attempt, Error *error)
{
    Load *load = &attempt->load;
    const Scn at = attempt->at;
    const bool has_source = load->settings->source || !at;
    if ((at && !check_queue_reaches(attempt, error)) ||
        (has_source && !(load_take_snapshot(load, error) && check_source_reaches(attempt, error))))
        return false;
    /* At an earlier point the source may have had other tables. */
    if (!load_survey_target(load, error) || (!at && !selection_check_present(load, error)) ||
        !pg_run(load->target.connection, "BEGIN; SET LOCAL synchronous_commit = on", PG_NO_PARAMETERS, error) ||
        !open_books(attempt, at ? NULL : load->snapshot.xids, at ? at : load->snapshot.bound, error) ||
        !target_rules_write(load->target.connection, load->settings, true, error))
        return false;
    if (!at) {
        selection_mark_own_layouts(load);
        listing_note(load);
    }
    if (has_source && !load->settings->history && !load_sequences(load, error))
        return false;
    const Binding binding = apply_binding(load->settings);
    if (!binding_note_load(&binding, at ? at : load->snapshot.bound, error))
        return false;
    attempt->has_changed_target = true;
    carrier_run(&load->target, "COMMIT");
    if (!load->target.failed)
        log_info("\"%s\" starts at %s", load->settings->name, scn_text(at ? at : load->snapshot.bound).text);
    return !load->target.failed;
}

static bool check_can_gain_tables(const Load *load, const Consumer *earlier, Error *error)
{
    Progress progress;
    if (!books_progress(load->target.connection, load->settings->id.text, &progress, error))
        return false;
    const char *reason = earlier->lost      ? "was given up as lost"
                         : earlier->ended   ? "has been cut over"
                         : !progress.exists ? "is not known to its target"
                                            : NULL;
    return !reason || error_set(error, ERROR_FAILED, "Start it anew with --reload and no --table, or with --no-copy.",
                                "apply \"%s\" %s", load->settings->name, reason);
}

/* The queue is held before the snapshot is taken, and the worker stays away until the load is complete. */
static bool attempt_held(Attempt *attempt, AttemptWork *work, Error *error)
{
    const Consumer *earlier = attempt->earlier;
    Load *load = &attempt->load;
    const ApplySettings *settings = load->settings;

    if (!load->first && !check_can_gain_tables(load, earlier, error))
        return false;
    if (load->request->dry_run)
        return work(attempt, error);
    if (!start_mark_loading(load, &attempt->start, error))
        return false;
    const bool done = start_await_worker(settings, error) &&
                      books_acquire(load->target.connection, settings->id.text, error) && work(attempt, error);
    if (attempt->has_changed_target)
        return done && summary_refresh(load->target.connection, settings, error) && start_mark_loaded(settings, error);
    start_restore(settings, earlier);
    return done;
}

static bool instantiate(const LoadRequest *given, AttemptWork *work, Scn at, Error *error)
{
    const ApplySettings *settings = given->settings;
    LoadRequest request = *given;
    Consumer earlier = {0};
    Attempt attempt = {.at = at, .earlier = &earlier};
    File lock = {0};
    bool done = start_lock(settings, &lock, error) && consumer_load(settings->home, settings->name, &earlier, error) &&
                load_open(&attempt.load, &request, error);
    if (done) {
        attempt.load.loop.settings = settings;
        start_recall_request(&earlier, &request);
        attempt.load.was_followed = start_was_followed(&earlier) && work == copy_into_target;
        attempt.load.first = !attempt.load.was_followed || start_is_unfinished_first(&earlier) ||
                             (request.reload && request.patterns.count == 0);
        done = attempt_held(&attempt, work, error);
    }
    loop_close(&attempt.load.loop);
    load_close(&attempt.load);
    if (given->patterns.count == 0)
        name_list_free(&request.patterns);
    consumer_free(&earlier);
    file_close(&lock);
    return done;
}

bool instantiate_by_copy(const LoadRequest *request, Error *error)
{
    return instantiate(request, copy_into_target, 0, error);
}

bool instantiate_without_copy(const ApplySettings *settings, Scn at, Error *error)
{
    return instantiate(&(LoadRequest){.settings = settings}, adopt_target, at, error);
}
