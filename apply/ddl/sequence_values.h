#pragma once

#include "apply/ddl/carrier.h"

/* values is an object whose members are {"schema", "name", "last_value", "is_called", "scn"}, with the target's names
 * and the place in the log where the source had that value. A sequence follows the source's forward, and back if the
 * source itself has gone back or the member has "restarts", unless another writer may still need it ahead. One that the
 * target lacks is passed over. */
void sequences_follow(Carrier *carrier, json_t *values);
/* After sequences were dropped. */
void sequences_forget_dropped(Carrier *carrier);
