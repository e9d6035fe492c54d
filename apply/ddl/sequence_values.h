#pragma once

#include "apply/ddl/carrier.h"

/* values is an object whose members are {"schema", "name", "last_value", "is_called"}, with the target's names. A
 * sequence only ever moves forward, unless it cycles: the log repeats old values, and the target may have handed out
 * some of its own. One that the target lacks is passed over. */
void sequences_advance(Carrier *carrier, json_t *values);
