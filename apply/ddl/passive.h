/* The source's statements as a passive target takes them. They call the routines of apply/postgres/held/, which keep
 * what a cut-over needs to make the real thing. */
#pragma once

#include "apply/ddl/carrier.h"

/* For statements as PostgreSQL prints them. Most stay as they are. */
NEVER_NULL const char *passive_sql(Carrier *carrier, const char *sql);
/* The same for an object as ALTER takes it. Accepts NULL. */
const char *passive_object(Carrier *carrier, const char *object);
/* Whether the statements set when a trigger or a rule fires. It then never fires for apply, whoever wrote it. */
bool passive_sets_firing(const char *sql);

/* The statement that drops a materialized view, whether or not it is held back. */
NEVER_NULL const char *passive_drop_view(Carrier *carrier, const char *name);
/* Call it after any change of structure. */
void passive_tidy(Carrier *carrier);
