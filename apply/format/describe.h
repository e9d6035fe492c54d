/* Entries in words, on one line whatever their names hold, for summaries, SQL comments and messages. */
#pragma once

#include "common/queue/entry.h"

/* schema.table, quoted where a rule would need it. */
void describe_table(Buffer *out, TableName name);
/* xid 742  2026-01-05T09:30:00.120000Z  0/1A2B458  app, and any tag. */
void describe_transaction(Buffer *out, const Transaction *transaction);
/* "create table public.orders, and 2 more" */
void describe_ddl(Buffer *out, const json_t *detail);
/* What a mark says is missing. */
const char *describe_mark(const json_t *detail);
