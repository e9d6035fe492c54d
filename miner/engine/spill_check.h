#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Reads every spill file that a state from miner_save() names, and fails on damage. It changes nothing. */
MUST_CHECK bool spill_check(const char *spill_folder, const Buffer *state, Error *error);
