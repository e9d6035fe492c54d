/* `placer run`: keeps one worker going for each section of placer.conf (appliance/service.h). */
#pragma once

#include "appliance/context.h"

/* Runs until it is stopped, or with once until what has arrived is worked off. SIGHUP replaces home->config. */
MUST_CHECK bool supervise(Home *home, bool once, Error *error);
