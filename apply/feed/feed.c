#include "apply/feed/feed.h"

#include "apply/feed/holes.h"
#include "common/base/signals.h"
#include "common/home/source.h"
#include "common/io/modified.h"
#include "common/queue/reader.h"
#include "common/rules/upstream.h"

#include <stdlib.h>

enum {
    ENTRIES_PER_HEARTBEAT = 4096
};

struct Feed {
    char *home;
    Binding binding; /* its name is NULL if the feed is not bound */
    FarEnd far_end;
    bool knows_databases;
    uint64_t generation;
    FolderStamp source_stamp; /* when source.json was last read, */
    Scn looked_through;       /* and how far the queue went by then */
    Scn hole_scn;             /* the first commit that a hole forbids, as of that reading; 0 before it */
    QueueReader *reader;
    Filter *filter;
    Passed passed;
    size_t given; /* of those passed */
    Position position;
    Timestamp position_time;
    bool at_end;
    FeedHeartbeat *heartbeat;
    void *heartbeat_context;
    uint64_t entries_read;
};

bool feed_open(const char *home, const RuleSet *rules, Scn after, Feed **feed, Error *error)
{
    QueueReader *reader = NULL;
    if (!queue_reader_open(home, after, &reader, error))
        return false;
    *feed = memory_alloc(sizeof **feed);
    **feed =
        (Feed){.home = string_copy(home), .reader = reader, .filter = filter_new(rules), .position = {.scn = after}};
    (*feed)->binding = (Binding){.home = (*feed)->home, .rules = rules};
    return true;
}

static bool check_gap(void *context, const Gap *gap, Error *error)
{
    const Feed *feed = context;
    const bool is_harmless = (gap->kind == GAP_KEPT_ROWS && feed->far_end != KEEPS_ROWS) ||
                             (gap->kind == GAP_ENTERED && feed->far_end == PASSES_ON);
    return is_harmless || binding_check_gap(&feed->binding, gap, error);
}

static bool check_databases(Feed *feed, Error *error)
{
    return !feed->binding.name || feed->knows_databases ||
           binding_check_databases(&feed->binding, &feed->knows_databases, error);
}

bool feed_bind(Feed *feed, const char *name, FarEnd far_end, Error *error)
{
    feed->binding.name = name;
    feed->far_end = far_end;
    filter_set_observer(feed->filter, check_gap, feed);
    return binding_recall(&feed->binding, error) && check_databases(feed, error) &&
           (far_end == PASSES_ON || upstream_begin(feed->home, name, feed->binding.rules, error)) &&
           binding_catch_up(&feed->binding, feed->position.scn, error);
}

void feed_close(Feed *feed)
{
    if (!feed)
        return;
    tracked_move_to(rule_set_tracked(feed->binding.rules), 0);
    filter_free(feed->filter);
    queue_reader_close(feed->reader);
    free(feed->home);
    free(feed);
}

void feed_set_veto(Feed *feed, RowVeto *veto, void *context)
{
    filter_set_veto(feed->filter, veto, context);
}

void feed_set_heartbeat(Feed *feed, FeedHeartbeat *heartbeat, void *context)
{
    feed->heartbeat = heartbeat;
    feed->heartbeat_context = context;
}

static bool beat_if_due(Feed *feed, Error *error)
{
    return !feed->heartbeat || ++feed->entries_read % ENTRIES_PER_HEARTBEAT != 0 ||
           feed->heartbeat(feed->heartbeat_context, error);
}

/* A rewind may have taken back commits that this feed has already given out. */
static bool check_not_stranded(Feed *feed, const Entry *read, Error *error)
{
    const uint64_t generation = queue_reader_generation(feed->reader);
    if (generation == feed->generation && (!read || read->transaction->timeline == feed->position.timeline))
        return true;
    feed->generation = generation;
    return !feed->position.timeline || consumer_check_not_stranded(feed->home, NULL, &feed->position, error);
}

static bool check_holes(Feed *feed, const json_t *source, Scn commit_scn, Error *error)
{
    Error stop;
    if (!holes_find_stop(&feed->binding, source, &feed->hole_scn, &stop, error))
        return false;
    if (commit_scn >= feed->hole_scn)
        *error = stop;
    return commit_scn < feed->hole_scn;
}

/* Capture's and a propagation's rules are in source.json before anything that went by them is in the queue. */
static bool follow_source(Feed *feed, const Entry *read, Error *error)
{
    const Scn through = queue_reader_through(feed->reader);
    const Scn commit_scn = read ? read->transaction->commit_scn : 0;
    if (feed->binding.name && read && commit_scn >= feed->hole_scn)
        feed->source_stamp = (FolderStamp){0};
    if (read && through == feed->looked_through && feed->source_stamp.modified)
        return true;
    feed->looked_through = through;
    if (!folder_changed(path_format("%s/source.json", feed->home).text, &feed->source_stamp))
        return true;
    json_t *source = NULL;
    const Binding *binding = &feed->binding;
    const bool goes_on =
        source_load(feed->home, &source, error) &&
        (!binding->name || (upstream_check_edits(feed->home, binding->name, source, binding->rules, error) &&
                            check_holes(feed, source, commit_scn, error)));
    rule_set_take_catalogs(binding->rules, json_object_get(source, "catalogs"));
    json_decref(source);
    if (!goes_on)
        feed->source_stamp = (FolderStamp){0};
    return goes_on;
}

bool feed_next(Feed *feed, const Entry **entry, Error *error)
{
    *entry = NULL;
    while (feed->given == feed->passed.count) {
        const Entry *read = NULL;
        if (!beat_if_due(feed, error) || !queue_reader_next(feed->reader, &read, error))
            return false;
        if ((!read || read->kind == ENTRY_BEGIN) &&
            !(check_not_stranded(feed, read, error) && follow_source(feed, read, error)))
            return false;
        feed->at_end = !read;
        if (!read)
            return true;
        feed->given = 0;
        if (!check_databases(feed, error) || !filter_pass(feed->filter, read, &feed->passed, error) ||
            (read->kind == ENTRY_DDL && feed->binding.name && !binding_save_tracked(&feed->binding, error)))
            return false;
        if (read->kind != ENTRY_COMMIT)
            continue;

        const Transaction *done = read->transaction;
        feed->position = (Position){.system_id = done->system_id, .timeline = done->timeline, .scn = done->commit_scn};
        feed->position_time = done->commit_time;
        if (feed->passed.count == 0 && stop_requested())
            return true;
    }
    *entry = feed->passed.entries[feed->given++];
    return true;
}

void feed_seek(Feed *feed, Scn after)
{
    queue_reader_seek(feed->reader, after);
    tracked_move_to(rule_set_tracked(feed->binding.rules), 0);
    feed->passed.count = 0;
    feed->given = 0;
    feed->position = (Position){.scn = after};
    feed->position_time = 0;
    feed->at_end = false;
}

void feed_return(Feed *feed, Position position, Timestamp time)
{
    feed_seek(feed, position.scn);
    feed->position = position;
    feed->position_time = time;
    feed->generation = 0;
}

Position feed_position(const Feed *feed)
{
    return feed->position;
}

Timestamp feed_position_time(const Feed *feed)
{
    return feed->position_time;
}

Scn feed_through(const Feed *feed)
{
    return feed->at_end ? queue_reader_through(feed->reader) : feed->position.scn;
}

bool feed_is_growing(const Feed *feed)
{
    return queue_reader_is_growing(feed->reader);
}

void feed_wait(Feed *feed, int64_t timeout_ms)
{
    if (feed->at_end)
        queue_reader_wait(feed->reader, timeout_ms);
}
