#include "dict/expression/harmless.h"

#include "common/base/text.h"
#include "dict/catalog/logical.h"

enum {
    C_LANGUAGE = 13,
};

static const char *const GENERATORS[] = {"nextval",          "clock_timestamp",  "random",
                                         "gen_random_uuid",  "uuidv4",           "uuidv7",
                                         "uuid_generate_v1", "uuid_generate_v4", "uuid_generate_v1mc"};

static bool is_generator(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(GENERATORS); i++) {
        if (text_equal(name, GENERATORS[i]))
            return true;
    }
    return false;
}

/* Among the server's stable functions, these show what only a privileged role may see. */
static bool reveals(const char *name)
{
    return text_starts_with(name, "pg_") || strstr(name, "_to_xml") || text_equal(name, "current_setting");
}

bool function_is_harmless(Database *database, uint32_t oid, bool in_default)
{
    Row function;
    Dependency extension;
    if (!logical_get(database, PG_PROC, oid, &function))
        return false;
    const bool built_in = oid < FIRST_USER_OID;
    if (!built_in && (row_oid(&function, "prolang") > C_LANGUAGE ||
                      !logical_find_dependency(&function, PG_EXTENSION, 'e', &extension)))
        return false;
    const char *name = row_name(&function, "proname");
    switch (row_char(&function, "provolatile")) {
    case 'i':
        return true;
    case 's':
        return built_in && !reveals(name);
    default:
        return in_default && is_generator(name);
    }
}
