/* Automatic retention: max_hold, keep and min_free. */
#pragma once

#include "common/base/error.h"
#include "miner/retention/settings.h"

/* One round. */
MUST_CHECK bool keeper_tidy(const char *home, const RetentionSettings *settings, Error *error);
/* The [retention] worker: rounds until a stop is requested. Its report warns while the disk stays low. */
MUST_CHECK bool keeper_work(const char *home, const RetentionSettings *settings, Error *error);
