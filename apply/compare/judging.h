/* The target's transaction, in which the tables are judged. */
#pragma once

#include "apply/compare/judge.h"

/* It is repeatable read, and read only unless the judge mends. Fails if the work would run an untrusted role's code. */
MUST_CHECK bool judging_begin(const Judge *judge, Error *error);
