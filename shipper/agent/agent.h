/* The agent's state, shared by the files of this folder.
 *
 * It asks the receiver for its inventory every second or so, and each answer starts a pass (pass.c), which sends what
 * is missing from wherever it can be had. A pass that reaches the log being written leaves a stream running (live.c).
 */
#pragma once

#include "common/wire/inventory.h"
#include "shipper/agent/memo.h"
#include "shipper/agent/problems.h"
#include "shipper/archive/ledger.h"
#include "shipper/archive/listing.h"
#include "shipper/source/hold.h"
#include "shipper/source/lag_target.h"
#include "shipper/source/stream.h"

/* An archived file whose contents the receiver has, but not yet their end. Zeroed if there is none. */
typedef struct {
    SegmentId id;
    int64_t changed; /* as in its LedgerEntry */
} SentAhead;

typedef struct {
    const Settings *settings;
    bool once;
    Memo memo;

    Link *link;
    Inventory inventory;
    Scn streamed_when_asked; /* how far the running stream had got when the inventory was asked for; else 0 */
    bool has_sent;           /* since then */
    SentAhead ahead;

    ServerState server; /* zeroed unless it was reached, and is of the home's cluster */
    ServerState told;   /* the same, as the receiver last judged it */
    Scn seen_scn;       /* the server's last sign of life */
    int64_t seen_at;
    Error server_fault;
    int64_t probed_at;
    LagTarget lag_target;
    Hold hold;
    int64_t history_sought_at;
    uint32_t fetched_timeline; /* the newest whose history restore_command has given */
    int64_t waiting_since;     /* for the source to be gone, so that its successor is followed */
    Error stray;               /* why a newer timeline in the archive is not followed, if that may be a failover */
    uint32_t stray_timeline;

    Listing listing;
    Error listing_fault;
    int64_t listed_at;
    int64_t archiver_asked_at;
    bool archiver_has_worked;
    Scn lacked; /* a log that the source has archived and the folder lacks */
    int64_t lacked_since;
    bool archive_has_changed;
    Ledger ledger;

    Stream stream;
    Error stream_fault;
    Buffer frame;
    Scn gone_before; /* the server has recycled the logs before this */
    bool fetching;   /* since it said so, restore_command has had every log */
    Scn goal;        /* with once, how far to stream */

    /* What the last pass found. */
    Problems problems;
    int64_t next_pass_ms; /* how soon another is called for; -1 if none is */
    uint64_t segments_sent;
} Agent;

/* pass.c. These and the others return false only if the link has failed; anything else is added to the problems. */
MUST_CHECK bool pass_run(Agent *agent, Error *error);
void pass_again(Agent *agent, int64_t within_ms);
/* No file is wanted from here on. */
Scn pass_end(const Agent *agent);
bool pass_has_holes(const Agent *agent);

/* survey.c: brings the listing and the server's state up to date, as often as is cheap. */
void survey_source(Agent *agent, bool now);
/* Nothing is shipped from a server before the receiver has heard which one it is. */
bool survey_is_told(const Agent *agent);
void survey_note_life(Agent *agent, Scn scn, int64_t at);
void survey_archive(Agent *agent);
/* Adds what could not be reached to the problems. */
void survey_report(Agent *agent);

/* folder.c: an archive folder that is not what it should be. */
/* Adds a problem if it has no log at all, or its newest has a suffix that placer does not know. */
void folder_report(Agent *agent);
/* Whether a log that is wanted and absent should have been there. */
bool folder_lacks(Agent *agent, SegmentId id);

/* timelines.c: offers the newest timeline's history. If it is accepted, it becomes the inventory's newest. */
MUST_CHECK bool timelines_follow(Agent *agent, Error *error);
/* At the end of a pass: adds a problem if the source's logs end where the archive has a newer timeline. */
void timelines_report(Agent *agent);

/* archived.c */
typedef enum {
    SEGMENT_ABSENT,
    SEGMENT_SENT,
    SEGMENT_WAITING, /* it is still being written, or hold_for keeps it back */
    SEGMENT_REFUSED,
} SegmentOutcome;

typedef struct {
    SegmentOutcome outcome;
    Error reason; /* set for SEGMENT_REFUSED, and maybe for SEGMENT_ABSENT */
} Attempt;

/* These take a zeroed attempt. The first looks in the folder, and the second fetches the log. */
MUST_CHECK bool archived_send(Agent *agent, SegmentId id, Attempt *attempt, Error *error);
MUST_CHECK bool archived_fetch_and_send(Agent *agent, SegmentId id, Attempt *attempt, Error *error);
/* Compares the newest logs that the receiver has with files that have appeared under their names. */
MUST_CHECK bool archived_compare(Agent *agent, Error *error);

/* fetch.c: gets a file into the state folder, by restore_command or, if from_server, out of the server's pg_wal. If
 * neither has it, error->system_code is ENOENT. */
MUST_CHECK bool fetch_log(Agent *agent, const char *name, bool from_server, Path *path, Error *error);
MUST_CHECK bool fetch_from_server(Agent *agent, const char *name, Path *path, Error *error);

/* live.c */
/* Starts to stream from a segment if the server can have any of it. True if it has, or has nothing new yet. */
bool live_start(Agent *agent, SegmentId id);
/* Sends on what the stream has brought. */
MUST_CHECK bool live_pump(Agent *agent, Error *error);
bool live_is_running(const Agent *agent);
void live_stop(Agent *agent);
/* For any long wait, with the agent as context: hangs up a stream that is being neglected. */
void live_mind(void *context);
