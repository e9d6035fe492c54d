#include "apply/postgres/write/net.h"

NetTable *net_table(Net *net, const Table *table, const TargetTable *target)
{
    NetTable *found = map_get(&net->by_oid, table->oid);
    if (found)
        return found;
    found = arena_alloc(&net->arena, sizeof *found);
    *found = (NetTable){.table = table, .target = target, .last = &found->first};
    map_put(&net->by_oid, table->oid, found);
    *(net->last ? &net->last->next : &net->first) = found;
    net->last = found;
    return found;
}

void net_table_empty(NetTable *table)
{
    map_free(&table->by_key, NULL);
    table->first = NULL;
    table->last = &table->first;
}

void net_empty(Net *net)
{
    for (NetTable *table = net->first; table; table = table->next)
        net_table_empty(table);
    net->first = net->last = NULL;
    map_free(&net->by_oid, NULL);
    arena_reset(&net->arena);
}

void net_free(Net *net)
{
    net_empty(net);
    arena_free(&net->arena);
}

static bool is_insert(const Change *change)
{
    return change->kind == ENTRY_INSERT || change->kind == ENTRY_RELOAD;
}

static NetRow *append_row(Net *net, NetTable *table, const Change *change)
{
    NetRow *row = arena_alloc(&net->arena, sizeof *row);
    *row = (NetRow){.pair = row_pair_of(change), .existed = !is_insert(change)};
    *table->last = row;
    table->last = &row->next;
    return row;
}

static const Value *known_value(const NetRow *row, size_t column)
{
    return value_is_known(&row->pair.new_row[column]) ? &row->pair.new_row[column] : &row->pair.old_row[column];
}

/* Changes that rules or tags left out can break the chain, and the target must then see the conflict. */
static bool follows_from(const Change *change, const NetRow *row)
{
    for (size_t at = 0; change->old_kind == OLD_FULL && at < change->table->column_count; at++) {
        const Value *old = &change->old_row[at];
        if (value_is_known(old) && !value_equal(old, known_value(row, at)))
            return false;
    }
    return true;
}

static bool merge_into(Net *net, NetRow *row, const Change *change)
{
    const Value *current = row->pair.new_row;
    if (is_insert(change) != (current == NULL) || (current && !follows_from(change, row)))
        return false;
    row->reinserted |= is_insert(change) && row->existed;
    row->pair.new_row = change->new_row ? row_complete(change->table, change->new_row, current, &net->arena) : NULL;
    return true;
}

static uint64_t row_hash(const Table *table, const Value *row)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < table->column_count; at++) {
        if (value_has_data(&row[at]))
            hash = hash_bytes(row[at].data, row[at].size, hash);
    }
    return hash;
}

static bool add_by_value(Net *net, NetTable *table, const Change *change)
{
    const uint64_t old_hash = is_insert(change) ? 0 : row_hash(change->table, change->old_row);
    NetRow *row = is_insert(change) ? NULL : map_get(&table->by_key, old_hash);
    if (row && !merge_into(net, row, change))
        return false;
    if (!row)
        row = append_row(net, table, change);
    else if (row->twin)
        map_put(&table->by_key, old_hash, row->twin);
    else
        map_remove(&table->by_key, old_hash);
    if (row->pair.new_row) {
        const Value *whole = row_complete(change->table, row->pair.new_row, change->old_row, &net->arena);
        row->twin = map_put(&table->by_key, row_hash(change->table, whole), row);
    }
    return true;
}

static bool add_by_key(Net *net, NetTable *table, const Change *change)
{
    if (change_moves_key(change))
        return false;
    const Value *identity = change_identity(change);
    const uint64_t key = row_key_hash(change->table, identity);
    NetRow *row = map_get(&table->by_key, key);
    if (!row) {
        map_put(&table->by_key, key, append_row(net, table, change));
        return true;
    }
    return row_keys_equal(change->table, row->pair.old_row, identity) && merge_into(net, row, change);
}

bool net_add(Net *net, NetTable *table, const Change *change)
{
    if (table->target->unique_key)
        return add_by_key(net, table, change);
    if (!change->table->has_replica_key && change->table->identity == 'f' && !table->target->other_uniques &&
        (change->old_kind == OLD_FULL || is_insert(change)))
        return add_by_value(net, table, change);
    if (is_insert(change))
        append_row(net, table, change);
    return is_insert(change);
}
