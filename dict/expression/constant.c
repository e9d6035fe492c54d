#include "dict/expression/constant.h"

#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/pg/sql.h"
#include "dict/cache/types.h"
#include "dict/define/members.h"
#include "dict/expression/expression.h"

enum {
    BOUND_MINIMUM = -1,
    BOUND_VALUE = 0,
};

static bool render(Buffer *text, Database *database, const Node *constant)
{
    const Type *type = types_get(database, node_oid(constant, "consttype"));
    const Node *value = node_field(constant, "constvalue");
    if (!value || value->bytes.size == 0 || (type->length > 0 && value->bytes.size < (size_t)type->length))
        return false;
    /* One that is passed by value is stored at a pointer's width. */
    const Datum datum = {value->bytes.bytes, type->length > 0 ? (size_t)type->length : value->bytes.size};
    database_mention(database, type_element(type) ? type->inner->oid : type->oid);
    ValueState state;
    Error ignored;
    return renderer_datum(database->renderer, type, datum, text, &state, &ignored) &&
           (state == VALUE_TEXT || state == VALUE_BYTES);
}

bool constant_add_literal(Buffer *sql, Database *database, const Node *constant)
{
    if (node_bool(constant, "constisnull")) {
        buffer_add_text(sql, "NULL");
        return true;
    }
    Buffer text = {0};
    const bool rendered = render(&text, database, constant);
    const char *value = buffer_text(&text);
    sql_add_literal(sql, value, text.size);
    buffer_free(&text);
    return rendered;
}

/* Adds it if SQL reads it as that type with no quotes and no cast. */
static bool add_bare(Buffer *sql, Database *database, const Node *constant)
{
    const uint32_t type = node_oid(constant, "consttype");
    if (type != BOOL_OID && type != INT4_OID && type != NUMERIC_OID)
        return false;
    Buffer text = {0};
    const char *value = render(&text, database, constant) ? buffer_text(&text) : "";
    if (type == BOOL_OID && *value)
        value = text_equal(value, "t") ? "true" : "false";
    else if (*value < '0' || *value > '9' || node_int(constant, "consttypmod") >= 0 ||
             (type == NUMERIC_OID && !strchr(value, '.')))
        value = "";
    const bool bare = *value != '\0';
    buffer_add_text(sql, value);
    buffer_free(&text);
    return bare;
}

bool constant_add(Buffer *sql, Database *database, const Node *constant)
{
    const uint32_t type = node_oid(constant, "consttype");
    const uint32_t collation = node_oid(constant, "constcollid");
    if (add_bare(sql, database, constant))
        return true;
    if (!constant_add_literal(sql, database, constant))
        return false;
    if (type == UNKNOWN_OID)
        return true;
    buffer_add_text(sql, "::");
    name_add_catalog_type(sql, database, type, node_int(constant, "consttypmod"));
    if (collation == 0 || collation == type_collation(database, type))
        return true;
    buffer_add_text(sql, " COLLATE ");
    return name_add_sql(sql, database, PG_COLLATION, collation);
}

static bool add_bound_values(Buffer *sql, Database *database, const char *opening, const Node *item)
{
    for (buffer_add_text(sql, opening); item; item = item->next) {
        const bool in_range = node_is(item, "PARTITIONRANGEDATUM");
        if (in_range && node_int(item, "kind") != BOUND_VALUE)
            buffer_add_text(sql, node_int(item, "kind") == BOUND_MINIMUM ? "MINVALUE" : "MAXVALUE");
        else if (!constant_add_literal(sql, database, in_range ? node_field(item, "value") : item))
            return false;
        buffer_add_text(sql, item->next ? ", " : ")");
    }
    return true;
}

bool expression_add_bound(Buffer *sql, Database *database, const Node *bound)
{
    if (node_bool(bound, "is_default")) {
        buffer_add_text(sql, "DEFAULT");
        return true;
    }
    switch (node_text(bound, "strategy")[0]) {
    case 'h':
        buffer_format(sql, "FOR VALUES WITH (modulus %d, remainder %d)", node_int(bound, "modulus"),
                      node_int(bound, "remainder"));
        return true;
    case 'l':
        return add_bound_values(sql, database, "FOR VALUES IN (", node_items(bound, "listdatums"));
    case 'r':
        return add_bound_values(sql, database, "FOR VALUES FROM (", node_items(bound, "lowerdatums")) &&
               add_bound_values(sql, database, " TO (", node_items(bound, "upperdatums"));
    default:
        return false;
    }
}
