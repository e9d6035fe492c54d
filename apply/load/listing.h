/* Tells the target which tables an apply writes (apply/postgres/writers/writers.h). */
#pragma once

#include "apply/load/load.h"

/* Those of a load, as far as the target has them. It also sets their `in_loop`. */
void listing_note(Load *load);
/* For a worker that starts: an apply of the first release, or one that began with --at, has listed none. */
MUST_CHECK bool listing_note_once(PGconn *target, const ApplySettings *settings, Error *error);
