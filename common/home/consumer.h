/* A consumer's durable record: what it holds in the queue, and what an operator has told it. */
#pragma once

#include "common/io/folder.h"
#include "common/json/tree.h"

typedef struct {
    uint64_t system_id;
    uint32_t timeline;
    Scn scn; /* the commit SCN of the last transaction finished; 0 is before everything that was ever queued */
} Position;

/* As the members "system_id", "timeline" and "scn". */
void position_add_to_tree(json_t *tree, const Position *position);
Position position_from_tree(const json_t *tree);

typedef struct {
    bool exists;
    char kind[16];     /* "apply", "kafka", "propagate" or "subscriber" */
    Position released; /* durable at the consumer's far end; the queue keeps everything after it */
    Scn held_since;    /* the queue's end when it began to hold older changes, which do not count towards max_hold */
    Scn began;         /* its position when its record was made; 0 if that is not known */
    bool loading;      /* a first load has begun and not finished */
    bool paused;
    Scn until;     /* stop before the first commit past this; 0 for never */
    bool ended;    /* by a cut-over: it runs no more, and holds nothing */
    bool lost;     /* given up: it holds nothing */
    bool damaged;  /* it is lost because its record was damaged, and not under max_hold */
    json_t *extra; /* an object for the kind's own use */
} Consumer;

/* A consumer may keep files of its own here, but only such as it can make again. */
Path consumer_folder(const char *home, const char *name);
MUST_CHECK bool consumer_list(const char *home, NameList *names, Error *error);

/* One that never had a record loads with exists = false. A record that is damaged or gone is ERROR_CORRUPT. Release it
 * with consumer_free(), after a failure too. */
MUST_CHECK bool consumer_load(const char *home, const char *name, Consumer *consumer, Error *error);
void consumer_free(Consumer *consumer);

/* Changes or creates the record, durably. It holds the lock "consumers", which a purge of the queue takes too.
 * A consumer that begins to hold the queue with no position is put at its oldest entry. */
typedef bool ConsumerChange(Consumer *consumer, void *context, Error *error);
MUST_CHECK bool consumer_update(const char *home, const char *name, ConsumerChange *change, void *context,
                                Error *error);
/* Sets `released`, creating the record if need be. It syncs, so call it about once a second at most. */
MUST_CHECK bool consumer_release(const char *home, const char *name, const char *kind, const Position *position,
                                 Error *error);
MUST_CHECK bool consumer_remove(const char *home, const char *name, Error *error);
/* For a ConsumerChange that starts a consumer afresh: sets `released` to just before the oldest sound entry. */
MUST_CHECK bool consumer_start_at_oldest(const char *home, Consumer *consumer, Error *error);
/* Puts the consumers that the first release made on the roster, and gives their records a checksum. */
MUST_CHECK bool consumer_enrol_all(const char *home, Error *error);

/* Makes a consumer whose record is damaged or gone a lost one of that kind, which can be loaded again or removed. */
MUST_CHECK bool consumer_give_up_if_damaged(const char *home, const char *name, const char *kind, Error *error);

/* The fork from which `capture rewind` took back commits that this position had passed; 0 if there is none. */
MUST_CHECK bool consumer_find_fork(const char *home, const Position *position, Scn *fork, Error *error);
/* Fails, naming that fork, if there is one. name may be NULL. */
MUST_CHECK bool consumer_check_not_stranded(const char *home, const char *name, const Position *position, Error *error);

/* Says why a lost one was given up, and how it starts again. Returns false. */
bool consumer_refuse_lost(const char *name, const Consumer *consumer, Error *error);
/* Sets the hint for one that has lost its place in the queue. Returns false. */
bool consumer_hint_restart(const char *name, const Consumer *consumer, Error *error);
