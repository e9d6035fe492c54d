#include "common/base/text.h"
#include "common/pg/oids.h"
#include "dict/cache/types.h"
#include "dict/catalog/missing.h"
#include "dict/define/kinds.h"
#include "dict/expression/expression.h"

static void add_missing(const Row *row, json_t *column)
{
    Row holder;
    if (!missing_find(row, &holder))
        return;
    const Attribute attribute = types_attribute(&holder);
    Buffer text = {0};
    ValueState state = VALUE_UNDECODED;
    Error error;
    if (!attribute.type || !renderer_missing(row->database->renderer, &attribute, &text, &state, &error))
        state = VALUE_UNDECODED;
    if (state == VALUE_TEXT || state == VALUE_BYTES)
        tree_set_text(column, "missing", buffer_text(&text));
    member_flag(column, "missing_undecoded", state == VALUE_UNDECODED);
    buffer_free(&text);
}

static json_t *define_column(const Row *row)
{
    Database *database = row->database;
    const uint32_t type_oid = row_oid(row, "atttypid");
    const int32_t typmod = (int32_t)row_int(row, "atttypmod");
    const Type *base = type_base(types_get(database, type_oid));
    const Type *scalar = type_element(base) ? type_base(base->inner) : base;
    const bool inherited = row_int(row, "attinhcount") > 0;
    json_t *column = json_object();
    member_text(column, "name", name_of(row));
    member_number(column, "number", row_int(row, "attnum"));
    member_type(column, "type", database, type_oid, typmod);
    member_number(column, "type_oid", type_oid);
    tree_set_int(column, "typmod", typmod);
    member_number(column, "base_type_oid", base->oid);
    member_number(column, "element_type_oid", scalar != base ? scalar->oid : 0);
    if (scalar->kind == 'b' && scalar->oid >= FIRST_USER_OID && !type_element(scalar))
        member_text(column, "extension_type", scalar->name);
    if (row_oid(row, "attcollation") != 0)
        member_collation(column, database, row_oid(row, "attcollation"), type_collation(database, type_oid));
    member_flag(column, "not_null", row_bool(row, "attnotnull"));
    member_letter(column, "identity", row_char(row, "attidentity"));
    member_letter(column, "generated", row_char(row, "attgenerated"));
    add_missing(row, column);
    member_flag(column, "inherited", inherited);
    member_flag(column, "local", inherited && row_bool(row, "attislocal"));
    /* By the type: a column that is now STORAGE PLAIN keeps the values that it had stored out of line. */
    member_flag(column, "toastable", base->length == LENGTH_VARLENA && base->storage != 'p');
    return column;
}

json_t *define_columns(Database *database, uint32_t relation)
{
    json_t *columns = json_array();
    Row row;
    for (RowScan scan = logical_of(database, PG_ATTRIBUTE, relation); logical_next(&scan, &row);) {
        if (!row_bool(&row, "attisdropped"))
            json_array_append_new(columns, define_column(&row));
    }
    return columns;
}

/* NULL if it is dropped. */
static json_t *find_column(const json_t *columns, int64_t number)
{
    for (size_t i = number < (int64_t)json_array_size(columns) ? (size_t)number : json_array_size(columns);
         number > 0 && i-- > 0;) {
        if (tree_int(json_array_get(columns, i), "number") == number)
            return json_array_get(columns, i);
    }
    return NULL;
}

static void add_defaults(const Row *relation, json_t *columns)
{
    Row row;
    for (RowScan scan = logical_of(relation->database, PG_ATTRDEF, row_id(relation)); logical_next(&scan, &row);) {
        json_t *column = find_column(columns, row_int(&row, "adnum"));
        if (column)
            member_expression(column, "default", &row, "adbin", row_id(relation));
    }
}

/* From PostgreSQL 18 on, a column can be NOT NULL NOT VALID, and still hold nulls. */
static void unmark_unproven_not_null(const Row *relation, json_t *columns)
{
    Row row;
    for (RowScan scan = logical_of(relation->database, PG_CONSTRAINT, row_id(relation)); logical_next(&scan, &row);) {
        if (row_char(&row, "contype") != 'n' || row_bool(&row, "convalidated"))
            continue;
        NumberList numbers;
        row_numbers(&row, "conkey", &numbers);
        if (numbers.count > 0)
            json_object_del(find_column(columns, numbers.items[0]), "not_null");
    }
}

static void mark_key(const Row *index, json_t *columns, const char *mark)
{
    NumberList numbers;
    row_numbers(index, "indkey", &numbers);
    for (size_t i = 0; i < numbers.count && (int64_t)i < row_int(index, "indnkeyatts"); i++) {
        json_t *column = find_column(columns, numbers.items[i]);
        if (column)
            member_flag(column, mark, true);
    }
}

static void add_keys(const Row *relation, json_t *tree, json_t *columns)
{
    const char identity = row_char(relation, "relreplident");
    Row index;
    for (RowScan scan = logical_of(relation->database, PG_INDEX, row_id(relation)); logical_next(&scan, &index);) {
        const bool primary = row_bool(&index, "indisprimary");
        const bool chosen = identity == 'i' && row_bool(&index, "indisreplident");
        const bool usable = row_bool(&index, "indisvalid") && row_bool(&index, "indimmediate");
        Row named;
        if (primary)
            mark_key(&index, columns, "primary_key");
        if (usable && (chosen || (primary && (identity == 'd' || identity == 'f'))))
            mark_key(&index, columns, "replica_key");
        if (chosen && logical_get(relation->database, PG_CLASS, row_id(&index), &named))
            member_text(tree, "identity_index", name_of(&named));
    }
}

static void add_partition_bound(const Row *relation, json_t *tree)
{
    Arena arena = {0};
    Buffer sql = {0};
    if (!expression_add_bound(&sql, relation->database, node_from_column(relation, "relpartbound", &arena)))
        buffer_clear(&sql);
    member_buffer(tree, "partition_bound", &sql);
    arena_free(&arena);
    const json_t *nearest = json_array_get(json_object_get(tree, "parents"), 0);
    Row parent;
    if (logical_get(relation->database, PG_CLASS, (uint32_t)tree_int(nearest, "oid"), &parent))
        define_partition_key(&parent, tree, "parent_key");
}

bool define_table(const Row *relation, json_t *tree)
{
    const bool is_partition = row_bool(relation, "relispartition");
    member_letter(tree, "kind", row_char(relation, "relkind"));
    member_flag(tree, "unlogged", row_char(relation, "relpersistence") == 'u');
    member_letter(tree, "identity", row_char(relation, "relreplident"));
    member_tree(tree, is_partition ? "parents" : "inherits", references_to_parents(relation));
    if (is_partition)
        add_partition_bound(relation, tree);
    define_partition_key(relation, tree, "partition_key");
    member_texts(tree, "options", relation, "reloptions");
    member_flag(tree, "row_security", row_bool(relation, "relrowsecurity"));

    json_t *columns = define_columns(relation->database, row_id(relation));
    add_defaults(relation, columns);
    unmark_unproven_not_null(relation, columns);
    add_keys(relation, tree, columns);
    tree_set(tree, "columns", columns);
    return true;
}
