/* An apply's record in the home while it is loaded. It holds the queue from before the snapshot, and keeps the worker
 * from running until the load has finished. */
#pragma once

#include "apply/load/load.h"
#include "common/home/consumer.h"

/* Keeps other loads of this apply out. Release it with file_close(). */
MUST_CHECK bool start_lock(const ApplySettings *settings, File *lock, Error *error);
/* Marks the apply as loading, and remembers the request. With `first`, holds the whole queue. */
MUST_CHECK bool start_mark_loading(const Load *load, Position *position, Error *error);
/* `placer run` stops the worker of an apply that is loading, and later starts it with the settings as they then are. */
MUST_CHECK bool start_await_worker(const ApplySettings *settings, Error *error);
/* Puts back the record as it was before a load that changed nothing. */
void start_restore(const ApplySettings *settings, const Consumer *earlier);
MUST_CHECK bool start_mark_loaded(const ApplySettings *settings, Error *error);

/* Whether the apply has finished a first load, and how an unfinished one was asked for. */
bool start_was_followed(const Consumer *consumer);
bool start_is_unfinished_first(const Consumer *consumer);
/* Fills in an unfinished load's patterns and flags, unless the request has some of its own. */
void start_recall_request(const Consumer *consumer, LoadRequest *request);
