#include "apply/ddl/sequence_values.h"

#include "common/pg/sql.h"

/* placer.sequence has the source's last value, since the target's own may be ahead for its own reasons.
 *
 * The source logs 32 values ahead of use, so any ALTER SEQUENCE takes it back a little. That is followed only where the
 * target has handed out nothing itself.
 *
 * Two databases that feed each other may share a sequence out, one taking the odd values and one the even. A value off
 * the target's own stride is then none of its business. */
#define FOLLOW \
    "WITH given AS (SELECT *, (logged - value) / seqincrement AS steps_back FROM (" \
    "   SELECT w.*, s.*, r.last_value::numeric AS logged, pg_sequence_last_value(seqrelid)::numeric AS last" \
    "   FROM (VALUES %s) w(name, value, called, scn, restarts) JOIN pg_sequence s ON seqrelid = to_regclass(name)" \
    "     LEFT JOIN placer.sequence r ON (apply, sequence) = ($1, seqrelid)" \
    "   WHERE r.scn IS NULL OR r.scn <= w.scn OR restarts OFFSET 0) known)," \
    " noted AS (INSERT INTO placer.sequence SELECT DISTINCT ON (seqrelid) $1, seqrelid, value, scn FROM given" \
    "   ON CONFLICT (apply, sequence) DO UPDATE SET last_value = excluded.last_value, scn = excluded.scn)" \
    " SELECT setval(seqrelid, least(greatest(value, seqmin), seqmax), called) FROM given," \
    "   (SELECT EXISTS (SELECT FROM placer.apply WHERE apply = $1 AND source_is_target)) t(is_two_way)" \
    " WHERE (seqcycle AND value IS DISTINCT FROM last OR last IS NULL AND (called OR value <> seqstart OR steps_back " \
    "> 0)" \
    "     OR (value - last) * seqincrement > 0" \
    "     OR (restarts OR NOT called AND logged IS NULL OR steps_back > 32 + seqcache OR steps_back >= 0 AND last = " \
    "logged)" \
    "       AND NOT is_two_way AND NOT EXISTS (SELECT FROM placer.sequence WHERE sequence = seqrelid AND apply <> $1" \
    "         AND (last_value::numeric - value) * seqincrement >= 0))" \
    "   AND ((value - coalesce(last, seqstart)) %% seqincrement = 0 OR NOT is_two_way)"

void sequences_follow(Carrier *carrier, json_t *values)
{
    Buffer rows = {0};
    const char *key;
    const json_t *value;
    json_object_foreach(values, key, value) {
        const char *text = tree_text(value, "last_value");
        sql_format(&rows, "%s(%L, %L::int8, %s, %L::pg_lsn, %s)", rows.size ? ", " : "", carrier_name(carrier, value),
                   text ? text : arena_format(&carrier->arena, "%lld", (long long)tree_int(value, "last_value")),
                   tree_bool(value, "is_called") ? "true" : "false", scn_text(tree_scn(value, "scn")).text,
                   tree_bool(value, "restarts") ? "true" : "false");
    }
    if (rows.size > 0)
        carrier_query(carrier, carrier_sql(carrier, FOLLOW, buffer_text(&rows)),
                      PG_PARAMETERS(carrier->settings->apply));
    buffer_free(&rows);
}

void sequences_forget_dropped(Carrier *carrier)
{
    carrier_query(
        carrier,
        "DELETE FROM placer.sequence WHERE apply = $1 AND NOT EXISTS (SELECT FROM pg_class WHERE oid = sequence)",
        PG_PARAMETERS(carrier->settings->apply));
}
