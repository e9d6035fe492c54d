/* Whether the target's own changes reach the source, as in a two-way set-up or a ring. They then come back through this
 * apply, as echoes: transactions with the target's own tag. */
#pragma once

#include "apply/postgres/settings.h"
#include "common/pg/connection.h"
#include "common/queue/entry.h"

/* Zeroed but for its settings, it is valid. */
typedef struct {
    const ApplySettings *settings;
    char *tag; /* the target's; NULL until it is read */
    PGconn *source;
    json_t *ways_back; /* the rules of each apply that brings those changes to the source; null for unknown ones */
    Timestamp known_through; /* ways_back holds for the commits up to this time */
    int64_t unasked_until_ms;
    bool has_echoed;
    bool source_is_target; /* as of loop_includes(). Until its first echo, a link far from where a ring was closed knows
                              no more */
} Loop;

void loop_close(Loop *loop);

/* Call it before the first echo is written. */
MUST_CHECK bool loop_note_echo(PGconn *target, const char *apply, Error *error);
/* Whether any echo has ever come. */
MUST_CHECK bool loop_has_echoed(Loop *loop, PGconn *target, bool *has_echoed, Error *error);
/* Sets loop->tag. */
MUST_CHECK bool loop_read_tag(Loop *loop, PGconn *target, Error *error);

/* Whether the target's changes to a table went to the source at that time. The table has the target's names. Before
 * the first echo only the source can tell, so it is asked if it can be reached. */
MUST_CHECK bool loop_includes(Loop *loop, PGconn *target, const json_t *table, Timestamp time, bool *includes,
                              Error *error);
/* When a transaction that an apply wrote to the source was first committed. 0 if that apply did not note it, as for a
 * load or `compare --converge`. Outside a loop it is 0 too if the source does not tell. */
MUST_CHECK bool loop_read_origin_time(Loop *loop, PGconn *target, const Transaction *transaction, Timestamp *time,
                                      Error *error);
