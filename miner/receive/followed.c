#include "miner/receive/followed.h"

#include "common/base/text.h"
#include "common/home/home.h"
#include "common/home/primary.h"
#include "common/io/folder.h"
#include "common/json/document.h"
#include "common/wal/history.h"
#include "miner/receive/log_store.h"
#include "miner/receive/workspace.h"

#include <stdio.h>
#include <unistd.h>

enum {
    /* An agent asks every 2.5 seconds at most, so one that has been silent this long no longer sees its server. */
    SILENCE_MS = 10000,
};

static const char *const STATE_NAMES[] = {"open", "refused", "accepted"};

static Offer offer_from_tree(const json_t *tree)
{
    Offer offer = {
        .timeline = (uint32_t)tree_int(tree, "timeline"),
        .fork = tree_scn(tree, "fork"),
        .server = (uint32_t)tree_int(tree, "server"),
        .existed = tree_time(tree, "existed"),
    };
    for (OfferState state = 0; state < LENGTH_OF(STATE_NAMES); state++) {
        if (text_equal(tree_text(tree, "state"), STATE_NAMES[state]))
            offer.state = state;
    }
    return offer;
}

static json_t *offer_to_tree(const Offer *offer)
{
    json_t *tree = json_object();
    tree_set_int(tree, "timeline", offer->timeline);
    tree_set_scn(tree, "fork", offer->fork);
    tree_set_int(tree, "server", offer->server);
    tree_set_time(tree, "existed", offer->existed);
    tree_set_text(tree, "state", STATE_NAMES[offer->state]);
    return tree;
}

static bool load_record(Followed *followed, Error *error)
{
    const Path path = primary_record_path(followed->home);
    json_t *tree = NULL;
    if (!document_load(path.text, FOLLOWED_FORMAT_VERSION, &tree, error))
        return error->kind == ERROR_CORRUPT &&
               error_hint(error, "Stop any agent that runs beside a copy of the source, and delete that file. The next "
                                 "primary that an agent reports is then taken for the source.");
    if (tree && tree_u64(tree, "system_id") == followed->system_id) {
        followed->timeline = (uint32_t)tree_int(tree, "timeline");
        followed->since = tree_time(tree, "since");
        followed->primary = identity_from_tree(json_object_get(tree, "primary"));
        snprintf(followed->sender, sizeof followed->sender, "%s", tree_text_or_empty(tree, "sender"));
        followed->sender_on_primary = tree_bool(tree, "sender_on_primary");
        const json_t *offers = json_object_get(tree, "offers");
        for (size_t i = 0; i < json_array_size(offers) && i < FOLLOWED_MAX_OFFERS; i++)
            followed->offers[followed->offer_count++] = offer_from_tree(json_array_get(offers, i));
    }
    json_decref(tree);
    return true;
}

static void load_sighting(Followed *followed)
{
    json_t *tree = NULL;
    Error torn = {0};
    if (document_load(primary_sighting_path(followed->home).text, FOLLOWED_FORMAT_VERSION, &tree, &torn) &&
        tree_time(tree, "since") == followed->since)
        followed->sighting = (Sighting){
            .scn = tree_scn(tree, "scn"),
            .scn_at = tree_time(tree, "scn_at"),
            .flushed = tree_scn(tree, "flushed"),
            .primary_at = tree_time(tree, "primary_at"),
            .process = (int)tree_int(tree, "process"),
            .reported = tree_time(tree, "reported"),
            .down = tree_bool(tree, "down"),
        };
    json_decref(tree);
}

bool followed_open(const char *home, Followed *followed, Error *error)
{
    *followed = (Followed){.home = home};
    Cluster cluster;
    uint32_t newest = 1;
    if (!home_lock(home, "followed", HOME_SHORT_LOCK_WAIT_MS, &followed->lock, error) ||
        !log_store_cluster(home, &cluster, error) || !history_newest(log_store_folder(home).text, &newest, error))
        return false;
    followed->system_id = cluster.system_id;
    if (!load_record(followed, error))
        return false;
    if (followed->timeline < newest)
        followed_move(followed, newest);
    else
        load_sighting(followed);
    return true;
}

static bool save_record(const Followed *followed, Error *error)
{
    json_t *tree = json_object();
    tree_set_u64(tree, "system_id", followed->system_id);
    tree_set_int(tree, "timeline", followed->timeline);
    tree_set_time(tree, "since", followed->since);
    tree_set(tree, "primary", identity_to_tree(&followed->primary));
    tree_set_text(tree, "sender", followed->sender);
    tree_set_bool(tree, "sender_on_primary", followed->sender_on_primary);
    for (size_t i = 0; i < followed->offer_count; i++)
        json_array_append_new(tree_array(tree, "offers"), offer_to_tree(&followed->offers[i]));
    const bool saved =
        document_save(primary_record_path(followed->home).text, FOLLOWED_FORMAT_VERSION, tree, true, error);
    json_decref(tree);
    return saved;
}

static bool save_sighting(const Followed *followed, Error *error)
{
    const Sighting *sighting = &followed->sighting;
    json_t *tree = json_object();
    tree_set_time(tree, "since", followed->since);
    tree_set_scn(tree, "scn", sighting->scn);
    tree_set_time(tree, "scn_at", sighting->scn_at);
    tree_set_scn(tree, "flushed", sighting->flushed);
    tree_set_time(tree, "primary_at", sighting->primary_at);
    tree_set_int(tree, "process", sighting->process);
    tree_set_time(tree, "reported", sighting->reported);
    tree_set_bool(tree, "down", sighting->down);
    const bool saved =
        folder_create(workspace_parent(followed->home).text, error) &&
        document_save(primary_sighting_path(followed->home).text, FOLLOWED_FORMAT_VERSION, tree, false, error);
    json_decref(tree);
    return saved;
}

bool followed_save(Followed *followed, Error *error)
{
    return followed->system_id == 0 ||
           ((!followed->changed || save_record(followed, error)) && save_sighting(followed, error));
}

void followed_close(Followed *followed)
{
    file_close(&followed->lock);
}

bool followed_is_up(const Followed *followed)
{
    const Sighting *sighting = &followed->sighting;
    return sighting->process != 0 && sighting->process != getpid() && sighting->reported > news_time_ago(SILENCE_MS);
}

void followed_move(Followed *followed, uint32_t timeline)
{
    followed->timeline = timeline;
    followed->since = clock_now();
    followed->primary = (ServerIdentity){0};
    followed->sender[0] = '\0';
    followed->sender_on_primary = false;
    followed->sighting = (Sighting){0};
    followed->changed = true;
}

Offer *followed_find(Followed *followed, Offer key)
{
    for (Offer *offer = followed->offers; offer < followed->offers + followed->offer_count; offer++) {
        if (offer->timeline == key.timeline && offer->fork == key.fork && offer->server == key.server)
            return offer;
    }
    return NULL;
}

Offer *followed_note(Followed *followed, Offer offer)
{
    Offer *known = followed_find(followed, offer);
    if (known)
        return known;
    if (followed->offer_count == FOLLOWED_MAX_OFFERS)
        memmove(followed->offers, followed->offers + 1, --followed->offer_count * sizeof offer);
    followed->offers[followed->offer_count] = offer;
    followed->changed = true;
    return &followed->offers[followed->offer_count++];
}

void followed_decide(Followed *followed, Offer *offer, OfferState state)
{
    followed->changed |= offer->state != state;
    offer->state = state;
}

static bool accept_offer(Followed *followed, Offer *choice, Error *error)
{
    if (choice->timeline != 0 && choice->timeline <= followed->timeline)
        return error_set(error, ERROR_FAILED, "Only a newer timeline can be followed.",
                         "the home follows timeline %u already", followed->timeline);
    Offer *found = NULL;
    for (Offer *offer = followed->offers; offer < followed->offers + followed->offer_count; offer++) {
        if (offer->timeline != choice->timeline || offer->server != choice->server ||
            (choice->fork != 0 && offer->fork != choice->fork))
            continue;
        if (found)
            return error_set(error, ERROR_FAILED, "Say which with --fork.",
                             "two servers have taken timeline %u: one forks at %s, the other at %s", choice->timeline,
                             scn_text(found->fork).text, scn_text(offer->fork).text);
        found = offer;
    }
    if (!found)
        return error_set(error, ERROR_FAILED, "Run `placer-ship run --once` beside it. That gives the command to use.",
                         "no agent has offered that %s", choice->timeline != 0 ? "timeline" : "server");
    followed_decide(followed, found, OFFER_ACCEPTED);
    *choice = *found;
    return true;
}

bool followed_accept(const char *home, Offer *choice, Error *error)
{
    Followed followed;
    const bool done = followed_open(home, &followed, error) && accept_offer(&followed, choice, error) &&
                      followed_save(&followed, error);
    followed_close(&followed);
    return done;
}
