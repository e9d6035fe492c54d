#include "miner/capture/state.h"

#include "common/base/remedies.h"
#include "common/base/signals.h"
#include "common/io/folder.h"
#include "miner/capture/census.h"
#include "miner/capture/holes.h"
#include "miner/capture/saved/restart_point.h"

#include <stdlib.h>

static bool wants_table(void *context, const Transaction *transaction, const Table *table, EntryKind kind)
{
    static const Operation OPERATIONS[] = {
        [ENTRY_INSERT] = OPERATION_INSERT,
        [ENTRY_UPDATE] = OPERATION_UPDATE,
        [ENTRY_DELETE] = OPERATION_DELETE,
        [ENTRY_TRUNCATE] = OPERATION_TRUNCATE,
    };
    const RuleSet *rules = ((const Capture *)context)->options.rules;
    if (kind < LENGTH_OF(OPERATIONS) && OPERATIONS[kind] != 0)
        return rule_set_passes(rules, transaction->database, table, OPERATIONS[kind], transaction->tag);
    return rule_set_includes_table(rules, transaction->database, table);
}

static bool wants_transaction(void *context, const Transaction *transaction)
{
    const Capture *capture = context;
    return transaction->commit_scn > capture->queued_through;
}

static bool keep_going(void *context)
{
    (void)context;
    return !stop_requested();
}

/* The first census must not wait for a checkpoint, or a database made meanwhile would not count as new. */
static bool note_ready(void *context, Error *error)
{
    Capture *capture = context;
    return census_take(&capture->point, capture->dictionary, error);
}

static void note_skipped(void *context, const Transaction *transaction)
{
    holes_note_skipped(&((Capture *)context)->point, transaction);
}

static void note_hidden(void *context, const Transaction *transaction, const Table *table)
{
    holes_note_hidden(&((Capture *)context)->point, transaction, table);
}

static bool open_writer(Capture *capture, Error *error)
{
    if (capture->writer)
        return true;
    QueueHead head;
    Error unreadable; /* the head is not synced, so a power cut can tear it */
    if (queue_head_load(capture->home, &head, &unreadable))
        capture->published_through = head.end.last_commit;
    capture->queued_through = capture->point.queue.last_commit;
    return queue_writer_open(capture->home, &capture->point.queue, &capture->writer, error);
}

bool capture_make_miner(Capture *capture, Error *error)
{
    const Path spill = state_spill_folder(capture->home);
    if (!open_writer(capture, error) || !folder_create(spill.text, error))
        return false;
    capture->spill_folder = spill;
    capture->build_root = build_store_folder(capture->home);
    capture->log = home_log_new(capture->home, capture->point.identity);
    capture->miner = miner_new(&(MinerOptions){
        .source = home_log_source(capture->log),
        .identity = capture->point.identity,
        .dictionary = capture->dictionary,
        .encoder = queue_writer_encoder(capture->writer),
        .spill_folder = capture->spill_folder.text,
        .build_root = capture->build_root.text,
        .memory_limit = capture->options.memory_limit,
        .rules = capture->options.rules,
        .wants_table = capture->options.rules ? wants_table : NULL,
        .wants_transaction = wants_transaction,
        .keep_going = keep_going,
        .note_ready = note_ready,
        .note_skipped = note_skipped,
        .note_hidden = note_hidden,
        .context = capture,
    });
    capture->logs_stamp = (FolderStamp){0};
    return true;
}

void capture_free_miner(Capture *capture)
{
    miner_free(capture->miner);
    home_log_free(capture->log);
    capture->miner = NULL;
    capture->log = NULL;
}

void capture_repeat_skips(Capture *capture)
{
    size_t at;
    const json_t *skip;
    json_array_foreach(json_object_get(capture->point.facts, "skips"), at, skip) {
        if (tree_scn(skip, "scn") >= capture->point.scn)
            miner_skip_xid(capture->miner, (uint64_t)tree_int(skip, "xid"));
    }
}

/* Starting afresh would cut the queue back to nothing. */
static bool check_nothing_was_lost(const char *home, Error *error)
{
    RestartPoint newest;
    if (!restart_point_before(home, SCN_MAX, &newest, error))
        return false;
    return newest.scn == 0 ||
           error_set(error, ERROR_CORRUPT, REPAIR_HINT,
                     "the dictionary in \"%s\" is gone, although capture has run in this home", home);
}

/* A rewind can bring back a database that was dropped since. */
static bool forget_dropped(Capture *capture, Error *error)
{
    json_t *dropped = json_deep_copy(json_object_get(capture->point.facts, "dropped")), *value;
    const char *name;
    bool done = true;
    json_object_foreach(dropped, name, value) {
        const json_t *database = point_database(&capture->point, name);
        const Scn through = tree_scn(dropped, name);
        if (done && database && tree_scn(database, "build_scn") <= through)
            done = capture_forget_database(capture, name, through, error);
    }
    json_decref(dropped);
    return done;
}

static bool load(Capture *capture, Error *error)
{
    CommitPoint *point = &capture->point;
    if (!dictionary_open(state_dictionary_folder(capture->home).text, &capture->dictionary, error) ||
        !point_of_dictionary(capture->dictionary, point, error))
        return false;
    capture->checkpoint_scn = point->scn;
    if (point->identity.system_id == 0)
        return check_nothing_was_lost(capture->home, error);
    if (point->scn == 0)
        return open_writer(capture, error);
    if (!capture_make_miner(capture, error) ||
        !miner_restore(capture->miner, point->miner.data, point->miner.size, false, error))
        return false;
    capture_repeat_skips(capture);
    return forget_dropped(capture, error);
}

/* Readers may have been shown commits past the position, which the earlier rules chose from. */
static bool take_rules(Capture *capture, Error *error)
{
    CommitPoint *point = &capture->point;
    const RuleSet *rules = capture->options.rules;
    if (rules) {
        /* An earlier turn may have read renames that its failure took back. */
        tracked_free(rule_set_tracked(rules));
        tracked_add_from_tree(rule_set_tracked(rules), json_object_get(point->facts, "tracked"));
    }
    const Scn scn = scn_max(point->scn, capture->published_through + 1);
    const bool lacks_census = !json_object_get(point->facts, "census");
    bool changed;
    if (!holes_note_rules(point, capture->dictionary, rules, scn, &changed, error))
        return false;
    if (point->identity.system_id == 0)
        return true;
    return changed || lacks_census ? capture_checkpoint(capture, error) : capture_share_facts(capture, error);
}

bool capture_open(const CaptureOptions *options, Capture **capture, Error *error)
{
    Capture *opened = memory_zeroed(1, sizeof *opened);
    opened->options = *options;
    opened->home = options->home;
    const bool done = load(opened, error) && (options->mines_nothing || take_rules(opened, error));
    if (!done)
        capture_close(opened);
    *capture = done ? opened : NULL;
    return done;
}

void capture_close(Capture *capture)
{
    if (!capture)
        return;
    capture_free_miner(capture);
    queue_writer_close(capture->writer);
    dictionary_close(capture->dictionary);
    point_free(&capture->point);
    json_decref(capture->shared);
    free(capture);
}

bool capture_is_ahead(const Capture *capture)
{
    return capture->point.scn != capture->checkpoint_scn;
}

bool capture_checkpoint(Capture *capture, Error *error)
{
    CommitPoint *point = &capture->point;
    Miner *miner = capture->miner;
    buffer_clear(&point->miner);
    if (!capture_note_facts(capture, error))
        return false;
    const Scn through = miner ? point->scn : point->queue.through;
    if ((capture->writer && !queue_writer_sync(capture->writer, through, &point->queue, error)) ||
        (miner && !miner_save(miner, &point->miner, error)) || !point_commit(point, capture->dictionary, error))
        return false;
    capture->checkpoint_scn = point->scn;
    return (miner ? miner_saved(miner, error) : folder_remove(state_spill_folder(capture->home).text, error)) &&
           capture_share_facts(capture, error);
}

Scn capture_fault(const Capture *capture)
{
    return capture->fault;
}

const CommitPoint *capture_point(const Capture *capture)
{
    return &capture->point;
}

const Miner *capture_miner(const Capture *capture)
{
    return capture->miner;
}
