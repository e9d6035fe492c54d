#pragma once

#include "common/cli/config.h"
#include "common/json/tree.h"

/* Adds the queue and every consumer to a status tree. */
MUST_CHECK bool status_add_consumers(json_t *status, const char *home, const Config *config, Error *error);
