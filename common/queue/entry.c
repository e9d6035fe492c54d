#include "common/queue/entry.h"

const char *entry_kind_name(EntryKind kind)
{
    static const char *const NAMES[] = {
        [ENTRY_BEGIN] = "begin",       [ENTRY_COMMIT] = "commit", [ENTRY_TABLE] = "table",
        [ENTRY_INSERT] = "insert",     [ENTRY_UPDATE] = "update", [ENTRY_DELETE] = "delete",
        [ENTRY_RELOAD] = "reload",     [ENTRY_EMPTY] = "empty",   [ENTRY_TRUNCATE] = "truncate",
        [ENTRY_SEQUENCE] = "sequence", [ENTRY_DDL] = "ddl",       [ENTRY_MESSAGE] = "message",
        [ENTRY_MARK] = "mark",
    };
    return NAMES[kind];
}

bool value_refuse_undecoded(const Table *table, size_t column, Error *error)
{
    const char *name = table->columns[column].name;
    error_set(error, ERROR_UNSUPPORTED, NULL, "cannot decode type %s in column \"%s\" of table \"%s\".\"%s\"",
              table->columns[column].type, name, table->schema, table->name);
    return error_hint(error, "Leave the column out with \"transform = drop column %s.%s.%s\", or exclude the table.",
                      table->schema, table->name, name);
}
