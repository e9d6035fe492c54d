#include "miner/receive/succession.h"

#include "common/base/text.h"
#include "common/home/report.h"
#include "miner/receive/admission.h"
#include "miner/receive/promotion.h"
#include "miner/receive/standing.h"
#include "miner/retention/positions.h"

#include <unistd.h>

enum {
    /* An archiver that runs `push` tries again each minute. */
    REPORT_LIFE_MS = 90000,
};

static const char REPORT_NAME[] = "other-server";

/* Only another primary is a reason to worry. A standby or an agent with no server may just be early or late. */
static void report(Succession *succession, const Followed *followed)
{
    const AgentNews *news = &succession->news;
    Error problem = succession->refusal;
    if (succession->standing == STANDING_SUPERSEDED && news_time_ago(news->seen_ms_ago) > followed->since)
        news_refuse_superseded(succession->name, news->timeline, followed->timeline, &problem);
    const bool worrying = news->primary && problem.kind != 0;
    if (worrying) {
        json_t *tree = json_object();
        tree_set_error(tree, "problem", &problem);
        report_publish(succession->home, REPORT_NAME, tree);
    } else if (succession->is_reported) {
        report_remove(succession->home, REPORT_NAME);
    }
    succession->is_reported = worrying;
}

/* A home that has yet to get any history follows the timeline of its first build. */
static bool open_followed(const char *home, uint32_t offered, Followed *followed, Error *error)
{
    RetentionPositions positions;
    if (!followed_open(home, followed, error))
        return false;
    if (offered <= followed->timeline || followed->system_id == 0)
        return true;
    if (!retention_positions(home, &positions, error))
        return false;
    if (positions.timeline > followed->timeline)
        followed_move(followed, positions.timeline);
    return true;
}

static void take_news(Succession *succession, Followed *followed, bool ships)
{
    const Standing before = succession->standing;
    const Error refusal = succession->refusal;
    const Timestamp since = followed->since;
    succession->refusal = (Error){0};
    succession->standing = standing_judge(succession, followed);
    if (before == STANDING_CANDIDATE && succession->standing == STANDING_CANDIDATE)
        succession->refusal = refusal;
    if (followed->since != since)
        report_remove(succession->home, REPORT_NAME);
    succession->timeline = followed->timeline;
    succession->may_succeed = followed->sender_on_primary && !followed_is_up(followed);
    standing_remember(succession, followed, ships);
    report(succession, followed);
}

bool succession_hear(Succession *succession, const AgentNews *news, bool ships, Error *error)
{
    Followed followed;
    succession->news = *news;
    bool done = open_followed(succession->home, news->timeline, &followed, error);
    succession->heard = done && followed.system_id != 0;
    if (succession->heard)
        take_news(succession, &followed, ships);
    done = done && followed_save(&followed, error);
    followed_close(&followed);
    return done;
}

int64_t succession_rank(const Succession *succession)
{
    const AgentNews *news = &succession->news;
    if (succession->standing == STANDING_REFUSED)
        return -1;
    if (succession->standing != STANDING_CANDIDATE)
        return (int64_t)news->timeline * 3 + (news->primary ? 2 : 0);
    /* Between the source and its standbys, so that it is ready to ship when its history is accepted. */
    const bool hopeful = news->primary && succession->may_succeed && succession->refusal.kind != ERROR_FAILED;
    return hopeful ? (int64_t)succession->timeline * 3 + 1 : -1;
}

/* The caller owns it. NULL if there is none, or its sender has gone quiet. */
static json_t *load_report(const char *home)
{
    json_t *tree = report_load(home, REPORT_NAME);
    if (tree_time(tree, "updated") > news_time_ago(REPORT_LIFE_MS))
        return tree;
    json_decref(tree);
    return NULL;
}

void succession_inform(const Succession *succession, Inventory *inventory)
{
    json_t *tree = load_report(succession->home);
    inventory->contested = tree != NULL;
    json_decref(tree);
    if (succession->standing == STANDING_REFUSED)
        inventory->obstacle = succession->refusal;
}

void succession_add_warning(const char *home, json_t *status)
{
    json_t *tree = load_report(home);
    json_t *problem = json_object_get(tree, "problem");
    if (problem && !text_equal(tree_text(problem, "message"), tree_text(json_object_get(status, "problem"), "message")))
        json_array_append(tree_array(status, "warnings"), problem);
    json_decref(tree);
}

static bool move_on(Succession *succession, Followed *followed, const History *history, const char *text, size_t size,
                    Timestamp existed, Error *error)
{
    const uint32_t timeline = history_timeline(history);
    if (!promotion_weigh(succession, followed, history, existed, error)) {
        if (succession->standing == STANDING_CANDIDATE && succession->news.timeline == timeline) {
            succession->refusal = *error;
            report(succession, followed);
        }
        Error fault = {0};
        if (!followed_save(followed, &fault))
            *error = fault;
        return false;
    }
    if (!admission_store_history(succession->home, timeline, text, size, error))
        return false;
    followed_move(followed, timeline);
    report_remove(succession->home, REPORT_NAME);
    take_news(succession, followed, true);
    return followed_save(followed, error);
}

/* A sender that has said nothing of a server is judged as one that has none. */
static bool check_sender(Succession *succession, Error *error)
{
    const AgentNews news = succession->news;
    if (!succession->heard && !succession_hear(succession, &news, true, error))
        return false;
    if (succession->standing == STANDING_REFUSED)
        *error = succession->refusal;
    return succession->standing != STANDING_REFUSED;
}

bool succession_offer(Succession *succession, uint32_t timeline, const char *text, size_t size, Timestamp existed,
                      Error *error)
{
    History history;
    Followed followed = {0};
    const bool done = history_parse(timeline, text, size, &history, error) && check_sender(succession, error) &&
                      open_followed(succession->home, timeline, &followed, error) &&
                      (followed.system_id == 0 || timeline <= followed.timeline
                           ? admission_store_history(succession->home, timeline, text, size, error)
                           : move_on(succession, &followed, &history, text, size, existed, error));
    followed_close(&followed);
    history_free(&history);
    return done;
}

static bool refuse_early(const Succession *succession, uint32_t timeline, Error *error)
{
    if (succession->refusal.kind != 0)
        *error = succession->refusal;
    else
        error_set(error, ERROR_TRANSIENT,
                  "Run `placer-ship run --once` beside that timeline's primary, which offers its history file.",
                  "the mining host follows timeline %u, and has not gone over to timeline %u", succession->timeline,
                  timeline);
    error->kind = ERROR_TRANSIENT;
    return false;
}

bool succession_check_log(Succession *succession, uint32_t timeline, Error *error)
{
    if (!check_sender(succession, error))
        return false;
    if (succession->standing == STANDING_CANDIDATE)
        return refuse_early(succession, succession->news.timeline, error);
    if (!succession->heard || timeline <= succession->timeline)
        return true;
    Followed followed;
    const bool opened = open_followed(succession->home, timeline, &followed, error);
    succession->timeline = opened ? followed.timeline : succession->timeline;
    followed_close(&followed);
    return opened && (timeline <= succession->timeline || refuse_early(succession, timeline, error));
}

bool succession_check_build(const Succession *succession, Error *error)
{
    /* With no timeline it is another cluster's, which is kept aside for an upgrade. */
    if (succession->standing == STANDING_REFUSED && succession->news.timeline != 0) {
        *error = succession->refusal;
        return false;
    }
    return succession->standing != STANDING_CANDIDATE || refuse_early(succession, succession->news.timeline, error);
}

void succession_end(Succession *succession)
{
    if (succession->is_reported && succession->agent_since != 0)
        report_remove(succession->home, REPORT_NAME);
    if (!succession->speaks_for_source)
        return;
    Followed followed;
    Error ignored = {0}; /* the claim lapses by itself */
    if (followed_open(succession->home, &followed, &ignored) && followed.sighting.process == getpid()) {
        followed.sighting.process = 0;
        succession->speaks_for_source = !followed_save(&followed, &ignored);
    }
    followed_close(&followed);
}
