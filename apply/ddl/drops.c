#include "apply/ddl/drops.h"

#include "apply/ddl/blockers.h"
#include "apply/ddl/columns.h"
#include "apply/ddl/constraints.h"
#include "apply/ddl/passive.h"
#include "apply/ddl/sequences.h"
#include "apply/ddl/tables.h"
#include "common/base/text.h"
#include "common/pg/own_objects.h"

static bool goes_with_its_table(const Migration *migration, const Change *change)
{
    const Change *table = migration_find(migration, KIND_TABLE, json_object_get(change->before, "table"));
    return table && change_is_drop(table) && !tree_kind_is(change->before, 'f');
}

/* NULL if it is gone, or is the schema that also holds the books. */
static const char *drop_statement(Carrier *carrier, const Change *change)
{
    const char *target = change_target_name(carrier, change);
    const char *name = tree_text_or_empty(change->before, "name");
    if (!target || (change->kind == KIND_SCHEMA && text_equal(name, OWN_SCHEMA)))
        return NULL;
    if (change->kind == KIND_CONSTRAINT)
        return carrier_sql(carrier, "ALTER %s %s DROP CONSTRAINT IF EXISTS %I",
                           json_object_get(change->before, "domain") ? "DOMAIN" : "TABLE", target, name);
    if (change->kind == KIND_TABLE && tree_kind_is(change->before, 'm'))
        return passive_drop_view(carrier, target);
    if (change_is_part(change))
        return carrier_sql(carrier, "DROP %s IF EXISTS %I ON %s", change_keyword(change), name, target);
    return carrier_sql(carrier, "DROP %s %s", change_keyword(change), target);
}

/* An inherited part is refused until its parent's has gone, and then it has gone too. */
static void drop_for_good(Migration *migration, Change *change)
{
    Carrier *carrier = migration->carrier;
    const char *sql = drop_statement(carrier, change);
    change->is_done = true;
    if (!sql || (change_is_part(change) ? carrier_try(carrier, sql) : blockers_run_past(migration, change, NULL, sql)))
        return;
    const Subject subject = {0, "", carrier_sql(carrier, "the drop of %s", change_subject(carrier, change).label)};
    if (change->kind == KIND_TABLE)
        carrier_give_up(carrier, subject.label);
    else if (!tree_bool(change->before, "inherited"))
        note_refusal(carrier, subject, sql);
}

/* Objects of one kind may depend on each other, so they are dropped in rounds, for as long as any goes. */
static void drop_unneeded(Migration *migration, Kind kind)
{
    for (bool any_went = true; any_went;) {
        any_went = false;
        for (Change *change = NULL; (change = migration_next(migration, kind, change));) {
            if (!change_is_drop(change) || change->is_done)
                continue;
            const char *sql =
                goes_with_its_table(migration, change) ? NULL : drop_statement(migration->carrier, change);
            change->is_done = !sql || carrier_try(migration->carrier, sql);
            any_went |= change->is_done;
        }
    }
}

static void drop_all(Migration *migration, Kind kind)
{
    drop_unneeded(migration, kind);
    for (Change *change = NULL; (change = migration_next(migration, kind, change));) {
        if (change_is_drop(change) && !change->is_done)
            drop_for_good(migration, change);
    }
}

/* A schema or an extension that is made again holds things that the dictionary does not list, so it just stays. */
static void keep_if_made_again(Migration *migration, Kind kind)
{
    for (Change *dropped = NULL; (dropped = migration_next(migration, kind, dropped));) {
        for (Change *made = NULL; change_is_drop(dropped) && (made = migration_next(migration, kind, made));)
            dropped->is_done |= change_is_creation(made) && !trees_differ(dropped->before, made->after, "name");
    }
}

void drops_release(Migration *migration)
{
    for (const Change *change = migration->changes; change < migration->changes + migration->count; change++) {
        if (change_is_drop(change))
            migration_forget(migration, (Subject){change->oid, NULL, change_subject(migration->carrier, change).label});
    }
    keep_if_made_again(migration, KIND_SCHEMA);
    keep_if_made_again(migration, KIND_EXTENSION);
    indexes_keep_if_made_again(migration);

    drop_all(migration, KIND_POLICY);
    drop_all(migration, KIND_RULE);
    drop_all(migration, KIND_TRIGGER);
    drop_unneeded(migration, KIND_VIEW);
    drop_unneeded(migration, KIND_FUNCTION);
    tables_detach(migration);
    defaults_release(migration);
    sequences_disown(migration);
    drop_unneeded(migration, KIND_CONSTRAINT);
    drop_unneeded(migration, KIND_TABLE);
    drop_all(migration, KIND_VIEW);
    drop_all(migration, KIND_CONSTRAINT);
    drop_all(migration, KIND_INDEX);
    drop_all(migration, KIND_TABLE);
    columns_drop(migration);
    drop_unneeded(migration, KIND_SEQUENCE);
    drop_unneeded(migration, KIND_FUNCTION);
    drop_unneeded(migration, KIND_TYPE);
}

void drops_finish(Migration *migration)
{
    drop_all(migration, KIND_SEQUENCE);
    drop_unneeded(migration, KIND_TYPE);
    drop_all(migration, KIND_FUNCTION);
    drop_all(migration, KIND_TYPE);
    drop_all(migration, KIND_EXTENSION);
    drop_all(migration, KIND_SCHEMA);
    passive_tidy(migration->carrier);
}
