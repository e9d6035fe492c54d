/* The values that columns were added with. A rewrite clears pg_attribute.attmissingval, even one that sends no rows,
 * and a target that has yet to add the column still needs the value. So the last row that had it is kept here. */
#pragma once

#include "dict/catalog/row.h"

/* For each change to pg_attribute that has an old row. new_row may be NULL. */
void missing_follow(const Row *old_row, const Row *new_row);
/* The attribute's own row if it has such a value, else the one that was kept. False if there never was one. */
bool missing_find(const Row *attribute, Row *holder);
