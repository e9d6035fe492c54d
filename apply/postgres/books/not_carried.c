#include "apply/postgres/books/not_carried.h"

#include "common/pg/rows.h"

#include <stdlib.h>

/* An ordinary role owns what it loads. An owner that was withheld for the rights that it lends is another matter. */
static const char LIST[] =
    "SELECT object, reason, remedy, CASE part WHEN 'rows' THEN source_oid::bigint END AS rows_of,"
    " part IS NOT DISTINCT FROM 'owner' AND reason NOT LIKE '%trusted_roles'"
    " AND NOT current_setting('is_superuser')::bool AS is_expected"
    " FROM placer.not_carried WHERE apply = $1 ORDER BY object";

bool not_carried_list(PGconn *target, const char *apply, json_t **list, Error *error)
{
    return pg_query_rows(target, LIST, PG_PARAMETERS(apply), list, error);
}

/* A note has its object's name only as a label, in which any dot may be the one that follows the schema. */
static bool is_newly_excluded(const ApplySettings *settings, const RuleSet *earlier, uint32_t oid, const char *label)
{
    bool excluded = false;
    for (const char *dot = strchr(label, '.'); dot && !excluded; dot = strchr(dot + 1, '.')) {
        char *schema = string_copy_sized(label, (size_t)(dot - label));
        const Table table = {.oid = oid, .schema = schema, .name = dot + 1};
        excluded = rule_set_includes_table(earlier, settings->database, &table) &&
                   !rule_set_includes_table(rule_set_last_hop(settings->rules), settings->database, &table);
        free(schema);
    }
    return excluded;
}

bool not_carried_forget_excluded(PGconn *target, const ApplySettings *settings, const RuleSet *earlier, Error *error)
{
    const char *apply = settings->id.text;
    PGresult *result =
        pg_query(target,
                 "SELECT source_oid, name FROM placer.not_carried,"
                 " substring(object FROM '^(?:the content of )?(?:table|view|materialized view) (.*)') name"
                 " WHERE apply = $1 AND name IS NOT NULL AND source_oid <> 0",
                 PG_PARAMETERS(apply), error);
    bool done = result != NULL;
    for (int row = 0; done && row < PQntuples(result); row++) {
        if (is_newly_excluded(settings, earlier, (uint32_t)pg_u64(result, row, 0), pg_text(result, row, 1)))
            done = pg_run(target, "DELETE FROM placer.not_carried WHERE apply = $1 AND source_oid = $2",
                          PG_PARAMETERS(apply, pg_text(result, row, 0)), error);
    }
    PQclear(result);
    return done;
}
