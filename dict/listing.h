/* What the source has at present, by name. */
#pragma once

#include "common/io/folder.h"
#include "dict/dictionary.h"

/* The cluster's databases but its templates, captured or not, as [{"oid", "name"}], which the caller owns. NULL while
 * no database is ready. */
MUST_CHECK bool dictionary_list_cluster(Dictionary *dictionary, json_t **databases, Error *error);

/* A table, or a view or sequence with only its OID and names. It is borrowed. False ends the visit. */
typedef bool RelationVisit(void *context, const char *database, const Table *relation);
MUST_CHECK bool dictionary_visit_relations(Dictionary *dictionary, RelationVisit *visit, void *context, Error *error);
/* The same as of the last commit, for a process that does not have the folder open. It also lists the databases that
 * have definitions. */
MUST_CHECK bool dictionary_read_relations(const char *folder, NameList *databases, RelationVisit *visit, void *context,
                                          Error *error);
