#include "miner/engine/commit/replay.h"

#include "miner/engine/commit/reload.h"
#include "miner/wal/heap.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    CHANGES_BETWEEN_LOOKS = 4096,
};

static RawRow row_of(const Change *change, const ToastSource *toast)
{
    const ChangeHeader *header = &change->header;
    RawRow row = {.kind = ENTRY_INSERT, .scn = header->scn, .new_tuple = change->first, .toast = toast};
    if (header->kind != CHANGE_UPDATE && header->kind != CHANGE_DELETE)
        return row;
    const bool is_update = header->kind == CHANGE_UPDATE;
    row.kind = is_update ? ENTRY_UPDATE : ENTRY_DELETE;
    row.old_tuple = change->second;
    if (row.old_tuple.size > 0)
        row.old_kind = header->flags & (is_update ? WAL_UPDATE_OLD_FULL : WAL_DELETE_OLD_FULL) ? OLD_FULL : OLD_KEY;
    return row;
}

static inline bool write_rows(Replay *replay, const Change *change, TableUse *use, const Relation *relation,
                              Error *error)
{
    const ToastSource toast = {toast_fetch, &replay->toast};
    RawRow row = row_of(change, &toast);
    if (relation->kind == RELATION_RELOAD)
        row.kind = ENTRY_RELOAD;
    if (!output_wants(replay->output, use, relation->table, row.kind))
        return true;
    if (change->header.kind != CHANGE_MULTI_INSERT)
        return output_row(replay->output, use, relation, &row, error);
    Cursor tuples = wal_cursor(change->first);
    for (size_t left = change->header.count; left > 0; left--) {
        row.new_tuple = wal_heap_next_tuple(change->first, &tuples);
        if (tuples.overrun)
            return error_set(error, ERROR_CORRUPT, NULL, "the record holds fewer rows than it counts");
        if (!output_row(replay->output, use, relation, &row, error))
            return false;
    }
    return true;
}

/* Early texts come before their statement's end, perhaps before a reload, so they wait for the next DDL entry. */
static bool replay_ddl_texts(Replay *replay, const Relation *relation, WalBytes tuple, Error *error)
{
    const ToastSource toast = {toast_fetch, &replay->toast};
    json_t *texts;
    if (!books_read_ddl(relation, tuple, &toast, &texts, error))
        return false;
    const bool early = tree_bool(texts, "early");
    json_t *changes = json_object_get(texts, "changes");
    const bool sifted = dictionary_sift_texts(replay->dictionary, replay->database, changes, error);
    output_add_ddl_texts(replay->output, changes);
    json_decref(texts);
    return sifted && (early || output_ddl(replay->output, replay->catalog_scn, error));
}

/* Writes what must come before a row: the EMPTY of a table that is being reloaded, then the pending DDL. */
static bool lead_up_to_row(Replay *replay, const Change *change, const Relation **relation, Error *error)
{
    const FileId file = replay_file(replay, &change->header);
    const bool starts_reload = (*relation)->kind == RELATION_RELOAD && !reload_has_begun(replay, file);
    if (!starts_reload && !output_owes_ddl(replay->output))
        return true;
    return (!starts_reload || reload_begin(replay, (*relation)->oid, file, change->header.scn, error)) &&
           output_ddl(replay->output, replay->catalog_scn, error) &&
           dictionary_relation(replay->dictionary, file, relation, error);
}

static bool replay_table_change(Replay *replay, const Change *change, const Relation *relation, Error *error)
{
    const Book book = book_of(relation);
    if (book == BOOK_DDL && change->header.kind == CHANGE_INSERT)
        return replay_ddl_texts(replay, relation, change->first, error);
    if (book != BOOK_NONE)
        return true;
    if (!lead_up_to_row(replay, change, &relation, error))
        return false;
    TableUse *use = relation->kind == RELATION_TABLE
                        ? output_know_file(replay->output, replay_file(replay, &change->header), relation)
                        : output_table(replay->output, relation->table);
    return write_rows(replay, change, use, relation, error);
}

static bool look_up_and_replay(Replay *replay, const Change *change, Error *error)
{
    const Relation *relation;
    if (!dictionary_relation(replay->dictionary, replay_file(replay, &change->header), &relation, error))
        return false;
    /* A delete with no data may be of a system catalog or of a TOAST table, between a value's chunks and its row. */
    const bool has_data = change->first.size > 0 || change->second.size > 0;
    if (relation->kind == RELATION_UNKNOWN && has_data)
        return error_set(error, ERROR_CORRUPT, NULL, "the dictionary knows no table with file number %" PRIu32,
                         change->header.file);
    const bool is_table = relation->kind == RELATION_TABLE || relation->kind == RELATION_RELOAD;
    return !is_table || replay_table_change(replay, change, relation, error);
}

static bool replay_row(Replay *replay, const Change *change, Error *error)
{
    const ChangeHeader *header = &change->header;
    const bool may_owe_ddl = replay->changed_catalogs || replay->output->ddl_texts;
    TableUse *known = may_owe_ddl ? NULL : output_known_file(replay->output, replay_file(replay, header));
    if (!(known ? write_rows(replay, change, known, known->relation, error)
                : look_up_and_replay(replay, change, error)))
        return false;
    if (replay->toast.count > 0 && change->first.size > 0 &&
        (header->kind != CHANGE_MULTI_INSERT || (header->flags & WAL_INSERT_ENDS_BATCH)))
        toast_clear(&replay->toast);
    return true;
}

static void hold_speculation(Replay *replay, const Change *change)
{
    buffer_clear(&replay->speculation_tuple);
    buffer_add(&replay->speculation_tuple, change->first.data, change->first.size);
    replay->speculation = (Change){change->header, .first = {replay->speculation_tuple.data, change->first.size}};
}

static bool is_about_speculation(const Replay *replay, const ChangeHeader *header)
{
    const ChangeHeader *held = &replay->speculation.header;
    return held->kind != 0 && held->file == header->file && held->tablespace == header->tablespace;
}

static bool confirm_speculation(Replay *replay, const ChangeHeader *header, Error *error)
{
    if (is_about_speculation(replay, header)) {
        Change insert = replay->speculation;
        insert.header.kind = CHANGE_INSERT;
        replay->speculation.header.kind = 0;
        return replay_row(replay, &insert, error);
    }
    const Relation *relation;
    if (!dictionary_relation(replay->dictionary, replay_file(replay, header), &relation, error))
        return false;
    return relation->kind != RELATION_TABLE ||
           error_set(error, ERROR_CORRUPT, NULL, "an insert into \"%s\".\"%s\" is confirmed, but was never made",
                     relation->schema, relation->name);
}

/* The large values of a cancelled insert are cancelled too, in their own file. */
static void cancel_speculation(Replay *replay, const ChangeHeader *header)
{
    if (is_about_speculation(replay, header)) {
        replay->speculation.header.kind = 0;
        toast_clear(&replay->toast);
    }
}

static bool replay_truncate(Replay *replay, const Change *change, Error *error)
{
    const size_t listed = change->first.size / sizeof(uint32_t);
    const Table **tables = memory_zeroed(listed + 1, sizeof(const Table *));
    size_t count = 0;
    bool done = output_ddl(replay->output, replay->catalog_scn, error);
    for (size_t at = 0; done && at < listed; at++) {
        const uint32_t oid = load_u32(change->first.data + at * sizeof oid);
        done = dictionary_table(replay->dictionary, replay->database, oid, &tables[count], error);
        count += done && tables[count];
    }
    const Entry entry = {.kind = ENTRY_TRUNCATE, .scn = change->header.scn, .truncate_flags = change->header.flags};
    done = done && output_tables(replay->output, entry, tables, count, error);
    for (size_t at = 0; at < count; at++)
        table_release(tables[at]);
    free(tables);
    return done;
}

static bool replay_catalog_change(Replay *replay, const Change *change, Error *error)
{
    uint32_t emptied = 0;
    replay->changed_catalogs = true;
    replay->catalog_scn = change->header.scn;
    if (!dictionary_apply(replay->dictionary, change->first.data, change->first.size, &emptied, error))
        return false;
    return emptied == 0 || !replay->writes_rows || reload_with_no_rows(replay, emptied, change->header.scn, error);
}

static bool replay_change(Replay *replay, const Change *change, Error *error)
{
    /* Not among the cases, since a jump through a table is mispredicted whenever the kind of row changes. */
    if (change->header.kind <= CHANGE_DELETE)
        return replay_row(replay, change, error);
    switch ((ChangeKind)change->header.kind) {
    case CHANGE_CATALOG:
        return replay_catalog_change(replay, change, error);
    case CHANGE_TOAST:
        return toast_add(&replay->toast, change->first, error);
    case CHANGE_SPECULATION:
        hold_speculation(replay, change);
        return true;
    case CHANGE_CONFIRM:
        return confirm_speculation(replay, &change->header, error);
    case CHANGE_CANCEL:
        cancel_speculation(replay, &change->header);
        return true;
    case CHANGE_TRUNCATE:
        return replay_truncate(replay, change, error);
    default:
        return output_ddl(replay->output, replay->catalog_scn, error) &&
               output_message(replay->output, change->header.scn, change->first, change->second, true, error);
    }
}

static bool blame_change(const Replay *replay, const Change *change, Error *error)
{
    if (error->kind != ERROR_CORRUPT && error->kind != ERROR_UNSUPPORTED)
        return false;
    const uint64_t xid = replay->output->transaction.xid;
    if (!error->hint[0] && change->header.kind != CHANGE_CATALOG)
        error_hint(error, "To go on without it, exclude the table, or run `placer capture skip %" PRIu64 "`.", xid);
    return error_prefix(error, "cannot decode the change at %s", scn_text(change->header.scn).text);
}

static bool may_go_on(const MinerOptions *options, Error *error)
{
    if (!options->keep_going || options->keep_going(options->context))
        return true;
    error_set(error, ERROR_TRANSIENT, NULL, "mining was stopped inside a transaction");
    error->system_code = ECANCELED;
    return false;
}

static bool replay_changes(Replay *replay, Error *error)
{
    for (uint64_t count = 1;; count++) {
        const Change *change;
        if (!walk_next(&replay->walk, &change, error))
            return false;
        if (!change)
            return true;
        const bool counts = replay->writes_rows || change->header.kind == CHANGE_CATALOG;
        if (counts && !replay_change(replay, change, error))
            return blame_change(replay, change, error);
        if (count % CHANGES_BETWEEN_LOOKS == 0 && !may_go_on(replay->output->options, error))
            return false;
    }
}

bool replay_commit(Replay *replay, const OpenSet *set, const WalOutcome *commit, Scn scn, bool writes_rows,
                   Error *error)
{
    replay->database = commit->database;
    replay->writes_rows = writes_rows && replay->output->is_wanted;
    replay->changed_catalogs = dictionary_ddl_pending(replay->dictionary);
    replay->catalog_scn = scn;
    replay->speculation.header.kind = 0;
    walk_begin(&replay->walk, set, commit);
    const bool done = replay_changes(replay, error) && output_ddl(replay->output, replay->catalog_scn, error);
    walk_end(&replay->walk);
    if (replay->toast.count > 0)
        toast_clear(&replay->toast);
    if (replay->emptied_heaps.count > 0)
        map_free(&replay->emptied_heaps, NULL);
    return done;
}

static bool write_sequence(Replay *replay, const Relation *sequence, const SequenceValue *value, Error *error)
{
    if (sequence->kind != RELATION_SEQUENCE || sequence->is_own)
        return true;
    json_t *detail = json_object();
    tree_set_int(detail, "oid", sequence->oid);
    tree_set_text(detail, "schema", sequence->schema);
    tree_set_text(detail, "name", sequence->name);
    tree_set_int(detail, "last_value", value->last_value);
    tree_set_bool(detail, "is_called", value->is_called);
    json_t *owner = NULL; /* rules take a sequence along with its table */
    if (!dictionary_sequence_owner(replay->dictionary, replay->database, sequence->oid, &owner, error)) {
        json_decref(detail);
        return false;
    }
    if (owner)
        tree_set(detail, "owner", owner);
    return output_detail(replay->output, ENTRY_SEQUENCE, value->scn, detail, error);
}

/* The file of a sequence that an open transaction has made or restarted is unknown until that one commits. */
bool replay_sequences(Replay *replay, Sequences *sequences, Error *error)
{
    if (!sequences->has_fresh && (!replay->changed_catalogs || sequences->by_file.count == 0))
        return true;
    size_t count;
    SequenceValue *values = sequences_list(sequences, replay->changed_catalogs, &count);
    bool done = true;
    for (size_t at = 0; done && at < count; at++) {
        const FileId file = {values[at].tablespace, replay->database, values[at].file};
        const Relation *relation;
        done = dictionary_relation(replay->dictionary, file, &relation, error);
        if (done && relation->kind != RELATION_UNKNOWN) {
            sequences_remove(sequences, file.tablespace, file.number);
            done = write_sequence(replay, relation, &values[at], error);
        }
    }
    free(values);
    return done;
}

void replay_free(Replay *replay)
{
    walk_free(&replay->walk);
    toast_free(&replay->toast);
    buffer_free(&replay->speculation_tuple);
    map_free(&replay->emptied_heaps, NULL);
}
