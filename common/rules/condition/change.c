/* DDL that rewrites no row can still change which rows a condition is true of. */
#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/rules/condition/node.h"

static ScalarKind meaning_of(const Column *column, const Operand *operand)
{
    const ScalarKind kind = scalar_kind_of(column);
    if (kind == SCALAR_VARYING || (operand->as_text && kind != SCALAR_PADDED))
        return SCALAR_TEXT;
    return kind;
}

static bool is_stored_as_text(ScalarKind kind)
{
    return kind == SCALAR_TEXT || kind == SCALAR_PADDED || kind == SCALAR_CASELESS;
}

static bool is_timestamp(ScalarKind kind)
{
    return kind == SCALAR_TIMESTAMP || kind == SCALAR_TIMESTAMPTZ;
}

/* Any other change of type rewrites the table, and every row is then judged again. */
static bool is_retyped_in_place(ScalarKind was, ScalarKind is)
{
    return was != is && ((is_stored_as_text(was) && is_stored_as_text(is)) || (is_timestamp(was) && is_timestamp(is)));
}

static bool is_domain(const Column *column)
{
    return column->type_oid != column_base_type(column);
}

/* Only a collation that a user made can call different bytes equal. */
static bool is_recollated(const Condition *node, const Operand *operand, const Column *before, const Column *after)
{
    const ScalarKind kind = meaning_of(after, operand);
    const bool goes_by_locale =
        node->kind == NODE_LIKE ? node->caseless || kind == SCALAR_CASELESS : node_needs_order(node);
    if (!scalar_is_text(kind) || operand->is_collated_c)
        return false;
    if (before->collation_oid != after->collation_oid)
        return goes_by_locale || after->collation_oid >= FIRST_USER_OID;
    return goes_by_locale && before->type_oid != after->type_oid && (is_domain(before) || is_domain(after));
}

static bool names_label(const Condition *node, const json_t *labels)
{
    for (size_t i = 0; i < node->operand_count; i++)
        for (size_t j = 0; node->operands[i].form == OPERAND_STRING && j < json_array_size(labels); j++)
            if (text_equal(node->operands[i].text, json_string_value(json_array_get(labels, j))))
                return true;
    return false;
}

/* A renamed label keeps its place in the enum, so it matters only to a test that names it or reads its text. */
static bool is_reprinted(const Condition *node, const Operand *operand, const json_t *column)
{
    const json_t *labels = json_object_get(column, "reprinted");
    if (!labels)
        return false;
    if (json_array_size(labels) == 0 || node->kind == NODE_LIKE || names_label(node, labels))
        return true;
    bool has_other_column = false;
    for (const Operand *other = node->operands; other < node->operands + node->operand_count; other++)
        has_other_column |= other != operand && other->form == OPERAND_COLUMN;
    return operand->as_text && (has_other_column || node_needs_order(node));
}

static bool is_changed(const Condition *node, const Operand *operand, const Table *earlier, const Table *later)
{
    const int was = operand->form == OPERAND_COLUMN ? table_column_index(earlier, operand->text) : -1;
    if (was < 0)
        return false;
    const int is = table_column_index(later, operand->text);
    const Column *before = &earlier->columns[was];
    if (is < 0 || later->columns[is].number != before->number)
        return true;
    const Column *after = &later->columns[is];
    json_t *columns = encoded_decode(encoded_member(later->encoded, "columns"));
    const bool changed =
        node->kind != NODE_IS_NULL && (is_retyped_in_place(meaning_of(before, operand), meaning_of(after, operand)) ||
                                       is_recollated(node, operand, before, after) ||
                                       is_reprinted(node, operand, json_array_get(columns, (size_t)is)));
    json_decref(columns);
    return changed;
}

bool condition_changes_meaning(const Condition *condition, const Table *before, const Table *after)
{
    for (size_t i = 0; i < condition->operand_count; i++)
        if (is_changed(condition, &condition->operands[i], before, after))
            return true;
    for (const Condition *child = condition->child; child; child = child->next)
        if (condition_changes_meaning(child, before, after))
            return true;
    return false;
}
