/* What a home remembers of the server that it follows, and of the others that have offered their logs.
 *
 * followed.json is durable and seldom changes. incoming/sighting.json changes every second, and may be lost. Hold the
 * lock from followed_open() to followed_close(). */
#pragma once

#include "common/io/file.h"
#include "common/wire/news.h"

enum {
    FOLLOWED_MAX_OFFERS = 128
};

typedef enum {
    OFFER_OPEN,
    OFFER_REFUSED, /* the source has been seen to outlive it */
    OFFER_ACCEPTED,
} OfferState;

/* Either a newer timeline, or a server or an agent on the followed one. */
typedef struct {
    uint32_t timeline;
    Scn fork;
    uint32_t server;   /* a hash that stands for it in messages; 0 for a timeline */
    Timestamp existed; /* the earliest time at which it is known to have */
    OfferState state;
} Offer;

/* The source's last signs of life, by this host's clock. */
typedef struct {
    Scn scn; /* the furthest that its log is known to go */
    Timestamp scn_at;
    Scn flushed; /* as the primary itself last gave it */
    Timestamp primary_at;
    int process; /* the receiver whose agent says that it is up; 0 if none does */
    Timestamp reported;
    bool down; /* by the last word of the agent that speaks for it */
} Sighting;

typedef struct {
    const char *home;
    File lock;
    bool changed;

    uint64_t system_id; /* 0 before the first build */
    uint32_t timeline;
    Timestamp since;        /* when it began to follow that timeline */
    ServerIdentity primary; /* zeroed until one has been seen */
    char sender[256];       /* the agent that speaks for the source */
    bool sender_on_primary;
    Offer offers[FOLLOWED_MAX_OFFERS];
    size_t offer_count;
    Sighting sighting;
} Followed;

/* A record of another cluster or of an older timeline than the home's is made to fit. Close it after a failure too. */
MUST_CHECK bool followed_open(const char *home, Followed *followed, Error *error);
/* The durable part is written only if `changed` is set. */
MUST_CHECK bool followed_save(Followed *followed, Error *error);
void followed_close(Followed *followed);

/* Whether an agent on another connection says that the source is running. */
bool followed_is_up(const Followed *followed);
/* Forgets which server was the source. */
void followed_move(Followed *followed, uint32_t timeline);
/* By timeline, fork and server. NULL if there is none. */
Offer *followed_find(Followed *followed, Offer key);
/* Adds it if it is new, in place of the oldest if need be. */
Offer *followed_note(Followed *followed, Offer offer);
void followed_decide(Followed *followed, Offer *offer, OfferState state);

/* The operator's word. A fork of 0 stands for that timeline's only one, and is filled in. */
MUST_CHECK bool followed_accept(const char *home, Offer *choice, Error *error);
