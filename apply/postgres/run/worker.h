/* The worker of an [apply] section. */
#pragma once

#include "apply/postgres/settings.h"

/* Applies until a stop is requested, the consumer's `until` is reached, or the queue ends after a drain request. */
MUST_CHECK bool apply_run(ApplySettings *settings, Error *error);
