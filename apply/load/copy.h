/* Copies the rows of a load's tables, over several connections that share the source's snapshot. */
#pragma once

#include "apply/load/indexes.h"

/* The target must have been surveyed since its tables were made. Each table's snapshot commits with its rows. A worker
 * that runs out of rows goes on to indexes. Afterwards the source's snapshot is gone. */
MUST_CHECK bool copy_tables(Load *load, const Indexes *indexes, Error *error);
