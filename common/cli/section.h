/* What config.c needs while it loads a file. Everything else uses the getters in config.h. */
#pragma once

#include "common/cli/config.h"

/* NULL if the section has no such key. */
const SettingSpec *section_find_spec(const SectionSpec *section, const char *key);
/* Also puts a choice into its own letter case. */
MUST_CHECK bool section_check_value(const Section *section, const SettingSpec *spec, Setting *setting, Error *error);
