#include "apply/ddl/sequence_values.h"

#include "common/pg/sql.h"

/* Two databases that feed each other may share a sequence out, one taking the odd values and one the even. A value off
 * the target's own stride is then none of its business. */
#define ADVANCE \
    "SELECT setval(seqrelid, least(greatest(value, seqmin), seqmax), called)" \
    " FROM (VALUES %s) wanted(name, value, called) JOIN pg_sequence ON seqrelid = to_regclass(name)," \
    "   LATERAL (SELECT pg_sequence_last_value(seqrelid)::numeric AS last OFFSET 0) own" \
    " WHERE (seqcycle AND value IS DISTINCT FROM last OR last IS NULL AND (called OR value <> seqstart)" \
    "     OR (value - last) * seqincrement > 0)" \
    "   AND ((value - coalesce(last, seqstart)) %% seqincrement = 0" \
    "     OR NOT EXISTS (SELECT FROM placer.apply WHERE apply = %L AND source_is_target))"

void sequences_advance(Carrier *carrier, json_t *values)
{
    Buffer rows = {0};
    const char *key;
    const json_t *value;
    json_object_foreach(values, key, value) {
        const char *text = tree_text(value, "last_value");
        sql_format(&rows, "%s(%L, %L::int8, %s)", rows.size ? ", " : "", carrier_name(carrier, value),
                   text ? text : arena_format(&carrier->arena, "%lld", (long long)tree_int(value, "last_value")),
                   tree_bool(value, "is_called") ? "true" : "false");
    }
    if (rows.size > 0)
        carrier_run(carrier, carrier_sql(carrier, ADVANCE, buffer_text(&rows), carrier->settings->apply));
    buffer_free(&rows);
}
