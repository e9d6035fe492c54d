#include "common/pg/own_objects.h"

#include "common/base/text.h"

bool own_is_books_name(const char *table)
{
    for (const char *name = BOOKS_TABLES; *name; name += *name == ',') {
        const size_t size = strcspn(name, ",");
        if (strncmp(name, table, size) == 0 && table[size] == '\0')
            return true;
        name += size;
    }
    return false;
}

const json_t *own_host_of(const json_t *definition)
{
    const json_t *table = json_object_get(definition, "table");
    return table ? table : json_object_get(json_object_get(definition, "owner"), "table");
}

static bool has_own_name(const char *kind, const json_t *definition)
{
    if (!json_is_object(definition))
        return true;
    const json_t *host = own_host_of(definition);
    const char *name = tree_text_or_empty(host ? host : definition, "name");
    if (text_equal(kind, "schema"))
        return text_equal(name, OWN_SCHEMA);
    if (!text_equal(tree_text(host ? host : definition, "schema"), OWN_SCHEMA))
        return false;
    if (host || text_equal(kind, "table"))
        return own_is_books_name(name) || text_equal(name, TRIGGER_TABLE);
    return text_equal(kind, "function") && text_starts_with(name, TRIGGER_FUNCTION_PREFIX);
}

bool own_change_has_own_names(const json_t *change)
{
    const char *kind = tree_text(change, "kind");
    return has_own_name(kind, json_object_get(change, "before")) &&
           has_own_name(kind, json_object_get(change, "after"));
}

bool own_change_is_placers(const json_t *change)
{
    return !tree_bool(change, LOOKALIKE) && own_change_has_own_names(change);
}
