#include "apply/load/reload.h"

#include "apply/ddl/change.h"
#include "apply/ddl/overtaken.h"
#include "apply/postgres/books/books.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "common/pg/rows.h"
#include "common/queue/reader.h"
#include "common/queue/search.h"

/* The commit up to which the target has all DDL. A load that begins anew goes back to the queue's start. */
#define DDL_POSITION(oid) \
    "(SELECT greatest(scn, coalesce((SELECT max(after_scn) FROM placer.reloaded WHERE apply = $1 AND source_oid IN " \
    "(" oid ", 0)), (SELECT max(bound) FROM placer.snapshot WHERE apply = $1 AND source_oid IN (" oid \
    ", 0) AND NOT rows_only)))" \
    " FROM placer.progress WHERE apply = $1 AND ahead_from = '0/0')"

/* What DDL may have taken from a table or changed in it, without what stands in for things held until cut-over. */
static const char LIST_PARTS[] =
    "SELECT format('constraint %I %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint"
    "   WHERE conrelid = $1::regclass AND contype NOT IN ('n', 't')"
    "     AND conname !~ '^placer_generates_' AND pg_get_constraintdef(oid) !~ 'held by placer'"
    " UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = $1::regclass"
    " UNION ALL SELECT format('trigger %I', tgname) FROM pg_trigger WHERE tgrelid = $1::regclass AND NOT tgisinternal"
    "     AND tgname !~ '^~?placer_held'"
    " UNION ALL SELECT format('policy %I %s', polname, pg_get_expr(polqual, polrelid)) FROM pg_policy"
    "   WHERE polrelid = $1::regclass"
    " UNION ALL SELECT concat('row security ', relrowsecurity) FROM pg_class WHERE oid = $1::regclass"
    " UNION ALL SELECT concat('column ', quote_ident(attname), CASE WHEN attnotnull THEN ' NOT NULL' END,"
    "     ' DEFAULT ' || pg_get_expr(adbin, adrelid)) FROM pg_attribute LEFT JOIN pg_attrdef"
    "     ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated = ''"
    "   WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped";

/* Gives the label of its note, and the statements that drop it and make it again. A partition's is its parent's. */
static const char FIND_BROKEN[] =
    "WITH family AS (SELECT $1::regclass AS t, 0 AS depth UNION SELECT relid, n FROM "
    "pg_partition_ancestors($1::regclass)"
    "   WITH ORDINALITY a(relid, n))"
    " SELECT label, drop, restore FROM family JOIN pg_class c ON c.oid = t JOIN pg_namespace n ON n.oid = relnamespace,"
    " LATERAL (SELECT 1, format('constraint %s on %s.%s', conname, nspname, relname),"
    "     format('ALTER TABLE %s DROP CONSTRAINT %I', t, conname),"
    "     format('ALTER TABLE %s ADD CONSTRAINT %I %s', t, conname, pg_get_constraintdef(oid))"
    "   FROM pg_constraint WHERE conrelid = t AND conname = $2 AND $3::name IS NULL"
    "   UNION ALL SELECT 2, format('index %s.%s', nspname, i.relname), format('DROP INDEX %s', i.oid::regclass),"
    "     pg_get_indexdef(i.oid) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = t AND i.relname "
    "= $2"
    "   UNION ALL SELECT 3, format('the NOT NULL of column %s.%s.%s', nspname, relname, attname),"
    "     format('ALTER TABLE %s ALTER %I DROP NOT NULL', t, attname),"
    "     format('ALTER TABLE %s ALTER %I SET NOT NULL', t, attname)"
    "   FROM pg_attribute WHERE attrelid = t AND attname = $3 AND attnotnull) found(rank, label, drop, restore)"
    " ORDER BY depth DESC, rank LIMIT 1";

static bool queue_has_all_after(const ApplySettings *settings, const Position *position, bool *has, Error *error)
{
    json_t *source = NULL;
    Scn start, fork;
    if (!queue_find_start(settings->home, &start, error) ||
        !consumer_find_fork(settings->home, position, &fork, error) || !source_load(settings->home, &source, error))
        return false;
    const json_t *database = json_object_get(json_object_get(source, "databases"), settings->database);
    *has = !fork && start <= position->scn && source_knows_cluster(source, position->system_id) &&
           tree_scn(database, "build_scn") <= position->scn;
    json_decref(source);
    return true;
}

bool reload_read_pending(Load *load, const Consumer *earlier, Error *error)
{
    const ApplySettings *settings = load->settings;
    PGconn *target = load->target.connection;
    Progress progress;
    if (!books_progress(target, settings->id.text, &progress, error))
        return false;
    if (!progress.exists || earlier->lost || earlier->ended || settings->history)
        return true;
    const char *after = carrier_value(&load->target, "SELECT " DDL_POSITION("0"), PG_PARAMETERS(settings->id.text));
    TargetRules rules;
    Error other;
    bool has_all =
        after && scn_parse(after, &progress.position.scn) && target_rules_read(target, settings, &rules, &other);
    if (after)
        target_rules_free(&rules);
    if (load->target.failed || (has_all && !queue_has_all_after(settings, &progress.position, &has_all, error)))
        return false;
    if (!has_all)
        return true;
    if (load_read_pending(load, progress.position.scn, error)) {
        load->ddl_after = progress.position.scn;
        return true;
    }
    /* A reload is the remedy for a damaged queue. */
    pending_close(&load->pending);
    load->pending = (Pending){0};
    return error->kind == ERROR_CORRUPT;
}

static bool keeps_copy(const LoadTable *table)
{
    return table->treatment == TREATMENT_RELOAD ||
           (table->treatment == TREATMENT_FILL && table->pending && table->pending->copy.name);
}

static void note_if_different(Load *load, Carrier *source, const LoadTable *table)
{
    Carrier *target = &load->target;
    const Rows ours = carrier_query(source, LIST_PARTS, PG_PARAMETERS(pg_number(table->plan->source->oid).text));
    const Rows theirs = carrier_query(target, LIST_PARTS, PG_PARAMETERS(table->name));
    for (size_t row = 0; row < theirs.count && !source->failed; row++) {
        size_t at = 0;
        while (at < ours.count && !text_equal(rows_cell(&ours, at, 0), rows_cell(&theirs, row, 0)))
            at++;
        if (at < ours.count)
            continue;
        overtaken_note_doubt(target, table->plan->source->oid, table_tree(table->plan->target),
                             carrier_sql(target, "its DDL before the reload is not known, and only the target has %s",
                                         rows_cell(&theirs, row, 0)));
        return;
    }
}

static bool note_differences(Load *load, Error *error)
{
    Carrier source = {.connection = load->snapshot.connection, .error = error};
    for (const LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        if (keeps_copy(table) && table->plan->source->kind != 'm' && table->plan->target == table->plan->source)
            note_if_different(load, &source, table);
    }
    return carrier_free(&source) && !load->target.failed;
}

static void record(Load *load, uint32_t oid, const char *copy)
{
    carrier_query(
        &load->target,
        "INSERT INTO placer.reloaded VALUES ($1, $2, to_regclass($3), coalesce($4, " DDL_POSITION(
            "$2") "))"
                  " ON CONFLICT (apply, source_oid) DO UPDATE SET copy = excluded.copy, after_scn = excluded.after_scn",
        PG_PARAMETERS(load->settings->id.text, pg_number(oid).text, copy,
                      load->first ? scn_text(load->ddl_after).text : NULL));
}

bool reload_record(Load *load, Error *error)
{
    if (!load->was_followed || load->settings->history)
        return true;
    if (load->first && !load->ddl_after)
        return note_differences(load, error);
    for (const LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        if (table->treatment != TREATMENT_NONE)
            record(load, table->plan->source->oid, keeps_copy(table) ? table->name : NULL);
        if (table_is_made(table))
            note_clear(&load->target, (Subject){table->plan->source->oid, NULL, ""});
    }
    if (load->first)
        record(load, 0, NULL);
    return !load->target.failed;
}

static bool concerns(const Entry *entry, uint32_t oid)
{
    const json_t *changes = entry->kind == ENTRY_DDL ? json_object_get(entry->detail, "changes") : NULL;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        const json_t *before = json_object_get(json_array_get(changes, at), "before");
        if (tree_int(before, "oid") == oid || tree_int(tree_owning_table(before), "oid") == oid)
            return true;
    }
    return false;
}

/* If the queue does not reach the snapshot yet, it cannot be ruled out. */
static bool may_have_ddl(const Load *load, uint32_t oid, Scn after)
{
    QueueReader *reader = NULL;
    const Entry *entry = NULL;
    Error ignored;
    bool read = queue_reader_open(load->settings->home, after, &reader, &ignored);
    while (read && (read = queue_reader_next(reader, &entry, &ignored)) && entry && !concerns(entry, oid))
        ;
    const bool may = !read || entry || queue_reader_through(reader) < load->snapshot.bound;
    queue_reader_close(reader);
    return may;
}

bool reload_make_way(const Load *load, const LoadTable *table, const PGresult *refusal, Carrier *target)
{
    const char *state = PQresultErrorField(refusal, PG_DIAG_SQLSTATE);
    const uint32_t oid = table->plan->source->oid;
    if (!load->was_followed || table->treatment != TREATMENT_RELOAD || !state || !text_starts_with(state, "23"))
        return false;
    carrier_run(target, "ROLLBACK");
    const char *text =
        carrier_value(target, "SELECT after_scn FROM placer.reloaded WHERE (apply, source_oid) = ($1, $2)",
                      PG_PARAMETERS(load->settings->id.text, pg_number(oid).text));
    Scn after;
    if (text && scn_parse(text, &after) && !may_have_ddl(load, oid, after))
        return false;
    const Rows broken = carrier_query(target, FIND_BROKEN,
                                      PG_PARAMETERS(table->name, PQresultErrorField(refusal, PG_DIAG_CONSTRAINT_NAME),
                                                    PQresultErrorField(refusal, PG_DIAG_COLUMN_NAME)));
    carrier_run(target, "BEGIN");
    if (broken.count == 0 || !carrier_try(target, rows_cell(&broken, 0, 1)))
        return false;
    note_add(target, (Subject){0, "", rows_cell(&broken, 0, 0)},
             "it was dropped from the target, because the source's rows break it", rows_cell(&broken, 0, 2));
    carrier_run(target, "COMMIT");
    return !target->failed;
}
