/* The values that columns were added with. Any rewrite clears pg_attribute.attmissingval. VACUUM FULL and CLUSTER send
 * no rows, so a consumer's copies of them still need the value, and the last row that had it is kept here. Other
 * rewrites send every row again, and then the value is gone for consumers as it is on the source. */
#pragma once

#include "dict/catalog/row.h"

/* For each change to a catalog that has an old row. new_row may be NULL. */
void missing_follow(const Row *old_row, const Row *new_row);
/* The attribute's own row if it has such a value, else the one that was kept. False if there is neither. */
bool missing_find(const Row *attribute, Row *holder);
