#include "apply/ddl/roles.h"

#include "common/base/log.h"
#include "common/base/text.h"

static bool is_listed(const char *list, const char *role)
{
    for (const char *next = list ? list : ""; *next;) {
        next += strspn(next, ", ");
        const size_t whole = strcspn(next, ",");
        size_t size = whole;
        while (size > 0 && next[size - 1] == ' ')
            size--;
        if (size > 0 && size == strlen(role) && memcmp(next, role, size) == 0)
            return true;
        next += whole;
    }
    return false;
}

bool role_is_trusted(Carrier *carrier, const char *role)
{
    /* A namesake that is a superuser only on the target is a member of every role, which proves nothing. */
    return is_listed(carrier->settings->trusted_roles, role) ||
           carrier_value(carrier,
                         "SELECT 1 FROM pg_roles WHERE rolname = $1 AND NOT rolsuper"
                         " AND pg_has_role(oid, current_user, 'member')",
                         PG_PARAMETERS(role));
}

bool roles_admit(Carrier *carrier, const json_t *authors, Subject subject, const char *sql)
{
    for (size_t index = 0; index < json_array_size(authors); index++) {
        const char *author = json_string_value(json_array_get(authors, index));
        if (author && role_is_trusted(carrier, author))
            continue;
        note_add(carrier, subject,
                 carrier_sql(carrier, "it would run code of role %I with the apply's rights; see trusted_roles",
                             author ? author : ""),
                 sql);
        return false;
    }
    return true;
}

void role_provide(Carrier *carrier, const char *role)
{
    if (!carrier_value(carrier, "SELECT 1 FROM pg_roles WHERE rolname = $1", PG_PARAMETERS(role)) &&
        carrier_try(carrier, carrier_sql(carrier, "CREATE ROLE %I NOLOGIN", role)))
        log_info("created role \"%s\" on the target, with no login", role);
}

/* Whether the owner would gain nothing if the object acted with the apply's rights. */
static bool is_safe_without_owner(Carrier *carrier, Ownership owner)
{
    return !owner.lends_rights || owner.is_superuser || role_is_trusted(carrier, owner.role);
}

static Outcome withhold(Carrier *carrier, Subject subject, const char *sql, const char *role)
{
    note_add(carrier, subject,
             carrier_sql(carrier, "it acts with its owner's rights, and role %I cannot own it here; see trusted_roles",
                         role),
             sql);
    return WITHHELD;
}

static void mark_stand_in(Carrier *carrier, const char *role)
{
    if (carrier_value(carrier,
                      "SELECT 1 FROM pg_roles r WHERE rolname = $1 AND NOT rolsuper AND pg_has_role(oid, 'usage')"
                      " AND shobj_description(oid, 'pg_authid') IS NULL AND " NOBODY_CAN_BE_ROLE,
                      PG_PARAMETERS(role)))
        carrier_try(carrier, carrier_sql(carrier, "COMMENT ON ROLE %I IS %L", role, STANDS_FOR_SUPERUSER));
}

Outcome role_make_owned(Carrier *carrier, Subject subject, const char *sql, Ownership owner)
{
    const bool is_optional = is_safe_without_owner(carrier, owner);
    if (!is_optional &&
        !carrier_value(carrier,
                       "SELECT 1 FROM pg_roles WHERE rolname = $1 AND NOT rolsuper AND pg_has_role(oid, 'usage')",
                       PG_PARAMETERS(owner.role)))
        return withhold(carrier, subject, sql, owner.role);
    if (!owner.object)
        return carrier_try(carrier, sql) ? MADE : REFUSED;

    if (owner.is_superuser)
        mark_stand_in(carrier, owner.role);
    const char *give = carrier_sql(carrier, "ALTER %s OWNER TO %I", owner.object, owner.role);
    if (carrier_try(carrier, carrier_sql(carrier, "%s\n;%s", sql, give)))
        return MADE;
    const Refusal refusal = carrier->refusal;
    if (!is_optional || carrier_met_duplicate(carrier) || !carrier_try(carrier, sql))
        return REFUSED;
    note_add(carrier, (Subject){subject.oid, "owner", carrier_sql(carrier, "the owner of %s", subject.label)},
             refusal.message, give);
    return MADE;
}
