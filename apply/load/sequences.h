#pragma once

#include "apply/postgres/settings.h"

/* Moves the target's sequences past every value that the source has handed out, as a first load does. It is durable. */
MUST_CHECK bool sequences_copy(const ApplySettings *settings, Error *error);
