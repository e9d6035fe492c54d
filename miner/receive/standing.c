#include "miner/receive/standing.h"

#include "common/base/crc32c.h"
#include "common/base/text.h"
#include "common/home/source.h"
#include "miner/receive/log_store.h"

#include <stdio.h>
#include <unistd.h>

static uint32_t hash_text(uint32_t hash, const char *text)
{
    return crc32c(hash, text, strlen(text) + 1) | 1;
}

static Offer agent_offer(const Succession *succession)
{
    return (Offer){.server = hash_text(0, succession->sender), .existed = clock_now()};
}

/* It stands for one run of the server, since a cloned machine differs in nothing else. */
static Offer server_offer(const Succession *succession)
{
    const ServerIdentity *identity = &succession->news.identity;
    const uint32_t run = crc32c(succession->news.timeline, &identity->started, sizeof identity->started);
    return (Offer){.server = hash_text(run, identity->address[0] ? identity->address : succession->sender),
                   .existed = clock_now()};
}

static bool is_same_run(const Followed *followed, const ServerIdentity *identity)
{
    return identity->started != 0 && identity->started == followed->primary.started;
}

/* The source is no restore of a backup that began after this: the home's first build, or the timeline's start. */
static Scn followed_from(const Followed *followed)
{
    json_t *source = NULL;
    History history;
    Error ignored = {0}; /* capture names it */
    Scn built = SCN_MAX;
    if (source_load(followed->home, &source, &ignored)) {
        const char *name;
        const json_t *database;
        json_object_foreach(json_object_get(source, "databases"), name, database)
            built = scn_min(built, tree_scn(database, "build_scn"));
    }
    json_decref(source);
    const bool known = history_load(log_store_folder(followed->home).text, followed->timeline, &history, &ignored);
    const Scn begin = known ? history.spans[history.count - 1].begin : 0;
    history_free(&history);
    return scn_max(built, begin);
}

/* Why a primary on the followed timeline cannot be the source after a restart; NULL if it can. */
static const char *difference(const Succession *succession, const Followed *followed)
{
    const ServerIdentity *known = &followed->primary, *found = &succession->news.identity;
    const bool has_addresses = known->address[0] && found->address[0];
    if (has_addresses ? !text_equal(known->address, found->address)
                      : followed->sender_on_primary && !text_equal(followed->sender, succession->sender))
        return "it is at another address";
    if (found->restored_from != known->restored_from && found->restored_from > followed_from(followed))
        return "it was restored from a base backup";
    if (known->started != 0 && found->started != 0 && succession->news.source_scn < followed->sighting.flushed)
        return "its log ends before where the source's did";
    return NULL;
}

static Standing refuse_copy(Succession *succession, const Followed *followed, ErrorKind kind, const char *reason)
{
    error_set(&succession->refusal, kind, NULL,
              "the server of \"%s\" is a primary on timeline %u like the source, but is taken for a copy of it: %s",
              succession->name, followed->timeline, reason);
    error_hint(&succession->refusal,
               "If it is a copy, stop shipping from it. If it is the source itself, moved with every log that it "
               "wrote, run `placer capture follow --server %08X` on the mining host.",
               server_offer(succession).server);
    return STANDING_REFUSED;
}

static Standing judge_primary(Succession *succession, Followed *followed)
{
    const ServerIdentity *identity = &succession->news.identity;
    if (is_same_run(followed, identity))
        return STANDING_SOURCE;
    const char *reason = difference(succession, followed);
    const bool overlaps = identity->started != 0 && followed->primary.started != 0 && followed_is_up(followed);
    Offer *offer = followed_find(followed, server_offer(succession));
    if (offer && offer->state == OFFER_ACCEPTED) {
        /* The word is spent, or two accepted servers would take turns. */
        followed_decide(followed, offer, OFFER_OPEN);
        followed_move(followed, followed->timeline);
        return STANDING_SOURCE;
    }
    if (!reason && !overlaps && (!offer || offer->state == OFFER_OPEN))
        return STANDING_SOURCE;
    offer = followed_note(followed, server_offer(succession));
    if (reason || followed->sighting.primary_at > offer->existed)
        followed_decide(followed, offer, OFFER_REFUSED);
    return refuse_copy(succession, followed, offer->state == OFFER_REFUSED ? ERROR_FAILED : ERROR_TRANSIENT,
                       reason ? reason : "it is not the one that the home has been following");
}

static bool knows_an_agent(const Followed *followed)
{
    for (size_t i = 0; i < followed->offer_count; i++) {
        if (followed->offers[i].server != 0 && followed->offers[i].state == OFFER_ACCEPTED)
            return true;
    }
    return followed->sender[0];
}

static Standing judge_archive(Succession *succession, Followed *followed)
{
    const bool is_first = !knows_an_agent(followed);
    const Offer *offer = followed_note(followed, agent_offer(succession));
    if (offer->state == OFFER_ACCEPTED || (is_first && offer->state == OFFER_OPEN))
        return STANDING_ARCHIVE;
    error_set(&succession->refusal, ERROR_FAILED, NULL,
              "\"%s\" has no running server, and has not shown that its archive is the source's and not a copy's",
              succession->name);
    error_hint(&succession->refusal,
               "Start the server that its conninfo names. Or, if its archive is the source's, run `placer capture "
               "follow --server %08X` on the mining host.",
               offer->server);
    return STANDING_REFUSED;
}

Standing standing_judge(Succession *succession, Followed *followed)
{
    const AgentNews *news = &succession->news;
    if (news->timeline == 0)
        return judge_archive(succession, followed);
    if (news->timeline > followed->timeline)
        return STANDING_CANDIDATE;
    if (!news->primary)
        return STANDING_STANDBY;
    return news->timeline < followed->timeline ? STANDING_SUPERSEDED : judge_primary(succession, followed);
}

static void remember_sender(const Succession *succession, Followed *followed)
{
    const Standing standing = succession->standing;
    if (standing == STANDING_REFUSED && succession->news.timeline != 0)
        followed_decide(followed, followed_note(followed, agent_offer(succession)), OFFER_REFUSED);
    if (standing > STANDING_STANDBY)
        return;
    followed_decide(followed, followed_note(followed, agent_offer(succession)), OFFER_ACCEPTED);
    const bool on_primary = standing == STANDING_SOURCE;
    const bool is_other = !text_equal(followed->sender, succession->sender);
    const bool outranks = !followed->sender[0] || (on_primary && !followed->sender_on_primary);
    const bool is_peer = standing != STANDING_ARCHIVE && on_primary == followed->sender_on_primary;
    if (!outranks && !(is_peer && is_other && !followed_is_up(followed)))
        return;
    snprintf(followed->sender, sizeof followed->sender, "%s", succession->sender);
    followed->sender_on_primary = on_primary;
    followed->changed = true;
}

static void remember_server(const Succession *succession, Followed *followed)
{
    const AgentNews *news = &succession->news;
    if (succession->standing != STANDING_SOURCE || !news->identity.address[0] ||
        (is_same_run(followed, &news->identity) && followed_is_up(followed)))
        return;
    ServerIdentity identity = news->identity;
    if (identity.started == 0)
        identity.restored_from = followed->primary.restored_from;
    followed->changed |= !identity_equal(&identity, &followed->primary);
    followed->primary = identity;
}

static void note_signs_of_life(Succession *succession, Followed *followed, bool ships)
{
    const AgentNews *news = &succession->news;
    Sighting *sighting = &followed->sighting;
    const bool is_spokesman = text_equal(followed->sender, succession->sender);
    const bool is_standby = succession->standing == STANDING_STANDBY && news->timeline == followed->timeline;
    const bool of_primary = succession->standing == STANDING_SOURCE ||
                            (succession->standing == STANDING_ARCHIVE && is_spokesman && followed->sender_on_primary);
    const Timestamp seen = news_time_ago(news->seen_ms_ago);
    /* A standby shows that its primary is alive only by getting further. */
    if (news->seen_scn != 0 && (of_primary ? seen > sighting->scn_at : is_standby && news->seen_scn > sighting->scn)) {
        sighting->scn = scn_max(sighting->scn, news->seen_scn);
        sighting->scn_at = seen;
    }
    if (succession->standing == STANDING_SOURCE && seen > sighting->primary_at) {
        sighting->flushed = news->source_scn;
        sighting->primary_at = seen;
    }
    succession->speaks_for_source = ships && (succession->standing == STANDING_SOURCE ||
                                              (is_standby && is_spokesman && !followed->sender_on_primary));
    if (ships && is_spokesman)
        sighting->down = !succession->speaks_for_source;
    if (succession->speaks_for_source && !followed_is_up(followed)) {
        sighting->process = getpid();
        sighting->reported = clock_now();
    } else if (sighting->process == getpid()) {
        sighting->process = 0;
    }
}

void standing_remember(Succession *succession, Followed *followed, bool ships)
{
    remember_server(succession, followed);
    if (ships)
        remember_sender(succession, followed);
    note_signs_of_life(succession, followed, ships);
}
