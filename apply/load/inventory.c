#include "apply/load/inventory.h"

#include <stdlib.h>

bool selection_read_patterns(Selection *selection, const Arguments *arguments, Arena *arena, Error *error)
{
    while (arguments_value_at(arguments, "table", selection->pattern_count))
        selection->pattern_count++;
    Pattern *patterns = arena_zeroed(arena, selection->pattern_count + 1, sizeof *patterns);
    selection->patterns = patterns;
    for (size_t i = 0; i < selection->pattern_count; i++) {
        if (!pattern_parse_text(arguments_value_at(arguments, "table", i), "--table", arena, &patterns[i], error))
            return false;
    }
    return true;
}

bool inventory_check_source(const ApplySettings *settings, Error *error)
{
    return settings->source ||
           error_set(error, ERROR_CONFIG, "Set `source` in that section to the source's connection string.",
                     "[apply %s] has no source to read", settings->name);
}

static bool is_selected(void *context, const Table *table)
{
    const Selection *selection = context;
    bool named = selection->pattern_count == 0;
    for (size_t i = 0; i < selection->pattern_count; i++)
        named |= pattern_matches(&selection->patterns[i], selection->database, table);
    return rule_set_includes_table(selection->rules, selection->database, table) && named;
}

static bool check_matched(const Pattern *pattern, const char *database, const SourceSnapshot *snapshot, Error *error)
{
    for (size_t i = 0; i < snapshot->table_count; i++) {
        if (pattern_matches(pattern, database, snapshot->tables[i]))
            return true;
    }
    return error_set(error, ERROR_CONFIG, "Name a table as the source does, and one that the rules include.",
                     "no table matches \"%s\"", pattern->text);
}

bool inventory_take(SnapshotRequest request, const Selection *selection, Inventory *inventory, Error *error)
{
    *inventory = (Inventory){0};
    request.database = selection->database;
    request.filter = is_selected;
    request.filter_context = (void *)selection;
    const SourceSnapshot *snapshot = &inventory->snapshot;
    if (!source_snapshot_take(&request, &inventory->snapshot, error))
        return false;
    for (size_t i = 0; i < selection->pattern_count; i++) {
        if (!check_matched(&selection->patterns[i], selection->database, snapshot, error))
            return false;
    }
    inventory->plans = memory_zeroed(snapshot->table_count + 1, sizeof(TablePlan *));
    for (; inventory->count < snapshot->table_count; inventory->count++) {
        if (!table_plan_new(selection->rules, selection->database, snapshot->tables[inventory->count],
                            &inventory->plans[inventory->count], error))
            return false;
    }
    return true;
}

void inventory_close(Inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        table_plan_free(inventory->plans[i]);
    free(inventory->plans);
    source_snapshot_close(&inventory->snapshot);
    *inventory = (Inventory){0};
}
