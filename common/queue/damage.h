/* Finding damage in a home's queue, and going on past it.
 *
 * A damaged file is marked by an empty NAME.damaged beside it. The writer adds nothing more to it, and consumers that
 * start afresh start after it. It stays for those that can still use what precedes the damage, until it is purged. */
#pragma once

#include "common/queue/head.h"

typedef struct {
    bool found;
    Error first;    /* what is wrong with the first damaged file */
    QueueEnd sound; /* the end of all that precedes the first damage */
    Scn last_file;  /* the last damaged file */
} QueueDamage;

/* Reads the files that have commits after `after`, beside the writer and purges, up to `end` or with NULL the head's.
 * Without a readable head either, the last file counts as ending with its last whole transaction. */
MUST_CHECK bool queue_find_damage(const char *home, Scn after, const QueueEnd *end, QueueDamage *damage, Error *error);

/* Returns once a running writer has left that file. */
MUST_CHECK bool queue_mark(const char *home, Scn file, Error *error);
bool queue_is_marked(const char *home, Scn file);
MUST_CHECK bool queue_unmark(const char *home, Scn file, Error *error);
/* For the writer, which is about to write this file and all later ones again. */
MUST_CHECK bool queue_unmark_from(const char *home, Scn file, Error *error);

/* The oldest position from which the queue is whole, as far as is known: after what was purged or marked. */
MUST_CHECK bool queue_find_sound_start(const char *home, Scn *start, Error *error);
