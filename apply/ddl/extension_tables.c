#include "apply/ddl/extension_tables.h"

#include "apply/ddl/notes.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

#define MEMBERS \
    " FROM pg_depend d JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)" \
    "  JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_extension x ON x.oid = refobjid" \
    " WHERE deptype = 'e' AND relkind IN ('r', 'p')"

static const char LIST_MEMBERS[] =
    "SELECT c.oid::int8, nspname AS schema, relname AS name, relkind::text AS kind, extname AS extension" MEMBERS
    " ORDER BY 2, 3";
static const char IS_MEMBER[] = "SELECT 1" MEMBERS " AND nspname = $1 AND relname = $2";

static bool find_member(PGconn *target, TableName name, bool *found, Error *error)
{
    char *member;
    const bool asked = pg_query_value(target, IS_MEMBER, PG_PARAMETERS(name.schema, name.name), &member, error);
    *found = member != NULL;
    free(member);
    return asked;
}

static json_t *under_target_name(const json_t *table, TableName name)
{
    json_t *renamed = json_deep_copy(table);
    tree_set(renamed, "source", json_deep_copy(table));
    tree_set_text(renamed, "schema", name.schema);
    tree_set_text(renamed, "name", name.name);
    return renamed;
}

bool added_tables_find(PGconn *source, PGconn *target, const RuleSet *rules, const char *database, json_t *tables,
                       Error *error)
{
    json_t *members = NULL;
    bool read = pg_query_rows(source, LIST_MEMBERS, PG_NO_PARAMETERS, &members, error);
    for (size_t at = 0; read && at < json_array_size(members); at++) {
        const json_t *table = json_array_get(members, at);
        const TableName name = {tree_text_or_empty(table, "schema"), tree_text_or_empty(table, "name")};
        const TableName there = rule_set_target_name(rules, database, name);
        bool is_scripts = false;
        if (!rule_set_includes_name(rules, database, name))
            continue;
        /* A script knows nothing of transformations, unless its extension moves with a schema. */
        read = find_member(target, name, &is_scripts, error) &&
               (is_scripts || find_member(target, there, &is_scripts, error));
        if (read && !is_scripts)
            json_array_append_new(tables, under_target_name(table, there));
    }
    json_decref(members);
    return read;
}

void added_table_note(Carrier *carrier, const json_t *table)
{
    const char *schema = tree_text_or_empty(table, "schema");
    const char *name = tree_text_or_empty(table, "name");
    if (carrier_value(carrier, IS_MEMBER, PG_PARAMETERS(schema, name)))
        return;
    char *remedy = added_table_remedy(table, carrier->settings->apply);
    const char *label = carrier_sql(carrier, "table %s.%s", schema, name);
    note_add(carrier, (Subject){(uint32_t)tree_int(table, "oid"), PART_ROWS, label}, ADDED_TABLE_REASON, remedy);
    free(remedy);
}

void added_tables_note(Carrier *carrier, PGconn *source, const RuleSet *rules, const char *database)
{
    json_t *tables = json_array();
    carrier->failed =
        carrier->failed || !added_tables_find(source, carrier->connection, rules, database, tables, carrier->error);
    for (size_t at = 0; at < json_array_size(tables); at++)
        added_table_note(carrier, json_array_get(tables, at));
    json_decref(tables);
}

char *added_table_remedy(const json_t *table, const char *apply)
{
    const json_t *source = json_object_get(table, "source") ? json_object_get(table, "source") : table;
    Buffer name = {0};
    Buffer remedy = {0};
    sql_format(&name, "%I.%I", tree_text_or_empty(source, "schema"), tree_text_or_empty(source, "name"));
    sql_format(&remedy, "Run on the source: ALTER EXTENSION %I DROP TABLE %s;", tree_text_or_empty(table, "extension"),
               buffer_text(&name));
    buffer_format(&remedy, " Then run: placer instantiate %.*s --reload --table '%s'", (int)strcspn(apply, "@"), apply,
                  buffer_text(&name));
    buffer_free(&name);
    return buffer_release(&remedy);
}
