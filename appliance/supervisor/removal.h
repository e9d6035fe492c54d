#pragma once

#include "appliance/context.h"

/* Stops a consumer and forgets it, with or without a section. If its far end cannot be reached, it is left paused. */
MUST_CHECK bool removal_run(const Home *home, const char *name, bool at_far_end, Error *error);
