/* pg_repack's working objects. It fills a copy of a table and then swaps the two files, so the table's rows never
 * change, and none of this is carried. They count as such only in the schema that the extension owns. */
#pragma once

#include "common/json/tree.h"

#define REPACK_EXTENSION "pg_repack"
#define REPACK_SCHEMA "repack"
#define REPACK_TRIGGER "repack_trigger"

/* A query with a catalog and an OID for each. */
#define SQL_REPACK_OBJECTS \
    "SELECT catalog, o.oid FROM pg_namespace n JOIN pg_depend d ON (classid, objid, deptype) = (n.tableoid, n.oid, " \
    "'e')" \
    " JOIN pg_extension e ON e.oid = refobjid AND extname = '" REPACK_EXTENSION "', LATERAL (" \
    "  SELECT tableoid, oid FROM pg_class WHERE relnamespace = n.oid AND relname ~ '^(table|log)_[0-9]+$'" \
    "  UNION ALL SELECT tableoid, oid FROM pg_type WHERE typnamespace = n.oid AND typname ~ '^pk_[0-9]+$'" \
    "  UNION ALL SELECT tableoid, oid FROM pg_trigger WHERE tgname = '" REPACK_TRIGGER "') o(catalog, oid)" \
    " WHERE nspname = '" REPACK_SCHEMA "'"

/* Of a table, type or sequence in that schema. */
bool repack_is_working_name(const char *name);
/* Whether a definition (docs/definitions.md) of that kind has the names of one. */
bool repack_has_working_names(const char *kind, const json_t *definition);
