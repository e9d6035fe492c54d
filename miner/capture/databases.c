#include "miner/capture/state.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "miner/capture/holes.h"

static bool remove_from_source(json_t *source, void *name, Error *error)
{
    (void)error;
    json_object_del(json_object_get(source, "databases"), *(const char **)name);
    return true;
}

bool source_forget_database(const char *home, const char *name, Error *error)
{
    return source_update(home, remove_from_source, (void *)&name, error);
}

/* Instantiation goes by the fence in source.json, so that must be the fence of the build that capture starts with. */
static bool record_build(const char *home, const StoredBuild *build, Error *error)
{
    json_t *source;
    if (!source_load(home, &source, error))
        return false;
    const json_t *recorded = json_object_get(json_object_get(source, "databases"), build->database);
    const bool current = tree_scn(recorded, "build_scn") == build->end_scn;
    json_decref(source);
    return current || (source_forget_database(home, build->database, error) && build_store_record(home, build, error));
}

static void remove_breaks(json_t *facts, const char *name)
{
    json_t *breaks = json_object_get(facts, "breaks");
    for (size_t at = json_array_size(breaks); at-- > 0;) {
        if (text_equal(tree_text(json_array_get(breaks, at), "database"), name))
            json_array_remove(breaks, at);
    }
}

static bool remove_database(Capture *capture, const char *name, Scn builds_through, Error *error)
{
    json_t *facts = capture->point.facts;
    const json_t *database = point_database(&capture->point, name);
    const uint32_t oid = (uint32_t)tree_int(database, "oid");
    tree_set_scn(tree_object(facts, "dropped"), name, builds_through);
    if (!database)
        return true;
    miner_drop_database(capture->miner, oid);
    remove_breaks(facts, name);
    json_object_del(json_object_get(facts, "databases"), name);
    return dictionary_remove_database(capture->dictionary, oid, capture->point.scn + 1, error);
}

bool capture_forget_database(Capture *capture, const char *name, Scn builds_through, Error *error)
{
    if (!remove_database(capture, name, builds_through, error))
        return false;
    capture->builds_stamp = (FolderStamp){0};
    if (capture->miner && json_object_size(json_object_get(capture->point.facts, "databases")) == 0) {
        capture_free_miner(capture);
        capture->point.scn = 0;
    }
    return true;
}

/* Records are aligned, so no commit has an SCN just past the build's start. */
static void owe_break(json_t *facts, const char *database, const StoredBuild *build)
{
    json_t *breaks = tree_array(facts, "breaks"), *item = json_object();
    const Scn previous = tree_scn(json_array_get(breaks, json_array_size(breaks) - 1), "scn");
    tree_set_text(item, "database", database);
    tree_set_int(item, "oid", build->database_oid);
    tree_set_scn(item, "scn", scn_max(previous, build->start_scn) + 1);
    json_array_append_new(breaks, item);
}

/* The database that had the build's name gives way. So does the name that the build's database had, as after a swap,
 * and that name's consumers must learn that nothing more will come. */
static bool remove_earlier_selves(Capture *capture, const StoredBuild *build, Error *error)
{
    json_t *databases = json_copy(json_object_get(capture->point.facts, "databases")), *database;
    const char *name;
    bool done = true;
    json_object_foreach(databases, name, database) {
        const bool is_namesake = text_equal(name, build->database);
        if (!done || (!is_namesake && tree_int(database, "oid") != build->database_oid))
            continue;
        done = remove_database(capture, name, build->start_scn - 1, error);
        if (!is_namesake)
            owe_break(capture->point.facts, name, build);
    }
    json_decref(databases);
    return done;
}

static void note_started(json_t *facts, const StoredBuild *build)
{
    if (json_object_get(json_object_get(facts, "dropped"), build->database) || tree_bool(facts, "restored"))
        owe_break(facts, build->database, build);
    json_t *database = tree_object(tree_object(facts, "databases"), build->database);
    tree_set_int(database, "oid", build->database_oid);
    tree_set_scn(database, "build_scn", build->start_scn);
    tree_set_scn(database, "build_end", build->end_scn);
}

bool capture_take_build(Capture *capture, Error *error)
{
    StoredBuild build = capture->next_build;
    CommitPoint *point = &capture->point;
    if (!capture->miner) {
        point->identity = (LogIdentity){build.system_id, build.segment_size};
        point->timeline = build.timeline;
        if (!capture_make_miner(capture, error))
            return false;
    }
    if (!record_build(capture->home, &build, error) || !remove_earlier_selves(capture, &build, error) ||
        !build_start(capture->home, &build, capture->dictionary, capture->miner, error))
        return error_prefix(error, "could not take the build of database \"%s\" at %s", build.database,
                            scn_text(build.start_scn).text);
    note_started(point->facts, &build);
    capture_repeat_skips(capture);
    point->scn = miner_progress(capture->miner).next;
    capture->builds_stamp = (FolderStamp){0};
    log_info("capturing database \"%s\" from %s", build.database, scn_text(build.start_scn).text);
    return capture_checkpoint(capture, error);
}

Scn capture_next_break(const Capture *capture)
{
    const json_t *first = json_array_get(json_object_get(capture->point.facts, "breaks"), 0);
    return first ? tree_scn(first, "scn") : SCN_MAX;
}

static bool queue_break(Capture *capture, const json_t *owed, Error *error)
{
    const Transaction transaction = {
        .commit_scn = tree_scn(owed, "scn"),
        .commit_time = miner_progress(capture->miner).last_time,
        .system_id = capture->point.identity.system_id,
        .timeline = miner_progress(capture->miner).timeline,
        .database_oid = (uint32_t)tree_int(owed, "oid"),
        .database = tree_text_or_empty(owed, "database"),
        .tag = "",
    };
    holes_note_break(&capture->point, &transaction);
    if (transaction.commit_scn <= capture->queued_through)
        return true;
    Encoder *encoder = queue_writer_encoder(capture->writer);
    json_t *detail = json_object();
    tree_set_text(detail, "mark", MARK_BREAK);
    static const EntryKind kinds[] = {ENTRY_BEGIN, ENTRY_MARK, ENTRY_COMMIT};
    bool done = true;
    for (size_t at = 0; done && at < LENGTH_OF(kinds); at++) {
        const Entry entry = {
            .kind = kinds[at], .transaction = &transaction, .scn = transaction.commit_scn, .detail = detail};
        done = encoder_add(encoder, &entry, error);
    }
    json_decref(detail);
    return done;
}

bool capture_queue_breaks(Capture *capture, Error *error)
{
    json_t *breaks = json_object_get(capture->point.facts, "breaks");
    while (capture_next_break(capture) <= capture->point.scn) {
        if (!queue_break(capture, json_array_get(breaks, 0), error))
            return false;
        json_array_remove(breaks, 0);
    }
    return true;
}
