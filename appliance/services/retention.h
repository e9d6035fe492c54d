#pragma once

#include "common/cli/config.h"
#include "miner/retention/settings.h"

/* Borrows from the configuration. The caller frees its `consumers`. */
RetentionSettings retention_settings(const Config *config);
