#include "apply/postgres/write/handler.h"

#include "common/json/print.h"
#include "common/pg/rows.h"
#include "common/pg/sql.h"

#include <stdlib.h>

/* This alone runs on the role's own search_path, so it uses no operator and qualifies every name. */
static bool find_function(PGconn *target, const FunctionName *function, char **oid, Error *error)
{
    Buffer signature = {0};
    if (function->schema)
        sql_format(&signature, "%I.", function->schema);
    sql_format(&signature, "%I(pg_catalog.text, pg_catalog.jsonb, pg_catalog.jsonb)", function->name);
    const bool asked = pg_run(target, "BEGIN; SET LOCAL search_path TO DEFAULT", PG_NO_PARAMETERS, error) &&
                       pg_query_value(target, "SELECT pg_catalog.to_regprocedure($1)::pg_catalog.oid",
                                      PG_PARAMETERS(buffer_text(&signature)), oid, error);
    buffer_free(&signature);
    PQclear(PQexec(target, "ROLLBACK"));
    return asked;
}

/* Whoever owns the function can make it do anything with the apply's rights, and DDL from the source can replace it. */
static bool adopt_function(PGconn *target, ApplySettings *settings, const char *oid, FunctionName *function,
                           Error *error)
{
    PGresult *result = pg_query(target,
                                "SELECT nspname, rolname, pg_has_role(r.oid, current_user, 'member')"
                                " OR rolname::text = ANY (regexp_split_to_array(trim($2), ' *, *'))"
                                " FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace"
                                " JOIN pg_roles r ON r.oid = proowner WHERE p.oid = $1",
                                PG_PARAMETERS(oid, settings->trusted_roles), error);
    if (!result)
        return false;
    const bool trusted = PQntuples(result) == 1 && pg_bool(result, 0, 2);
    if (trusted)
        function->schema = arena_string(&settings->arena, pg_text(result, 0, 0));
    else
        error_set(error, ERROR_CONFIG, "Make the apply's role its owner, or add its owner to `trusted_roles`.",
                  "function \"%s\" would run code of role \"%s\" with the apply's rights", function->name,
                  PQntuples(result) == 1 ? pg_text(result, 0, 1) : "");
    PQclear(result);
    return trusted;
}

static bool look_up(PGconn *target, ApplySettings *settings, FunctionName *function, Error *error)
{
    char *oid = NULL;
    if (!find_function(target, function, &oid, error))
        return false;
    if (!oid)
        return error_set(error, ERROR_CONFIG, "Create it there, or name it with its schema.",
                         "the target has no function \"%s\"(op text, old jsonb, new jsonb)", function->name);
    const bool adopted = adopt_function(target, settings, oid, function, error);
    free(oid);
    return adopted;
}

bool handlers_look_up(PGconn *target, ApplySettings *settings, Error *error)
{
    const ActionList *lists[] = {&settings->handlers, &settings->conflicts};
    for (size_t list = 0; list < LENGTH_OF(lists); list++) {
        for (size_t at = 0; at < lists[list]->count; at++) {
            Action *action = &lists[list]->items[at];
            if (action->resolver == RESOLVER_CALL && !look_up(target, settings, &action->function, error))
                return error_prefix(error, "%s", action->location);
        }
    }
    return true;
}

const Action *handler_of_message(const ApplySettings *settings, const Entry *message)
{
    for (size_t at = 0; at < settings->handlers.count; at++) {
        const Action *action = &settings->handlers.items[at];
        if ((action->operations & OPERATION_MESSAGE) &&
            pattern_matches_message(&action->pattern, settings->database, message->prefix))
            return action;
    }
    return NULL;
}

bool handler_call(Session *session, const FunctionName *function, const char *operation, const char *old_json,
                  const char *new_json, Error *error)
{
    Buffer sql = {0};
    sql_format(&sql, "SELECT %I.%I($1::text, $2::jsonb, $3::jsonb)", function->schema, function->name);
    const bool sent =
        session_send(session, buffer_text(&sql), PG_PARAMETERS(operation, old_json, new_json), ANY_ROWS, error);
    buffer_free(&sql);
    return sent;
}

bool handler_call_on_row(Session *session, const FunctionName *function, const Change *change, Error *error)
{
    RowsJson rows;
    const bool sent = change_to_json(change, &rows, error) &&
                      handler_call(session, function, entry_kind_name(change->kind), rows.old_row, rows.new_row, error);
    rows_json_free(&rows);
    return sent;
}

/* jsonb can hold neither a NUL nor a byte that is no UTF-8. */
static void add_text_or_bytes(Buffer *out, const Value *value)
{
    if (value->size == 0 || (!memchr(value->data, '\0', value->size) && utf8_is_valid(value->data, value->size)))
        json_add_string(out, value->data, value->size);
    else
        bytes_add_json(out, value);
}

bool handler_call_on_message(Session *session, const ApplySettings *settings, const Entry *message, Error *error)
{
    const Action *handler = handler_of_message(settings, message);
    if (!handler)
        return true;
    Buffer json = {0};
    buffer_add_text(&json, "{\"prefix\":");
    add_text_or_bytes(&json, &(Value){.data = message->prefix, .size = (uint32_t)strlen(message->prefix)});
    buffer_add_text(&json, ",\"content\":");
    add_text_or_bytes(&json, &message->content);
    buffer_format(&json, ",\"transactional\":%s}", message->transactional ? "true" : "false");
    const bool sent = handler_call(session, &handler->function, "message", NULL, buffer_text(&json), error);
    buffer_free(&json);
    return sent;
}
