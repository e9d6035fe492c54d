/* Which objects of a database are placer's own: an apply's books and the DDL trigger. They are never carried. Any role
 * that may create a schema can take their names, so an object of schema "placer" is placer's only if
 *
 *   a table of the books   has the same owner as the seal, or as the schema and "progress" if that is the bootstrap
 *                          superuser
 *   a held_ function, view has the same owner as the seal
 *   "ddl", a ddl_ function belongs to the bootstrap superuser, and so does the schema or function ddl_send
 *   the seal               is a function with a fixed name and body that sets session_replication_role. The server lets
 *                          only a role that may write as a replica make it, and such a role is trusted with any row
 *   the schema itself      holds one of those
 *
 * dict/catalog/own.c judges this from the log, and SQL_OWN_OBJECTS on a server. */
#pragma once

#include "common/pg/repack.h"

#define OWN_SCHEMA "placer"
#define BOOKS_TABLES \
    "format,identity,apply,progress,snapshot,not_carried,load_step,conflict,conflict_count,error,error_data," \
    "origin_time,restore_point,sequence,reloaded,held,writer"
#define HELD_PREFIX "held_"
#define PROGRESS_TABLE "progress"
#define TRIGGER_TABLE "ddl"
#define TRIGGER_FUNCTION "ddl_send"
#define TRIGGER_FUNCTION_PREFIX "ddl_"

#define SEAL_NAME "seal"
#define SEAL_BODY "BEGIN /* marks the tables of placer apply */ END"
#define SEAL_SETTING "session_replication_role=replica"
#define SQL_CREATE_SEAL \
    "CREATE OR REPLACE FUNCTION placer." SEAL_NAME "() RETURNS void LANGUAGE plpgsql" \
    " SET session_replication_role = replica AS '" SEAL_BODY "';"
#define SQL_DROP_SEAL "DROP FUNCTION IF EXISTS placer." SEAL_NAME "();"

/* A subquery with the columns "catalog" and "oid". It has pg_repack's working objects too. */
#define SQL_OWN_OBJECTS \
    "(WITH place AS (SELECT tableoid, oid, nspowner FROM pg_namespace WHERE nspname = '" OWN_SCHEMA "')," \
    " routines AS (SELECT p.tableoid, p.oid, proname, proowner, proname = '" SEAL_NAME "' AND prosrc = '" SEAL_BODY \
    "' AND proconfig = '{" SEAL_SETTING "}' AS is_seal FROM pg_proc p JOIN place n ON n.oid = pronamespace)," \
    " relations AS (SELECT c.tableoid, c.oid, relname, relowner, nspowner FROM pg_class c" \
    "  JOIN place n ON n.oid = relnamespace WHERE relkind = 'r')," \
    " keepers AS (SELECT proowner FROM routines WHERE is_seal UNION SELECT relowner FROM relations" \
    "  WHERE relname = '" PROGRESS_TABLE "' AND relowner = 10 AND nspowner = 10)," \
    " sender AS (SELECT FROM place WHERE nspowner = 10" \
    "  OR EXISTS (SELECT FROM routines WHERE proname = '" TRIGGER_FUNCTION "' AND proowner = 10))," \
    " members AS (SELECT tableoid AS catalog, oid FROM relations" \
    "  WHERE relname = ANY ('{" BOOKS_TABLES "}') AND relowner IN (TABLE keepers)" \
    "   OR relname = '" TRIGGER_TABLE "' AND relowner = 10 AND EXISTS (TABLE sender)" \
    "  UNION ALL SELECT c.tableoid, c.oid FROM pg_class c JOIN place n ON n.oid = relnamespace WHERE relkind = 'v'" \
    "   AND starts_with(relname, '" HELD_PREFIX "') AND relowner IN (SELECT proowner FROM routines WHERE is_seal)" \
    "  UNION ALL SELECT tableoid, oid FROM routines WHERE is_seal" \
    "   OR starts_with(proname, '" HELD_PREFIX "') AND proowner IN (SELECT proowner FROM routines WHERE is_seal)" \
    "   OR starts_with(proname, '" TRIGGER_FUNCTION_PREFIX "') AND proowner = 10 AND EXISTS (TABLE sender))" \
    " TABLE members UNION ALL SELECT tableoid, oid FROM place WHERE EXISTS (TABLE members)" \
    " UNION ALL " SQL_REPACK_OBJECTS ")"
/* A subquery of OIDs, for NOT IN. */
#define SQL_OWN_TABLES "(SELECT oid FROM " SQL_OWN_OBJECTS " own WHERE catalog = 'pg_class'::regclass)"

bool own_is_books_name(const char *table);
/* The table that a definition (docs/definitions.md) is a part of; NULL if there is none. */
const json_t *own_host_of(const json_t *definition);

/* A DDL change with only the names of placer's objects. Capture marks it LOOKALIKE if they are a user's all the same.
 */
bool own_change_has_own_names(const json_t *change);
#define LOOKALIKE "lookalike"
/* Capture leaves these out, but version 1 of the queue may hold them from before it did. */
bool own_change_is_placers(const json_t *change);
