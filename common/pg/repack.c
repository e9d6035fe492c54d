#include "common/pg/repack.h"

#include "common/base/text.h"
#include "common/pg/own_objects.h"

bool repack_is_working_name(const char *name)
{
    const char *number = strchr(name, '_');
    if (!text_starts_with(name, "table_") && !text_starts_with(name, "log_") && !text_starts_with(name, "pk_"))
        return false;
    const size_t digits = strspn(++number, "0123456789");
    return digits > 0 && (number[digits] == '\0' || text_equal(number + digits, "_id_seq"));
}

static bool is_in_working_place(const json_t *definition)
{
    const json_t *host = own_host_of(definition);
    return text_equal(tree_text(host ? host : definition, "schema"), REPACK_SCHEMA) &&
           repack_is_working_name(tree_text_or_empty(host ? host : definition, "name"));
}

bool repack_has_working_names(const char *kind, const json_t *definition)
{
    /* The DDL trigger's texts name triggers and types only in their labels. */
    const char *label = tree_text_or_empty(definition, "label"), *type = strstr(label, "type " REPACK_SCHEMA ".");
    if (text_equal(kind, "trigger"))
        return text_equal(tree_text(definition, "name"), REPACK_TRIGGER) || is_in_working_place(definition);
    return text_starts_with(label, "trigger " REPACK_TRIGGER " on ") ||
           (type && repack_is_working_name(strchr(type, '.') + 1)) || is_in_working_place(definition);
}
