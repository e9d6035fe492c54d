#include "apply/ddl/options.h"

#include "common/pg/sql.h"

static void add_options(Carrier *carrier, Buffer *sql, const json_t *tree, bool with_values)
{
    size_t index;
    const json_t *option;
    json_array_foreach(json_object_get(tree, "options"), index, option) {
        const char *text = json_is_string(option) ? json_string_value(option) : "";
        const size_t size = strcspn(text, "=");
        sql_format(sql, with_values ? "%sSET (%I = %L)" : "%sRESET (%I)", sql->size ? ", " : "",
                   arena_copy(&carrier->arena, text, size), text + size + (text[size] == '='));
    }
}

const char *options_action(Carrier *carrier, const Change *change)
{
    Buffer sql = {0};
    add_options(carrier, &sql, change->before, false);
    add_options(carrier, &sql, change->after, true);
    return carrier_keep(carrier, &sql);
}
