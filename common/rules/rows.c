#include "common/rules/rows.h"

#define THEN_RELOAD " Changes made before that stay as they are, so load the table again, or read on from a later SCN."

/* The rows that the room holds. */
typedef enum {
    PART_WHOLE_NEW,
    PART_OLD,
    PART_NEW,
    PART_COUNT,
} RoomPart;

static Value *room_part(RowRoom *room, const TablePlan *plan, RoomPart part)
{
    const size_t stride = plan->source->column_count + plan->target->column_count + 1;
    if (room->capacity < stride * PART_COUNT)
        room->values = memory_grow(room->values, &room->capacity, stride * PART_COUNT, sizeof *room->values);
    return room->values + stride * part;
}

static bool refuse_unknown(const TablePlan *plan, const Entry *entry, size_t column, Error *error)
{
    const Rule *rule = subset_conditional_rule(plan->subset, OPERATIONS_ROW);
    error_set(error, ERROR_FAILED, NULL, "%s: the condition needs column \"%s\" of \"%s.%s\", which the %s at %s lacks",
              rule->location, plan->source->columns[column].name, plan->source->schema, plan->source->name,
              entry_kind_name(entry->kind), scn_text(entry->scn).text);
    return hint_full_identity(plan->source, THEN_RELOAD, error);
}

/* The new row, with the large values that only the old one has. */
static const Value *whole_new_row(const TablePlan *plan, const Entry *entry, RowRoom *room)
{
    if (!entry->new_row || !entry->old_row)
        return entry->new_row;
    Value *row = room_part(room, plan, PART_WHOLE_NEW);
    for (size_t i = 0; i < plan->source->column_count; i++)
        row[i] = entry->new_row[i].state == VALUE_UNCHANGED && value_is_known(&entry->old_row[i]) ? entry->old_row[i]
                                                                                                  : entry->new_row[i];
    return row;
}

typedef struct {
    const TablePlan *plan;
    const Entry *entry;
    Operation operation;
    const char *tag;
} Judgement;

/* With only_key, the row stands for an earlier one of which just the key is known to be the same. */
static bool judge_row(const Judgement *judgement, const Value *row, bool only_key, bool *holds, Error *error)
{
    const TablePlan *plan = judgement->plan;
    for (size_t i = 0; i < plan->source->column_count; i++)
        if (plan->subset->used[i] &&
            (!row || !value_is_known(&row[i]) || (only_key && !plan->source->columns[i].replica_key)))
            return refuse_unknown(plan, judgement->entry, i, error);
    return subset_holds(plan->subset, judgement->operation, judgement->tag, row, holds, error);
}

static bool check_whole(const TablePlan *plan, const Entry *entry, const Value *row, Error *error)
{
    for (size_t i = 0; i < plan->target->column_count; i++)
        if (plan->columns[i].origin == ORIGIN_COLUMN && !value_is_known(&row[plan->columns[i].source_index]))
            return refuse_unknown(plan, entry, plan->columns[i].source_index, error);
    return true;
}

static bool judge_update(const Judgement *judgement, RowRoom *room, bool *passes, Error *error)
{
    const Entry *entry = judgement->entry;
    const Value *after = whole_new_row(judgement->plan, entry, room);
    bool was_in = false;
    bool is_in = false;
    if (!judge_row(judgement, entry->old_row ? entry->old_row : after, !entry->old_row, &was_in, error) ||
        !judge_row(judgement, after, false, &is_in, error))
        return false;
    *passes = was_in || is_in;
    if (judgement->plan->subset->keeps_updates)
        return true;
    if (was_in && !is_in) {
        room->entry.kind = ENTRY_DELETE;
        room->entry.new_row = NULL;
    } else if (is_in && !was_in) {
        room->entry.kind = ENTRY_INSERT;
        room->entry.old_kind = OLD_NONE;
        room->entry.old_row = NULL;
        room->entry.new_row = after;
        return check_whole(judgement->plan, entry, after, error);
    }
    return true;
}

static bool judge(const Judgement *judgement, RowRoom *room, bool *passes, Error *error)
{
    const Entry *entry = judgement->entry;
    if (entry->kind == ENTRY_UPDATE)
        return judge_update(judgement, room, passes, error);
    return judge_row(judgement, entry->kind == ENTRY_DELETE ? entry->old_row : entry->new_row, false, passes, error);
}

static const Value *reshape_row(const TablePlan *plan, RowRoom *room, RoomPart part)
{
    const Entry *entry = &room->entry;
    const Value *source = part == PART_OLD ? entry->old_row : entry->new_row;
    if (!source)
        return NULL;
    Value *row = room_part(room, plan, part);
    for (size_t i = 0; i < plan->target->column_count; i++) {
        const PlannedColumn *column = &plan->columns[i];
        if (column->origin == ORIGIN_COLUMN) {
            row[i] = source[column->source_index];
        } else if (part == PART_OLD && (planned_column_varies(column) || entry->old_kind != OLD_FULL)) {
            row[i] = (Value){.state = VALUE_ABSENT};
        } else {
            const char *text =
                added_value(column, entry->transaction, entry_kind_name(entry->kind), &room->added[column->origin]);
            row[i] = text ? (Value){text, (uint32_t)strlen(text), VALUE_TEXT} : (Value){.state = VALUE_NULL};
        }
    }
    return row;
}

static bool reshape_entry(const TablePlan *plan, RowRoom *room, Error *error)
{
    Entry *entry = &room->entry;
    const Table *source = plan->source;
    if (plan->lost_key && source->identity != 'f' && (entry->kind == ENTRY_UPDATE || entry->kind == ENTRY_DELETE)) {
        error_set(error, ERROR_FAILED, NULL, "the %s at %s finds its row of \"%s.%s\" by dropped column \"%s\"",
                  entry_kind_name(entry->kind), scn_text(entry->scn).text, source->schema, source->name,
                  plan->lost_key);
        return hint_full_identity(source, THEN_RELOAD, error);
    }
    entry->old_row = reshape_row(plan, room, PART_OLD);
    entry->new_row = reshape_row(plan, room, PART_NEW);
    entry->table = plan->target;
    return true;
}

/* A consumer that is spared deletes, truncates or inserts holds other rows than the source, and a reload would lose
 * that difference. A materialized view has no other way to change. */
Rewriting table_plan_rewriting(const TablePlan *plan, const char *tag)
{
    const Subset *subset = plan->subset;
    const Operation loaded = subset_load_operation(subset);
    if (!loaded || subset_verdict(subset, loaded, tag) == VERDICT_NONE)
        return REWRITE_UNWANTED;
    if (plan->source->kind == 'm' ||
        (loaded == OPERATION_INSERT && subset_verdict(subset, OPERATION_DELETE, "") != VERDICT_NONE &&
         subset_verdict(subset, OPERATION_TRUNCATE, "") != VERDICT_NONE))
        return REWRITE_RELOADS;
    const Verdict updates = subset_verdict(subset, OPERATION_UPDATE, tag);
    if (updates == VERDICT_NONE)
        return REWRITE_UNWANTED;
    return updates == VERDICT_ALL && plan->target->has_replica_key ? REWRITE_UPDATES : REWRITE_CANNOT;
}

static Operation operation_of(const TablePlan *plan, EntryKind kind)
{
    if (kind == ENTRY_RELOAD)
        return subset_load_operation(plan->subset);
    return kind == ENTRY_INSERT ? OPERATION_INSERT : kind == ENTRY_UPDATE ? OPERATION_UPDATE : OPERATION_DELETE;
}

bool row_pass(TablePlan *plan, const Entry *entry, RowRoom *room, const Entry **result, Error *error)
{
    const Judgement judgement = {
        .plan = plan, .entry = entry, .operation = operation_of(plan, entry->kind), .tag = entry->transaction->tag};
    const Verdict verdict = subset_verdict(plan->subset, judgement.operation, judgement.tag);
    *result = NULL;
    if (verdict == VERDICT_NONE)
        return true;
    if (!plan->is_cleared && !table_plan_clear(plan, error))
        return false;
    if (verdict == VERDICT_ALL && plan->target == plan->source) {
        *result = entry;
        return true;
    }

    bool passes = true;
    room->entry = *entry;
    if (verdict == VERDICT_SOME &&
        !(subset_bind(plan->subset, &plan->arena, error) && judge(&judgement, room, &passes, error)))
        return false;
    if (passes && plan->target != plan->source && !reshape_entry(plan, room, error))
        return false;
    *result = passes ? &room->entry : NULL;
    return true;
}
