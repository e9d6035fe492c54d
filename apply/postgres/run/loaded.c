#include "apply/postgres/run/loaded.h"

#include <stdlib.h>

bool loaded_read(Loaded *loaded, PGconn *target, const char *apply, Error *error)
{
    Snapshots *snapshots;
    if (!snapshots_load(target, apply, &snapshots, error))
        return false;
    snapshots_free(loaded->snapshots);
    loaded->snapshots = snapshots;
    return true;
}

void loaded_free(Loaded *loaded)
{
    snapshots_free(loaded->snapshots);
    free(loaded->tables);
    *loaded = (Loaded){0};
}

bool loaded_covers(void *loaded, const Transaction *transaction, uint32_t table_oid)
{
    return snapshots_cover_ddl(((const Loaded *)loaded)->snapshots, transaction, table_oid);
}

const Entry *loaded_trim(Loaded *loaded, const Entry *entry)
{
    if (entry_is_row(entry->kind))
        return snapshots_cover(loaded->snapshots, entry->transaction, entry->table->oid) ? NULL : entry;
    if (entry->kind != ENTRY_TRUNCATE && entry->kind != ENTRY_EMPTY)
        return entry;
    loaded->tables = memory_grow(loaded->tables, &loaded->capacity, entry->table_count, sizeof(const Table *));
    size_t count = 0;
    for (size_t at = 0; at < entry->table_count; at++) {
        if (!snapshots_cover(loaded->snapshots, entry->transaction, entry->tables[at]->oid))
            loaded->tables[count++] = entry->tables[at];
    }
    loaded->trimmed = *entry;
    loaded->trimmed.tables = loaded->tables;
    loaded->trimmed.table_count = count;
    return count > 0 ? &loaded->trimmed : NULL;
}
