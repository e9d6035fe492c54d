#include "common/pg/source_checks.h"

#include "common/base/buffer.h"
#include "common/pg/own_objects.h"

#include <stdlib.h>

enum {
    MAX_NAMED = 20
};

#define USER_TABLES \
    "tables as (select c.* from pg_class c" \
    "  where c.relkind = 'r' and c.oid >= 16384 and c.relpersistence <> 't' and c.oid not in " SQL_OWN_TABLES \
    "  and not exists (select from pg_depend d where d.classid = 'pg_class'::regclass and d.objid = c.oid" \
    "    and d.deptype = 'e'))"
#define HAS_REPLICA_KEY \
    "exists (select from pg_index i where i.indrelid = t.oid and i.indimmediate and i.indisvalid and" \
    "  case t.relreplident when 'd' then i.indisprimary when 'i' then i.indisreplident else false end)"

/* Each query gives a table's oid, what to call it in a list, and the statement that mends it. */
typedef struct {
    const char *query;
    Severity severity;
    const char *fault;
    const char *remedy; /* comes before the statements */
    const char *all_clear;
} TableCheck;

static const TableCheck TABLE_CHECKS[] = {
    {"with " USER_TABLES " select oid, oid::regclass, format('ALTER TABLE %s REPLICA IDENTITY FULL;', oid::regclass)"
     " from tables t where relpersistence = 'p' and relreplident <> 'f' and not " HAS_REPLICA_KEY " order by 3",
     FINDING_WARNING, "no replica identity, so an update or delete cannot be applied",
     "Add a primary key, or run:", "every table has a replica identity"},

    /* The names are those of the extension types in dict/types/codec.c. */
    {"with recursive " USER_TABLES ", uses(oid, attname, type) as ("
     "  select t.oid, a.attname, a.atttypid from tables t join pg_attribute a on a.attrelid = t.oid"
     "  where a.attnum > 0 and a.atttypid >= 16384 and t.relpersistence = 'p'"
     " union select u.oid, u.attname, part from uses u join pg_type y on y.oid = u.type, lateral ("
     "  select y.typbasetype union all select y.typelem"
     "  union all select atttypid from pg_attribute where attrelid = y.typrelid and attnum > 0"
     "  union all select rngsubtype from pg_range where y.oid in (rngtypid, rngmultitypid)) parts(part)"
     "  where part >= 16384)"
     " select u.oid, format('%s.%I (%s)', u.oid::regclass, u.attname, y.typname),"
     "  format('transform = drop column %s.%I', u.oid::regclass, u.attname)"
     " from uses u join pg_type y on y.oid = u.type where y.typtype = 'b' and y.typcategory <> 'A' and y.typname not in"
     "  ('citext', 'cube', 'geography', 'geometry', 'halfvec', 'hstore', 'lquery', 'ltree', 'ltxtquery', 'sparsevec',"
     "   'vector') order by 2",
     FINDING_WARNING, "a type that placer cannot decode, which stops each consumer that needs the column",
     "Exclude the table, or in the consumer's section write:", "every column's type can be decoded"},

    {"with " USER_TABLES " select oid, oid::regclass, format('ALTER TABLE %s SET LOGGED;', oid::regclass)"
     " from tables where relpersistence = 'u' order by 3",
     FINDING_WARNING, "unlogged, so the log does not carry the rows",
     "If the rows matter, run:", "no table is unlogged"},

    {"with " USER_TABLES " select t.oid, format('%s (%I)', t.oid::regclass, m.amname),"
     "  format('ALTER TABLE %s SET ACCESS METHOD heap;', t.oid::regclass)"
     " from tables t join pg_am m on m.oid = t.relam where m.amhandler <> 'pg_catalog.heap_tableam_handler'::regproc"
     " order by 2",
     FINDING_WARNING, "not stored as a heap, so its changes may not be in the log",
     "If the rows matter, move them to a heap. From PostgreSQL 15, run:", NULL},

    {"with " USER_TABLES " select oid, oid::regclass, format('ALTER TABLE %s REPLICA IDENTITY FULL;', oid::regclass)"
     " from tables t where relpersistence = 'p' and relreplident <> 'f' and " HAS_REPLICA_KEY " order by 3",
     FINDING_OK, "only the key of an old row is logged, so an update or delete cannot be undone",
     "Where undo is worth the extra log, run:", NULL},
};

static void report_tables(const TableCheck *check, const PGresult *result, TableWanted *wanted, void *context,
                          Findings *findings, const char *subject)
{
    Buffer names = {0};
    Buffer remedy = {0};
    buffer_add_text(&remedy, check->remedy);
    size_t count = 0;
    for (int row = 0; row < PQntuples(result); row++) {
        if ((wanted && !wanted(context, (uint32_t)pg_int(result, row, 0))) || ++count > MAX_NAMED)
            continue;
        buffer_format(&names, "%s%s", count > 1 ? ", " : "", PQgetvalue(result, row, 1));
        buffer_format(&remedy, " %s", PQgetvalue(result, row, 2));
    }
    if (count > MAX_NAMED)
        buffer_format(&names, " and %zu more", count - MAX_NAMED);
    if (count > 0)
        findings_add(findings, check->severity, subject, buffer_text(&remedy), "%s: %s", buffer_text(&names),
                     check->fault);
    else if (check->all_clear)
        findings_add(findings, FINDING_OK, subject, NULL, "%s", check->all_clear);
    buffer_free(&names);
    buffer_free(&remedy);
}

static void check_large_objects(PGconn *source, Findings *findings, const char *subject)
{
    char *found = NULL;
    Error error;
    if (!pg_query_value(source, "select oid from pg_largeobject_metadata limit 1", PG_NO_PARAMETERS, &found, &error))
        findings_add_error(findings, subject, &error);
    else if (found)
        findings_add(findings, FINDING_WARNING, subject,
                     "Keep such data in bytea columns, or copy it at the cut-over with: pg_dump --data-only --blobs "
                     "--exclude-table='*.*'",
                     "the database has large objects, which are not captured");
    free(found);
}

void source_check_tables(PGconn *source, TableWanted *wanted, void *context, Findings *findings, const char *subject)
{
    for (const TableCheck *check = TABLE_CHECKS; check < TABLE_CHECKS + LENGTH_OF(TABLE_CHECKS); check++) {
        Error error;
        PGresult *result = pg_query(source, check->query, PG_NO_PARAMETERS, &error);
        if (!result) {
            findings_add_error(findings, subject, &error);
            return;
        }
        report_tables(check, result, wanted, context, findings, subject);
        PQclear(result);
    }
    check_large_objects(source, findings, subject);
}
