#pragma once

#include "apply/load/load.h"

/* A table that is loaded while apply is behind gets the name that it has now. This refuses that if queued DDL has yet
 * to free the name, or to give it to the table: apply would then take one table for another. */
MUST_CHECK bool pending_check_names(Load *load, Error *error);
