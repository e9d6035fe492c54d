#include "miner/receive/promotion.h"

#include "common/base/text.h"
#include "miner/receive/log_store.h"

enum {
    /* An idle primary writes nothing past a fork. It may be stopped this long after its successor's promotion. */
    FENCING_MS = 5000,
    /* When the mining host has been away, agents come back in any order. Each tries every five seconds. */
    RECONNECT_MS = 8000,
};

/* Where a history leaves the followed timeline; 0 if it does not descend from it. */
static Scn fork_from(const Followed *followed, const History *history)
{
    const TimelineSpan *span = history_span(history, followed->timeline);
    History own;
    Error absent = {0};
    /* Two servers may have taken the same number. */
    const bool is_namesake = history_load(log_store_folder(followed->home).text, followed->timeline, &own, &absent) &&
                             span && own.spans[own.count - 1].begin != span->begin;
    history_free(&own);
    return span && !is_namesake ? span->end : 0;
}

/* The standby that was being followed takes its primary's word. */
static bool is_reported_by_server(const Succession *succession, const Followed *followed, uint32_t timeline)
{
    return succession->news.timeline == timeline &&
           (succession->news.primary || text_equal(followed->sender, succession->sender));
}

static bool refuse_timeline(const Offer *offer, ErrorKind kind, const char *reason, Error *error)
{
    error_set(error, kind, NULL, "timeline %u, which forks at %s, is not followed: %s", offer->timeline,
              scn_text(offer->fork).text, reason);
    return error_hint(error,
                      "If it is a copy's, such as a trial of a restore, stop that copy from shipping and archiving. If "
                      "it has replaced the source, run `placer capture follow --timeline %u --fork %s` on the mining "
                      "host.",
                      offer->timeline, scn_text(offer->fork).text);
}

static bool find_source_end(const Followed *followed, Scn *end, Error *error)
{
    Cluster cluster;
    uint32_t timeline = 0;
    if (!log_store_cluster(followed->home, &cluster, error) ||
        !log_store_end(followed->home, cluster.segment_size, &timeline, end, error))
        return false;
    *end = scn_max(timeline == followed->timeline ? *end : 0, followed->sighting.scn);
    return true;
}

/* As a standby does. A server that was not there to be one was restored to an earlier point, unless the source's own
 * agent has been pointed at it. */
static bool may_have_lagged(const Succession *succession, const Followed *followed)
{
    return succession->agent_since != 0 && (succession->news.identity.started <= followed->sighting.scn_at ||
                                            text_equal(followed->sender, succession->sender));
}

bool promotion_weigh(const Succession *succession, Followed *followed, const History *history, Timestamp existed,
                     Error *error)
{
    const Sighting *sighting = &followed->sighting;
    const uint32_t timeline = history_timeline(history);
    const Scn fork = fork_from(followed, history);
    Offer *offer = followed_note(followed, (Offer){.timeline = timeline,
                                                   .fork = fork != 0 ? fork : history->spans[history->count - 1].begin,
                                                   .existed = existed});
    if (offer->state == OFFER_ACCEPTED)
        return true;
    if (fork == 0)
        return refuse_timeline(offer, ERROR_FAILED, "it does not descend from the source's", error);
    existed = existed < offer->existed ? existed : offer->existed;
    if ((sighting->scn > fork && sighting->scn_at > existed) ||
        sighting->primary_at > existed + (Timestamp)FENCING_MS * 1000)
        followed_decide(followed, offer, OFFER_REFUSED);
    if (offer->state == OFFER_REFUSED)
        return refuse_timeline(offer, ERROR_FAILED, "the source was alive after that fork", error);
    if (!is_reported_by_server(succession, followed, timeline))
        return refuse_timeline(offer, ERROR_FAILED, "no agent reports a primary on it", error);
    if (followed_is_up(followed))
        return refuse_timeline(offer, ERROR_TRANSIENT, "the source is still running", error);
    Scn end = 0;
    if (!find_source_end(followed, &end, error))
        return false;
    if (end > fork && !may_have_lagged(succession, followed))
        return refuse_timeline(offer, ERROR_FAILED, "the source's log goes on past that fork", error);
    return succession->agent_since == 0 || sighting->down || clock_ms() - succession->agent_since >= RECONNECT_MS ||
           refuse_timeline(offer, ERROR_TRANSIENT, "the source's own agent may be about to connect", error);
}
