/* How far readers had been shown the queue before it was cut back, on each timeline. A reader may acknowledge a commit
 * from there while capture is still mining it again. */
#pragma once

#include "common/home/consumer.h"
#include "common/queue/head.h"

/* For the writer, before it cuts the queue back from this end. */
MUST_CHECK bool queue_note_shown(const char *home, const QueueEnd *end, Error *error);
/* The position that the SCN had when it was last shown; zeroed if nothing that was cut back reached it. */
MUST_CHECK bool queue_find_shown(const char *home, Scn scn, Position *position, Error *error);
Path queue_shown_path(const char *home);
