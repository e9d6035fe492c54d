#include "apply/ddl/renames.h"

#include "common/base/text.h"

#include <inttypes.h>

const char *temporary_name(Carrier *carrier, int64_t number)
{
    return arena_format(&carrier->arena, "placer_aside_%" PRId64, number);
}

/* NULL if the target lacks it. `from` is needed only for a part, which has no oid here. */
static const char *rename_statement(Carrier *carrier, const Change *change, const char *from, const char *to)
{
    const char *target = change_target_name(carrier, change);
    if (!target)
        return NULL;
    if (change->kind == KIND_CONSTRAINT)
        return carrier_sql(carrier, "ALTER %s %s RENAME CONSTRAINT %I TO %I",
                           json_object_get(change->before, "domain") ? "DOMAIN" : "TABLE", target, from, to);
    if (change_is_part(change))
        return carrier_sql(carrier, "ALTER %s %I ON %s RENAME TO %I", change_keyword(change), from, target, to);
    return carrier_sql(carrier, "ALTER %s %s RENAME TO %I", change_keyword(change), target, to);
}

/* Whether it changes schema by itself, rather than with its table or by a rename of the schema. */
static bool moves(const Migration *migration, const Change *change)
{
    if (change->kind <= KIND_EXTENSION || change->kind >= KIND_INDEX || !change->after)
        return false;
    const char *schema = tree_text(change->before, "schema");
    for (Change *renamed = NULL; (renamed = migration_next(migration, KIND_SCHEMA, renamed));) {
        if (renamed->before && renamed->after && text_equal(tree_text(renamed->before, "name"), schema))
            return !text_equal(tree_text(renamed->after, "name"), tree_text(change->after, "schema"));
    }
    return change_touches(change, "schema");
}

static bool is_name_reused(const Migration *migration, const Change *dropped)
{
    for (const Change *other = migration->changes; other < migration->changes + migration->count; other++) {
        if (other->after && other->kind != KIND_TEXT && !trees_differ(dropped->before, other->after, "name"))
            return true;
    }
    return false;
}

/* What is refused here the target lacks, or its parent's rename takes along; a table is met again in settle(). */
static void set_aside(Migration *migration, Change *change)
{
    Carrier *carrier = migration->carrier;
    const bool gives_way = change_is_drop(change) && !change->is_done && is_name_reused(migration, change);
    if (!change->before || !change->target || change->kind == KIND_EXTENSION ||
        !(gives_way || (change->after && (change_touches(change, "name") || moves(migration, change)))))
        return;
    const char *sql = rename_statement(carrier, change, tree_text_or_empty(change->before, "name"),
                                       temporary_name(carrier, change->oid));
    change->is_aside = sql && carrier_try(carrier, sql);
    if (!change->is_aside && change->kind == KIND_TABLE)
        carrier_give_up(carrier, change_subject(carrier, change).label);
}

static void settle(Migration *migration, const Change *change)
{
    Carrier *carrier = migration->carrier;
    const char *aside = temporary_name(carrier, change->oid);
    bool settled = true;
    if (moves(migration, change) &&
        !(change->kind == KIND_SEQUENCE && tree_owning_table(change->before) && tree_owning_table(change->after))) {
        migration_provide_schema(migration, change->after);
        settled = carrier_try(carrier, carrier_sql(carrier, "ALTER %s %s SET SCHEMA %I", change_keyword(change),
                                                   change_target_name(carrier, change),
                                                   tree_text_or_empty(change->after, "schema")));
    }
    const char *sql = rename_statement(carrier, change, aside, tree_text_or_empty(change->after, "name"));
    if (!sql || (settled && carrier_try(carrier, sql)))
        return;
    const Subject subject = change_subject(carrier, change);
    if (change->kind == KIND_TABLE)
        carrier_give_up(carrier, subject.label);
    note_refusal(carrier, (Subject){change->oid, "name", carrier_sql(carrier, "the name of %s", subject.label)}, NULL);
    carrier_try(carrier, rename_statement(carrier, change, aside, tree_text_or_empty(change->before, "name")));
}

/* Not if its parent's rename takes it along; nor if an operator, or another source of this target, was there first. */
static bool needs_renaming(Carrier *carrier, const Change *change, const json_t *column, const char *from,
                           const char *to)
{
    if (change->kind != KIND_TABLE)
        return true;
    const char *query =
        tree_bool(column, "inherited")
            ? "SELECT 1 FROM pg_attribute WHERE attrelid = $1 AND attname = $2 AND attname <> $3 AND attinhcount = 0"
            : "SELECT 1 FROM pg_attribute WHERE attrelid = $1 AND attname IN ($2, $3) HAVING every(attname = $3) IS "
              "NOT TRUE";
    return carrier_value(carrier, query, PG_PARAMETERS(change->target, from, to));
}

static void rename_column(Carrier *carrier, const Change *change, const char *from, const char *to)
{
    const char *format = change->kind == KIND_TABLE ? "ALTER TABLE %s RENAME %I TO %I"
                                                    : "ALTER TYPE %s RENAME ATTRIBUTE %I TO %I CASCADE";
    if (!carrier_try(carrier, carrier_sql(carrier, format, change_target_name(carrier, change), from, to)))
        carrier_give_up(carrier, change_subject(carrier, change).label);
}

static void rename_columns(Migration *migration, const Change *change, bool to_final_names)
{
    Carrier *carrier = migration->carrier;
    size_t index;
    const json_t *column;
    json_array_foreach(json_object_get(change->after, "columns"), index, column) {
        const json_t *earlier = tree_find(change->before, "columns", "number", tree_int(column, "number"));
        if (!earlier || !trees_differ(earlier, column, "name"))
            continue;
        const char *name = tree_text_or_empty(column, "name");
        /* By its place among all changes too, or a child's own column could meet its parent's on the way. */
        const char *aside = temporary_name(carrier, (int64_t)change->position << 16 | tree_int(column, "number"));
        const char *from = to_final_names ? aside : tree_text_or_empty(earlier, "name");
        if (needs_renaming(carrier, change, earlier, from, name))
            rename_column(carrier, change, from, to_final_names ? name : aside);
    }
}

static void create_schemas(Migration *migration)
{
    Carrier *carrier = migration->carrier;
    for (Change *change = NULL; (change = migration_next(migration, KIND_SCHEMA, change));) {
        if (change_is_creation(change))
            migration_create(migration, change,
                             carrier_sql(carrier, "CREATE SCHEMA %I", tree_text_or_empty(change->after, "name")));
    }
}

static void rename_all_columns(Migration *migration, bool to_final_names)
{
    for (const Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        if (change_is_alteration(change) && change->target && !change->is_typed &&
            (change->kind == KIND_TABLE || change->kind == KIND_TYPE))
            rename_columns(migration, change, to_final_names);
    }
}

void renames_apply(Migration *migration)
{
    for (Change *change = migration->changes; change < migration->changes + migration->count; change++)
        set_aside(migration, change);
    rename_all_columns(migration, false);
    for (Kind kind = KIND_SCHEMA; kind < KIND_TEXT; kind++) {
        for (Change *change = NULL; (change = migration_next(migration, kind, change));) {
            if (change->is_aside && change->after)
                settle(migration, change);
        }
        if (kind == KIND_SCHEMA)
            create_schemas(migration);
    }
    rename_all_columns(migration, true);
}
