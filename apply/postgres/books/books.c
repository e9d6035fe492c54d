#include "apply/postgres/books/books.h"

#include "apply/postgres/books/not_carried.h"
#include "apply/postgres/books/seal.h"
#include "apply/postgres/books/tags.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/home/home.h"
#include "common/json/document.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

enum {
    ACQUIRE_WAIT_MS = 10 * 1000,
    HOLD_WAIT_MS = 10 * 60 * 1000, /* a worker lets go only between transactions */
    ACQUIRE_POLL_MS = 20,
};

/* The first half of every advisory lock that placer takes: "plcr". */
#define LOCK_CLASS "1886151538"
#define WRITER_LOCK LOCK_CLASS ", hashtext($1) | 3"
#define LANE_LOCK LOCK_CLASS ", (hashtext($1) | 3) - 1"

#define SQL_SEAL_FIRST SQL_SEAL_IF_ALLOWED("")

/* No foreign keys: they would not fire in a replica session. The seal is there before the first row. */
static const char SCHEMA[] =
    "CREATE SCHEMA IF NOT EXISTS placer;" SQL_SEAL_FIRST
    "COMMENT ON SCHEMA placer IS 'Bookkeeping of placer apply. `placer remove` takes it away.';"
    "CREATE TABLE placer.format (version integer NOT NULL);"
    "INSERT INTO placer.format VALUES (1);"
    "CREATE TABLE placer.identity (tag text NOT NULL, lineage text NOT NULL, timeline bigint NOT NULL);"
    "CREATE TABLE placer.apply (apply text PRIMARY KEY, system_id numeric NOT NULL, database text NOT NULL,"
    " source_tag text, upstream jsonb NOT NULL DEFAULT '[]', source_is_target boolean NOT NULL DEFAULT false,"
    " started_at timestamptz NOT NULL DEFAULT now(), flushed_at timestamptz);"
    "CREATE TABLE placer.progress (apply text, ahead_from pg_lsn DEFAULT '0/0', scn pg_lsn NOT NULL,"
    " timeline bigint NOT NULL, commit_time timestamptz, tag text NOT NULL DEFAULT '',"
    " PRIMARY KEY (apply, ahead_from)) WITH (fillfactor = 10);"
    "CREATE TABLE placer.snapshot (apply text, source_oid oid, source_schema text, source_table text,"
    " system_id numeric NOT NULL, timeline bigint NOT NULL,"
    " xids pg_snapshot, bound pg_lsn NOT NULL, taken_at timestamptz NOT NULL DEFAULT now(),"
    " rows_only boolean DEFAULT false, PRIMARY KEY (apply, source_oid, rows_only));"
    "CREATE TABLE placer.not_carried (apply text NOT NULL, object text NOT NULL, reason text NOT NULL, remedy text,"
    " noted_at timestamptz NOT NULL DEFAULT now(), source_oid oid, part text, postponed bool NOT NULL DEFAULT false);"
    "CREATE INDEX ON placer.not_carried (source_oid);"
    "CREATE TABLE placer.load_step (apply text, step text, undo text, number bigint GENERATED ALWAYS AS IDENTITY,"
    " PRIMARY KEY (apply, step));"
    "CREATE UNIQUE INDEX ON placer.not_carried (apply, md5(object));"
    "CREATE TABLE placer.conflict (apply text NOT NULL, resolved_at timestamptz NOT NULL DEFAULT clock_timestamp(),"
    " commit_scn pg_lsn NOT NULL, xid bigint NOT NULL, schema_name text NOT NULL, table_name text NOT NULL,"
    " operation text NOT NULL, kind text NOT NULL, resolver text NOT NULL, outcome text NOT NULL,"
    " old_row jsonb, new_row jsonb, target_row jsonb);"
    "CREATE INDEX ON placer.conflict (apply, resolved_at);"
    "CREATE TABLE placer.conflict_count (apply text, schema_name text, table_name text, kind text, resolver text,"
    " total bigint NOT NULL, PRIMARY KEY (apply, schema_name, table_name, kind, resolver));"
    "CREATE TABLE placer.error (apply text, id bigint GENERATED ALWAYS AS IDENTITY, commit_scn pg_lsn NOT NULL,"
    " xid bigint NOT NULL, commit_time timestamptz, changes bigint NOT NULL DEFAULT 0, state text NOT NULL,"
    " message text NOT NULL, hint text, attempts integer NOT NULL DEFAULT 1,"
    " failed_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (apply, id), UNIQUE (apply, commit_scn));"
    "CREATE TABLE placer.error_data (apply text, id bigint, part bigint, bytes bytea NOT NULL,"
    " PRIMARY KEY (apply, id, part));"
    "CREATE TABLE placer.origin_time (xid bigint PRIMARY KEY, apply text NOT NULL, commit_time timestamptz NOT NULL,"
    " noted_at timestamptz NOT NULL);"
    "CREATE TABLE placer.restore_point (apply text, scn pg_lsn, commit_time timestamptz, target_lsn pg_lsn NOT NULL,"
    " target_time timestamptz NOT NULL DEFAULT clock_timestamp(), PRIMARY KEY (apply, scn));";

/* What the books of the first release lack. An earlier release passes over it, so the format is the same. */
static const char ADDITIONS[] =
    "DO $$ DECLARE keeper regrole := relowner FROM pg_class WHERE oid = 'placer.progress'::regclass; BEGIN"
    " IF to_regclass('placer.writer') IS NOT NULL THEN RETURN; END IF;"
    " SET LOCAL lock_timeout = '5s';"
    " ALTER TABLE placer.apply ADD COLUMN IF NOT EXISTS rules bytea,"
    "  ADD is_listed bool NOT NULL DEFAULT false, ADD has_echoed bool NOT NULL DEFAULT false,"
    "  ADD ended bool NOT NULL DEFAULT false;"
    " CREATE TABLE placer.writer (apply text, source_oid oid, relation regclass, source_name text,"
    "  has_rows bool NOT NULL, columns text[], marks jsonb, PRIMARY KEY (apply, source_oid, relation));"
    " CREATE INDEX ON placer.writer (relation);"
    " CREATE TABLE placer.sequence (apply text, sequence regclass, last_value bigint NOT NULL, scn pg_lsn NOT NULL,"
    "  PRIMARY KEY (apply, sequence));"
    " CREATE TABLE placer.reloaded (apply text, source_oid oid, copy regclass, after_scn pg_lsn,"
    "  PRIMARY KEY (apply, source_oid));"
    " EXECUTE format('ALTER TABLE placer.sequence OWNER TO %1$s; ALTER TABLE placer.reloaded OWNER TO %1$s;"
    "  ALTER TABLE placer.writer OWNER TO %1$s', keeper);"
    " SET LOCAL lock_timeout = 0; END $$";

/* Keepalives do not end a session whose last answer went unacknowledged, and it would keep the next one out for a
 * quarter of an hour. Only for sessions that hold the apply's locks: others may be slow to read a long answer. */
static const char LIMIT_SILENCE[] = "SET tcp_user_timeout = '60s'";

static const char *const TABLES_BY_APPLY[] = {
    "progress",    "snapshot",      "not_carried", "conflict", "conflict_count", "error",  "error_data",
    "origin_time", "restore_point", "load_step",   "sequence", "reloaded",       "writer", "apply",
};

/* A session whose worker has died keeps its locks until the server notices. Some platforms refuse this setting. */
static void watch_for_loss(PGconn *target)
{
    PQclear(PQexec(target, "SET client_connection_check_interval = '1s'"));
}

bool target_act_as_replica(PGconn *target, Error *error)
{
    /* A role that may not set it can have been given it, by ALTER ROLE. */
    char *role;
    const bool is_replica = pg_query_value(target, "SHOW session_replication_role", PG_NO_PARAMETERS, &role, error) &&
                            (text_equal(role, "replica") ||
                             pg_run(target, "SET session_replication_role = replica", PG_NO_PARAMETERS, error));
    free(role);
    if (is_replica)
        return true;
    if (error->kind != ERROR_TRANSIENT) {
        Buffer grant = {0};
        sql_format(&grant, "GRANT SET ON PARAMETER session_replication_role TO %I;", PQuser(target));
        error_hint(error,
                   "Apply must keep the target's triggers from firing again. Connect as a superuser or, from "
                   "PostgreSQL 15, run: %s",
                   buffer_text(&grant));
        buffer_free(&grant);
    }
    return error_prefix(error, "cannot write to the target as a replica");
}

/* pg_temp goes last, or a temporary table could stand in for a type. An application_name in `target` stays. */
static const char SESSION_SETTINGS[] =
    "SELECT set_config('row_security', 'off', false), set_config('default_transaction_read_only', 'off', false),"
    " set_config('search_path', 'pg_catalog, pg_temp', false), CASE current_setting('application_name')"
    "  WHEN 'placer' THEN set_config('application_name', 'placer apply ' || $1, false) END";

bool target_connect(const ApplySettings *settings, PGconn **target, Error *error)
{
    if (pg_connect(settings->target, "target", target, error) && target_act_as_replica(*target, error) &&
        pg_run(*target, SESSION_SETTINGS, PG_PARAMETERS(settings->id.text), error)) {
        watch_for_loss(*target);
        return true;
    }
    PQfinish(*target);
    *target = NULL;
    return false;
}

bool books_exist(PGconn *target, bool *exist, Error *error)
{
    BooksOwner owner;
    if (!tags_find_owner(target, &owner, error))
        return false;
    *exist = owner == BOOKS_GENUINE;
    if (owner == BOOKS_FOREIGN)
        return error_set(error, ERROR_FAILED, "Rename or drop that schema. placer keeps its own tables there.",
                         "the target has a schema \"placer\" that no apply made");
    if (!*exist)
        return true;
    char *version;
    if (!pg_query_value(target, "SELECT max(version) FROM placer.format", PG_NO_PARAMETERS, &version, error))
        return error_prefix(error, "could not read schema \"placer\" on the target");
    const int64_t found = version ? strtoll(version, NULL, 10) : 0;
    free(version);
    return found <= BOOKS_FORMAT_VERSION ||
           format_too_new(error, "schema \"placer\" on the target", found, BOOKS_FORMAT_VERSION);
}

/* Runs work in the caller's transaction or in one of its own, while no other apply makes or drops the schema. */
typedef bool SchemaWork(PGconn *target, const void *context, Error *error);

static bool with_schema_locked(PGconn *target, SchemaWork *work, const void *context, Error *error)
{
    const bool own = PQtransactionStatus(target) == PQTRANS_IDLE;
    const bool done = (!own || pg_run(target, "BEGIN", PG_NO_PARAMETERS, error)) &&
                      pg_run(target, "SELECT pg_advisory_xact_lock(" LOCK_CLASS ", 0)", PG_NO_PARAMETERS, error) &&
                      work(target, context, error) && (!own || pg_run(target, "COMMIT", PG_NO_PARAMETERS, error));
    if (!done && own)
        PQclear(PQexec(target, "ROLLBACK"));
    return done;
}

static bool complete(PGconn *target, Error *error)
{
    if (pg_run(target, ADDITIONS, PG_NO_PARAMETERS, error) && books_seal(target, error))
        return true;
    if (error->kind != ERROR_TRANSIENT)
        error_hint(error, "Connect to the target as the role that owns that schema, or as a superuser.");
    return error_prefix(error, "could not bring schema \"placer\" on the target up to date");
}

static bool create_if_missing(PGconn *target, const void *context, Error *error)
{
    (void)context;
    bool exist;
    if (!books_exist(target, &exist, error))
        return false;
    if (!exist && !pg_run(target, SCHEMA, PG_NO_PARAMETERS, error))
        return error_prefix(error, "could not create schema \"placer\" on the target");
    return complete(target, error);
}

static bool complete_if_there(PGconn *target, const void *context, Error *error)
{
    (void)context;
    bool exist;
    return books_exist(target, &exist, error) && (!exist || complete(target, error));
}

static bool delete_records(PGconn *target, const char *apply, bool starts_anew, Error *error)
{
    bool deleted = true;
    for (size_t at = 0; deleted && at < LENGTH_OF(TABLES_BY_APPLY); at++) {
        const bool keeps_some = starts_anew && text_equal(TABLES_BY_APPLY[at], "not_carried");
        char *sql = string_format("DELETE FROM placer.%s WHERE apply = $1 AND NOT %s", TABLES_BY_APPLY[at],
                                  keeps_some ? SQL_NOTE_OUTLIVES_RELOAD : "false");
        deleted = pg_run(target, sql, PG_PARAMETERS(apply), error);
        free(sql);
    }
    return deleted;
}

typedef struct {
    PGconn *source;
    const ApplySettings *settings;
    const Position *position;
} Start;

static bool enter_apply(PGconn *target, const void *context, Error *error)
{
    const Start *start = context;
    const char *apply = start->settings->id.text;
    return create_if_missing(target, NULL, error) && delete_records(target, apply, true, error) &&
           pg_run(target, "INSERT INTO placer.apply (apply, system_id, database) VALUES ($1, $2, $3)",
                  PG_PARAMETERS(apply, pg_number(start->position->system_id).text, start->settings->database), error) &&
           pg_run(target, "INSERT INTO placer.progress (apply, scn, timeline) VALUES ($1, $2, $3)",
                  PG_PARAMETERS(apply, scn_text(start->position->scn).text, pg_number(start->position->timeline).text),
                  error) &&
           tags_settle(target, start->source, start->settings, error);
}

bool books_start(PGconn *target, PGconn *source, const ApplySettings *settings, const Position *start, Error *error)
{
    return with_schema_locked(target, enter_apply, &(Start){source, settings, start}, error);
}

static bool remove_apply(PGconn *target, const void *apply, Error *error)
{
    bool exist;
    if (!books_exist(target, &exist, error))
        return false;
    if (!exist)
        return true;
    char *other;
    if (!delete_records(target, apply, false, error) ||
        !pg_query_value(target, "SELECT apply FROM placer.apply LIMIT 1", PG_NO_PARAMETERS, &other, error))
        return false;
    const bool last = other == NULL;
    free(other);
    /* Without CASCADE, so that whatever else was put in the schema stays. */
    return !last || pg_run(target,
                           "DROP TABLE placer.format, placer.identity, placer.apply, placer.progress, placer.snapshot,"
                           " placer.not_carried, placer.conflict, placer.conflict_count, placer.error,"
                           " placer.error_data, placer.origin_time, placer.restore_point, placer.load_step,"
                           " placer.sequence, placer.reloaded, placer.writer;" SQL_DROP_SEAL
                           "DO $$ BEGIN DROP SCHEMA placer; EXCEPTION WHEN dependent_objects_still_exist THEN END $$",
                           PG_NO_PARAMETERS, error);
}

bool books_remove(PGconn *target, const char *apply, Error *error)
{
    return with_schema_locked(target, remove_apply, apply, error);
}

bool books_progress(PGconn *target, const char *apply, Progress *progress, Error *error)
{
    *progress = (Progress){0};
    bool exist;
    if (!books_exist(target, &exist, error))
        return false;
    if (!exist)
        return true;
    PGresult *result =
        pg_query(target,
                 "SELECT system_id, timeline, scn, (extract(epoch FROM commit_time) * 1000000)::bigint,"
                 " (SELECT count(*) FROM placer.error WHERE apply = $1),"
                 " (SELECT sum(total) FROM placer.conflict_count WHERE apply = $1)"
                 " FROM placer.apply JOIN placer.progress USING (apply) WHERE apply = $1 AND ahead_from = '0/0'",
                 PG_PARAMETERS(apply), error);
    if (!result)
        return false;
    if (PQntuples(result) == 1)
        *progress = (Progress){
            .exists = true,
            .position = {pg_u64(result, 0, 0), (uint32_t)pg_int(result, 0, 1), pg_scn(result, 0, 2)},
            .commit_time = pg_int(result, 0, 3),
            .errors = pg_int(result, 0, 4),
            .conflicts = pg_int(result, 0, 5),
        };
    PQclear(result);
    return true;
}

bool books_expect_entry(PGconn *target, const ApplySettings *settings, Progress *progress, Error *error)
{
    if (!books_progress(target, settings->id.text, progress, error))
        return false;
    if (progress->exists)
        return true;
    error_set(error, ERROR_FAILED, NULL, "the target has no record of apply \"%s\"", settings->name);
    return error_hint(error, "Check `target`. If it is right, run \"placer instantiate %s\".", settings->name);
}

/* A lane of a worker that was killed may still be committing. */
static bool wait_for_lanes(PGconn *target, const char *apply, Error *error)
{
    return pg_run(target, "SELECT pg_advisory_xact_lock(" LANE_LOCK ")", PG_PARAMETERS(apply), error);
}

bool books_join(PGconn *target, const char *apply, Error *error)
{
    return pg_run(target, LIMIT_SILENCE, PG_NO_PARAMETERS, error) &&
           pg_run(target, "SELECT pg_advisory_lock_shared(" LANE_LOCK ")", PG_PARAMETERS(apply), error);
}

static bool acquire_within(PGconn *target, const char *apply, int64_t wait_ms, Error *error)
{
    const int64_t deadline = clock_ms() + wait_ms;
    for (;;) {
        char *taken;
        if (!pg_query_value(target, "SELECT pg_try_advisory_lock(" WRITER_LOCK ")", PG_PARAMETERS(apply), &taken,
                            error))
            return false;
        const bool acquired = text_equal(taken, "t");
        free(taken);
        if (acquired)
            return pg_run(target, LIMIT_SILENCE, PG_NO_PARAMETERS, error) && wait_for_lanes(target, apply, error) &&
                   with_schema_locked(target, complete_if_there, NULL, error);
        if (clock_ms() >= deadline || !signals_sleep(ACQUIRE_POLL_MS))
            return error_set(error, ERROR_TRANSIENT,
                             "Stop the other copy of this home. If none runs, end its session on the target: it holds "
                             "an advisory lock of class " LOCK_CLASS " in pg_locks.",
                             "another session on the target is writing for this apply");
    }
}

bool books_acquire(PGconn *target, const char *apply, Error *error)
{
    return acquire_within(target, apply, ACQUIRE_WAIT_MS, error);
}

bool books_hold(PGconn *target, const ApplySettings *settings, File *hold, Error *error)
{
    return home_lock(settings->home, path_format("hold.%s", settings->name).text, HOME_LOCK_WAIT_MS, hold, error) &&
           acquire_within(target, settings->id.text, HOLD_WAIT_MS, error);
}

bool books_are_held(const ApplySettings *settings)
{
    return home_is_locked(settings->home, path_format("hold.%s", settings->name).text);
}
