/* A statement that rewrites a table inserts every row into a transient heap, which then takes the table's place. That
 * comes out as: EMPTY, the DDL, and the rows as RELOAD. */
#pragma once

#include "miner/engine/commit/replay.h"

bool reload_has_begun(const Replay *replay, FileId heap);
/* At the first row of a transient heap, before the pending DDL. One ALTER of a parent changes every child on a target
 * at once, while their rows come child by child: so this also empties the tables whose reloads follow directly. */
MUST_CHECK bool reload_begin(Replay *replay, uint32_t table, FileId heap, Scn scn, Error *error);
MUST_CHECK bool reload_with_no_rows(Replay *replay, uint32_t table, Scn scn, Error *error);
