#include "apply/postgres/held/held.h"

#include "apply/ddl/code_check.h"
#include "apply/ddl/code_path.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/seal.h"
#include "common/base/crc32c.h"
#include "common/base/embed.h"
#include "common/base/log.h"
#include "common/pg/own_objects.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

EMBED_TEXT(HELD_HOLD_SQL, "apply/postgres/held/hold.sql");
EMBED_TEXT(HELD_REMAKE_SQL, "apply/postgres/held/remake.sql");
EMBED_TEXT(HELD_RELEASE_SQL, "apply/postgres/held/release.sql");

/* Capture knows these objects as placer's by their owner. */
static const char CREATE_TABLE[] =
    "SELECT set_config('role', pg_get_userbyid(relowner), true) FROM pg_class"
    " WHERE oid = 'placer.progress'::regclass AND pg_get_userbyid(relowner) <> current_user;"
    "SET LOCAL check_function_bodies = off;"
    "CREATE TABLE IF NOT EXISTS placer.held (apply text NOT NULL, kind text NOT NULL, relation regclass,"
    " domain regtype, name text NOT NULL, state text);"
    "CREATE INDEX IF NOT EXISTS held_relation ON placer.held (relation);";

#define DROP_ROUTINES(condition) \
    "DO $$ BEGIN EXECUTE coalesce((SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc" \
    " WHERE pronamespace = 'placer'::regnamespace AND starts_with(proname, '" HELD_PREFIX "') AND " condition \
    "), ''); END $$;"

/* Triggers depend on theirs, which are replaced in place. */
static const char DROP_OLD_ROUTINES[] = DROP_ROUTINES("prorettype <> 'trigger'::regtype");
static const char DROP_ALL[] = DROP_ROUTINES("true") "DROP TABLE placer.held";

/* It is kept as the comment of the table's index. */
static ShortText routines_version(void)
{
    const char *const files[] = {HELD_HOLD_SQL, HELD_REMAKE_SQL, HELD_RELEASE_SQL};
    uint32_t checksum = 0;
    for (size_t at = 0; at < LENGTH_OF(files); at++)
        checksum = crc32c(checksum, files[at], strlen(files[at]));
    return pg_number(checksum);
}

static bool is_installed(PGconn *target, bool *installed, Error *error)
{
    char *version = NULL;
    const bool asked = pg_query_value(target, "SELECT obj_description(to_regclass('placer.held_relation'), 'pg_class')",
                                      PG_NO_PARAMETERS, &version, error);
    *installed = text_equal(version, routines_version().text);
    free(version);
    return asked;
}

static bool create_routines(PGconn *target, Error *error)
{
    Buffer sql = {0};
    sql_format(&sql, "%s%s%s%s%s COMMENT ON INDEX placer.held_relation IS %L; RESET ROLE", CREATE_TABLE,
               DROP_OLD_ROUTINES, HELD_HOLD_SQL, HELD_REMAKE_SQL, HELD_RELEASE_SQL, routines_version().text);
    const bool created = pg_run(target, buffer_text(&sql), PG_NO_PARAMETERS, error);
    buffer_free(&sql);
    return created;
}

bool held_install(PGconn *target, Error *error)
{
    bool installed;
    if (!is_installed(target, &installed, error))
        return false;
    /* Another apply may be doing the same. */
    if (installed || (pg_run(target, "BEGIN; SELECT FROM placer.format FOR UPDATE", PG_NO_PARAMETERS, error) &&
                      is_installed(target, &installed, error) &&
                      (installed || (create_routines(target, error) && books_seal(target, error))) &&
                      pg_run(target, "COMMIT", PG_NO_PARAMETERS, error)))
        return true;
    PQclear(PQexec(target, "ROLLBACK"));
    if (error->kind != ERROR_TRANSIENT)
        error_hint(error, "Connect to the target as the role that owns that schema, or as a superuser.");
    return error_prefix(error, "could not add to schema \"placer\" on the target");
}

bool held_list(PGconn *target, const ApplySettings *settings, json_t *objects, Error *error)
{
    PGresult *result = held_install(target, error) ? pg_query(target, "SELECT object FROM placer.held_list($1)",
                                                              PG_PARAMETERS(settings->id.text), error)
                                                   : NULL;
    const bool listed = result != NULL;
    for (int row = 0; row < PQntuples(result); row++)
        json_array_append_new(objects, tree_string(pg_text(result, row, 0)));
    PQclear(result);
    return listed;
}

bool held_begin(PGconn *target, const ApplySettings *settings, Error *error)
{
    return held_install(target, error) &&
           pg_run(target, "BEGIN; SET LOCAL synchronous_commit = on; SET LOCAL check_function_bodies = off",
                  PG_NO_PARAMETERS, error) &&
           pg_run(target,
                  "UPDATE placer.progress p SET tag = coalesce(a.source_tag, '') FROM placer.apply a"
                  " WHERE a.apply = $1 AND p.apply = $1 AND p.ahead_from = '0/0'",
                  PG_PARAMETERS(settings->id.text), error);
}

static bool take_outcome(const json_t *outcome, Release release, json_t *differences, Error *error)
{
    const char *object = tree_text_or_empty(outcome, "object");
    const char *reason = tree_text_or_empty(outcome, "reason");
    const bool failed = text_equal(tree_text(outcome, "outcome"), "failed");
    if (failed && !release.may_leave)
        return error_set(error, ERROR_FAILED,
                         release.source ? "Nothing has changed. Mend the cause on the target, and run the command "
                                          "again. --force leaves that object as it is."
                                        : "Nothing has changed. Mend the cause on the target, and run the command "
                                          "again. --local leaves the target as it is.",
                         "could not restore %s on the target: %s", object, reason);
    char *text = string_format("%s%s", failed ? "it is still held back: " : "", reason);
    json_array_append_new(differences,
                          json_pack("{so so}", "object", tree_string(object), "reason", tree_string(text)));
    free(text);
    return true;
}

/* Validating a check and computing a column run the table's code with this role's rights. */
static bool check_code(PGconn *target, const ApplySettings *settings, Error *error)
{
    PGresult *held = pg_query(
        target,
        "SELECT nspname, coalesce(relname, typname) FROM placer.held h LEFT JOIN pg_class c ON c.oid = h.relation"
        " LEFT JOIN pg_type t ON t.oid = h.domain JOIN pg_namespace n ON n.oid = coalesce(relnamespace, typnamespace)"
        " WHERE h.apply = $1 AND h.kind IN ('checks', 'columns', 'view', 'jobs')",
        PG_PARAMETERS(settings->id.text), error);
    json_t *roots = json_array();
    for (int row = 0; row < PQntuples(held); row++)
        code_add_name(roots, pg_text(held, row, 0), pg_text(held, row, 1), false);
    CodeChecker checker = {.connection = target, .trusted_roles = settings->trusted_roles};
    const bool checked =
        held && (json_array_size(roots) == 0 || code_check(&checker, roots, CODE_FOR_ALTERING, NULL, error));
    json_decref(roots);
    PQclear(held);
    return checked;
}

bool held_release(PGconn *target, const ApplySettings *settings, Release release, json_t *differences, Error *error)
{
    Buffer path = {0};
    code_path_add_always(&path, settings->trusted_roles);
    json_t *outcomes = NULL;
    bool released = check_code(target, settings, error) &&
                    pg_run(target, buffer_text(&path), PG_NO_PARAMETERS, error) &&
                    pg_query_rows(target, "SELECT * FROM placer.held_release($1, $2)",
                                  PG_PARAMETERS(settings->id.text, release.source), &outcomes, error) &&
                    pg_run(target, "SET search_path = pg_catalog, pg_temp", PG_NO_PARAMETERS, error);
    for (size_t at = 0; released && at < json_array_size(outcomes); at++)
        released = take_outcome(json_array_get(outcomes, at), release, differences, error);
    json_decref(outcomes);
    buffer_free(&path);
    return released;
}

static bool drop_if_last(PGconn *target, const ApplySettings *settings, Error *error)
{
    char *other = NULL;
    const bool done = pg_query_value(target, "SELECT apply FROM placer.apply WHERE apply <> $1 LIMIT 1",
                                     PG_PARAMETERS(settings->id.text), &other, error) &&
                      (other || pg_run(target, DROP_ALL, PG_NO_PARAMETERS, error));
    free(other);
    return done;
}

bool held_remove_apply(PGconn *target, const ApplySettings *settings, Error *error)
{
    bool exist;
    if (!books_exist(target, &exist, error))
        return false;
    json_t *differences = json_array();
    const bool removed =
        !exist ||
        (held_begin(target, settings, error) && held_release(target, settings, (Release){0}, differences, error) &&
         drop_if_last(target, settings, error) && books_remove(target, settings->id.text, error) &&
         pg_run(target, "COMMIT", PG_NO_PARAMETERS, error));
    for (size_t at = 0; removed && at < json_array_size(differences); at++)
        log_warning("%s: %s", tree_text_or_empty(json_array_get(differences, at), "object"),
                    tree_text_or_empty(json_array_get(differences, at), "reason"));
    json_decref(differences);
    return removed;
}
