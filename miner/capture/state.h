/* The inside of a Capture, for the files of this folder. */
#pragma once

#include "common/io/modified.h"
#include "common/queue/writer.h"
#include "miner/capture/capture.h"
#include "miner/capture/input/builds.h"
#include "miner/capture/input/home_log.h"
#include "miner/capture/input/survey.h"

struct Capture {
    CaptureOptions options;
    const char *home;
    Dictionary *dictionary;
    CommitPoint point;
    Scn checkpoint_scn;
    QueueWriter *writer; /* NULL until the first build */
    HomeLog *log;        /* these two are NULL while no database is captured */
    Miner *miner;
    Path spill_folder;
    Path build_root;

    Scn queued_through;    /* the queue's last commit on opening, which a rewind leaves ahead of the position */
    Scn published_through; /* the last commit that readers were shown before this was opened */
    Scn fault;
    json_t *shared; /* the facts that source.json was last given */

    Survey survey;
    FolderStamp logs_stamp;
    StoredBuild next_build; /* zeroed if none is pending */
    FolderStamp builds_stamp;
};

/* capture.c */
/* Makes the log, the queue's writer and a Miner with no position, for the point's cluster. */
MUST_CHECK bool capture_make_miner(Capture *capture, Error *error);
void capture_free_miner(Capture *capture);
/* Tells the miner of the operator's skips that its state may not have. */
void capture_repeat_skips(Capture *capture);

/* databases.c */
/* Starts the database of next_build. */
MUST_CHECK bool capture_take_build(Capture *capture, Error *error);
/* Stops capturing a database, and bars its builds up to an SCN. */
MUST_CHECK bool capture_forget_database(Capture *capture, const char *name, Scn builds_through, Error *error);
MUST_CHECK bool source_forget_database(const char *home, const char *name, Error *error);
/* The SCN of the next MARK_BREAK that is owed, or SCN_MAX. */
Scn capture_next_break(const Capture *capture);
MUST_CHECK bool capture_queue_breaks(Capture *capture, Error *error);

/* facts.c */
/* Copies what the miner and the dictionary know into the point's facts. */
MUST_CHECK bool capture_note_facts(Capture *capture, Error *error);
/* Gives source.json those that consumers are judged by, once they are committed. */
MUST_CHECK bool capture_share_facts(Capture *capture, Error *error);
