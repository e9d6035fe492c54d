/* A table's columns. A table whose rows the source rewrote has been emptied by now, and gets them afterwards. */
#pragma once

#include "apply/ddl/migration.h"

/* The COLLATE clause of a column or a domain. A collation that the target lacks is noted, and left out. */
const char *collate_clause(Migration *migration, const Change *change, const json_t *column);
/* The type, with that clause. */
const char *column_type(Migration *migration, const Change *change, const json_t *column);
/* As CREATE TABLE takes it, without a default. A column that cannot be generated here is plain, and gets its values. */
void column_add_definition(Migration *migration, const Change *table, const json_t *column, bool may_generate,
                           Buffer *sql);
/* After the statement that makes a column: makes it a plain one until cut-over, if the log has its generated values. */
void column_add_holding(Migration *migration, const Change *table, const json_t *column, Buffer *sql);
bool column_is_retyped(const json_t *before, const json_t *after);
/* Notes each generated column of a table that had to be made without them. */
void columns_note_plain(Migration *migration, const Change *table);

/* Drops the defaults that go or change, under the old names, so that what they use can be dropped too. */
void defaults_release(Migration *migration);
/* Of tables and composite types, under their old names. */
void columns_drop(Migration *migration);
/* Adds and retypes. False, with the refusal, if the target refuses. */
bool columns_shape(Migration *migration, const Change *table);
/* Defaults and NOT NULL, of tables and domains. */
void defaults_carry(Migration *migration);
