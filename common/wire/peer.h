/* The sending end's connection to a `placer receive`. */
#pragma once

#include "common/ssh/address.h"
#include "common/wire/inventory.h"
#include "common/wire/link.h"
#include "common/wire/news.h"

/* Connects and exchanges greetings. A later connection with the same sender id replaces this one; name is for people.
 */
MUST_CHECK bool peer_connect(const SshAddress *address, const char *sender, const char *name, Link **link,
                             Error *error);

/* Sends a request, whose reference it takes, and waits for the result. A refusal is a failure. The caller owns *result,
 * and may pass NULL for it. No other answer may be outstanding. */
MUST_CHECK bool peer_request(Link *link, FrameKind kind, json_t *request, json_t **result, Error *error);
/* The same for a result that has come already. */
MUST_CHECK bool peer_read_result(const Frame *frame, json_t **result, Error *error);

/* Asks without claiming the right to ship. */
MUST_CHECK bool peer_ask(Link *link, Inventory *inventory, Error *error);
/* The same, but says which server the logs or the build that follow are from. */
MUST_CHECK bool peer_tell(Link *link, const AgentNews *news, bool ships, Inventory *inventory, Error *error);
MUST_CHECK bool peer_read_inventory(const Frame *frame, Inventory *inventory, Error *error);
