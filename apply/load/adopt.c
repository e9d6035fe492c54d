#include "apply/load/adopt.h"

#include "apply/ddl/notes.h"
#include "apply/ddl/passive.h"
#include "apply/load/view_copy.h"
#include "apply/postgres/held/held.h"
#include "common/base/log.h"
#include "common/pg/own_objects.h"
#include "common/pg/rows.h"
#include "common/rules/lines.h"

#include <stdlib.h>

/* These give (kind, relation or domain, name, state), as placer.held_adopt() takes them. */
#define FIRING_FOR_APPLY \
    "SELECT kind, host, name::text, CASE firing WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END FROM (" \
    "   SELECT 'TRIGGER', tgrelid, tgname, tgenabled FROM pg_trigger t WHERE NOT tgisinternal" \
    "     AND tgname !~ '^placer_held_job' " \
    "     AND NOT EXISTS (SELECT FROM pg_trigger p WHERE (p.oid, p.tgenabled) = (t.tgparentid, t.tgenabled))" \
    "   UNION ALL SELECT 'RULE', ev_class, rulename, ev_enabled FROM pg_rewrite" \
    "   UNION ALL SELECT 'EVENT TRIGGER', 0, evtname, evtenabled FROM pg_event_trigger" \
    "   WHERE ('pg_proc'::regclass, evtfoid) NOT IN " SQL_OWN_OBJECTS \
    ") f(kind, host, name, firing) WHERE firing IN ('A', 'R')"
#define JOB_TABLE \
    "(SELECT c.oid FROM pg_extension JOIN pg_class c ON c.oid = ANY (extconfig)" \
    " WHERE extname = 'pg_cron' AND relname = 'job')"

static const char CATALOG_OBJECTS[] = FIRING_FOR_APPLY
    " UNION ALL SELECT CASE conrelid WHEN 0 THEN 'domain check' ELSE 'check' END, greatest(conrelid, contypid),"
    "   conname, NULL FROM pg_constraint WHERE coninhcount = 0 AND oid >= 16384"
    "   AND (contype = 'c' OR contype = 'n' AND NOT convalidated)"
    " UNION ALL SELECT 'column', attrelid, attname, NULL FROM pg_attribute WHERE attgenerated = 's'"
    " UNION ALL SELECT 'view', oid, '', NULL FROM pg_class WHERE relkind = 'm'"
    " UNION ALL SELECT 'jobs', oid, '', NULL FROM " JOB_TABLE " jobs";
static const char ACTIVE_JOBS[] = " UNION ALL SELECT 'job', tableoid, jobid::text, NULL FROM cron.job WHERE active";
/* The source may be a passive target itself. */
static const char HELD_FIRING[] = " UNION ALL SELECT kind, coalesce(relation::oid, 0), name, state FROM placer.held"
                                  " WHERE kind IN ('TRIGGER', 'RULE', 'EVENT TRIGGER')";

static const char READABLE[] =
    "SELECT bool_or(c.oid = " JOB_TABLE "), bool_or(relname = 'held' AND c.oid IN " SQL_OWN_TABLES ")"
    " FROM pg_class c WHERE relname IN ('job', 'held') AND has_schema_privilege(relnamespace, 'usage')"
    "   AND has_table_privilege(c.oid, 'select')";

/* A parent's trigger comes before its partitions' copies. The rules may name only the topmost parent. */
static const char NAME_OBJECTS[] =
    "SELECT kind, host, coalesce(n.nspname, ''), coalesce(c.relname, typname, ''), name, state, rn.nspname, r.relname"
    " FROM (%s%s%s) o(kind, host, name, state) LEFT JOIN pg_class c ON c.oid = host AND kind <> 'domain check'"
    "   LEFT JOIN pg_type t ON t.oid = host AND kind = 'domain check'"
    "   LEFT JOIN pg_namespace n ON n.oid = coalesce(c.relnamespace, typnamespace)"
    "   LEFT JOIN pg_class r ON r.oid = pg_partition_root(c.oid) LEFT JOIN pg_namespace rn ON rn.oid = r.relnamespace"
    " WHERE host NOT IN " SQL_OWN_TABLES
    " ORDER BY kind = 'view', (SELECT count(*) FROM pg_partition_ancestors(c.oid))";

enum {
    OBJECT_KIND,
    OBJECT_OID,
    OBJECT_SCHEMA,
    OBJECT_HOST,
    OBJECT_NAME,
    OBJECT_STATE,
    OBJECT_ROOT_SCHEMA,
    OBJECT_ROOT,
};

/* What the server's own immutable functions can differ by. */
static const char LOCALE[] =
    "SELECT concat_ws(' ', current_setting('server_version_num')::int / 10000, encoding, datcollate, datctype,"
    "   d ->> 'datlocprovider', d ->> 'daticulocale', d ->> 'datlocale', d ->> 'datcollversion')"
    " FROM pg_database, to_jsonb(pg_database) d WHERE datname = current_database()";

/* A new start of the apply makes the mark void. */
#define STARTED "(SELECT extract(epoch FROM started_at)::text FROM placer.apply WHERE apply = $1)"
#define NO_SOURCE "no source"

static const char MAY_BE_THE_SOURCES[] =
    "SELECT 1 FROM (" FIRING_FOR_APPLY ") firing UNION ALL SELECT 1 FROM " JOB_TABLE " jobs"
    " UNION ALL SELECT 1 FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)"
    "   WHERE attgenerated = 's' AND placer.held_varies(adbin::text, true)";

static const Subject UNKNOWN_OBJECTS = {0, "", "the holding back of triggers, jobs and generated columns"};

typedef struct {
    const ApplySettings *settings;
    Carrier target;
    bool copies_views;
} Adoption;

/* Its name is NULL if the rules leave it out. */
static TableName host_on_target(const ApplySettings *settings, const Rows *objects, size_t row)
{
    const char *kind = rows_cell(objects, row, OBJECT_KIND);
    const TableName host = {rows_cell(objects, row, OBJECT_SCHEMA), rows_cell(objects, row, OBJECT_HOST)};
    const TableName root = {rows_cell(objects, row, OBJECT_ROOT_SCHEMA), rows_cell(objects, row, OBJECT_ROOT)};
    if (text_equal(kind, "EVENT TRIGGER"))
        return host;
    if (text_equal(kind, "domain check"))
        return (TableName){rule_set_target_schema(settings->rules, settings->database, host.schema), host.name};
    return rule_set_includes_name(settings->rules, settings->database, host) ||
                   (root.name && rule_set_includes_name(settings->rules, settings->database, root))
               ? rule_set_target_name(settings->rules, settings->database, host)
               : (TableName){0};
}

static void adopt_object(Adoption *adoption, const Rows *objects, size_t row)
{
    const ApplySettings *settings = adoption->settings;
    Carrier *target = &adoption->target;
    const char *kind = rows_cell(objects, row, OBJECT_KIND);
    const char *name = rows_cell(objects, row, OBJECT_NAME);
    const uint32_t oid = (uint32_t)strtoul(rows_cell(objects, row, OBJECT_OID), NULL, 10);
    const TableName host = host_on_target(settings, objects, row);
    const Table table = {
        .oid = oid, .schema = rows_cell(objects, row, OBJECT_SCHEMA), .name = rows_cell(objects, row, OBJECT_HOST)};
    if (text_equal(kind, "column"))
        name = rule_set_column_name(settings->rules, settings->database, &table, name);
    if (!host.name || !name)
        return;
    if (*host.name)
        carrier_check_code(target, carrier_sql(target, "%I.%I", host.schema, host.name));
    const bool is_real_view =
        text_equal(kind, "view") &&
        carrier_value(target, "SELECT 1 FROM pg_matviews WHERE schemaname = $1 AND matviewname = $2",
                      PG_PARAMETERS(host.schema, host.name));
    const char *sql = carrier_sql(target, "SELECT placer.held_adopt(%L, %L, %L, %L, %L, %L)", settings->id.text, kind,
                                  host.schema, host.name, name, rows_cell(objects, row, OBJECT_STATE));
    const Subject subject = {oid, carrier_sql(target, "held %s %s", kind, name),
                             carrier_sql(target, "the holding back of %s %s%s%s.%s", kind, name, *name ? " of " : "",
                                         host.schema, host.name)};
    /* A check that stays as it is can only refuse a row, and that is told then. */
    if (!carrier_try(target, sql) && !text_ends_with(kind, "check"))
        note_refusal(target, subject, sql);
    else if (is_real_view && adoption->copies_views && !target->failed)
        target->failed = !view_copy(target->connection, settings, oid, host, target->error);
}

static void mark(Adoption *adoption, const char *state)
{
    const char *apply = adoption->settings->id.text;
    carrier_query(&adoption->target, "DELETE FROM placer.held WHERE apply = $1 AND kind = 'source'",
                  PG_PARAMETERS(apply));
    carrier_query(&adoption->target, "SELECT placer.held_note($1, 'source', NULL, NULL, " STARTED ", $2)",
                  PG_PARAMETERS(apply, state));
}

static void adopt_from(Adoption *adoption, PGconn *connection)
{
    Carrier *target = &adoption->target;
    Carrier source = {.connection = connection, .error = target->error};
    const char *locale = carrier_value(&source, LOCALE, PG_NO_PARAMETERS);
    const Rows readable = carrier_query(&source, READABLE, PG_NO_PARAMETERS);
    const bool has_jobs = readable.count > 0 && text_equal(rows_cell(&readable, 0, 0), "t");
    const bool has_held = readable.count > 0 && text_equal(rows_cell(&readable, 0, 1), "t");
    const Rows objects = carrier_query(
        &source,
        carrier_sql(&source, NAME_OBJECTS, CATALOG_OBJECTS, has_jobs ? ACTIVE_JOBS : "", has_held ? HELD_FIRING : ""),
        PG_NO_PARAMETERS);
    target->failed |= source.failed;
    mark(adoption,
         text_equal(locale, carrier_value(target, LOCALE, PG_NO_PARAMETERS)) ? "same locale" : "other locale");
    note_clear(target, UNKNOWN_OBJECTS);
    for (size_t row = 0; row < objects.count && !target->failed; row++)
        adopt_object(adoption, &objects, row);
    target->failed |= !carrier_free(&source);
}

static void adopt_without_source(Adoption *adoption, const char *cause)
{
    Carrier *target = &adoption->target;
    mark(adoption, NO_SOURCE);
    if (carrier_value(target, MAY_BE_THE_SOURCES, PG_NO_PARAMETERS))
        note_add(target, UNKNOWN_OBJECTS,
                 carrier_sql(target,
                             "the target has some that act on what apply writes, and only the source can tell "
                             "whose they are: %s",
                             cause),
                 "Set `source` to the source, and restart placer. If they are all the target's own, delete this row.");
}

bool adopt_objects(PGconn *target, const ApplySettings *settings, bool copies_views, Error *error)
{
    const DdlSettings ddl = {.apply = settings->id.text, .trusted_roles = settings->trusted_roles};
    Adoption adoption = {settings, {.connection = target, .settings = &ddl, .error = error}, copies_views};
    PGconn *source = NULL;
    Error absence = {.message = "`source` is not set"};
    const bool has_source = settings->source && pg_connect(settings->source, "source", &source, &absence);
    adoption.target.failed = !held_begin(target, settings, error);
    if (has_source)
        adopt_from(&adoption, source);
    else
        adopt_without_source(&adoption, absence.message);
    passive_tidy(&adoption.target);
    carrier_run(&adoption.target, "COMMIT");
    PQfinish(source);
    return carrier_free(&adoption.target) || error_prefix(error, "could not make the target passive");
}

bool adopt_objects_once(PGconn *target, const ApplySettings *settings, Error *error)
{
    char *state = NULL;
    if (!held_install(target, error) ||
        !pg_query_value(target,
                        "SELECT state FROM placer.held WHERE apply = $1 AND kind = 'source' AND name = " STARTED,
                        PG_PARAMETERS(settings->id.text), &state, error))
        return false;
    const bool is_due = !state || (text_equal(state, NO_SOURCE) && settings->source);
    free(state);
    return !is_due || adopt_objects(target, settings, true, error);
}
