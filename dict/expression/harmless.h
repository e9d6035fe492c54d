/* Whether a function may run on a target with the apply role's rights, although any user of the source chose the call.
 */
#pragma once

#include "dict/catalog/database.h"

/* It must be compiled code of the server or of an extension, with no effects and no view of other tables or settings.
 * A default may also hand out a number, a time or a UUID. */
bool function_is_harmless(Database *database, uint32_t oid, bool in_default);
