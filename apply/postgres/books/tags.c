#include "apply/postgres/books/tags.h"

#include "common/pg/attempt.h"
#include "common/pg/own_objects.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <inttypes.h>
#include <stdlib.h>

#define TAG_PREFIX "placer:"

/* The queries below follow "WITH s AS (...)", one row that describes the server: its lineage, its timeline, and when it
 * started. Where the server will not tell, the system id or the timeline is 0, and may be any. */
#define MAY_BE_OF_LINEAGE(other) \
    "(" other " = s.lineage OR split_part(" other ", '/', 2) = split_part(s.lineage, '/', 2)" \
    " AND '0' IN (split_part(" other ", '/', 1), split_part(s.lineage, '/', 1)))"
/* Books that name another timeline than the server's came with a clone. */
#define IS_OWN_IDENTITY MAY_BE_OF_LINEAGE("i.lineage") " AND (i.timeline = s.timeline OR 0 IN (i.timeline, s.timeline))"

/* A source that is no apply's target has nothing upstream of itself. */
static const char LONE_SOURCE[] = "SELECT jsonb_build_array(to_jsonb(s) || jsonb_build_object('tag',"
                                  " coalesce($1, '" TAG_PREFIX "' || lineage))) FROM s";

/* The first of each apply's list is its own source, whose present timeline is in its position. */
static const char FED_SOURCE[] =
    "SELECT jsonb_build_array(to_jsonb(s) || jsonb_build_object('tag', coalesce($1, i.tag, '" TAG_PREFIX
    "' || s.lineage))) || (SELECT coalesce(jsonb_agg(DISTINCT u || CASE WHEN n = 1 AND p.timeline > 0"
    "  THEN jsonb_build_object('timeline', p.timeline) ELSE '{}' END), '[]')"
    "  FROM placer.apply a JOIN placer.progress p USING (apply), jsonb_array_elements(upstream) WITH ORDINALITY e(u, n)"
    "  WHERE ahead_from = '0/0' AND i.tag IS NOT NULL)"
    " FROM s LEFT JOIN placer.identity i ON " IS_OWN_IDENTITY;

#define IS_KIN MAY_BE_OF_LINEAGE("(u ->> 'lineage')")

/* $1 is the list of databases upstream, the source first. The target is one of them, in a loop, if it is the same
 * running server, or the only one on its timeline. */
static const char CHOOSE_TAG[] =
    ", kin AS (SELECT u ->> 'tag' AS tag, u ->> 'tag' = $1::jsonb -> 0 ->> 'tag' AS is_source,"
    "  (u ->> 'timeline')::bigint = nullif(timeline, 0) AS same_timeline, u ->> 'started' = started AS same_server"
    "  FROM s, jsonb_array_elements($1::jsonb) u WHERE " IS_KIN "),"
    " found AS (SELECT coalesce($2,"
    "  (SELECT min(tag) FROM kin WHERE same_server),"
    "  (SELECT min(tag) FROM placer.identity i JOIN s ON " IS_OWN_IDENTITY
    "   WHERE tag NOT IN (SELECT tag FROM kin WHERE is_source)),"
    "  (SELECT min(tag) FROM kin WHERE same_timeline HAVING count(DISTINCT tag) = 1 AND NOT bool_or(is_source))) AS "
    "tag)"
    " SELECT coalesce(tag, '" TAG_PREFIX "' || lineage || CASE WHEN EXISTS (SELECT FROM kin) OR lineage LIKE '0/%'"
    "  THEN '/' || left(gen_random_uuid()::text, 8) ELSE '' END), CASE WHEN tag IS NULL"
    "  THEN (SELECT min(tag) FROM kin WHERE same_timeline IS NOT FALSE AND NOT is_source) END FROM s, found";

/* Runs one of those queries. NULL on failure. */
static PGresult *query_with_server(PGconn *connection, const char *query, PgParameters parameters, Error *error)
{
    char *system_id = NULL;
    char *timeline = NULL;
    char *started = NULL;
    const bool asked =
        pg_attempt_value(connection, "SELECT system_identifier FROM pg_control_system()", &system_id, error) &&
        (!system_id ||
         pg_attempt_value(connection, "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint",
                          &timeline, error)) &&
        pg_attempt_value(connection, "SELECT pg_postmaster_start_time()", &started, error);
    Buffer sql = {0};
    sql_format(&sql,
               "WITH s AS (SELECT %L || '/' || oid AS lineage, %L::bigint AS timeline, %L::text AS started"
               " FROM pg_database WHERE datname = current_database()) %s",
               system_id ? system_id : "0", timeline ? timeline : "0", started, query);
    PGresult *result = asked ? pg_query(connection, buffer_text(&sql), parameters, error) : NULL;
    buffer_free(&sql);
    free(system_id);
    free(timeline);
    free(started);
    return result;
}

static bool run_with_server(PGconn *connection, const char *query, PgParameters parameters, Error *error)
{
    PGresult *result = query_with_server(connection, query, parameters, error);
    const bool ran = result != NULL;
    PQclear(result);
    return ran;
}

/* Null if only the owner's grants can tell. The DDL trigger shares the schema, and may have been there first. */
static const char BOOKS_ARE_GENUINE[] =
    "SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'progress')"
    " AND (rolsuper OR r.rolname = current_user AND current_setting('session_replication_role') = 'replica'"
    "  OR EXISTS (SELECT FROM " SQL_OWN_OBJECTS " own JOIN pg_proc p ON (p.tableoid, p.oid) = (own.catalog, own.oid)"
    "   WHERE proowner = r.oid) OR NULL)"
    " FROM pg_namespace n JOIN pg_roles r ON r.oid = nspowner WHERE nspname = 'placer'"
    " AND NOT (rolsuper AND ARRAY(SELECT relname FROM pg_class WHERE relnamespace = n.oid) = '{ddl}')";

static const char OWNER_MAY_APPLY[] = "SELECT has_parameter_privilege(nspowner, 'session_replication_role', 'SET')"
                                      " FROM pg_namespace WHERE nspname = 'placer'";

bool tags_find_owner(PGconn *connection, BooksOwner *owner, Error *error)
{
    PGresult *result = pg_query(connection, BOOKS_ARE_GENUINE, PG_NO_PARAMETERS, error);
    if (!result)
        return false;
    *owner = PQntuples(result) == 0 ? BOOKS_MISSING : pg_bool(result, 0, 0) ? BOOKS_GENUINE : BOOKS_FOREIGN;
    const bool is_open = *owner == BOOKS_FOREIGN && PQgetisnull(result, 0, 0);
    PQclear(result);
    char *granted = NULL;
    const bool asked = !is_open || pg_attempt_value(connection, OWNER_MAY_APPLY, &granted, error);
    if (text_equal(granted, "t"))
        *owner = BOOKS_GENUINE;
    free(granted);
    return asked;
}

/* A tag that an operator chose gets the prefix too. The caller frees it. */
static char *chosen_tag(const char *setting)
{
    return setting ? string_format("%s%s", text_starts_with(setting, TAG_PREFIX) ? "" : TAG_PREFIX, setting) : NULL;
}

static bool list_upstream(PGconn *source, const ApplySettings *settings, bool *is_target, char **upstream, Error *error)
{
    BooksOwner owner;
    if (!tags_find_owner(source, &owner, error))
        return false;
    *is_target = owner == BOOKS_GENUINE;
    char *tag = chosen_tag(settings->source_tag);
    PGresult *result = query_with_server(source, *is_target ? FED_SOURCE : LONE_SOURCE, PG_PARAMETERS(tag), error);
    const bool listed = result != NULL;
    *upstream = listed ? string_copy(PQgetvalue(result, 0, 0)) : NULL;
    PQclear(result);
    free(tag);
    if (!listed && *is_target && error->kind != ERROR_TRANSIENT)
        error_hint(error, "The source is itself a target. Let role \"%s\" read the tables of its schema placer.",
                   PQuser(source));
    return listed || error_prefix(error, "could not read the source's tag");
}

static bool store_target_tag(PGconn *target, const ApplySettings *settings, const char *upstream, Error *error)
{
    char *chosen = chosen_tag(settings->target_tag);
    PGresult *result = query_with_server(target, CHOOSE_TAG, PG_PARAMETERS(upstream, chosen), error);
    free(chosen);
    if (!result)
        return false;
    const char *twin = pg_text(result, 0, 1);
    bool stored = false;
    if (twin) {
        error_set(error, ERROR_CONFIG, NULL, "cannot tell whether the target is database \"%s\" or a clone of it",
                  twin);
        error_hint(error,
                   "If it is that database, set target_tag = %s. If it is a clone, set target_tag to a new name.",
                   twin);
    } else {
        stored = pg_run(target, "DELETE FROM placer.identity", PG_NO_PARAMETERS, error) &&
                 run_with_server(target, "INSERT INTO placer.identity SELECT $1, lineage, timeline FROM s",
                                 PG_PARAMETERS(PQgetvalue(result, 0, 0)), error);
    }
    PQclear(result);
    return stored;
}

bool tags_settle(PGconn *target, PGconn *source, const ApplySettings *settings, Error *error)
{
    bool is_target = false;
    char *listed = NULL;
    if (source && !list_upstream(source, settings, &is_target, &listed, error))
        return false;
    const char *upstream = listed ? listed : "[]";
    const bool settled = store_target_tag(target, settings, upstream, error) &&
                         pg_run(target,
                                "UPDATE placer.apply SET upstream = $2, source_tag = $2::jsonb -> 0 ->> 'tag',"
                                " source_is_target = $3 WHERE apply = $1",
                                PG_PARAMETERS(settings->id.text, upstream, is_target ? "t" : "f"), error);
    free(listed);
    return settled;
}

static char *tag_in_force(const char *setting, const char *stored)
{
    return setting ? chosen_tag(setting) : stored ? string_copy(stored) : NULL;
}

bool tags_load(PGconn *target, const ApplySettings *settings, Tags *tags, Error *error)
{
    *tags = (Tags){0};
    if (!run_with_server(target,
                         "UPDATE placer.identity i SET lineage = s.lineage, timeline = s.timeline FROM s"
                         " WHERE (i.lineage, i.timeline) <> (s.lineage, s.timeline)",
                         PG_NO_PARAMETERS, error))
        return false;
    PGresult *result = pg_query(target,
                                "SELECT min(source_tag), bool_or(source_is_target), (SELECT min(tag) FROM"
                                " placer.identity) FROM placer.apply WHERE apply = $1",
                                PG_PARAMETERS(settings->id.text), error);
    if (!result)
        return false;
    tags->source = tag_in_force(settings->source_tag, pg_text(result, 0, 0));
    tags->source_is_target = pg_bool(result, 0, 1);
    tags->target = tag_in_force(settings->target_tag, pg_text(result, 0, 2));
    PQclear(result);
    return true;
}

bool tags_read_target(PGconn *target, const ApplySettings *settings, char **tag, Error *error)
{
    *tag = chosen_tag(settings->target_tag);
    return *tag ||
           pg_query_value(target, "SELECT coalesce(min(tag), '') FROM placer.identity", PG_NO_PARAMETERS, tag, error);
}

void tags_free(Tags *tags)
{
    free(tags->source);
    free(tags->target);
    *tags = (Tags){0};
}

const char *tags_origin(Tags *tags, const Transaction *transaction)
{
    if (transaction->tag[0] && text_starts_with(transaction->tag, TAG_PREFIX))
        return transaction->tag;
    if (!tags->source && transaction->database_oid)
        tags->source = string_format(TAG_PREFIX "%" PRId64 "/%" PRIu32, (int64_t)transaction->system_id,
                                     transaction->database_oid);
    return tags->source ? tags->source : "";
}

bool tags_prove(Tags *tags, PGconn *target, const ApplySettings *settings, Error *error)
{
    if (tags->source_is_target)
        return true;
    BooksOwner owner = BOOKS_MISSING;
    PGconn *source = NULL;
    const bool asked = !settings->source || (pg_connect(settings->source, "source", &source, error) &&
                                             tags_find_owner(source, &owner, error));
    PQfinish(source);
    if (!asked)
        return error_prefix(error, "could not check the first tag that came back from the source");
    if (owner != BOOKS_GENUINE)
        return error_set(error, ERROR_FAILED,
                         "In a loop, set `source` so that apply can check who owns schema placer there. If a user made "
                         "that schema, drop it, and set target_tag to a new name to apply what it hid.",
                         "a transaction claims to come from the target, but no apply is known to write to the source");
    tags->source_is_target = true;
    return pg_run(target, "UPDATE placer.apply SET source_is_target = true WHERE apply = $1",
                  PG_PARAMETERS(settings->id.text), error);
}
