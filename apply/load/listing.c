#include "apply/load/listing.h"

#include "apply/load/catalog.h"
#include "apply/postgres/writers/writers.h"
#include "common/base/log.h"

void listing_note(Load *load)
{
    json_t *list = json_array();
    Carrier *target = &load->target;
    const Timestamp now = clock_now();
    for (LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        writers_add(list, load->settings, table->plan->target);
        if (table->treatment != TREATMENT_NONE && !target->failed)
            target->failed = !loop_includes(&load->loop, target->connection, table_tree(table->plan->target), now,
                                            &table->in_loop, target->error);
    }
    writers_note_all(&load->target, list);
    json_decref(list);
}

static bool add_planned(json_t *list, const ApplySettings *settings, const Table *table, Error *error)
{
    TablePlan *plan = NULL;
    if (!rule_set_includes_table(settings->rules, settings->database, table))
        return true;
    if (!table_plan_new(settings->rules, settings->database, table, &plan, error))
        return false;
    writers_add(list, settings, plan->target);
    table_plan_free(plan);
    return true;
}

static bool list_source(const ApplySettings *settings, json_t *list, Error *error)
{
    PGconn *source = NULL;
    const Table **tables = NULL;
    size_t count = 0;
    bool listed = pg_connect(settings->source, "source", &source, error) &&
                  catalog_list_tables(source, settings->history ? EXTENSION_TABLES_ALL : EXTENSION_TABLES_DUMPED,
                                      &tables, &count, error);
    for (size_t at = 0; listed && at < count; at++)
        listed = add_planned(list, settings, tables[at], error);
    catalog_free_tables(tables, count);
    PQfinish(source);
    return listed;
}

static bool guess(PGconn *target, const ApplySettings *settings, json_t *list, Error *error)
{
    const Table **tables = NULL;
    size_t count = 0;
    const bool listed = catalog_list_tables(target, EXTENSION_TABLES_DUMPED, &tables, &count, error);
    for (size_t at = 0; listed && at < count; at++) {
        if (rule_set_may_yield(settings->rules, settings->database, tables[at]))
            writers_add_guess(list, tables[at]);
    }
    catalog_free_tables(tables, count);
    return listed;
}

bool listing_note_once(PGconn *target, const ApplySettings *settings, Error *error)
{
    Carrier carrier = {.connection = target, .settings = &(DdlSettings){.apply = settings->id.text}, .error = error};
    if (carrier_value(&carrier, "SELECT 1 FROM placer.apply WHERE apply = $1 AND NOT is_listed",
                      PG_PARAMETERS(settings->id.text))) {
        json_t *list = json_array();
        Error cause;
        if (!settings->source)
            carrier.failed = !guess(target, settings, list, error);
        if (!settings->source || list_source(settings, list, &cause))
            writers_note_all(&carrier, list);
        else
            log_info("until its next start, \"%s\" counts as a writer of all the target's tables: %s", settings->name,
                     cause.message);
        json_decref(list);
    }
    return carrier_free(&carrier);
}
