/* What a load must know of the source beyond pg_dump's statements:
 *
 *   "roles"        {name: is it a superuser} for those that own or are granted something in the database
 *   "sequences"    [{"oid", "schema", "name", "readable", "table", "table_oid"}], the last two for an owned one
 *   "unreadable"   ["schema.table"] in SQL, of tables that the role cannot lock
 *   "own"          [{"catalog", "oid"}] of placer's own objects
 *   "authored"     [{"catalog", "oid", "host", "authors", "label", "inline", "harmless", "constraint"}]
 *
 * The last is code that would run when a row is written, and that a role other than a superuser controls
 * (common/pg/authors.h). Where pg_dump puts it inside the statement of the table or domain `host`, "inline" is its text
 * there and "harmless" a stand-in. */
#pragma once

#include "common/json/tree.h"
#include "common/pg/connection.h"

/* The caller owns *facts. */
MUST_CHECK bool source_facts_read(PGconn *source, json_t **facts, Error *error);
