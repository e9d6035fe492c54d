/* The columns that a view's rows are made from. */
#pragma once

#include "dict/catalog/database.h"

/* [{"table": table reference, "columns": [{"name", "number"}]}], through any other views. The caller owns it. */
json_t *view_reads(Database *database, uint32_t view);
