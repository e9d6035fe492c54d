#include "apply/ddl/types.h"

#include "apply/ddl/columns.h"
#include "apply/ddl/renames.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

static void carry_extension(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const Subject subject = change_subject(carrier, change);
    const char *name = tree_text_or_empty(change->after, "name");
    const char *schema = tree_text(change->after, "schema");
    const char *version = tree_text_or_empty(change->after, "version");
    migration_provide_schema(migration, change->after);
    if (change_is_creation(change)) {
        const char *create =
            carrier_sql(carrier, "CREATE EXTENSION %I SCHEMA %I", name, schema ? schema : "pg_catalog");
        /* A target of another release may have only another version. */
        if (!migration_try_create(migration, change, carrier_sql(carrier, "%s VERSION %L", create, version)))
            migration_create(migration, change, create);
        if (text_equal(name, "pg_cron"))
            migration_carry(migration, subject,
                            carrier_sql(carrier, "SELECT placer.held_watch_jobs(%L)", carrier->settings->apply));
        return;
    }
    if (change_touches(change, "schema_oid") && schema)
        migration_carry(migration, subject, carrier_sql(carrier, "ALTER EXTENSION %I SET SCHEMA %I", name, schema));
    if (change_touches(change, "version"))
        migration_carry(migration, subject, carrier_sql(carrier, "ALTER EXTENSION %I UPDATE TO %L", name, version));
}

void extensions_carry(Migration *migration)
{
    for (Change *change = NULL; (change = migration_next(migration, KIND_EXTENSION, change));) {
        if (change->after && !change->indirect)
            carry_extension(migration, change);
    }
}

static void add_option(Buffer *sql, const char *format, const json_t *tree, const char *key)
{
    if (tree_text(tree, key))
        sql_format(sql, format, tree_text(tree, key));
}

static void add_enum(Buffer *sql, const json_t *type)
{
    buffer_add_text(sql, "ENUM (");
    size_t index;
    const json_t *label;
    json_array_foreach(json_object_get(type, "labels"), index, label) {
        sql_format(sql, "%s%L", index ? ", " : "", tree_text_or_empty(label, "label"));
    }
    buffer_add_char(sql, ')');
}

static void add_composite(Migration *migration, const Change *change, Buffer *sql)
{
    buffer_add_char(sql, '(');
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(change->after, "columns"), index, column) {
        sql_format(sql, "%s%I %s", index ? ", " : "", tree_text_or_empty(column, "name"),
                   column_type(migration, change, column));
    }
    buffer_add_char(sql, ')');
}

/* The difference function runs when a row is indexed, and only tunes the index. So only the server's own are kept. */
static void add_range(Carrier *carrier, Buffer *sql, const json_t *type)
{
    add_option(sql, "RANGE (subtype = %s", type, "subtype");
    add_option(sql, ", collation = %s", type, "collation");
    add_option(sql, ", subtype_opclass = %s", type, "operator_class");
    const char *difference = tree_text(type, "subtype_diff");
    if (difference && carrier_value(carrier,
                                    "SELECT 1 FROM pg_proc p JOIN pg_roles r ON r.oid = proowner"
                                    " WHERE p.oid = to_regproc($1) AND rolsuper",
                                    PG_PARAMETERS(difference)))
        sql_format(sql, ", subtype_diff = %s", difference);
    if (json_object_get(type, "multirange"))
        sql_format(sql, ", multirange_type_name = %s", carrier_name(carrier, json_object_get(type, "multirange")));
    buffer_add_char(sql, ')');
}

static bool create_type(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const json_t *type = change->after;
    Buffer sql = {0};
    sql_format(&sql, "CREATE %s %s AS ", tree_kind_is(type, 'd') ? "DOMAIN" : "TYPE", carrier_name(carrier, type));
    if (tree_kind_is(type, 'e')) {
        add_enum(&sql, type);
    } else if (tree_kind_is(type, 'c')) {
        add_composite(migration, change, &sql);
    } else if (tree_kind_is(type, 'r')) {
        add_range(carrier, &sql, type);
    } else {
        sql_format(&sql, "%s%s%s", tree_text_or_empty(type, "base_type"), collate_clause(migration, change, type),
                   tree_bool(type, "not_null") ? " NOT NULL" : "");
    }
    migration_provide_schema(migration, type);
    return migration_try_create(migration, change, carrier_keep(carrier, &sql));
}

static bool rename_labels(Carrier *carrier, const Change *change, bool to_final_names)
{
    size_t index;
    const json_t *label;
    json_array_foreach(json_object_get(change->after, "labels"), index, label) {
        const json_t *earlier = tree_find(change->before, "labels", "oid", tree_int(label, "oid"));
        if (!earlier || !trees_differ(earlier, label, "label"))
            continue;
        const char *aside = temporary_name(carrier, tree_int(label, "oid"));
        if (!carrier_try(carrier, carrier_sql(carrier, "ALTER TYPE %s RENAME VALUE %L TO %L",
                                              carrier_name(carrier, change->after),
                                              to_final_names ? aside : tree_text_or_empty(earlier, "label"),
                                              to_final_names ? tree_text_or_empty(label, "label") : aside)))
            return false;
    }
    return true;
}

/* From the last to the first, so that each new label has its successor to go before. */
static bool add_labels(Carrier *carrier, const Change *change)
{
    const json_t *labels = json_object_get(change->after, "labels");
    for (size_t index = json_array_size(labels); index-- > 0;) {
        const json_t *label = json_array_get(labels, index);
        const json_t *next = json_array_get(labels, index + 1);
        const char *place = next ? carrier_sql(carrier, "BEFORE %L", tree_text_or_empty(next, "label")) : "";
        if (!tree_find(change->before, "labels", "oid", tree_int(label, "oid")) &&
            !carrier_try(carrier,
                         carrier_sql(carrier, "ALTER TYPE %s ADD VALUE IF NOT EXISTS %L %s",
                                     carrier_name(carrier, change->after), tree_text_or_empty(label, "label"), place)))
            return false;
    }
    return true;
}

static bool alter_attributes(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(change->after, "columns"), index, column) {
        const json_t *earlier = tree_find(change->before, "columns", "number", tree_int(column, "number"));
        if (earlier && !column_is_retyped(earlier, column))
            continue;
        const char *sql = carrier_sql(carrier,
                                      earlier ? "ALTER TYPE %s ALTER ATTRIBUTE %I TYPE %s CASCADE"
                                              : "ALTER TYPE %s ADD ATTRIBUTE %I %s CASCADE",
                                      carrier_name(carrier, change->after), tree_text_or_empty(column, "name"),
                                      column_type(migration, change, column));
        if (!carrier_try_create(carrier, sql))
            return false;
    }
    return true;
}

bool type_shape(Migration *migration, Change *change)
{
    Carrier *carrier = migration->carrier;
    const json_t *type = change->after;
    if (tree_kind_is(type, 'b') || tree_kind_is(type, 'p')) {
        if (change_touches(change, "kind"))
            note_add(carrier, change_subject(carrier, change), "a base type cannot be described from the log", NULL);
        return true;
    }
    if (!change->target || tree_kind_is(change->before, 'p'))
        return create_type(migration, change);
    if (tree_kind_is(type, 'd') && change_touches(change, "not_null"))
        return carrier_try(carrier, carrier_sql(carrier, "ALTER DOMAIN %s %s NOT NULL", carrier_name(carrier, type),
                                                tree_bool(type, "not_null") ? "SET" : "DROP"));
    return rename_labels(carrier, change, false) && rename_labels(carrier, change, true) &&
           add_labels(carrier, change) && alter_attributes(migration, change);
}
