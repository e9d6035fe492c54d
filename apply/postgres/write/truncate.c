#include "apply/postgres/write/truncate.h"

#include "apply/postgres/write/handler.h"
#include "common/pg/sql.h"

/* TRUNCATE is refused if a table outside the list refers to one inside it. A replica's DELETE is not. */
static bool empty_tables(Session *session, const char *names, const char *deletes, Error *error)
{
    Buffer sql = {0};
    sql_format(&sql, "SAVEPOINT emptying; TRUNCATE %s; RELEASE emptying", names);
    const bool truncated = session_run(session, buffer_text(&sql), error);
    buffer_free(&sql);
    return truncated ||
           (error->kind != ERROR_TRANSIENT && session_undo(session, "ROLLBACK TO emptying; RELEASE emptying", error) &&
            session_run(session, deletes, error));
}

static bool take_table(Catalog *catalog, const Table *table, Buffer *names, Buffer *deletes, Error *error)
{
    const ApplySettings *settings = catalog->settings;
    const Action *handler = actions_find(&settings->handlers, settings->database, table, OPERATION_TRUNCATE);
    if (handler)
        return handler_call(catalog->session, &handler->function, "truncate", NULL, NULL, error) &&
               session_wait(catalog->session, error);
    /* The entry names its partitions too, unless the rules or a first load have taken them out. */
    if (table->kind == 'p')
        return true;
    const TargetTable *target = catalog_find(catalog, table, error);
    if (target && target->only_name) {
        sql_format(names, "%s%s", names->size ? ", " : "", target->only_name);
        sql_format(deletes, "DELETE FROM %s;", target->only_name);
    }
    return target != NULL;
}

bool truncate_tables(Catalog *catalog, const Entry *entry, Error *error)
{
    Buffer names = {0};
    Buffer deletes = {0};
    bool done = true;
    for (size_t at = 0; done && at < entry->table_count; at++) {
        const Table *table = entry->tables[at];
        done = take_table(catalog, table, &names, &deletes, error) ||
               error_prefix(error, "truncate of \"%s\".\"%s\"", table->schema, table->name);
    }
    if (done && names.size > 0)
        done = empty_tables(catalog->session, buffer_text(&names), buffer_text(&deletes), error) ||
               error_prefix(error, "truncate of %s", buffer_text(&names));
    buffer_free(&names);
    buffer_free(&deletes);
    return done;
}
