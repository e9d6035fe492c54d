/* The statements of pg_dump's archive that a load needs, by its rules and by what they depend on. */
#pragma once

#include "apply/load/load.h"

typedef struct ScriptItem {
    const ArchiveItem *item;
    LoadTable *table;          /* the table that it is or belongs to, or NULL */
    struct ScriptItem *object; /* what a comment or a grant is about */
    bool ruled_out;            /* it needs a table or view that the rules leave out */
    bool wanted;
    bool is_listed; /* as not carried, from before the load */
    bool was_there; /* the target had it already */
} ScriptItem;

/* One for each of the archive's items, in the load's arena. */
ScriptItem *script_select(Load *load);
/* For a load into a target: refuses whatever would go into its schema "placer", and leaves that schema as it is. */
MUST_CHECK bool script_spare_books(const Load *load, ScriptItem *items, Error *error);

bool script_item_is(const ScriptItem *item, const char *kind);
/* kinds ends with NULL. */
bool script_item_is_one_of(const ScriptItem *item, const char *const *kinds);
