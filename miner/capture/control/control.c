#include "miner/capture/control/control.h"

#include "common/base/text.h"
#include "common/home/source.h"
#include "common/io/folder.h"
#include "miner/capture/control/outlook.h"
#include "miner/capture/control/turn.h"
#include "miner/capture/saved/restart_point.h"
#include "miner/capture/state.h"

#include <inttypes.h>

/* A command mines nothing, so the limit only has to hold what the commit point holds. */
static CaptureOptions command_options(const char *home)
{
    return (CaptureOptions){.home = home, .memory_limit = UINT64_C(256) << 20, .mines_nothing = true};
}

static uint64_t widen_xid(uint64_t xid, uint64_t next_xid)
{
    if (xid > UINT32_MAX || next_xid <= UINT32_MAX)
        return xid;
    return next_xid + (uint64_t)(int64_t)(int32_t)((uint32_t)xid - (uint32_t)next_xid);
}

static json_t *find_open(const CommitPoint *point, uint64_t xid)
{
    size_t at;
    json_t *open;
    json_array_foreach(json_object_get(point->facts, "open"), at, open) {
        if ((uint64_t)tree_int(open, "xid") == xid)
            return json_incref(open);
    }
    return NULL;
}

bool control_find_transaction(const char *home, bool forced, uint64_t *xid, json_t **open, Error *error)
{
    Outlook outlook;
    const bool loaded = outlook_take(home, &outlook, error);
    const uint64_t next_xid = tree_u64(outlook.point.facts, "next_xid");
    const bool capturing = outlook.required != 0;
    *xid = widen_xid(*xid, next_xid);
    *open = loaded ? find_open(&outlook.point, *xid) : NULL;
    outlook_free(&outlook);
    if (loaded && !capturing)
        return error_set(error, ERROR_FAILED, "Run `placer-ship build` first.", "this home captures no database");
    return loaded && (*open || forced || *xid >= next_xid ||
                      error_set(error, ERROR_FAILED,
                                "`placer transactions` lists the open ones. If it is open on the source and has "
                                "changed nothing yet, add --force.",
                                "transaction %" PRIu64 " is not open in capture", *xid));
}

/* It is kept in the facts as well as by the miner, so that mining again after a rewind gives the same changes. */
static bool add_skip(Capture *capture, uint64_t xid, Error *error)
{
    json_t *skip = json_object();
    tree_set_int(skip, "xid", (int64_t)xid);
    tree_set_scn(skip, "scn", capture->point.scn);
    json_array_append_new(tree_array(capture->point.facts, "skips"), skip);
    if (capture->miner)
        miner_skip_xid(capture->miner, xid);
    return capture_checkpoint(capture, error);
}

bool control_skip(const char *home, uint64_t xid, Error *error)
{
    Turn turn;
    Capture *capture = NULL;
    const CaptureOptions options = command_options(home);
    const bool done =
        turn_take(home, &turn, error) && capture_open(&options, &capture, error) && add_skip(capture, xid, error);
    capture_close(capture);
    turn_release(&turn);
    return done;
}

static void list_databases(const Outlook *outlook, NameList *names)
{
    const char *name;
    json_t *database;
    json_object_foreach(json_object_get(outlook->point.facts, "databases"), name, database) {
        name_list_add(names, name);
    }
    for (size_t at = 0; at < outlook->build_count; at++) {
        const StoredBuild *build = &outlook->builds[at];
        if (build_use(&outlook->point, NULL, build) != BUILD_SPARE && !name_list_has(names, build->database))
            name_list_add(names, build->database);
    }
}

static bool refuse_database(const char *database, const NameList *names, Error *error)
{
    Buffer known = {0};
    for (size_t at = 0; at < names->count; at++)
        buffer_format(&known, "%s\"%s\"", at > 0 ? ", " : "", names->names[at]);
    error_set(error, ERROR_FAILED, NULL, "database \"%s\" is not captured", database);
    error_hint(error, "This home captures %s.", names->count > 0 ? buffer_text(&known) : "none");
    buffer_free(&known);
    return false;
}

bool control_check_database(const char *home, const char *database, Error *error)
{
    Outlook outlook;
    NameList names = {0};
    bool known = outlook_take(home, &outlook, error);
    if (known) {
        list_databases(&outlook, &names);
        known = name_list_has(&names, database) || refuse_database(database, &names, error);
    }
    name_list_free(&names);
    outlook_free(&outlook);
    return known;
}

static bool find_last_build(const char *home, const char *database, Scn *start, Error *error)
{
    Outlook outlook;
    const bool done = outlook_take(home, &outlook, error);
    *start = tree_scn(point_database(&outlook.point, database), "build_scn");
    for (size_t at = 0; at < outlook.build_count; at++) {
        if (text_equal(outlook.builds[at].database, database) && outlook.builds[at].start_scn > *start)
            *start = outlook.builds[at].start_scn;
    }
    outlook_free(&outlook);
    return done;
}

bool control_drop(const char *home, const char *database, Error *error)
{
    Turn turn;
    Capture *capture = NULL;
    const CaptureOptions options = command_options(home);
    Scn last_build;
    const bool done = turn_take(home, &turn, error) && find_last_build(home, database, &last_build, error) &&
                      capture_open(&options, &capture, error) && source_forget_database(home, database, error) &&
                      capture_forget_database(capture, database, last_build, error) &&
                      capture_checkpoint(capture, error);
    capture_close(capture);
    turn_release(&turn);
    return done;
}

bool control_save_restart_point(const char *home, Error *error)
{
    Turn turn;
    const bool done = turn_take(home, &turn, error) && restart_point_take(home, error);
    turn_release(&turn);
    return done;
}

bool control_settle(const char *home, Error *error)
{
    const CaptureOptions options = command_options(home);
    Capture *capture;
    const bool done = capture_open(&options, &capture, error);
    capture_close(capture);
    return done;
}
