#include "apply/postgres/run/dependencies.h"

/* The values of a claim. */
static char early_claim, late_claim;

typedef struct {
    Dependencies *own;
    const Dependencies *const *earlier;
    size_t earlier_count;
} Search;

static bool is_contested(const Search *search, uint64_t key)
{
    bool contested = map_get(&search->own->claims, key) == &late_claim;
    for (size_t at = 0; at < search->earlier_count; at++) {
        const Dependencies *other = search->earlier[at];
        if (!map_get(&other->claims, key))
            continue;
        contested = true;
        if (other->number > search->own->waits_for)
            search->own->waits_for = other->number;
    }
    return contested;
}

static void claim(const Search *search, uint64_t key, bool late)
{
    if (late || !map_get(&search->own->claims, key))
        map_put(&search->own->claims, key, late ? &late_claim : &early_claim);
}

static bool needs_whole_table(const TargetTable *target, const Change *change)
{
    return (change->kind == ENTRY_UPDATE || change->kind == ENTRY_DELETE) &&
           (!target->unique_key || !target->exact_key || target->other_uniques || !change_identity(change) ||
            change_moves_key(change));
}

static void claim_change(const Search *search, const TargetTable *target, Change *change)
{
    const uint64_t whole_table = map_key_of_pair(change->table->oid, 0);
    const uint64_t some_rows = map_key_of_pair(change->table->oid, 1);
    change->late = is_contested(search, whole_table);
    if (needs_whole_table(target, change)) {
        change->late |= is_contested(search, some_rows);
        claim(search, whole_table, change->late);
        return;
    }
    if (target->unique_key) {
        const uint64_t row = row_key_hash(change->table, change_identity(change));
        change->late |= is_contested(search, row);
        claim(search, row, change->late);
    }
    claim(search, some_rows, change->late);
}

bool dependencies_find(Dependencies *found, Batch *batch, Catalog *catalog, const Dependencies *const *earlier,
                       size_t earlier_count)
{
    const Search search = {found, earlier, earlier_count};
    for (Change *change = batch->changes; change < batch->changes + batch->count; change++) {
        if (change->kind == ENTRY_SEQUENCE) {
            found->commits_in_order = true;
            continue;
        }
        Error ignored; /* writing the batch alone will meet it again */
        const TargetTable *target = change->table ? catalog_find(catalog, change->table, &ignored) : NULL;
        if (!target || target->reacts || target_actions(target, change->kind).handler)
            return false;
        found->commits_in_order |= target->foreign_keys;
        claim_change(&search, target, change);
    }
    return true;
}
