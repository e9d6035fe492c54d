#include "apply/load/dump_owners.h"

#include "common/base/embed.h"
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/pg/token.h"

#define CREATE_SCHEMA "CREATE SCHEMA "

EMBED_TEXT(DUMP_OWNERS, "apply/load/dump_owners.sql");

static const char *const GRANTS[] = {"ACL", "DEFAULT ACL", NULL};
static const char *const NAMING_ROLES[] = {"ACL", "DEFAULT ACL", "POLICY", "USER MAPPING", NULL};

void dump_add_owner_routines(Buffer *out)
{
    buffer_add_text(out, DUMP_OWNERS);
}

bool dump_is_grant(const ScriptItem *item)
{
    return script_item_is_one_of(item, GRANTS);
}

static void provide_role(Buffer *out, const char *name, const json_t *roles, json_t *provided)
{
    if (!json_object_get(roles, name) || json_object_get(provided, name))
        return;
    json_object_set_new_nocheck(provided, name, json_true());
    sql_format(out, "CALL pg_temp.provide_role(%L);\n", name);
}

static void provide_roles(Buffer *out, const Statement *statement, const json_t *roles, json_t *provided)
{
    const char *next = script_item_is_one_of(statement->item, NAMING_ROLES) ? statement->sql : "";
    provide_role(out, statement->owner.role, roles, provided);
    for (Token token; token_next(&next, &token);) {
        if (token.kind == TOKEN_NAME && token.part_count == 1)
            provide_role(out, token.parts[0], roles, provided);
    }
}

/* One at a time, so that a GRANT that fails does not take back the REVOKE before it. */
static void add_grants(Buffer *out, const char *sql)
{
    Buffer grant = {0};
    for (Token token; token_next(&sql, &token);) {
        if (token_is(&token, ";")) {
            sql_format(out, "CALL pg_temp.try_grant(%L);\n", buffer_text(&grant));
            buffer_clear(&grant);
        } else if (grant.size > 0 || token.kind != TOKEN_BLANK) {
            buffer_add(&grant, token.start, token.size);
        }
    }
    buffer_free(&grant);
}

static void add_owner(Buffer *out, const Statement *statement)
{
    const Ownership owner = statement->owner;
    const bool lends_rights = owner.lends_rights && !owner.is_superuser;
    if (*owner.role && (owner.object || lends_rights))
        sql_format(out, "CALL pg_temp.give(%L, %L, %L, %s);\n", statement->subject.label, owner.object, owner.role,
                   lends_rights ? "true" : "false");
}

static bool creates_schema(const ScriptItem *item)
{
    return script_item_is(item, "SCHEMA") && text_starts_with(item->item->sql, CREATE_SCHEMA);
}

void dump_add_statement(Buffer *out, const Statement *statement, const json_t *roles, json_t *provided)
{
    const ScriptItem *item = statement->item;
    const ScriptItem *subject = item->object ? item->object : item;
    buffer_add_char(out, '\n');
    provide_roles(out, statement, roles, provided);
    /* A schema that is there already is not the source's to give away. */
    if (creates_schema(item)) {
        sql_format(out, "SELECT to_regnamespace(%L) IS NULL", statement->owner.object + strlen("SCHEMA "));
        buffer_format(out, " AS is_new_%u \\gset\n", item->item->oid);
    }
    if (creates_schema(subject))
        buffer_format(out, "\\if :is_new_%u\n", subject->item->oid);
    if (dump_is_grant(item)) {
        add_grants(out, statement->sql);
    } else {
        buffer_format(out, "%s%s", statement->sql, text_ends_with(statement->sql, "\n") ? "" : "\n");
        add_owner(out, statement);
    }
    if (creates_schema(subject))
        buffer_add_text(out, "\\endif\n");
}
