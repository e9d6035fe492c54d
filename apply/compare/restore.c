#include "apply/compare/restore.h"

#include "apply/postgres/held/held.h"
#include "common/json/print.h"
#include "common/pg/rows.h"

/* The table that stands for a materialized view can show neither. */
static const char VIEWS[] =
    "select nspname as schema, relname as name, not relispopulated as unpopulated, relreplident = 'f' as full"
    " from pg_class join pg_namespace n on n.oid = relnamespace where relkind = 'm'";

static bool describe_source(const ApplySettings *settings, Buffer *text, Error *error)
{
    PGconn *source = NULL;
    json_t *views = NULL;
    json_t *server = NULL;
    const bool read = pg_connect(settings->source, "source", &source, error) &&
                      pg_query_rows(source, VIEWS, PG_NO_PARAMETERS, &views, error) &&
                      pg_query_rows(source, "select current_setting('port') as port", PG_NO_PARAMETERS, &server, error);
    json_t *facts = json_array_get(server, 0);
    for (size_t at = 0; read && at < json_array_size(views); at++) {
        json_t *view = json_array_get(views, at);
        const TableName name = rule_set_target_name(settings->rules, settings->database,
                                                    (TableName){tree_text(view, "schema"), tree_text(view, "name")});
        tree_set(tree_object(tree_object(facts, "views"), name.schema), name.name, json_incref(view));
    }
    if (read)
        json_add_tree(text, facts, false);
    json_decref(views);
    json_decref(server);
    PQfinish(source);
    return read;
}

bool restore_held(PGconn *target, const ApplySettings *settings, bool force, json_t *report, Error *error)
{
    Buffer source = {0};
    const bool restored =
        describe_source(settings, &source, error) && held_begin(target, settings, error) &&
        held_release(target, settings, (Release){buffer_text(&source), force}, tree_array(report, "differs"), error);
    buffer_free(&source);
    return restored;
}
