#include "apply/ddl/notes.h"

#include "common/base/log.h"
#include "common/pg/rows.h"

#define FOREIGN_KEY_VIOLATION "23503"

Subject subject_from_tree(const json_t *tree)
{
    return (Subject){(uint32_t)tree_int(tree, "oid"), tree_text_or_empty(tree, "part"),
                     tree_text_or_empty(tree, "label")};
}

static void store(Carrier *carrier, Subject subject, const char *reason, const char *remedy, bool postponed)
{
    note_clear(carrier, subject);
    carrier_query(carrier,
                  "INSERT INTO placer.not_carried (apply, object, reason, remedy, source_oid, part, postponed)"
                  " VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (apply, md5(object)) DO UPDATE"
                  " SET reason = $3, remedy = $4, source_oid = $5, part = $6, postponed = $7, noted_at = DEFAULT",
                  PG_PARAMETERS(carrier->settings->apply, subject.label, reason, remedy, pg_number(subject.oid).text,
                                subject.part, postponed ? "t" : "f"));
    if (!carrier->failed)
        log_warning("%s is not carried%s: %s", subject.label, postponed ? " yet" : "", reason);
}

void note_add(Carrier *carrier, Subject subject, const char *reason, const char *remedy)
{
    store(carrier, subject, reason, remedy, false);
}

void note_refusal(Carrier *carrier, Subject subject, const char *sql)
{
    store(carrier, subject, carrier->refusal.message, sql, carrier_refused_with(carrier, FOREIGN_KEY_VIOLATION));
}

void note_clear(Carrier *carrier, Subject subject)
{
    carrier_query(carrier,
                  "DELETE FROM placer.not_carried WHERE apply = $1 AND (md5(object) = md5($4::text)"
                  " OR source_oid = nullif($2::oid, 0) AND ($3::text IS NULL OR part = $3))",
                  PG_PARAMETERS(carrier->settings->apply, pg_number(subject.oid).text, subject.part, subject.label));
}

static Subject rows_of(Carrier *carrier, const json_t *table)
{
    return (Subject){(uint32_t)tree_int(table, "oid"), PART_ROWS,
                     carrier_sql(carrier, "the content of table %s.%s", tree_text_or_empty(table, "schema"),
                                 tree_text_or_empty(table, "name"))};
}

const char *note_reload_remedy(Carrier *carrier, const json_t *table)
{
    const json_t *source = json_object_get(table, "source");
    const char *apply = carrier->settings->apply;
    return arena_format(&carrier->arena, "Run: placer instantiate %.*s --reload --table '%s'", (int)strcspn(apply, "@"),
                        apply, carrier_name(carrier, source ? source : table));
}

void note_missing_rows(Carrier *carrier, const json_t *table, const char *reason)
{
    note_add(carrier, rows_of(carrier, table), reason, note_reload_remedy(carrier, table));
}

void note_unlogged(Carrier *carrier, const json_t *table)
{
    note_add(carrier, rows_of(carrier, table), "the table is unlogged, so its rows are not in the log",
             "Run ALTER TABLE ... SET LOGGED on the source, or exclude the table.");
}

void notes_retry_postponed(Carrier *carrier)
{
    const char *apply = carrier->settings->apply;
    const Rows rows = carrier_query(
        carrier, "SELECT object, remedy FROM placer.not_carried WHERE apply = $1 AND postponed", PG_PARAMETERS(apply));
    for (size_t row = 0; row < rows.count; row++) {
        const bool made = carrier_try_create(carrier, rows_cell(&rows, row, 1));
        carrier_query(carrier,
                      made ? "DELETE FROM placer.not_carried WHERE apply = $1 AND object = $2"
                           : "UPDATE placer.not_carried SET postponed = false WHERE apply = $1 AND object = $2",
                      PG_PARAMETERS(apply, rows_cell(&rows, row, 0)));
    }
}
