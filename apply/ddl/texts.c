#include "apply/ddl/texts.h"

#include "apply/ddl/passive.h"
#include "apply/ddl/roles.h"
#include "common/base/text.h"
#include "common/json/document.h"
#include "common/pg/read_back.h"
#include "common/pg/sql.h"

#include <inttypes.h>

enum {
    TEXT_FORMAT_VERSION = 1
};

/* Gives the owner, and whether writing a row can run it. */
static const struct {
    const char *catalog;
    const char *query;
} NAMESAKES[] = {
    {"pg_class", "SELECT pg_get_userbyid(relowner), false FROM pg_class WHERE oid = to_regclass($1)"},
    {"pg_type", "SELECT pg_get_userbyid(typowner), false FROM pg_type WHERE oid = to_regtype($1)"},
    {"pg_namespace",
     "SELECT pg_get_userbyid(nspowner), false FROM pg_namespace WHERE oid = to_regnamespace(substr($1, 8))"},
    {"pg_proc", "SELECT pg_get_userbyid(proowner), EXISTS (SELECT FROM pg_depend d WHERE (refclassid, refobjid) = "
                "(p.tableoid, p.oid)"
                "   AND CASE classid WHEN 'pg_trigger'::regclass THEN objid IN (SELECT oid FROM pg_trigger WHERE "
                "tgenabled IN ('A', 'R'))"
                "     WHEN 'pg_attrdef'::regclass THEN objid IN (SELECT oid FROM pg_attrdef JOIN pg_attribute"
                "       ON (attrelid, attnum) = (adrelid, adnum) WHERE attgenerated <> '')"
                "     ELSE classid NOT IN ('pg_rewrite'::regclass, 'pg_policy'::regclass) END)"
                " FROM pg_proc p WHERE oid = to_regprocedure($1)"},
};

static const char *sql_of(const json_t *text, const char *key)
{
    return tree_text(json_object_get(text, key), "sql");
}

static Rows find_namesake(Carrier *carrier, const json_t *text)
{
    const char *address = sql_of(text, "address");
    for (size_t index = 0; address && index < LENGTH_OF(NAMESAKES); index++) {
        if (!text_equal(tree_text(text, "catalog"), NAMESAKES[index].catalog))
            continue;
        /* An argument's type that the target lacks is an error. */
        if (!text_equal(NAMESAKES[index].catalog, "pg_proc") ||
            carrier_try(carrier, carrier_sql(carrier, "SELECT to_regprocedure(%L)", address)))
            return carrier_query(carrier, NAMESAKES[index].query, PG_PARAMETERS(address));
    }
    return (Rows){0};
}

/* Whoever can create an object on the source could give it the name of one that only the target has. So a role's text
 * changes only what is that role's on the target too. */
static bool may_change(Migration *migration, const json_t *text, Subject subject)
{
    Carrier *carrier = migration->carrier;
    const char *role = tree_text_or_empty(text, "role");
    if (tree_bool(text, "is_superuser") || !sql_of(text, "address"))
        return true;
    const Rows found = find_namesake(carrier, text);
    if (found.count == 0)
        return true;
    const bool is_theirs = text_equal(rows_cell(&found, 0, 0), role) || tree_bool(text, "by_superuser") ||
                           map_get(&migration->backlog->made, (uint64_t)tree_int(text, "host"));
    const bool runs_as_apply = text_equal(rows_cell(&found, 0, 1), "t") && !*subject.part;
    if ((is_theirs && !runs_as_apply) || role_is_trusted(carrier, role))
        return true;
    note_add(carrier, subject,
             carrier_sql(carrier,
                         runs_as_apply ? "it would run code of role %I with the apply's rights; see trusted_roles"
                                       : "role %I does not own the target's object of that name; see trusted_roles",
                         role),
             tree_text(text, "sql"));
    return false;
}

/* The source cannot know who has grants on the target, so it lists its own roles. The target's own keep theirs. */
static const char *revocation(Carrier *carrier, const json_t *text)
{
    const json_t *roles = json_object_get(text, "revoke_from");
    if (!json_is_array(roles))
        return "";
    Buffer names = {0};
    for (size_t index = 0; index < json_array_size(roles); index++)
        sql_format(&names, ", %L", json_string_value(json_array_get(roles, index)));
    const char *present = carrier_value(carrier,
                                        carrier_sql(carrier,
                                                    "SELECT concat('PUBLIC', string_agg(', ' || quote_ident(rolname), "
                                                    "'')) FROM pg_roles WHERE rolname IN (NULL%s)",
                                                    carrier_keep(carrier, &names)),
                                        PG_NO_PARAMETERS);
    return carrier_sql(carrier, "%s FROM %s CASCADE;", sql_of(text, "revoke"), present);
}

static void provide_roles(Carrier *carrier, const json_t *text)
{
    const json_t *roles = json_object_get(text, "roles");
    for (size_t index = 0; index < json_array_size(roles); index++) {
        if (json_is_string(json_array_get(roles, index)))
            role_provide(carrier, json_string_value(json_array_get(roles, index)));
    }
}

static void run_text(Migration *migration, const json_t *text, Subject subject)
{
    Carrier *carrier = migration->carrier;
    provide_roles(carrier, text);
    if (!*subject.part && tree_text(text, "role"))
        migration_provide_schema(migration, text);
    const char *sql = carrier_sql(carrier, "%s%s", revocation(carrier, text),
                                  sql_for_reading_back(&carrier->arena, tree_text(text, "sql")));
    const Ownership owner = {
        .role = tree_text_or_empty(text, "role"),
        .is_superuser = tree_bool(text, "is_superuser"),
        .object = passive_object(carrier, sql_of(text, "object")),
        .lends_rights = tree_bool(text, "lends_rights"),
    };
    if (role_make_owned(carrier, subject, passive_sql(carrier, sql), owner) == REFUSED &&
        !carrier_met_duplicate(carrier))
        note_refusal(carrier, subject, sql);
}

static void carry_text(Migration *migration, const json_t *text)
{
    Carrier *carrier = migration->carrier;
    const Subject subject = subject_from_tree(text);
    const char *sql = tree_text(text, "sql");
    if (tree_int(text, "version") > TEXT_FORMAT_VERSION) {
        carrier->failed = carrier->failed || !format_too_new(carrier->error, "a text from the DDL trigger",
                                                             tree_int(text, "version"), TEXT_FORMAT_VERSION);
        return;
    }
    if (sql_of(text, "expression")) /* it went into its table's definition */
        return;
    migration_forget(migration, subject);
    if (!sql)
        note_add(carrier, subject, tree_text_or_empty(text, "problem"), "Make it on the target yourself.");
    else if ((passive_sets_firing(sql) || roles_admit(carrier, json_object_get(text, "authors"), subject, sql)) &&
             may_change(migration, text, subject))
        run_text(migration, text, subject);
}

/* A held trigger or rule is known by its name. Names may be swapped, so each goes by way of one that none can have. */
static void follow_held(Migration *migration, Kind kind, bool to_final_names)
{
    Carrier *carrier = migration->carrier;
    for (Change *change = NULL; (change = migration_next(migration, kind, change));) {
        if (!change->target || !change_touches(change, "name"))
            continue;
        const char *aside = arena_format(&carrier->arena, "%064" PRIu32, change->oid);
        carrier_query(
            carrier,
            "WITH gone AS (DELETE FROM placer.held WHERE (kind, relation, name) = ($1, $2::oid, $3) RETURNING *)"
            " INSERT INTO placer.held SELECT apply, kind, relation, domain, $4, state FROM gone"
            " WHERE $4::text IS NOT NULL",
            PG_PARAMETERS(change_keyword(change), change->target,
                          to_final_names ? aside : tree_text(change->before, "name"),
                          to_final_names ? tree_text(change->after, "name") : aside));
    }
}

/* A source that is a passive target itself has this trigger, and here passive_tidy() makes its like. */
static void settle_own_triggers(Migration *migration)
{
    for (Change *change = NULL; (change = migration_next(migration, KIND_TRIGGER, change));) {
        if (text_equal(tree_text(change->after, "name"), "~placer_held") &&
            carrier_value(migration->carrier, "SELECT 1 FROM placer.held_expressions(to_regclass($1))",
                          PG_PARAMETERS(carrier_name(migration->carrier, tree_host(change->after)))))
            backlog_settle_text(migration->backlog, change_subject(migration->carrier, change));
    }
}

void texts_carry(Migration *migration)
{
    for (Kind kind = KIND_TRIGGER; kind <= KIND_RULE; kind++) {
        follow_held(migration, kind, false);
        follow_held(migration, kind, true);
    }
    settle_own_triggers(migration);
    for (Change *text = NULL; (text = migration_next(migration, KIND_TEXT, text));)
        carry_text(migration, text->after);
}
