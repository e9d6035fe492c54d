#include "apply/ddl/loaded_schemas.h"

#include "apply/ddl/overtaken.h"
#include "apply/postgres/books/snapshots.h"
#include "common/base/text.h"
#include "common/rules/reshape.h"

#include <stdlib.h>

static const char LIST_LATER_LOADS[] =
    "SELECT source_oid, source_schema, source_table FROM placer.snapshot"
    " WHERE apply = $1 AND bound > $2 AND bound < $3 AND source_oid <> 0 AND source_table IS NOT NULL";

/* The tables that have a column of a type, or that a view reads. */
static const char LIST_TIED_TABLES[] =
    "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN ("
    "  SELECT attrelid FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
    "    WHERE $1 = 'pg_type' AND $2::oid IN (t.oid, typelem)"
    "  UNION SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)"
    "    WHERE $1 = 'pg_class' AND ev_class = $2 AND refclassid = 'pg_class'::regclass)";

static bool gives_up_name(const Change *schema)
{
    return schema->before && (!schema->after || change_touches(schema, "name"));
}

/* {schema: {table: the source's OID}}, by the target's names. */
static json_t *list_loaded(Carrier *carrier, const Transaction *transaction)
{
    const DdlSettings *settings = carrier->settings;
    const Rows rows = carrier_query(
        carrier, LIST_LATER_LOADS,
        PG_PARAMETERS(settings->apply, scn_text(transaction->commit_scn).text, scn_text(SNAPSHOT_AWAITED).text));
    json_t *loaded = json_object();
    for (size_t row = 0; row < rows.count; row++) {
        const uint32_t oid = (uint32_t)strtoul(rows_cell(&rows, row, 0), NULL, 10);
        const TableName source = {rows_cell(&rows, row, 1), rows_cell(&rows, row, 2)};
        const TableName name = rule_set_target_name(settings->rules, settings->database, source);
        if (settings->is_loaded(settings->context, transaction, oid))
            tree_set_int(tree_object(loaded, name.schema), name.name, oid);
    }
    return loaded;
}

static bool goes_with_schema(const Change *change)
{
    return change->target && change->indirect && change_touches(change, "schema");
}

/* The load may have made the object, or taken it for its namesake. Either way it is wrong once it has moved. */
static void doubt_tied_tables(Carrier *carrier, const Change *change, const json_t *loaded)
{
    const char *schema = tree_text_or_empty(change->before, "schema");
    if (!goes_with_schema(change) || !json_object_get(loaded, schema))
        return;
    const Rows tied = carrier_query(carrier, LIST_TIED_TABLES, PG_PARAMETERS(change_catalog(change), change->target));
    for (size_t row = 0; row < tied.count; row++) {
        const TableName name = {rows_cell(&tied, row, 0), rows_cell(&tied, row, 1)};
        const uint32_t oid = (uint32_t)tree_int(json_object_get(loaded, name.schema), name.name);
        json_t *table = json_object();
        tree_set_table_name(table, name);
        if (oid)
            overtaken_note_doubt(carrier, oid, table,
                                 carrier_sql(carrier, "it was loaded before %s had gone with its renamed schema",
                                             change_subject(carrier, change).label));
        json_decref(table);
    }
}

static bool is_vacated(const Migration *migration, const Change *place)
{
    for (Change *other = NULL; (other = migration_next(migration, place->kind, other));) {
        if (text_equal(other->target, place->target))
            return true;
    }
    return false;
}

/* The load made what its tables need under the later name. The earlier twin goes, unless something else uses it. */
static void drop_twin(Migration *migration, Change *change, const json_t *loaded)
{
    Carrier *carrier = migration->carrier;
    if (!goes_with_schema(change) || !json_object_get(loaded, tree_text_or_empty(change->after, "schema")))
        return;
    Change place = {.kind = change->kind, .before = change->after};
    change_locate(carrier, &place);
    if (place.target && !is_vacated(migration, &place) &&
        carrier_try(carrier,
                    carrier_sql(carrier, "DROP %s %s", change_keyword(change), change_target_name(carrier, change))))
        change->target = NULL;
}

static void keep_schema(Change *schema, const json_t *loaded)
{
    const bool must_stay = json_object_get(loaded, tree_text_or_empty(schema->before, "name"));
    const bool is_made = schema->after && json_object_get(loaded, tree_text_or_empty(schema->after, "name"));
    if (must_stay && schema->after)
        schema->before = NULL;
    else if (must_stay)
        schema->is_done = true;
    else if (is_made)
        schema->after = NULL;
}

void loaded_schemas_keep(Migration *migration, const Transaction *transaction)
{
    json_t *loaded = NULL;
    for (Change *schema = NULL; (schema = migration_next(migration, KIND_SCHEMA, schema));) {
        if (!gives_up_name(schema))
            continue;
        loaded = loaded ? loaded : list_loaded(migration->carrier, transaction);
        keep_schema(schema, loaded);
    }
    static const Kind USERS_FIRST[] = {KIND_VIEW, KIND_FUNCTION, KIND_SEQUENCE, KIND_TYPE};
    for (size_t at = 0; json_object_size(loaded) > 0 && at < LENGTH_OF(USERS_FIRST); at++) {
        for (Change *change = NULL; (change = migration_next(migration, USERS_FIRST[at], change));) {
            drop_twin(migration, change, loaded);
            doubt_tied_tables(migration->carrier, change, loaded);
        }
    }
    json_decref(loaded);
}
