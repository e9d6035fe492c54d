/* An extension's tables are left to its script. But whoever owns an extension can add a table of their own to it, and
 * any role that may create a schema can own a trusted one. pg_dump then leaves the table out, and its DDL looks like
 * the script's. Such a table is known by not being an extension's on the target. */
#pragma once

#include "apply/ddl/carrier.h"
#include "common/rules/rule_set.h"

#define ADDED_TABLE_REASON "it was added to an extension, whose script does not make it on the target"

/* Appends {"oid", "schema", "name", "kind", "extension", "source"} for each that the rules include, under the target's
 * names.
 */
MUST_CHECK bool added_tables_find(PGconn *source, PGconn *target, const RuleSet *rules, const char *database,
                                  json_t *tables, Error *error);
/* Notes a table that belongs to an extension on the source as not carried, if it does not on the target. */
void added_table_note(Carrier *carrier, const json_t *table);
/* The same for all that added_tables_find() gives. */
void added_tables_note(Carrier *carrier, PGconn *source, const RuleSet *rules, const char *database);
/* The caller frees it. */
char *added_table_remedy(const json_t *table, const char *apply);
