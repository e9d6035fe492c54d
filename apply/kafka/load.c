/* Where nothing has been sent yet, the snapshot replaces the changes that it shows, and the stream skips them. Where
 * readers may already hold rows, skipping a delete would leave its row behind. So the stream skips nothing: changes
 * that follow a newer read still end at the same row. Only a table that gets a truncate first is replaced then, which
 * is one that is reloaded, or has no key to tell a read from the same row's insert. */
#include "apply/kafka/load.h"

#include "apply/kafka/producer.h"
#include "apply/kafka/record.h"
#include "apply/load/pending.h"
#include "common/base/log.h"
#include "common/home/home.h"
#include "common/pg/sql.h"
#include "common/rules/plan.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const KafkaSettings *settings;
    const KafkaLoadRequest *request;
    bool restart; /* every table is reloaded, so the stream starts afresh */
    File lock;
    Producer producer;
    KafkaPosition position;
    SourceSnapshot snapshot;
    RuleSet *earlier;
    Snapshots *snapshots;
    Pending pending;         /* read if Kafka has a position */
    bool only_stale;         /* the rest was loaded before, and is not asked for */
    TablePlan **plans;       /* NULL for a table that is not sent */
    Transaction transaction; /* that the reads pass for */
    json_t *replaced;        /* oids */
    uint64_t rows;
    size_t tables;
} Load;

static bool is_named(const Load *load, const Table *table)
{
    return !load->request->only || rule_set_includes_table(load->request->only, load->settings->database, table);
}

static bool is_chosen(const Load *load, const Table *table)
{
    const PendingTable *pending = map_get(&load->pending.by_oid, table->oid);
    return pending && pending->is_chosen;
}

static bool is_wanted(void *context, const Table *table)
{
    const Load *load = context;
    const char *database = load->settings->database;
    return rule_set_includes_table(load->settings->rules, database, table) &&
           (is_named(load, table) ||
            (load->pending.rules && (load->pending.count > 0 || pending_has_work(&load->pending))));
}

static bool send_entry(Load *load, Entry entry, Error *error)
{
    entry.transaction = &load->transaction;
    entry.scn = load->snapshot.bound;
    return producer_add(&load->producer, &entry, error) &&
           (!producer_must_commit(&load->producer) || producer_commit(&load->producer, &load->position, error));
}

static bool send_row(Load *load, const Table *table, const PGresult *result, Value *row, Error *error)
{
    for (int i = 0; i < (int)table->column_count; i++)
        row[i] = (Value){PQgetvalue(result, 0, i), (uint32_t)PQgetlength(result, 0, i),
                         PQgetisnull(result, 0, i) ? VALUE_NULL : VALUE_TEXT};
    log_progress("%" PRIu64 " rows sent; at \"%s\".\"%s\"", ++load->rows, table->schema, table->name);
    return send_entry(load, (Entry){.kind = ENTRY_RELOAD, .table = table, .new_row = row}, error);
}

static bool start_query(Load *load, const TablePlan *plan, Error *error)
{
    PGconn *source = load->snapshot.connection;
    Buffer sql = {0};
    buffer_add_text(&sql, "select ");
    for (size_t i = 0; i < plan->target->column_count; i++) {
        buffer_add_text(&sql, i > 0 ? ", " : "");
        table_plan_add_column(plan, i, &(LoadStamp){load->snapshot.time, load->snapshot.bound}, &sql);
    }
    sql_format(&sql, " from only %I.%I where ", plan->source->schema, plan->source->name);
    table_plan_add_condition(plan, &sql);
    const bool started = PQsendQuery(source, buffer_text(&sql)) && PQsetSingleRowMode(source);
    buffer_free(&sql);
    return started || pg_error(source, NULL, error);
}

static bool send_rows(Load *load, const TablePlan *plan, Error *error)
{
    PGconn *source = load->snapshot.connection;
    Value *row = memory_zeroed(plan->target->column_count + 1, sizeof *row);
    bool sent = start_query(load, plan, error);
    for (PGresult *result; sent && (result = PQgetResult(source)); PQclear(result)) {
        if (PQresultStatus(result) == PGRES_SINGLE_TUPLE)
            sent = send_row(load, plan->target, result, row, error);
        else if (PQresultStatus(result) != PGRES_TUPLES_OK)
            sent = pg_error(source, result, error);
    }
    free(row);
    return sent;
}

static bool send_table(Load *load, const TablePlan *plan, Error *error)
{
    const Table *source = plan->source, *target = plan->target;
    const bool has_key = target->has_replica_key || target->has_primary_key;
    const bool emptied = is_chosen(load, source) || load->request->reload || (load->position.exists && !has_key);
    if (emptied || !load->position.exists)
        json_array_append_new(load->replaced, json_integer(source->oid));
    if (source->kind == 'p' || !plan->has_rows)
        return true;
    load->tables++;
    const bool truncates =
        rule_set_passes(load->settings->rules, load->settings->database, source, OPERATION_TRUNCATE, "");
    if (emptied && truncates && !send_entry(load, (Entry){ENTRY_TRUNCATE, .tables = &target, .table_count = 1}, error))
        return false;
    const bool readable = source->kind != 'm' || tree_bool(table_tree(source), "populated");
    return !readable || send_rows(load, plan, error) ||
           error_prefix(error, "table \"%s\".\"%s\"", source->schema, source->name);
}

static bool send_tables(Load *load, Error *error)
{
    const SourceSnapshot *snapshot = &load->snapshot;
    load->transaction = (Transaction){
        .commit_scn = snapshot->bound, .commit_time = snapshot->time, .database = load->settings->database, .tag = ""};
    /* This covers the tables that were dropped before the snapshot, and gaps in capture. */
    if (!load->request->only && !load->position.exists)
        json_array_append_new(load->replaced, json_integer(0));
    for (size_t i = 0; i < load->pending.count; i++) {
        if (load->pending.tables[i]->is_chosen && !load->pending.tables[i]->present)
            json_array_append_new(load->replaced, json_integer(load->pending.tables[i]->oid));
    }
    bool sent = send_entry(load, (Entry){.kind = ENTRY_BEGIN}, error);
    for (size_t i = 0; sent && i < snapshot->table_count; i++)
        sent = !load->plans[i] || send_table(load, load->plans[i], error);
    log_progress_end();
    return sent && producer_commit(&load->producer, &load->position, error);
}

static bool read_pending(Load *load, const Consumer *consumer, Error *error)
{
    const KafkaSettings *settings = load->settings;
    const Binding binding = kafka_binding(settings);
    if (!load->position.exists)
        return true;
    if (!binding_earlier_rules(&binding, &load->earlier, error))
        return false;
    load->snapshots = record_snapshots(consumer);
    load->pending = (Pending){.home = settings->home,
                              .database = settings->database,
                              .rules = settings->rules,
                              .earlier = load->earlier ? load->earlier : settings->rules,
                              .snapshots = load->snapshots};
    Scn loaded;
    Timestamp loaded_time;
    binding_read_load(consumer, &loaded, &loaded_time);
    const bool read = pending_read(&load->pending, load->position.done.scn, error);
    load->only_stale = loaded && !load->request->only && pending_has_work(&load->pending);
    return read;
}

static bool take_stale_tables(Load *load, Error *error)
{
    Pending *pending = &load->pending;
    if (!pending->rules)
        return true;
    for (size_t i = 0; i < load->snapshot.table_count; i++)
        pending_meet(pending, load->snapshot.tables[i]);
    for (size_t i = 0; i < pending->count; i++) {
        PendingTable *table = pending->tables[i];
        if (table->is_stale || (table->present && load->request->reload && is_named(load, table->present)))
            pending_choose(pending, table);
    }
    return pending_check_includes(pending, load->settings->name, error);
}

static bool plan_tables(Load *load, Error *error)
{
    const KafkaSettings *settings = load->settings;
    const SnapshotRequest request = {.conninfo = section_text(settings->section, "source"),
                                     .database = settings->database,
                                     .home = settings->home,
                                     .filter = is_wanted,
                                     .filter_context = load,
                                     .rules = settings->rules,
                                     .extension_tables = EXTENSION_TABLES_ALL};
    if (!source_snapshot_take(&request, &load->snapshot, error) || !take_stale_tables(load, error))
        return false;
    bool names_any = false;
    for (size_t i = 0; i < load->snapshot.table_count; i++)
        names_any |= is_named(load, load->snapshot.tables[i]);
    if (load->request->only && !names_any)
        return error_set(error, ERROR_CONFIG, NULL, "--table matches none of the section's tables");
    rule_set_warn_unmatched(settings->rules, NULL);
    load->plans = memory_zeroed(load->snapshot.table_count + 1, sizeof(TablePlan *));
    for (size_t i = 0; i < load->snapshot.table_count; i++) {
        const Table *table = load->snapshot.tables[i];
        if (!is_chosen(load, table) && (load->only_stale || !is_named(load, table)))
            continue;
        if (!table_plan_new(settings->rules, settings->database, table, &load->plans[i], error) ||
            (load->plans[i]->has_condition && !table_plan_check_identity(load->plans[i], error)))
            return false;
    }
    return true;
}

static bool find_position(Load *load, const Consumer *consumer, Error *error)
{
    bool expired = false;
    if (load->restart)
        return true;
    if (!position_fetch(&load->producer.client, &load->position, &expired, error))
        return false;
    load->position.exists = load->position.exists || expired;
    return record_reconcile(load->settings, consumer, expired, &load->position, error);
}

static bool check_can_load(const Load *load, const Consumer *consumer, Error *error)
{
    const KafkaSettings *settings = load->settings;
    if (!section_text(settings->section, "source"))
        return section_error(settings->section, NULL, error, "Add `source = CONNINFO` to the section.",
                             "cannot read the first rows without `source`");
    if (load->restart || !(consumer->lost || tree_bool(consumer->extra, "restarting")))
        return true;
    error_set(error, ERROR_FAILED, NULL, "\"%s\" has lost its place in the queue", settings->name);
    return error_hint(error, "Run `placer instantiate %s --reload`.", settings->name);
}

/* A running worker stops once the record says that a load has begun. */
static bool take_over(Load *load, Error *error)
{
    const KafkaSettings *settings = load->settings;
    char *name = string_format(KAFKA_KIND ".%s", settings->name);
    const bool taken = record_begin_load(settings, false, error) &&
                       home_lock(settings->home, name, 2 * HOME_LOCK_WAIT_MS, &load->lock, error);
    free(name);
    return taken;
}

/* The rules change last, so that a load which is cut short finds the same tables stale again. */
static bool end_load(const Load *load, Error *error)
{
    const Binding binding = kafka_binding(load->settings);
    return record_add_load(load->settings, &load->snapshot, load->replaced, error) &&
           binding_note_load(&binding, !load->request->only && !load->position.exists ? load->snapshot.bound : 0,
                             error) &&
           record_end_load(load->settings, error);
}

/* A load that fails before it has sent or forgotten anything lets the stream go on. */
static bool run_load(Load *load, const Consumer *consumer, Error *error)
{
    const KafkaSettings *settings = load->settings;
    if (!take_over(load, error))
        return false;
    if (producer_open(&load->producer, settings, error) && find_position(load, consumer, error) &&
        (!load->restart || record_begin_load(settings, true, error)) && read_pending(load, consumer, error) &&
        plan_tables(load, error))
        return send_tables(load, error) && end_load(load, error);
    Error ignored;
    const bool was_streaming = consumer->exists && !consumer->loading && !consumer->ended;
    if (!load->restart && was_streaming && !record_end_load(settings, &ignored))
        log_error(&ignored);
    return false;
}

bool kafka_load(const KafkaSettings *settings, const KafkaLoadRequest *request, Error *error)
{
    Load load = {.settings = settings,
                 .request = request,
                 .restart = request->reload && !request->only,
                 .replaced = json_array()};
    Consumer consumer;
    const bool done = consumer_load(settings->home, settings->name, &consumer, error) &&
                      check_can_load(&load, &consumer, error) && run_load(&load, &consumer, error);
    if (done)
        log_info("sent %" PRIu64 " rows of %zu tables, as of %s", load.rows, load.tables,
                 scn_text(load.snapshot.bound).text);
    for (size_t i = 0; load.plans && i < load.snapshot.table_count; i++)
        table_plan_free(load.plans[i]);
    free((void *)load.plans);
    json_decref(load.replaced);
    pending_close(&load.pending);
    snapshots_free(load.snapshots);
    rule_set_free(load.earlier);
    source_snapshot_close(&load.snapshot);
    producer_close(&load.producer);
    file_close(&load.lock);
    consumer_free(&consumer);
    return done;
}
