/* Copies the rows of a load's tables, over several connections that share the source's snapshot. */
#pragma once

#include "apply/load/load.h"

/* The target must have been surveyed since its tables were made. Each table's snapshot commits with its rows. */
MUST_CHECK bool copy_tables(Load *load, Error *error);
