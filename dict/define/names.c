#include "dict/define/names.h"

#include "common/base/text.h"
#include "dict/cache/types.h"

static const struct {
    const char *name;
    const char *schema;
} NAME_COLUMNS[CATALOG_COUNT] = {
    [PG_CLASS] = {"relname", "relnamespace"},
    [PG_ATTRIBUTE] = {"attname", NULL},
    [PG_TYPE] = {"typname", "typnamespace"},
    [PG_NAMESPACE] = {"nspname", NULL},
    [PG_ENUM] = {"enumlabel", NULL},
    [PG_CONSTRAINT] = {"conname", "connamespace"},
    [PG_EXTENSION] = {"extname", "extnamespace"},
    [PG_COLLATION] = {"collname", "collnamespace"},
    [PG_AM] = {"amname", NULL},
    [PG_OPCLASS] = {"opcname", "opcnamespace"},
    [PG_OPERATOR] = {"oprname", "oprnamespace"},
    [PG_PROC] = {"proname", "pronamespace"},
    [PG_TRIGGER] = {"tgname", NULL},
    [PG_REWRITE] = {"rulename", NULL},
    [PG_POLICY] = {"polname", NULL},
    [PG_TS_CONFIG] = {"cfgname", "cfgnamespace"},
    [PG_TS_DICT] = {"dictname", "dictnamespace"},
    [PG_AUTHID] = {"rolname", NULL},
};

static const char *const SYSTEM_COLUMNS[] = {NULL, "ctid", "xmin", "cmin", "xmax", "cmax", "tableoid"};

static const Catalog OBJECT_CATALOGS[] = {
    [OBJECT_RELATION] = PG_CLASS,
    [OBJECT_TYPE] = PG_TYPE,
    [OBJECT_SCHEMA] = PG_NAMESPACE,
    [OBJECT_ROLE] = PG_AUTHID,
    [OBJECT_FUNCTION] = PG_PROC,
    [OBJECT_OPERATOR] = PG_OPERATOR,
    [OBJECT_COLLATION] = PG_COLLATION,
    [OBJECT_SEARCH_CONFIGURATION] = PG_TS_CONFIG,
    [OBJECT_SEARCH_DICTIONARY] = PG_TS_DICT,
};

static const char *converted(const Database *database, const char *name)
{
    return encoding_convert_name(renderer_encoding(database->renderer), name);
}

static const char *stored_name(const Row *row)
{
    database_mention(row->database, row_id(row));
    return row_name(row, NAME_COLUMNS[row->catalog].name);
}

/* NULL if it lives in none. */
static const char *stored_schema(const Row *row)
{
    Row schema;
    return logical_get(row->database, PG_NAMESPACE, schema_oid_of(row), &schema) ? stored_name(&schema) : NULL;
}

const char *name_in(const Row *row, const char *column)
{
    return converted(row->database, row_name(row, column));
}

const char *name_of(const Row *row)
{
    return converted(row->database, stored_name(row));
}

const char *name_of_schema(const Row *row)
{
    const char *name = stored_schema(row);
    return name ? converted(row->database, name) : "";
}

uint32_t schema_oid_of(const Row *row)
{
    const char *column = NAME_COLUMNS[row->catalog].schema;
    return column ? row_oid(row, column) : 0;
}

/* Whether it added one. */
static bool add_schema(Buffer *out, const Row *row, const char *opening)
{
    if (schema_oid_of(row) == 0 || schema_oid_of(row) == CATALOG_SCHEMA)
        return false;
    buffer_add_text(out, opening);
    identifier_add(out, name_of_schema(row));
    buffer_add_char(out, '.');
    return true;
}

bool name_add_sql(Buffer *out, Database *database, Catalog catalog, uint32_t oid)
{
    Row row;
    if (!logical_get(database, catalog, oid, &row))
        return false;
    add_schema(out, &row, "");
    identifier_add(out, name_of(&row));
    return true;
}

bool name_add_operator(Buffer *out, Database *database, uint32_t oid)
{
    Row row;
    if (!logical_get(database, PG_OPERATOR, oid, &row))
        return false;
    const bool qualified = add_schema(out, &row, "OPERATOR(");
    buffer_format(out, "%s%s", name_of(&row), qualified ? ")" : "");
    return true;
}

static void mention_type(Database *database, const Type *type)
{
    Row row;
    if (type_element(type))
        type = type->inner;
    if (database->mentions && type->oid >= FIRST_USER_OID && logical_get(database, PG_TYPE, type->oid, &row)) {
        database_mention(database, type->oid);
        database_mention(database, schema_oid_of(&row));
    }
}

void name_add_catalog_type(Buffer *out, Database *database, uint32_t oid, int32_t typmod)
{
    const Type *type = types_get(database, oid);
    const size_t start = out->size;
    mention_type(database, type);
    type_format(type, typmod, out);
    encoding_convert(renderer_encoding(database->renderer), out, start);
}

const char *name_of_column(Database *database, uint32_t relation, int32_t number)
{
    if (number <= 0)
        return number > -(int32_t)LENGTH_OF(SYSTEM_COLUMNS) ? SYSTEM_COLUMNS[-number] : NULL;
    Row row;
    return logical_get_attribute(database, relation, number, &row) ? name_of(&row) : NULL;
}

static bool is_overloaded(const Row *row)
{
    const char *name = stored_name(row);
    Row other;
    for (RowScan scan = logical_of(row->database, row->catalog, logical_name_key(name)); logical_next(&scan, &other);) {
        if (row_id(&other) != row_id(row) && schema_oid_of(&other) == schema_oid_of(row) &&
            text_equal(row_name(&other, NAME_COLUMNS[row->catalog].name), name))
            return true;
    }
    return false;
}

static void add_signature(const Row *row, ObjectName *name)
{
    static _Thread_local NumberList arguments;
    if (row->catalog == PG_PROC) {
        row_numbers(row, "proargtypes", &arguments);
    } else {
        arguments.items[0] = row_oid(row, "oprleft");
        arguments.items[1] = row_oid(row, "oprright");
        arguments.count = 2;
    }
    name->arguments = arguments.items;
    name->argument_count = arguments.count;
    name->overloaded = is_overloaded(row);
}

bool name_look_up(void *context, ObjectKind kind, uint32_t oid, ObjectName *name)
{
    Database *database = context;
    const Catalog catalog = OBJECT_CATALOGS[kind];
    Row row;
    if (!logical_get(database, catalog, oid, &row))
        return false;
    name->schema = stored_schema(&row);
    name->name = stored_name(&row);
    if (catalog == PG_TYPE)
        name->type = types_get(database, oid);
    if (catalog == PG_PROC || catalog == PG_OPERATOR)
        add_signature(&row, name);
    return true;
}
