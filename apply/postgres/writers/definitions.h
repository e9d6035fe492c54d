/* DDL on tables that have other writers. For this folder only. */
#pragma once

#include "apply/postgres/writers/sharing.h"

/* The entry's detail, less what must not reach the target. The caller owns it. */
NEVER_NULL json_t *definitions_narrow(Sharing *sharing, Carrier *carrier, const Entry *entry);
/* After the DDL: keeps placer.writer up. */
void definitions_note(Sharing *sharing, Carrier *carrier, const Entry *entry);
/* condition is Writers.own_rows. */
void delete_own_rows(Carrier *carrier, const json_t *table, const char *condition);
