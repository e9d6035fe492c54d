#pragma once

#include "common/wire/inventory.h"

/* What the home holds and wants, from its files alone. It leaves "leading" false. Free it after a failure too. */
MUST_CHECK bool holdings_take(const char *home, uint64_t min_free, Inventory *inventory, Error *error);
