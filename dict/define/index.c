/* Indexes, and partition keys, which the catalog describes in the same way. */
#include "common/pg/oids.h"
#include "dict/cache/types.h"
#include "dict/define/kinds.h"
#include "dict/expression/expression.h"

enum {
    OPTION_DESCENDING = 1,
    OPTION_NULLS_FIRST = 2,
};

/* Where a catalog keeps each part of its keys. */
typedef struct {
    const char *table;
    const char *count;
    const char *numbers;
    const char *classes;
    const char *collations;
    const char *expressions;
} KeyColumns;

static const KeyColumns INDEX_KEYS = {"indrelid", "indnkeyatts", "indkey", "indclass", "indcollation", "indexprs"};
static const KeyColumns PARTITION_KEYS = {"partrelid", "partnatts",     "partattrs",
                                          "partclass", "partcollation", "partexprs"};

static uint32_t number_at(const Row *row, const char *column, size_t position)
{
    NumberList list;
    row_numbers(row, column, &list);
    return position < list.count ? list.items[position] : 0;
}

/* Naming a class is never wrong, so this need not know every way in which PostgreSQL finds a default. */
static bool is_default_class(Database *database, uint32_t class_oid, uint32_t type)
{
    Row class;
    if (!logical_get(database, PG_OPCLASS, class_oid, &class) || !row_bool(&class, "opcdefault"))
        return false;
    const uint32_t base = type_base(types_get(database, type))->oid;
    const uint32_t input = row_oid(&class, "opcintype");
    return input == base || (input == TEXT_OID && base == VARCHAR_OID) || types_get(database, input)->kind == 'p';
}

/* Steps *expression on if the key takes it. */
static json_t *define_key(const Row *row, const KeyColumns *columns, size_t position, const Node **expression)
{
    Database *database = row->database;
    const uint32_t table = row_oid(row, columns->table);
    const int32_t number = (int32_t)number_at(row, columns->numbers, position);
    json_t *key = number != 0 ? reference_to_column(database, table, number) : json_object();
    ExpressionResult result = {0};
    Row attribute;
    if (number == 0) {
        tree_set(key, "expression", expression_tree(row, columns->expressions, *expression, table));
        result = expression_result(*expression);
        *expression = *expression ? (*expression)->next : NULL;
    } else if (logical_get_attribute(database, table, number, &attribute)) {
        result = (ExpressionResult){row_oid(&attribute, "atttypid"), row_oid(&attribute, "attcollation")};
    }
    member_collation(key, database, number_at(row, columns->collations, position), result.collation);
    /* A class's options can only follow its name. */
    if (row->catalog == PG_INDEX && logical_get_attribute(database, row_id(row), (int32_t)position + 1, &attribute))
        member_texts(key, "options", &attribute, "attoptions");
    const uint32_t class = number_at(row, columns->classes, position);
    if (json_object_get(key, "options") || !is_default_class(database, class, result.type))
        member_object(key, "operator_class", database, PG_OPCLASS, class);
    const uint32_t order = number_at(row, "indoption", position);
    member_flag(key, "descending", order & OPTION_DESCENDING);
    member_flag(key, "nulls_first", order & OPTION_NULLS_FIRST);
    return key;
}

static void add_keys(const Row *row, const KeyColumns *columns, json_t *tree)
{
    Arena arena = {0};
    const Node *list = node_from_column(row, columns->expressions, &arena);
    const Node *expression = list ? list->first : NULL;
    for (int64_t i = 0; i < row_int(row, columns->count) && i < NUMBER_LIST_MAX; i++)
        json_array_append_new(tree_array(tree, "keys"), define_key(row, columns, (size_t)i, &expression));
    arena_free(&arena);
}

void define_partition_key(const Row *relation, json_t *tree, const char *member)
{
    Row row;
    if (row_char(relation, "relkind") != 'p' ||
        !logical_get(relation->database, PG_PARTITIONED_TABLE, row_id(relation), &row))
        return;
    const char strategy = row_char(&row, "partstrat");
    json_t *key = tree_object(tree, member);
    member_text(key, "strategy", strategy == 'r' ? "range" : strategy == 'l' ? "list" : "hash");
    add_keys(&row, &PARTITION_KEYS, key);
}

bool define_index_parts(Database *database, uint32_t oid, json_t *tree)
{
    Row relation;
    Row index;
    if (!logical_get(database, PG_CLASS, oid, &relation) || !logical_get(database, PG_INDEX, oid, &index))
        return false;
    const uint32_t table = row_oid(&index, "indrelid");
    database_mention(database, oid);
    Row method;
    if (logical_get(database, PG_AM, row_oid(&relation, "relam"), &method))
        member_text(tree, "method", name_of(&method));
    member_flag(tree, "unique", row_bool(&index, "indisunique"));
    member_flag(tree, "nulls_not_distinct", row_bool(&index, "indnullsnotdistinct"));
    member_texts(tree, "options", &relation, "reloptions");
    add_keys(&index, &INDEX_KEYS, tree);
    NumberList numbers;
    row_numbers(&index, "indkey", &numbers);
    member_tree(tree, "include",
                references_to_columns(database, table, &numbers, (size_t)row_int(&index, "indnkeyatts"), SIZE_MAX));
    member_expression(tree, "predicate", &index, "indpred", table);
    member_flag(tree, "inherited", row_bool(&relation, "relispartition"));
    return true;
}

static bool add_parenthesized(Buffer *sql, const char *opening, const json_t *expression)
{
    buffer_format(sql, "%s(%s)", opening, tree_text_or_empty(expression, "sql"));
    return tree_text(expression, "sql") != NULL;
}

static bool add_key(Buffer *sql, const json_t *key)
{
    if (tree_text(key, "name"))
        identifier_add(sql, tree_text(key, "name"));
    else if (!add_parenthesized(sql, "", json_object_get(key, "expression")))
        return false;
    if (tree_text(key, "collation"))
        buffer_format(sql, " COLLATE %s", tree_text(key, "collation"));
    if (tree_text(key, "operator_class"))
        buffer_format(sql, " %s", tree_text(key, "operator_class"));
    sql_add_options(sql, " ", json_object_get(key, "options"));
    if (tree_bool(key, "descending"))
        buffer_add_text(sql, tree_bool(key, "nulls_first") ? " DESC" : " DESC NULLS LAST");
    else if (tree_bool(key, "nulls_first"))
        buffer_add_text(sql, " NULLS FIRST");
    return true;
}

bool sql_add_index_keys(Buffer *sql, Database *database, const json_t *index, const NumberList *operators)
{
    const json_t *keys = json_object_get(index, "keys");
    buffer_add_text(sql, "USING ");
    identifier_add(sql, tree_text_or_empty(index, "method"));
    for (size_t i = 0; i < json_array_size(keys); i++) {
        buffer_add_text(sql, i == 0 ? " (" : ", ");
        if (!add_key(sql, json_array_get(keys, i)))
            return false;
        if (!operators)
            continue;
        buffer_add_text(sql, " WITH ");
        if (i >= operators->count || !name_add_operator(sql, database, operators->items[i]))
            return false;
    }
    buffer_add_char(sql, ')');
    return true;
}

bool sql_add_index_clauses(Buffer *sql, const json_t *index)
{
    if (json_object_get(index, "include")) {
        buffer_add_text(sql, " INCLUDE ");
        sql_add_columns(sql, json_object_get(index, "include"), "", "");
    }
    if (tree_bool(index, "nulls_not_distinct"))
        buffer_add_text(sql, " NULLS NOT DISTINCT");
    sql_add_options(sql, " WITH ", json_object_get(index, "options"));
    const json_t *predicate = json_object_get(index, "predicate");
    return !predicate || add_parenthesized(sql, " WHERE ", predicate);
}

bool define_index(const Row *relation, json_t *tree)
{
    Database *database = relation->database;
    Dependency constraint;
    Row index;
    if (logical_find_dependency(relation, PG_CONSTRAINT, 'i', &constraint) ||
        !logical_get(database, PG_INDEX, row_id(relation), &index))
        return false;
    /* A partitioned index is not valid until each partition has its own, but it exists all the same. */
    if (row_char(relation, "relkind") == 'i' && !row_bool(&index, "indisvalid"))
        return false;
    member_tree(tree, "table", reference_to_table(database, row_oid(&index, "indrelid")));
    if (!json_object_get(tree, "table") || !define_index_parts(database, row_id(relation), tree))
        return false;
    Buffer sql = {0};
    if (!sql_add_index_keys(&sql, database, tree, NULL) || !sql_add_index_clauses(&sql, tree))
        buffer_clear(&sql);
    member_buffer(tree, "sql", &sql);
    return true;
}
