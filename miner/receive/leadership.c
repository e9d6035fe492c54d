#include "miner/receive/leadership.h"

#include "common/base/text.h"
#include "common/home/home.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "miner/receive/workspace.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    RECORD_FORMAT_VERSION = 1,
    /* A leader whose server has stood still this long while an equal's has gone on is cut off from its primary. */
    STALL_MS = 8000,
};

static const char LOCK_NAME[] = "receive";

static Path record_path(const char *home)
{
    return path_format("%s/leader.json", workspace_parent(home).text);
}

/* NULL if there is none. It is not synced, so a power cut can leave it unreadable. */
static json_t *load_record(const char *home)
{
    json_t *record = NULL;
    Error ignored = {0};
    return document_load(record_path(home).text, RECORD_FORMAT_VERSION, &record, &ignored) ? record : NULL;
}

static bool save_record(const Leadership *leadership, const AgentNews *news, Error *error)
{
    json_t *record = json_object();
    tree_set_int(record, "process", getpid());
    tree_set_text(record, "sender", leadership->sender);
    tree_set_text(record, "name", leadership->name);
    tree_set_int(record, "rank", leadership->rank);
    tree_set_scn(record, "source_scn", news->source_scn);
    const bool saved = document_save(record_path(leadership->home).text, RECORD_FORMAT_VERSION, record, false, error);
    json_decref(record);
    return saved;
}

static bool leader_has_stalled(Leadership *leadership, Scn leader_scn, Scn own_scn)
{
    if (own_scn <= leader_scn || leader_scn != leadership->leader_scn) {
        leadership->leader_scn = leader_scn;
        leadership->ahead_since = 0;
    }
    if (own_scn > leader_scn && leadership->ahead_since == 0)
        leadership->ahead_since = clock_ms();
    return leadership->ahead_since != 0 && clock_ms() - leadership->ahead_since > STALL_MS;
}

static bool has_better_claim(Leadership *leadership, const AgentNews *news)
{
    json_t *record = load_record(leadership->home);
    const int64_t rank = tree_int(record, "rank");
    const bool better = (leadership->rank >= 0 && text_equal(tree_text(record, "sender"), leadership->sender)) ||
                        leadership->rank > rank ||
                        (leadership->rank == rank && rank >= 0 &&
                         leader_has_stalled(leadership, tree_scn(record, "source_scn"), news->source_scn));
    json_decref(record);
    return better;
}

/* A lock that stays held is no failure. */
static bool try_lock(Leadership *leadership, int64_t wait_ms, Error *error)
{
    Error fault = {0};
    if (home_lock(leadership->home, LOCK_NAME, wait_ms, &leadership->lock, &fault) || fault.system_code == EWOULDBLOCK)
        return true;
    *error = fault;
    return false;
}

static bool take_over(Leadership *leadership, const AgentNews *news, Error *error)
{
    const Path folder = workspace_parent(leadership->home);
    if (!folder_create(folder.text, error) || !try_lock(leadership, 0, error))
        return false;
    if (!leadership_is_held(leadership) && has_better_claim(leadership, news) &&
        (!save_record(leadership, news, error) || !try_lock(leadership, HOME_LOCK_WAIT_MS, error)))
        return false;
    if (!leadership_is_held(leadership))
        return true;
    leadership->watch = watch_new();
    watch_add(leadership->watch, folder.text);
    return save_record(leadership, news, error);
}

/* Also says whether the record is behind the news, if there is any. */
static bool check_record(const Leadership *leadership, const AgentNews *news, bool *stale, Error *error)
{
    json_t *record = load_record(leadership->home);
    const bool kept = !record || tree_int(record, "process") == getpid() ||
                      error_set(error, ERROR_TRANSIENT, NULL, "a connection from \"%s\" has taken over shipping",
                                tree_text_or_empty(record, "name"));
    *stale =
        news && (tree_int(record, "rank") != leadership->rank || tree_scn(record, "source_scn") != news->source_scn);
    json_decref(record);
    return kept;
}

bool leadership_claim(Leadership *leadership, const AgentNews *news, int64_t rank, Error *error)
{
    leadership->rank = rank;
    if (!leadership_is_held(leadership))
        return take_over(leadership, news, error);
    bool stale = false;
    return check_record(leadership, news, &stale, error) && (!stale || save_record(leadership, news, error));
}

bool leadership_is_held(const Leadership *leadership)
{
    return leadership->lock.path != NULL;
}

void leadership_leader(const char *home, char *name, size_t size)
{
    json_t *record = home_is_locked(home, LOCK_NAME) ? load_record(home) : NULL;
    snprintf(name, size, "%s", tree_text_or_empty(record, "name"));
    json_decref(record);
}

int leadership_descriptor(const Leadership *leadership)
{
    return leadership->watch ? watch_descriptor(leadership->watch) : -1;
}

bool leadership_check(Leadership *leadership, Error *error)
{
    bool stale = false;
    watch_wait(leadership->watch, 0);
    return check_record(leadership, NULL, &stale, error);
}

void leadership_release(Leadership *leadership)
{
    file_close(&leadership->lock);
    watch_free(leadership->watch);
    leadership->watch = NULL;
}
