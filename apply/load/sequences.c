#include "apply/load/sequences.h"

#include "apply/load/load.h"

bool sequences_copy(const ApplySettings *settings, Error *error)
{
    const LoadRequest request = {.settings = settings};
    Load load;
    /* Only a transaction with an xid waits for its commit to be flushed. */
    const bool copied =
        load_open(&load, &request, error) && load_take_snapshot(&load, error) && load_sequences(&load, error) &&
        pg_run(load.target.connection, "SET synchronous_commit = on; UPDATE placer.format SET version = version",
               PG_NO_PARAMETERS, error);
    load_close(&load);
    return copied;
}
