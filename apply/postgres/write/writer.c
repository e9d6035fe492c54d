#include "apply/postgres/write/writer.h"

#include "apply/ddl/code_path.h"
#include "apply/postgres/books/books.h"
#include "apply/postgres/books/conflicts.h"
#include "apply/postgres/write/conflict.h"
#include "apply/postgres/write/dml.h"
#include "apply/postgres/write/handler.h"
#include "apply/postgres/write/rewritten.h"
#include "apply/postgres/write/sets.h"
#include "apply/postgres/write/truncate.h"
#include "common/base/text.h"
#include "common/pg/calls.h"

#include <stdlib.h>

enum {
    PART_MIN_MERGED = 8 /* fewer changes are not worth a savepoint */
};

/* A plan is made once, perhaps while its table is still empty, so it must go by index whatever the statistics say.
 * Commits are made durable together, by progress_flush(). */
static const char SESSION_SETTINGS[] =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off;"
    "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off; SET enable_memoize = off;"
    "SET max_parallel_workers_per_gather = 0; SET synchronous_commit = off";

static bool set_search_path(Writer *writer, Error *error)
{
    Buffer sql = {0};
    code_path_add_for_rows(&sql, writer->settings->trusted_roles);
    const bool is_set = session_run(&writer->session, buffer_text(&sql), error);
    buffer_free(&sql);
    return is_set;
}

bool writer_open(Writer *writer, const ApplySettings *settings, Holds *holds, DdlIsLoaded *is_loaded, void *context,
                 Error *error)
{
    writer->settings = settings;
    writer->holds = holds;
    writer->catalog = (Catalog){.settings = settings, .session = &writer->session};
    const DdlSettings ddl = {.apply = settings->id.text,
                             .rules = settings->rules,
                             .database = settings->database,
                             .trusted_roles = settings->trusted_roles,
                             .history = settings->history,
                             .is_loaded = is_loaded,
                             .context = context};
    writer->ddl = ddl_applier_new(&ddl);
    writer->sharing = (Sharing){.settings = settings, .ddl = ddl, .loop = {.settings = settings}};
    if (!target_connect(settings, &writer->session.connection, error))
        return false;
    writer->clearances = clearances_start(&writer->session, settings->trusted_roles);
    return pg_calls_watch(writer->session.connection, error) &&
           session_run(&writer->session, SESSION_SETTINGS, error) && set_search_path(writer, error);
}

void writer_close(Writer *writer)
{
    net_free(&writer->net);
    statement_free(&writer->statement);
    catalog_forget(&writer->catalog);
    clearances_forget(&writer->clearances);
    ddl_applier_free(writer->ddl);
    sharing_close(&writer->sharing);
    session_close(&writer->session);
    memset(writer, 0, sizeof *writer);
}

bool writer_send(Writer *writer, Error *error)
{
    return sets_write(&writer->net, &writer->statement, &writer->session, error);
}

static bool check_findable(const Change *change, Error *error)
{
    const Table *table = change->table;
    if (change->kind == ENTRY_INSERT || change->kind == ENTRY_RELOAD || change->old_kind == OLD_FULL ||
        (table->has_replica_key && change_identity(change)))
        return true;
    char *remedy = table_identity_remedy(table);
    error_set(error, ERROR_FAILED, NULL, "the log does not say which row, because the table has no replica identity");
    error_hint(error, "On the source, run: %s Then use \"placer instantiate NAME --reload --table PATTERN\".", remedy);
    free(remedy);
    return false;
}

static bool send_alone(Writer *writer, const TargetTable *target, const Change *change, Error *error)
{
    const RowPair pair = row_pair_of(change);
    statement_begin(&writer->statement, change->table, target, &pair, 1);
    dml_for(change->kind)(&writer->statement);
    return statement_send(&writer->statement, &writer->session, 1, error);
}

/* Tells an echo from a change that the source has passed on, which `latest` dates from its first commit. */
static bool trace_origin(Writer *writer, const Transaction *transaction, bool *is_echo, Error *error)
{
    Loop *loop = &writer->sharing.loop;
    PGconn *target = writer->session.connection;
    if (!loop->tag && !(session_wait(&writer->session, error) && loop_read_tag(loop, target, error)))
        return false;
    *is_echo = text_equal(transaction->tag, loop->tag);
    bool is_noted;
    return *is_echo || !writer->settings->uses_latest || writer->has_origin_time ||
           writer_note_origin_time(writer, transaction, &is_noted, error);
}

/* The table may have been dropped or altered since the change was made here. */
static bool check_echo_table(Writer *writer, const Table *table, bool *is_there, Error *error)
{
    *is_there = catalog_cached(&writer->catalog, table) != NULL;
    if (*is_there)
        return true;
    /* First, or the failure of an earlier statement would pass for that of the look-up. */
    if (!session_wait(&writer->session, error))
        return false;
    *is_there = catalog_find(&writer->catalog, table, error) != NULL;
    return *is_there ||
           (error->kind != ERROR_TRANSIENT && PQtransactionStatus(writer->session.connection) != PQTRANS_INERROR);
}

static bool merge_row(Writer *writer, const Change *change, Error *error)
{
    bool is_echo = false, is_there = true;
    if (change->transaction->tag[0] && !trace_origin(writer, change->transaction, &is_echo, error))
        return false;
    if (is_echo && !check_echo_table(writer, change->table, &is_there, error))
        return false;
    if (!is_there)
        return true;
    const TargetTable *target = catalog_cached(&writer->catalog, change->table);
    if (!target && map_get(&writer->net.by_oid, change->table->oid) && !writer_send(writer, error))
        return false;
    if (!target && !(target = catalog_find(&writer->catalog, change->table, error)))
        return false;
    if (!clearance_is_current(&writer->clearances, target->clearance) &&
        !clearance_of_table(&writer->clearances, target->clearance, change->table, NULL, error))
        return false;
    if (is_echo)
        return conflict_rule_out_echo(writer, target, change, error);
    if (rewrite_of(writer, change))
        return writer_send(writer, error) && rewritten_write(writer, target, change, true, error);
    const Actions actions = target_actions(target, change->kind);
    /* The target's own code may read any table, so it sees everything that came before. */
    if ((actions.handler || target->reacts) && !writer_send(writer, error))
        return false;
    if (actions.handler)
        return clearance_of_function(&writer->clearances, &actions.handler->function, true, error) &&
               handler_call_on_row(&writer->session, &actions.handler->function, change, error);
    if (!check_findable(change, error) ||
        (is_refill(writer, change) && !(writer_send(writer, error) && refill_make_way(writer, target, change, error))))
        return false;
    /* No index would report the conflict; or a trigger may drop the row, so that a count proves nothing. */
    if (target->reacts ||
        (actions.resolver && change->kind == ENTRY_INSERT && !target->unique_key && change->table->has_replica_key))
        return writer_send(writer, error) && writer_write_singly(writer, change, error);
    NetTable *table = net_table(&writer->net, change->table, target);
    return net_add(&writer->net, table, change) ||
           (sets_write_table(table, &writer->statement, &writer->session, error) &&
            send_alone(writer, target, change, error));
}

static bool write_message(Writer *writer, const Entry *message, bool merging, Error *error)
{
    const Action *handler = handler_of_message(writer->settings, message);
    return writer_send(writer, error) &&
           (!handler || clearance_of_function(&writer->clearances, &handler->function, merging, error)) &&
           handler_call_on_message(&writer->session, writer->settings, message, error);
}

bool writer_merge(Writer *writer, const Change *change, Error *error)
{
    if (change->kind == ENTRY_SEQUENCE)
        return ddl_apply(writer->ddl, writer->session.connection, change->other, error);
    if (change->kind == ENTRY_MESSAGE)
        return write_message(writer, change->other, true, error);
    return holds_check_change(writer->holds, change, error) && merge_row(writer, change, error);
}

bool writer_flush(Writer *writer, Error *error)
{
    clearances_end_round(&writer->clearances);
    return writer_send(writer, error) && session_wait(&writer->session, error);
}

/* Nothing that is merged refers to the catalog now, so a table that was altered can be looked up again. */
static const TargetTable *find_cleared(Writer *writer, const Table *table, Error *error)
{
    for (;;) {
        const TargetTable *target = catalog_find(&writer->catalog, table, error);
        bool is_stale = false;
        if (!target || !clearance_of_table(&writer->clearances, target->clearance, table, &is_stale, error))
            return NULL;
        if (!is_stale)
            return target;
        if (!writer_forget_tables(writer, error))
            return NULL;
    }
}

static bool write_row_singly(Writer *writer, const Change *change, Error *error)
{
    bool is_echo = false, is_there = true;
    if ((change->transaction->tag[0] && !trace_origin(writer, change->transaction, &is_echo, error)) ||
        (is_echo && !check_echo_table(writer, change->table, &is_there, error)))
        return false;
    const TargetTable *target = is_there ? find_cleared(writer, change->table, error) : NULL;
    if (!target)
        return !is_there;
    if (is_echo)
        return conflict_write_echo(writer, target, change, error);
    if (rewrite_of(writer, change))
        return rewritten_write(writer, target, change, false, error);
    const Actions actions = target_actions(target, change->kind);
    const Action *handler = actions.handler;
    const Action *called = handler ? handler : actions.resolver;
    if (called && called->resolver == RESOLVER_CALL &&
        !clearance_of_function(&writer->clearances, &called->function, false, error))
        return false;
    if (handler)
        return handler_call_on_row(&writer->session, &handler->function, change, error) &&
               session_wait(&writer->session, error);
    if (is_refill(writer, change) &&
        !(refill_make_way(writer, target, change, error) && session_wait(&writer->session, error)))
        return false;
    return check_findable(change, error) && conflict_write(writer, target, change, error);
}

bool writer_write_singly(Writer *writer, const Change *change, Error *error)
{
    if (change->kind == ENTRY_MESSAGE)
        return write_message(writer, change->other, false, error) && writer_flush(writer, error);
    if (change->other)
        return writer_merge(writer, change, error) && writer_flush(writer, error);
    return (holds_check_change(writer->holds, change, error) && write_row_singly(writer, change, error)) ||
           error_prefix(error, "%s on \"%s\".\"%s\"", entry_kind_name(change->kind), change->table->schema,
                        change->table->name);
}

bool writer_forget_tables(Writer *writer, Error *error)
{
    catalog_forget(&writer->catalog);
    clearances_forget(&writer->clearances);
    return session_forget_statements(&writer->session, error) && set_search_path(writer, error);
}

static bool clear_to_truncate(Writer *writer, const Table *table, Error *error)
{
    const ApplySettings *settings = writer->settings;
    const Action *handler = actions_find(&settings->handlers, settings->database, table, OPERATION_TRUNCATE);
    return handler ? clearance_of_function(&writer->clearances, &handler->function, false, error)
                   : clearance_to_empty(&writer->clearances, table, error);
}

bool writer_restructure(Writer *writer, const Entry *entry, Error *error)
{
    for (size_t at = 0; (entry->kind == ENTRY_TRUNCATE || entry->kind == ENTRY_EMPTY) && at < entry->table_count;
         at++) {
        const Table *table = entry->tables[at];
        if (!holds_check_table(writer->holds, table, error) ||
            (entry->kind == ENTRY_TRUNCATE && !clear_to_truncate(writer, table, error)))
            return error_prefix(error, "emptying \"%s\".\"%s\"", table->schema, table->name);
    }
    PGconn *target = writer->session.connection;
    const Entry *rest =
        session_wait(&writer->session, error) ? sharing_begin_entry(&writer->sharing, target, entry, error) : NULL;
    if (!rest)
        return false;
    if (entry->kind == ENTRY_TRUNCATE)
        return truncate_tables(&writer->catalog, rest, error);
    writer->wrote_records = true;
    return ddl_apply(writer->ddl, target, rest, error) && sharing_end_entry(&writer->sharing, target, entry, error) &&
           (entry->kind != ENTRY_DDL || writer_forget_tables(writer, error));
}

bool writer_retry_postponed(Writer *writer, Error *error)
{
    writer->wrote_records = true;
    return session_wait(&writer->session, error) &&
           ddl_retry_postponed(writer->ddl, writer->session.connection, error) && writer_forget_tables(writer, error);
}

bool writer_note_time(Writer *writer, Timestamp commit_time, Error *error)
{
    writer->origin_time = commit_time;
    writer->has_origin_time = false;
    writer->sharing.has_stopped = false;
    return !writer->settings->notes_writes ||
           conflicts_note_time(&writer->session, writer->settings->id.text, commit_time, error);
}

bool writer_note_origin_time(Writer *writer, const Transaction *transaction, bool *is_noted, Error *error)
{
    Timestamp time;
    if (!session_wait(&writer->session, error) ||
        !loop_read_origin_time(&writer->sharing.loop, writer->session.connection, transaction, &time, error))
        return false;
    *is_noted = time != 0;
    const bool noted = !*is_noted || !writer->settings->uses_latest || writer_note_time(writer, time, error);
    writer->has_origin_time = true;
    return noted;
}

bool writer_commit(Writer *writer, Error *error)
{
    return writer_flush(writer, error) && sharing_finish(&writer->sharing, writer->session.connection, error) &&
           (!ddl_has_work(writer->ddl) || ddl_finish(writer->ddl, writer->session.connection, error)) &&
           session_commit(&writer->session, error);
}

static bool undo(Writer *writer, const char *sql, Error *error)
{
    net_empty(&writer->net);
    clearances_end_round(&writer->clearances);
    return session_undo(&writer->session, sql, error);
}

bool writer_roll_back(Writer *writer, Error *error)
{
    ddl_forget(writer->ddl);
    sharing_forget(&writer->sharing);
    return undo(writer, "ROLLBACK", error);
}

static bool merge_part(Writer *writer, const Change *changes, size_t count, Error *error)
{
    bool merged = session_send(&writer->session, "SAVEPOINT part", PG_NO_PARAMETERS, ANY_ROWS, error) &&
                  (!writer->settings->notes_writes || conflicts_note_savepoint(&writer->session, error));
    for (size_t at = 0; merged && at < count; at++)
        merged = writer_merge(writer, &changes[at], error);
    return merged && writer_flush(writer, error) && session_run(&writer->session, "RELEASE part", error);
}

bool writer_write_part(Writer *writer, const Change *changes, size_t count, Error *error)
{
    for (size_t at = 0; writer->sharing.rewrites.count > 0 && at < count; at++) {
        Rewrite *rewrite = rewrite_of(writer, &changes[at]);
        if (rewrite)
            rewrite->rows++;
    }
    /* `latest` knows the open transaction's own rows by its xid, and a savepoint would give them another. */
    if (count >= PART_MIN_MERGED && !writer->settings->uses_latest) {
        if (merge_part(writer, changes, count, error))
            return true;
        if (error->kind == ERROR_TRANSIENT || !undo(writer, "ROLLBACK TO part; RELEASE part", error))
            return false;
    }
    for (size_t at = 0; at < count; at++) {
        if (!writer_write_singly(writer, &changes[at], error))
            return false;
    }
    return true;
}
