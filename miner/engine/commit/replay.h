/* Walks a committed transaction: its catalog changes go to the dictionary, and each row is decoded by what the
 * dictionary says at that point. */
#pragma once

#include "miner/engine/commit/output.h"
#include "miner/engine/commit/toast.h"
#include "miner/engine/commit/walk.h"
#include "miner/engine/open/sequences.h"

/* Zero it, and set the first two members. It serves one transaction after another. */
typedef struct {
    Dictionary *dictionary;
    MinerOutput *output;

    uint32_t database;
    bool writes_rows; /* otherwise only catalog changes count */
    bool changed_catalogs;
    Scn catalog_scn; /* of the last catalog change, which is the SCN of the DDL */
    Walk walk;
    Toast toast;
    Change speculation; /* waiting to be confirmed, unless its kind is 0 */
    Buffer speculation_tuple;
    Map emptied_heaps; /* the transient heaps whose tables have had their EMPTY */
} Replay;

/* Between output_begin() and output_commit(). */
MUST_CHECK bool replay_commit(Replay *replay, const OpenSet *set, const WalOutcome *commit, Scn scn, bool writes_rows,
                              Error *error);
/* After replay_commit(): writes and forgets the values of every sequence that the dictionary knows. */
MUST_CHECK bool replay_sequences(Replay *replay, Sequences *sequences, Error *error);
void replay_free(Replay *replay);

static inline FileId replay_file(const Replay *replay, const ChangeHeader *header)
{
    return (FileId){header->tablespace, replay->database, header->file};
}
