#include "dict/define/kinds.h"

static json_t *columns_in(const Row *constraint, const char *table_column, const char *column)
{
    NumberList numbers;
    row_numbers(constraint, column, &numbers);
    return references_to_columns(constraint->database, row_oid(constraint, table_column), &numbers, 0, SIZE_MAX);
}

/* Each of these adds its kind's members and SQL, and is false if the SQL is not whole. */

static bool add_check(const Row *constraint, json_t *tree, Buffer *sql)
{
    member_expression(tree, "expression", constraint, "conbin", row_oid(constraint, "conrelid"));
    const bool no_inherit = row_bool(constraint, "connoinherit");
    const char *expression = tree_text(json_object_get(tree, "expression"), "sql");
    member_flag(tree, "no_inherit", no_inherit);
    buffer_format(sql, "CHECK (%s)%s", expression ? expression : "", no_inherit ? " NO INHERIT" : "");
    return expression != NULL;
}

static bool add_indexed(const Row *constraint, json_t *tree, Buffer *sql)
{
    const char kind = row_char(constraint, "contype");
    json_t *index = json_object();
    bool whole = define_index_parts(constraint->database, row_oid(constraint, "conindid"), index);
    member_number(tree, "index_oid", row_oid(constraint, "conindid"));
    member_tree(tree, "include", json_incref(json_object_get(index, "include")));
    member_flag(tree, "nulls_not_distinct", tree_bool(index, "nulls_not_distinct"));
    if (kind == 'x') {
        NumberList operators;
        row_numbers(constraint, "conexclop", &operators);
        buffer_add_text(sql, "EXCLUDE ");
        whole = whole && sql_add_index_keys(sql, constraint->database, index, &operators);
    } else {
        /* Here this clause comes before the columns. */
        const bool distinct = json_object_del(index, "nulls_not_distinct") != 0;
        buffer_add_text(sql, kind == 'p' ? "PRIMARY KEY " : distinct ? "UNIQUE " : "UNIQUE NULLS NOT DISTINCT ");
        sql_add_columns(sql, json_object_get(tree, "columns"), "",
                        tree_bool(tree, "period") ? " WITHOUT OVERLAPS" : "");
    }
    whole = whole && sql_add_index_clauses(sql, index);
    json_decref(index);
    return whole;
}

static void add_action(Buffer *sql, const char *event, char action)
{
    const char *text = action == 'r'   ? "RESTRICT"
                       : action == 'c' ? "CASCADE"
                       : action == 'n' ? "SET NULL"
                       : action == 'd' ? "SET DEFAULT"
                                       : NULL;
    if (text)
        buffer_format(sql, " ON %s %s", event, text);
}

static bool add_foreign_key(const Row *constraint, json_t *tree, Buffer *sql)
{
    const uint32_t table = row_oid(constraint, "confrelid");
    json_t *references = tree_object(tree, "references");
    member_tree(references, "table", reference_to_table(constraint->database, table));
    member_tree(references, "columns", columns_in(constraint, "confrelid", "confkey"));
    member_letter(references, "match", row_char(constraint, "confmatchtype"));
    member_letter(references, "on_update", row_char(constraint, "confupdtype"));
    member_letter(references, "on_delete", row_char(constraint, "confdeltype"));
    member_tree(references, "delete_columns", columns_in(constraint, "conrelid", "confdelsetcols"));

    const char *period = tree_bool(tree, "period") ? "PERIOD " : "";
    buffer_add_text(sql, "FOREIGN KEY ");
    sql_add_columns(sql, json_object_get(tree, "columns"), period, "");
    buffer_add_text(sql, " REFERENCES ");
    const bool named = name_add_sql(sql, constraint->database, PG_CLASS, table);
    sql_add_columns(sql, json_object_get(references, "columns"), period, "");
    if (row_char(constraint, "confmatchtype") == 'f')
        buffer_add_text(sql, " MATCH FULL");
    add_action(sql, "UPDATE", row_char(constraint, "confupdtype"));
    add_action(sql, "DELETE", row_char(constraint, "confdeltype"));
    if (json_object_get(references, "delete_columns")) {
        buffer_add_char(sql, ' ');
        sql_add_columns(sql, json_object_get(references, "delete_columns"), "", "");
    }
    return named;
}

static void add_trait(json_t *tree, Buffer *sql, const char *key, const char *clause, bool present)
{
    member_flag(tree, key, present);
    buffer_add_text(sql, present ? clause : "");
}

static void add_traits(const Row *constraint, json_t *tree, Buffer *sql)
{
    const bool enforced = !row_datum(constraint, "conenforced").bytes || row_bool(constraint, "conenforced");
    add_trait(tree, sql, "deferrable", " DEFERRABLE", row_bool(constraint, "condeferrable"));
    add_trait(tree, sql, "deferred", " INITIALLY DEFERRED", row_bool(constraint, "condeferred"));
    add_trait(tree, sql, "not_enforced", " NOT ENFORCED", !enforced);
    add_trait(tree, sql, "not_valid", enforced ? " NOT VALID" : "", !row_bool(constraint, "convalidated"));
    member_flag(tree, "inherited", row_oid(constraint, "conparentid") != 0 || !row_bool(constraint, "conislocal"));
}

bool define_constraint(const Row *constraint, json_t *tree)
{
    Database *database = constraint->database;
    const char kind = row_char(constraint, "contype");
    if (kind == '\0' || !strchr("pufcx", kind))
        return false;
    member_letter(tree, "kind", kind);
    member_tree(tree, "table", reference_to_table(database, row_oid(constraint, "conrelid")));
    member_tree(tree, "domain", reference_to(database, PG_TYPE, row_oid(constraint, "contypid")));
    if (!json_object_get(tree, "table") && !json_object_get(tree, "domain"))
        return false;
    member_tree(tree, "columns", columns_in(constraint, "conrelid", "conkey"));
    member_flag(tree, "period", row_bool(constraint, "conperiod"));

    Buffer sql = {0};
    const bool whole = kind == 'c'   ? add_check(constraint, tree, &sql)
                       : kind == 'f' ? add_foreign_key(constraint, tree, &sql)
                                     : add_indexed(constraint, tree, &sql);
    add_traits(constraint, tree, &sql);
    if (!whole) {
        buffer_clear(&sql);
        member_number(tree, "fingerprint", row_fingerprint(constraint, COLUMNS("conbin", "conkey", "conexclop")));
    }
    member_buffer(tree, "sql", &sql);
    return true;
}
