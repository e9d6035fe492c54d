/* What the source has and does not reach a consumer, although the consumer goes on. It is the member "omissions" of
 * a stage: [{"kind", "message", "hint", "key"}]. Those with a key can be accepted. */
#pragma once

#include "common/cli/config.h"
#include "common/json/tree.h"

/* For a status tree that has its stages. */
MUST_CHECK bool status_add_omissions(json_t *status, const char *home, const Config *config, Error *error);

/* Adds to an object, by key, the messages of a consumer's omissions that can be accepted. */
MUST_CHECK bool omissions_find(const char *home, const Config *config, const char *name, json_t *found, Error *error);
/* Status then shows those no more. */
MUST_CHECK bool omissions_accept(const char *home, const char *name, json_t *found, Error *error);
