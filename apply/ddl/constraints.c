#include "apply/ddl/constraints.h"

#include "apply/ddl/options.h"
#include "apply/ddl/passive.h"
#include "apply/ddl/renames.h"
#include "common/pg/sql.h"

/* An attached index of table $1 that is defined like its unattached index $2; or, if $3, is the primary key. */
static const char FIND_TWIN[] =
    "WITH own AS (SELECT c.oid, relname, relispartition, indisprimary, indisunique,"
    "     substr(pg_get_indexdef(c.oid), strpos(pg_get_indexdef(c.oid), ' USING ')) AS definition"
    "   FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = to_regclass($1))"
    " SELECT oid::regclass FROM own WHERE relispartition AND relname <> $2 AND ($3 AND indisprimary OR"
    "   (indisunique, definition) = (SELECT indisunique, definition FROM own WHERE relname = $2 AND NOT "
    "relispartition))";

static const json_t *host_of(const Change *change)
{
    return tree_host(change_tree(change));
}

static bool has_index(const Change *change)
{
    return change->kind == KIND_INDEX || json_object_get(change_tree(change), "index_oid");
}

static bool is_foreign_key(const Change *change)
{
    return change->kind == KIND_CONSTRAINT && tree_kind_is(change_tree(change), 'f');
}

static bool is_same_again(const Change *dropped, const Change *made)
{
    static const char *const KEYS[] = {"name", "sql",       "fingerprint", "unique", "method",
                                       "keys", "predicate", "columns",     "include"};
    bool same = dropped->kind == made->kind && !trees_differ(host_of(dropped), host_of(made), "oid");
    for (size_t index = 0; same && index < LENGTH_OF(KEYS); index++)
        same = !trees_differ(dropped->before, made->after, KEYS[index]);
    return same;
}

static uint64_t name_key(const Change *change)
{
    const char *name = tree_text_or_empty(change_tree(change), "name");
    return hash_bytes(name, strlen(name), (uint64_t)tree_int(host_of(change), "oid"));
}

/* The index that ADD CONSTRAINT ... USING INDEX has taken over, or NULL. */
static Change *adopted_index(const Migration *migration, const Change *constraint)
{
    Change *index =
        map_get(&migration->by_oid, map_key_of_pair(KIND_INDEX, (uint32_t)tree_int(constraint->after, "index_oid")));
    return index && change_is_drop(index) && index->target ? index : NULL;
}

void indexes_keep_if_made_again(Migration *migration)
{
    Map made = {0};
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        if ((change->kind != KIND_INDEX && change->kind != KIND_CONSTRAINT) || !change_is_creation(change) ||
            is_foreign_key(change))
            continue;
        map_put(&made, name_key(change), change);
        if (adopted_index(migration, change))
            adopted_index(migration, change)->is_done = true;
    }
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        const Change *again = change_is_drop(change) ? map_get(&made, name_key(change)) : NULL;
        change->is_done |= again && is_same_again(change, again);
    }
    map_free(&made, NULL);
}

static bool exists(Carrier *carrier, const Change *change)
{
    const char *name = tree_text_or_empty(change->after, "name");
    const char *query = change->kind == KIND_INDEX ? "SELECT 1 FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
                                                     " WHERE indrelid = to_regclass($1) AND relname = $2"
                        : json_object_get(change->after, "domain")
                            ? "SELECT 1 FROM pg_constraint WHERE contypid = to_regtype($1) AND conname = $2"
                            : "SELECT 1 FROM pg_constraint WHERE conrelid = to_regclass($1) AND conname = $2";
    return carrier_value(carrier, query, PG_PARAMETERS(carrier_name(carrier, host_of(change)), name));
}

static const char *alter_host(Carrier *carrier, const Change *change)
{
    return carrier_sql(carrier, "ALTER %s %s", json_object_get(change->after, "domain") ? "DOMAIN" : "TABLE",
                       carrier_name(carrier, host_of(change)));
}

/* A new partition got its parent's indexes under names of the target's choosing. Finds this one by its columns. */
static bool rename_inherited(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const Change *table = migration_find(migration, KIND_TABLE, host_of(change));
    if (!table || !table->from_parent || !has_index(change))
        return false;
    Buffer columns = {0};
    const json_t *keys = json_object_get(change->after, change->kind == KIND_INDEX ? "keys" : "columns");
    for (size_t index = 0; index < json_array_size(keys); index++)
        buffer_format(&columns, "%s,", tree_text_or_empty(json_array_get(keys, index), "name"));
    const Rows found =
        carrier_query(carrier,
                      "SELECT indexrelid::regclass FROM pg_index JOIN pg_inherits ON inhrelid = indexrelid WHERE "
                      "indrelid = to_regclass($1)"
                      " AND $2 = (SELECT string_agg(coalesce(attname, '') || ',', '' ORDER BY place)"
                      "   FROM unnest((indkey::int2[])[0:indnkeyatts - 1]) WITH ORDINALITY k(number, place)"
                      "   LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, number))",
                      PG_PARAMETERS(carrier_name(carrier, table->after), carrier_keep(carrier, &columns)));
    if (found.count == 1)
        carrier_try(carrier, carrier_sql(carrier, "ALTER INDEX %s RENAME TO %I", rows_cell(&found, 0, 0),
                                         tree_text_or_empty(change->after, "name")));
    return found.count > 0;
}

/* NULL if its text is not known. */
static const char *create_statement(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const json_t *tree = change->after;
    const char *name = tree_text_or_empty(tree, "name");
    const char *sql = tree_text(tree, "sql");
    if (change->kind == KIND_INDEX)
        return sql ? carrier_sql(carrier, "CREATE %sINDEX %I ON %s %s", tree_bool(tree, "unique") ? "UNIQUE " : "",
                                 name, carrier_name(carrier, host_of(change)), sql)
                   : NULL;
    const Change *index = adopted_index(migration, change);
    if (index && change_target_name(carrier, index))
        sql = carrier_sql(carrier, "%s USING INDEX %I %s %s", tree_kind_is(tree, 'p') ? "PRIMARY KEY" : "UNIQUE",
                          tree_text_or_empty(index->before, "name"), tree_bool(tree, "deferrable") ? "DEFERRABLE" : "",
                          tree_bool(tree, "deferred") ? "INITIALLY DEFERRED" : "");
    return sql ? carrier_sql(carrier, "%s ADD CONSTRAINT %I %s", alter_host(carrier, change), name, sql) : NULL;
}

static void carry(Migration *migration, const Change *change, const char *sql)
{
    const Subject subject = change_subject(migration->carrier, change);
    if (is_foreign_key(change) && migration->backlog->emptied.count > 0)
        backlog_defer(migration->backlog, subject, sql, NULL);
    else if (!carrier_try_create(migration->carrier, passive_sql(migration->carrier, sql)))
        note_refusal(migration->carrier, subject, sql);
}

/* The target may have chosen this name for another index, which it made for a parent's. See give_way_to_twin(). */
static void free_name(Carrier *carrier, const Change *index)
{
    carrier_try_each(carrier,
                     "SELECT format('ALTER INDEX %s RENAME TO %I', oid::regclass, $2::text) FROM pg_class"
                     " WHERE oid = to_regclass($1) AND relispartition AND relkind IN ('i', 'I')",
                     PG_PARAMETERS(carrier_name(carrier, index->after), temporary_name(carrier, index->oid)));
}

static void create(Migration *migration, const Change *change)
{
    const bool inherited = tree_bool(change->after, "inherited");
    const Change *table = migration_find(migration, KIND_TABLE, host_of(change));
    if (change->kind == KIND_INDEX && !inherited && !(table && change_is_creation(table)))
        free_name(migration->carrier, change);
    if ((inherited && is_foreign_key(change)) || exists(migration->carrier, change) ||
        (inherited && rename_inherited(migration, change)))
        return;
    const char *sql = create_statement(migration, change);
    if (sql)
        carry(migration, change, sql);
    else if (!inherited)
        backlog_expect_text(migration->backlog, change_subject(migration->carrier, change));
}

/* The source indexed ONLY the parent, and now attaches a partition's index. Here the parent's index made one for each
 * partition at once, which takes this one's place and name. */
static void give_way_to_twin(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const char *name = carrier_name(carrier, change->kind == KIND_INDEX ? change->after : host_of(change));
    const char *own = tree_text_or_empty(change->after, "name");
    const char *twin =
        carrier_value(carrier, FIND_TWIN,
                      PG_PARAMETERS(carrier_name(carrier, host_of(change)), own,
                                    change->kind == KIND_CONSTRAINT && tree_kind_is(change->after, 'p') ? "t" : "f"));
    if (!twin)
        return;
    const char *drop = change->kind == KIND_INDEX
                           ? carrier_sql(carrier, "DROP INDEX %s", name)
                           : carrier_sql(carrier, "ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I", name, own);
    const Subject subject = change_subject(carrier, change);
    note_clear(carrier, subject);
    migration_carry(migration, subject, carrier_sql(carrier, "%s; ALTER INDEX %s RENAME TO %I", drop, twin, own));
}

static void alter(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const json_t *tree = change->after;
    const char *name = tree_text_or_empty(tree, "name");
    const bool is_timed_anew = change_touches(change, "deferrable") || change_touches(change, "deferred");
    const bool is_validated = change_touches(change, "not_valid") && !tree_bool(tree, "not_valid");
    const bool is_altered =
        is_timed_anew || is_validated || change_touches(change, "not_enforced") || change_touches(change, "options");
    if (!is_altered || (is_foreign_key(change) && tree_bool(tree, "inherited")) || !exists(carrier, change))
        return;
    if (change_touches(change, "options"))
        carry(migration, change,
              carrier_sql(carrier, "ALTER INDEX %s %s", carrier_name(carrier, tree), options_action(carrier, change)));
    if (is_timed_anew)
        carry(migration, change,
              carrier_sql(carrier, "%s ALTER CONSTRAINT %I %sDEFERRABLE INITIALLY %s", alter_host(carrier, change),
                          name, tree_bool(tree, "deferrable") ? "" : "NOT ",
                          tree_bool(tree, "deferred") ? "DEFERRED" : "IMMEDIATE"));
    if (change_touches(change, "not_enforced"))
        carry(migration, change,
              carrier_sql(carrier, "%s ALTER CONSTRAINT %I %sENFORCED", alter_host(carrier, change), name,
                          tree_bool(tree, "not_enforced") ? "NOT " : ""));
    if (is_validated)
        carry(migration, change, carrier_sql(carrier, "%s VALIDATE CONSTRAINT %I", alter_host(carrier, change), name));
}

static void create_or_alter(Migration *migration, const Change *change)
{
    if (change_is_creation(change))
        create(migration, change);
    if (!change_is_alteration(change))
        return;
    if (has_index(change) && change_touches(change, "inherited") && tree_bool(change->after, "inherited"))
        give_way_to_twin(migration, change);
    alter(migration, change);
}

void domain_checks_try(Migration *migration)
{
    for (Change *change = NULL; (change = migration_next(migration, KIND_CONSTRAINT, change));) {
        if (change_is_creation(change) && json_object_get(change->after, "domain") && tree_text(change->after, "sql") &&
            !exists(migration->carrier, change))
            carrier_try(migration->carrier, passive_sql(migration->carrier, create_statement(migration, change)));
    }
}

/* A parent's index adopts its partitions', which so keep the source's names. A parent's check makes its children's. */
void indexes_carry(Migration *migration)
{
    for (size_t index = migration->count; index-- > 0;) {
        const Change *change = &migration->changes[index];
        if ((change->kind == KIND_INDEX || change->kind == KIND_CONSTRAINT) && has_index(change))
            create_or_alter(migration, change);
    }
    for (Change *change = NULL; (change = migration_next(migration, KIND_CONSTRAINT, change));) {
        if (!has_index(change) && !is_foreign_key(change))
            create_or_alter(migration, change);
    }
}

void foreign_keys_carry(Migration *migration)
{
    for (Change *change = NULL; (change = migration_next(migration, KIND_CONSTRAINT, change));) {
        if (is_foreign_key(change))
            create_or_alter(migration, change);
    }
}
