/* Tables, rows and transactions from short texts, for tests of the queue, the rules and the formats. */
#pragma once

#include "common/base/arena.h"
#include "common/queue/entry.h"

/* "public.t id:integer:key name:text": columns are name:type, with ":key" for the primary key. The caller releases it.
 */
const Table *sample_table(uint32_t oid, char identity, const char *definition);
/* In database "app". Its xid and its time in seconds are the SCN too. */
Transaction sample_transaction(Scn commit_scn);
/* An insert, update or delete, by which rows are given. An old row is OLD_FULL if the table's identity is. */
Entry sample_change(Arena *arena, const Transaction *transaction, const Table *table, const char *old_row,
                    const char *new_row);
/* "update public.t 1|a > 1|b" */
const char *sample_text(Arena *arena, const Entry *entry);
