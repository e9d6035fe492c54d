#include "apply/compare/pair.h"

#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

enum {
    /* Unrelated hashes of one key make a collision of both as good as impossible. */
    POSITION_SEED = 1,
    KEY_SEED = 2,
    ROW_SEED = 3,
};

static const char TARGET_COLUMNS[] =
    "select c.relkind, a.attname, a.attgenerated <> '', a.attnotnull and a.atttypid in (20, 21, 23),"
    " c.relispopulated, (nspname, relname, attname) = ('cron', 'job', 'active') and to_regclass('placer.held') is not "
    "null"
    " from pg_class c join pg_namespace n on n.oid = c.relnamespace"
    "   left join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped"
    " where n.nspname = $1 and c.relname = $2 and c.relkind in ('r', 'p', 'm') order by a.attnum";

bool pair_is_compared(const TablePlan *plan, size_t column)
{
    return !planned_column_varies(&plan->columns[column]);
}

bool pair_is_key(const TablePlan *plan, size_t column)
{
    const Table *table = plan->target;
    if (table->has_replica_key)
        return table->columns[column].replica_key;
    if (table->has_primary_key)
        return table->columns[column].primary_key;
    return pair_is_compared(plan, column) && !table->columns[column].generated;
}

static void add_column(Buffer *sql, const Pair *pair, SideName side, size_t column)
{
    const char *name = pair->plan->target->columns[column].name;
    if (side == SIDE_SOURCE)
        table_plan_add_column(pair->plan, column, &(LoadStamp){0}, sql);
    else if (tree_bool(json_object_get(pair->target_columns, name), "switches_job"))
        buffer_add_text(sql, "(active or jobid::text in (select h.name from placer.held h where h.kind = 'job'))");
    else
        sql_add_name(sql, name);
}

static const char *keep(Pair *pair, Buffer *sql)
{
    const char *kept = arena_string(&pair->arena, buffer_text(sql));
    buffer_free(sql);
    return kept;
}

static const char *list_columns(Pair *pair, SideName side, bool (*wanted)(const TablePlan *, size_t), size_t most)
{
    Buffer sql = {0};
    for (size_t i = 0, count = 0; i < pair->plan->target->column_count && count < most; i++) {
        if (!wanted(pair->plan, i))
            continue;
        buffer_add_text(&sql, count++ > 0 ? ", " : "");
        add_column(&sql, pair, side, i);
    }
    return keep(pair, &sql);
}

static const char *encoding_of(const PGconn *connection)
{
    const char *name = PQparameterStatus(connection, "server_encoding");
    return text_equal(name, "SQL_ASCII") ? "UTF8" : name;
}

static const char *hash_of(Pair *pair, const char *columns, int seed)
{
    if (text_equal(encoding_of(pair->sides[SIDE_SOURCE].connection), encoding_of(pair->sides[SIDE_TARGET].connection)))
        return arena_format(&pair->arena, "hashtextextended(row(%s)::text collate \"C\", %d)", columns, seed);
    return arena_format(&pair->arena,
                        "hashtextextended(encode(convert_to(row(%s)::text, 'UTF8'), 'hex') collate \"C\", %d)", columns,
                        seed);
}

static const char *condition_of(Pair *pair, SideName side, bool shared)
{
    Buffer sql = {0};
    buffer_add_char(&sql, '(');
    if (side == SIDE_SOURCE)
        table_plan_add_condition(pair->plan, &sql);
    else
        buffer_add_text(&sql, "true");
    for (size_t i = 0; side == SIDE_TARGET && shared && i < pair->plan->target->column_count; i++) {
        if (pair->plan->columns[i].origin != ORIGIN_CONSTANT)
            continue;
        sql_format(&sql, " and row(%I)::text = row(", pair->plan->target->columns[i].name);
        add_column(&sql, pair, SIDE_SOURCE, i);
        buffer_add_text(&sql, ")::text");
    }
    buffer_add_char(&sql, ')');
    return keep(pair, &sql);
}

static void describe_side(Pair *pair, SideName name, bool partitioned, bool shared)
{
    const Table *table = name == SIDE_SOURCE ? pair->plan->source : pair->plan->target;
    Side *side = &pair->sides[name];
    Buffer relation = {0};
    sql_format(&relation, "%s%I.%I", partitioned ? "" : "only ", table->schema, table->name);
    side->relation = keep(pair, &relation);
    side->condition = condition_of(pair, name, shared);
    side->key = list_columns(pair, name, pair_is_key, SIZE_MAX);
    side->position =
        pair->by_integer ? list_columns(pair, name, pair_is_key, 1) : hash_of(pair, side->key, POSITION_SEED);
    side->key_hash = hash_of(pair, side->key, KEY_SEED);
    side->row_hash = hash_of(pair, list_columns(pair, name, pair_is_compared, SIZE_MAX), ROW_SEED);
}

static bool starts_with_integer(const Pair *pair)
{
    const Table *table = pair->plan->target;
    for (size_t i = 0; (table->has_replica_key || table->has_primary_key) && i < table->column_count; i++) {
        const uint32_t type = table->columns[i].base_type_oid;
        if (pair_is_key(pair->plan, i))
            return (type == INT8_OID || type == INT2_OID || type == INT4_OID) &&
                   tree_bool(json_object_get(pair->target_columns, table->columns[i].name), "integer");
    }
    return false;
}

static void read_target_columns(Pair *pair, const PGresult *result)
{
    const Table *table = pair->plan->target;
    pair->target_columns = json_object();
    for (int row = 0; row < PQntuples(result) && pg_text(result, row, 1); row++) {
        json_t *column = json_object();
        tree_set_bool(column, "generated", pg_bool(result, row, 2));
        tree_set_bool(column, "integer", pg_bool(result, row, 3));
        tree_set_bool(column, "switches_job", pg_bool(result, row, 5));
        json_object_set_new_nocheck(pair->target_columns, pg_text(result, row, 1), column);
    }
    if (PQntuples(result) == 0)
        pair->problem = arena_format(&pair->arena, "the target has no table \"%s\".\"%s\"", table->schema, table->name);
    for (size_t i = 0; !pair->problem && i < table->column_count; i++) {
        if (!json_object_get(pair->target_columns, table->columns[i].name))
            pair->problem = arena_format(&pair->arena, "the target has no column \"%s\"", table->columns[i].name);
    }
}

bool pair_open(const TablePlan *plan, PGconn *source, PGconn *target, bool shared, Pair *pair, Error *error)
{
    *pair = (Pair){
        .plan = plan,
        .sides = {{.connection = source, .name = "source"}, {.connection = target, .name = "target"}},
    };
    PGresult *result = pg_query(target, TARGET_COLUMNS, PG_PARAMETERS(plan->target->schema, plan->target->name), error);
    if (!result)
        return false;
    read_target_columns(pair, result);
    if (!pair->problem) {
        pair->by_integer = starts_with_integer(pair);
        describe_side(pair, SIDE_SOURCE, false, shared);
        describe_side(pair, SIDE_TARGET, text_equal(pg_text(result, 0, 0), "p"), shared);
        /* Reading a materialized view that was never refreshed is an error, unless no row is asked for. */
        if (plan->source->kind == 'm' && !tree_bool(table_tree(plan->source), "populated"))
            pair->sides[SIDE_SOURCE].condition = "false";
        if (!pg_bool(result, 0, 4))
            pair->sides[SIDE_TARGET].condition = "false";
    }
    PQclear(result);
    return true;
}

void pair_close(Pair *pair)
{
    json_decref(pair->target_columns);
    arena_free(&pair->arena);
}

/* Of several statements, the last result is kept, which is the error if there is one. */
static PGresult *last_result(PGconn *connection)
{
    PGresult *last = NULL;
    for (PGresult *next; (next = PQgetResult(connection)); last = next)
        PQclear(last);
    return last;
}

bool pair_query(const Pair *pair, Buffer sql[SIDE_COUNT], PGresult *results[SIDE_COUNT], Error *error)
{
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        PQsendQuery(pair->sides[name].connection, buffer_text(&sql[name]));
        buffer_free(&sql[name]);
    }
    bool succeeded = true;
    for (SideName name = 0; name < SIDE_COUNT; name++) {
        const Side *side = &pair->sides[name];
        results[name] = last_result(side->connection);
        if (succeeded && PQresultStatus(results[name]) != PGRES_TUPLES_OK) {
            pg_error(side->connection, results[name], error);
            succeeded = error_prefix(error, "could not read the %s", side->name);
        }
    }
    return succeeded;
}
