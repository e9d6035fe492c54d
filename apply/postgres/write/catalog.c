#include "apply/postgres/write/catalog.h"

#include "apply/postgres/history.h"
#include "common/json/print.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

/* $3 is the replica key's columns, as JSON. A key index is unique, immediate, whole, and on some of those alone. */
static const char TABLE_QUERY[] =
    "SELECT c.oid, relkind = 'p', relhasindex, coalesce(i.keyed, false), coalesce(i.others, false),"
    " relkind NOT IN ('r', 'p')"
    "  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R'))"
    "  OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R')),"
    " EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgconstrrelid <> 0)"
    " FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid,"
    " LATERAL (SELECT bool_or(is_key) AS keyed, bool_or(NOT (is_key AND indnkeyatts = jsonb_array_length($3))) AS "
    "others"
    "  FROM (SELECT indnkeyatts, indisunique AND indimmediate AND indisvalid AND indpred IS NULL"
    "   AND (indkey::int2[])[0:indnkeyatts - 1] OPERATOR(pg_catalog.<@) ARRAY(SELECT attnum FROM pg_attribute"
    "    WHERE attrelid = c.oid AND $3::jsonb ? attname::text) AS is_key"
    "   FROM pg_index WHERE indrelid = c.oid AND (indisunique OR indisexclusion)) u) i"
    " WHERE nspname = $1 AND relname = $2 AND relkind IN ('r', 'p', 'f', 'v')";

enum {
    TABLE_OID,
    TABLE_PARTITIONED,
    TABLE_INDEXED,
    TABLE_UNIQUE_KEY,
    TABLE_OTHER_UNIQUES,
    TABLE_REACTS,
    TABLE_FOREIGN_KEYS,
};

/* It runs for every table after each DDL. OFFSET 0 keeps the planner to index lookups, however large the catalogs. */
static const char COLUMN_QUERY[] =
    "SELECT attname, t.oid, format_type(t.oid, -1), format_type(t.oid, b.typmod),"
    " format_type(nullif(t.typarray, 0), -1), t.typdelim, attgenerated = '', t.oid <> atttypid, attidentity = 'a',"
    " coalesce(e.schema, 'pg_catalog'), e.schema IS NOT NULL OR t.typtype = 'e' OR t.oid = 'varchar'::regtype,"
    " (t.typtype = 'e' OR t.oid = ANY ('{int2,int4,int8,oid,bool,uuid,bytea,date,text,varchar,timestamp,timestamptz}'"
    "  ::regtype[])) AND coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation), true)"
    " FROM pg_attribute,"
    " LATERAL (WITH RECURSIVE down(type, typmod, depth) AS (SELECT atttypid, atttypmod, 0 UNION ALL"
    "   SELECT typbasetype, typtypmod, depth + 1 FROM down,"
    "    LATERAL (SELECT * FROM pg_type WHERE oid = type AND typtype = 'd' OFFSET 0) domain)"
    "  SELECT type, typmod FROM down ORDER BY depth DESC LIMIT 1) b"
    " JOIN pg_type t ON t.oid = b.type LEFT JOIN LATERAL"
    " (SELECT oprnamespace::regnamespace::text AS schema FROM pg_opclass JOIN pg_operator o ON o.oid = (SELECT amopopr"
    "   FROM pg_amop WHERE (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, t.oid, t.oid, 3))"
    "  WHERE opcmethod = 403 AND opcdefault AND opcintype = t.oid OFFSET 0) e ON true"
    " WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

enum {
    COLUMN_NAME,
    COLUMN_TYPE_OID,
    COLUMN_TYPE,
    COLUMN_SIZED_TYPE,
    COLUMN_ARRAY_TYPE,
    COLUMN_DELIMITER,
    COLUMN_WRITABLE,
    COLUMN_IS_DOMAIN,
    COLUMN_ALWAYS_IDENTITY,
    COLUMN_OPERATORS,
    COLUMN_HAS_EQUALITY,
    COLUMN_EXACT,
};

static void target_free(void *table)
{
    TargetTable *target = table;
    if (target) {
        code_proof_free(&target->clearance->proof);
        arena_free(&target->arena);
    }
    free(target);
}

void catalog_forget(Catalog *catalog)
{
    map_free(&catalog->tables, target_free);
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_bytes(text, strlen(text), seed);
}

/* Each queue file repeats its definitions, and they come with a new serial. */
static uint64_t signature_of(const Table *table)
{
    uint64_t hash = hash_text(table->name, hash_text(table->schema, table->parent_count));
    for (size_t at = 0; at < table->column_count; at++) {
        const Column *column = &table->columns[at];
        hash = hash_text(column->name, hash + column->replica_key + 2 * (uint64_t)column->generated);
    }
    return hash;
}

const TargetTable *catalog_cached(Catalog *catalog, const Table *table)
{
    TargetTable *target = map_get(&catalog->tables, table->oid);
    if (!target || (target->serial != table->serial && target->signature != signature_of(table)))
        return NULL;
    target->serial = table->serial;
    return target;
}

static const char *quoted_name(Arena *arena, const char *name)
{
    Buffer sql = {0};
    sql_add_name(&sql, name);
    const char *quoted = arena_string(arena, buffer_text(&sql));
    buffer_free(&sql);
    return quoted;
}

static TargetColumn read_column(const PGresult *result, int row, Arena *arena)
{
    const char *array_type = pg_text(result, row, COLUMN_ARRAY_TYPE);
    return (TargetColumn){
        .name = quoted_name(arena, pg_text(result, row, COLUMN_NAME)),
        .type = arena_string(arena, pg_text(result, row, COLUMN_TYPE)),
        .sized_type = arena_string(arena, pg_text(result, row, COLUMN_SIZED_TYPE)),
        .array_type = array_type ? arena_string(arena, array_type) : NULL,
        .operators = arena_string(arena, pg_text(result, row, COLUMN_OPERATORS)),
        .binary_form = binary_form_of(pg_text(result, row, COLUMN_TYPE)),
        .type_oid = (uint32_t)pg_u64(result, row, COLUMN_TYPE_OID),
        .delimiter = pg_text(result, row, COLUMN_DELIMITER)[0],
        .written = pg_bool(result, row, COLUMN_WRITABLE),
        .is_domain = pg_bool(result, row, COLUMN_IS_DOMAIN),
        .always_identity = pg_bool(result, row, COLUMN_ALWAYS_IDENTITY),
        .has_equality = pg_bool(result, row, COLUMN_HAS_EQUALITY),
    };
}

static bool match_columns(const PGresult *result, const Table *table, TargetTable *target, Error *error)
{
    target->columns = arena_zeroed(&target->arena, table->column_count, sizeof *target->columns);
    target->own_columns = arena_zeroed(&target->arena, (size_t)PQntuples(result), sizeof *target->own_columns);
    target->exact_key = true;
    for (int row = 0; row < PQntuples(result); row++) {
        TargetColumn column = read_column(result, row, &target->arena);
        const int index = table_column_index(table, pg_text(result, row, COLUMN_NAME));
        if (index < 0 || table->columns[index].generated == 'v') {
            if (column.written)
                target->own_columns[target->own_count++] = column.name;
            continue;
        }
        target->columns[index] = column;
        target->written_count += column.written;
        target->exact_key &= !table->columns[index].replica_key || pg_bool(result, row, COLUMN_EXACT);
    }
    for (size_t at = 0; at < table->column_count; at++) {
        const Column *column = &table->columns[at];
        if (!target->columns[at].name && (!column->generated || column->replica_key))
            return error_set(error, ERROR_FAILED, "Add it there, or leave it out with `transform = drop column`.",
                             "the target's table has no column \"%s\"", column->name);
    }
    return true;
}

static PGresult *query_table(Catalog *catalog, const Table *table, Error *error)
{
    json_t *names = json_array();
    for (size_t at = 0; at < table->column_count; at++) {
        if (table->columns[at].replica_key)
            json_array_append_new(names, tree_string(table->columns[at].name));
    }
    Buffer key = {0};
    json_add_tree(&key, names, false);
    json_decref(names);
    PGresult *result = session_query(catalog->session, TABLE_QUERY,
                                     PG_PARAMETERS(table->schema, table->name, buffer_text(&key)), error);
    buffer_free(&key);
    return result;
}

/* The result has one row. */
static PGresult *find_table(Catalog *catalog, const Table *table, Error *error)
{
    PGresult *result = query_table(catalog, table, error);
    if (result && PQntuples(result) == 0 && catalog->settings->history) {
        PQclear(result);
        const bool made = history_create_table(catalog->session->connection, table, error);
        result = made ? query_table(catalog, table, error) : NULL;
    }
    if (!result || PQntuples(result) > 0)
        return result;
    PQclear(result);
    error_set(error, ERROR_FAILED, NULL, "the target has no such table");
    error_hint(error, "Load it with \"placer instantiate %s --table PATTERN\", or leave it out with `exclude`.",
               catalog->settings->name);
    return NULL;
}

static bool look_up(Catalog *catalog, const Table *table, TargetTable *target, Error *error)
{
    PGresult *found = find_table(catalog, table, error);
    if (!found)
        return false;
    const ShortText oid = pg_number(pg_u64(found, 0, TABLE_OID));
    target->partitioned = pg_bool(found, 0, TABLE_PARTITIONED);
    target->indexed = pg_bool(found, 0, TABLE_INDEXED);
    target->unique_key = table->has_replica_key && pg_bool(found, 0, TABLE_UNIQUE_KEY);
    target->other_uniques = pg_bool(found, 0, TABLE_OTHER_UNIQUES);
    target->reacts = pg_bool(found, 0, TABLE_REACTS);
    target->foreign_keys = pg_bool(found, 0, TABLE_FOREIGN_KEYS);
    target->takes_bytes = text_equal(PQparameterStatus(catalog->session->connection, "client_encoding"), "SQL_ASCII");
    PQclear(found);

    Arena *arena = &target->arena;
    target->name = arena_format(arena, "%s.%s", quoted_name(arena, table->schema), quoted_name(arena, table->name));
    target->only_name = target->partitioned ? target->name : arena_format(arena, "ONLY %s", target->name);

    PGresult *columns = session_query(catalog->session, COLUMN_QUERY, PG_PARAMETERS(oid.text), error);
    const bool matched = columns && match_columns(columns, table, target, error);
    PQclear(columns);
    return matched;
}

static void find_actions(const ApplySettings *settings, const Table *table, TargetTable *target)
{
    static const Operation OPERATIONS[] = {OPERATION_INSERT, OPERATION_UPDATE, OPERATION_DELETE};
    for (size_t at = 0; at < LENGTH_OF(OPERATIONS) && !settings->history; at++)
        target->on[at] = (Actions){
            .handler = actions_find(&settings->handlers, settings->database, table, OPERATIONS[at]),
            .resolver = actions_find(&settings->conflicts, settings->database, table, OPERATIONS[at]),
        };
}

static bool is_wholly_handled(const TargetTable *target)
{
    return target->on[0].handler && target->on[1].handler && target->on[2].handler;
}

const TargetTable *catalog_find(Catalog *catalog, const Table *table, Error *error)
{
    const TargetTable *cached = catalog_cached(catalog, table);
    if (cached)
        return cached;
    TargetTable *target = memory_zeroed(1, sizeof *target);
    target->serial = table->serial;
    target->signature = signature_of(table);
    target->clearance = arena_zeroed(&target->arena, 1, sizeof *target->clearance);
    find_actions(catalog->settings, table, target);
    if (!is_wholly_handled(target) && !look_up(catalog, table, target, error)) {
        target_free(target);
        return NULL;
    }
    target_free(map_put(&catalog->tables, table->oid, target));
    return target;
}
