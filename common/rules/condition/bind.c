#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/rules/condition/binder.h"

#define AS_TEXT_HINT "Write ::text after the column to compare what PostgreSQL prints for it."

const char *binder_describe(const Binder *binder, const Operand *operand)
{
    if (operand->form == OPERAND_COLUMN)
        return arena_format(binder->arena, "column \"%s\" of type %s", operand->text,
                            binder_column(binder, operand)->type);
    if (operand->form == OPERAND_NULL)
        return "null";
    return arena_format(binder->arena, "%s %s", scalar_sql_type(operand->kind), operand->text);
}

bool binder_refuse_unknown(const Binder *binder, const Operand *operand)
{
    return error_set(binder->error, ERROR_CONFIG,
                     "Start `placer run` in the home that mines the source, which records that for every consumer. If "
                     "the table has since been dropped or altered, write collate \"C\" after the column.",
                     "an earlier release queued this change, and did not record how the source compares %s",
                     binder_describe(binder, operand));
}

static bool refuse_unknown_column(const Binder *binder, const char *name)
{
    const Table *table = binder->table;
    error_set(binder->error, ERROR_CONFIG, "Text goes in single quotes, and a name with capitals in double quotes.",
              "there is no column \"%s\"", name);
    for (size_t i = 0; i < table->column_count; i++)
        if (text_distance(name, table->columns[i].name) <= 2)
            return error_hint(binder->error, "Did you mean \"%s\"?", table->columns[i].name);
    return false;
}

static bool bind_column(const Binder *binder, Operand *operand)
{
    const int index = table_column_index(binder->table, operand->text);
    if (index < 0)
        return refuse_unknown_column(binder, operand->text);
    const Column *column = &binder->table->columns[index];
    if (column->generated == 'v')
        return error_set(binder->error, ERROR_CONFIG, "Write the condition on the columns that it is made from.",
                         "column \"%s\" is virtual, so the log does not hold it", column->name);
    operand->column = (size_t)index;
    operand->kind = scalar_kind_of(column);
    binder->used[index] = true;
    if (!operand->as_text)
        return true;
    if (operand->kind != SCALAR_PADDED)
        operand->kind = SCALAR_TEXT;
    return column_casts_to_text(column) ||
           error_set(binder->error, ERROR_CONFIG, "Leave the cast out.", "a condition cannot cast %s to text",
                     binder_describe(binder, operand));
}

/* The operand whose type the constants take: the first column, else the first with a type of its own. */
static const Operand *leading_operand(const Condition *node)
{
    const Operand *lead = NULL;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Operand *operand = &node->operands[i];
        if (operand->form == OPERAND_COLUMN)
            return operand;
        if (!lead && (operand->kind != SCALAR_NONE || operand->form == OPERAND_NUMBER))
            lead = operand;
    }
    return lead;
}

/* In SQL a bare number beside a real makes both double precision. The constants of an IN list, though, first take the
 * widest type among them and its subject. */
static void choose_constant_kinds(Condition *node)
{
    const bool is_list = node->operand_count > 2;
    ScalarKind common = node->compared_as;
    for (size_t i = 0; is_list && !scalar_is_text(common) && i < node->operand_count; i++)
        if (scalar_kinds_compare(common, node->operands[i].kind) && node->operands[i].kind > common)
            common = node->operands[i].kind;
    for (size_t i = 0; i < node->operand_count; i++) {
        Operand *operand = &node->operands[i];
        if (operand->form == OPERAND_NUMBER)
            operand->kind = SCALAR_DECIMAL;
        else if (operand->kind == SCALAR_NONE && operand->form != OPERAND_COLUMN)
            operand->kind = common;
        if (is_list && i > 0 && operand->kind == SCALAR_DECIMAL && common == SCALAR_REAL)
            operand->kind = SCALAR_REAL;
    }
}

static bool is_plain_text(ScalarKind kind)
{
    return kind == SCALAR_TEXT || kind == SCALAR_VARYING;
}

static bool check_comparable(const Binder *binder, const Condition *node, const Operand *lead, const Operand *operand)
{
    const ScalarKind kind = operand_sql_kind(operand);
    const char *subject = binder_describe(binder, lead);
    const char *other = binder_describe(binder, operand);
    if (kind == SCALAR_NONE)
        return error_set(binder->error, ERROR_CONFIG,
                         operand->form == OPERAND_COLUMN && column_casts_to_text(binder_column(binder, operand))
                             ? AS_TEXT_HINT
                             : "Such a column can only be tested with \"is null\".",
                         "a condition cannot compare %s", other);
    if (operand->is_collated_c && (!scalar_is_text(kind) || kind == SCALAR_LABEL))
        return error_set(binder->error, ERROR_CONFIG, "Leave it out.", "%s cannot have a collation", other);
    const bool mixes_texts = node->operand_count > 2 && scalar_is_text(kind) && kind != node->compared_as &&
                             !(is_plain_text(kind) && is_plain_text(node->compared_as));
    const bool mixes_labels = (kind == SCALAR_LABEL) != (node->compared_as == SCALAR_LABEL);
    if (mixes_labels && scalar_is_text(kind) && scalar_is_text(node->compared_as))
        return error_set(binder->error, ERROR_CONFIG, AS_TEXT_HINT, "cannot compare %s with %s", subject, other);
    if (!scalar_kinds_compare(node->compared_as, kind) || mixes_texts)
        return error_set(binder->error, ERROR_CONFIG,
                         "Put a constant in single quotes, with no type, to give it its column's type.",
                         "cannot compare %s with %s", subject, other);
    if ((kind == SCALAR_TIMESTAMPTZ) == (node->compared_as == SCALAR_TIMESTAMPTZ))
        return true;
    return error_set(binder->error, ERROR_CONFIG,
                     "Compare each column with a constant that has no type, and name the zone for one with a time "
                     "zone: '2026-01-05 00:00 Europe/Paris'.",
                     "comparing %s with %s depends on a session's TimeZone", subject, other);
}

static bool check_label(const Binder *binder, const Condition *node, const Operand *lead, const Operand *operand)
{
    const Column *subject = binder_column(binder, lead);
    const Column *column = binder_column(binder, operand);
    if (node_needs_order(node) && (!node->labels || (column && !json_equal(node->labels, column->labels))))
        return error_set(binder->error, ERROR_CONFIG, "Use =, <> or in.", "a condition cannot order %s",
                         binder_describe(binder, column ? operand : lead));
    if (operand->form != OPERAND_STRING)
        return true;
    if (subject->labels && label_rank(subject->labels, &operand->constant) < 0)
        return error_set(binder->error, ERROR_CONFIG,
                         "Write the label as the source has it. To read changes from before it was added, write ::text "
                         "after the column.",
                         "the enum has no label '%s'", operand->text);
    return column_base_type(subject) != CHAR_OID || (strlen(operand->text) <= 1 && text_is_ascii(operand->text)) ||
           error_set(binder->error, ERROR_CONFIG, AS_TEXT_HINT, "'%s' is not one ASCII character", operand->text);
}

static bool bind_constants(const Binder *binder, Condition *node, const Operand *lead)
{
    for (Operand *operand = node->operands; operand < node->operands + node->operand_count; operand++) {
        if (scalar_is_float(node->compared_as) && operand->kind == SCALAR_DECIMAL)
            operand->kind = SCALAR_DOUBLE;
        if (operand->form == OPERAND_STRING && node->compared_as == SCALAR_CASELESS) {
            Buffer lowered = {0};
            folding_add_lower(FOLDING_ASCII, operand->text, strlen(operand->text), &lowered);
            operand->text = arena_string(binder->arena, buffer_text(&lowered));
            buffer_free(&lowered);
        }
        if ((operand->form >= OPERAND_STRING && !bind_constant(binder, operand)) ||
            (node->compared_as == SCALAR_LABEL && !check_label(binder, node, lead, operand)))
            return false;
    }
    return true;
}

static bool bind_comparison(const Binder *binder, Condition *node)
{
    const Operand *lead = leading_operand(node);
    node->compared_as = SCALAR_TEXT;
    if (lead)
        node->compared_as = lead->form == OPERAND_NUMBER ? SCALAR_DECIMAL : operand_sql_kind(lead);
    else
        lead = node->operands;
    choose_constant_kinds(node);
    if (!check_comparable(binder, node, lead, lead))
        return false;
    bool has_float = false;
    for (size_t i = 0; i < node->operand_count; i++) {
        if (!check_comparable(binder, node, lead, &node->operands[i]))
            return false;
        has_float = has_float || scalar_is_float(node->operands[i].kind);
    }

    if (has_float)
        node->compared_as = SCALAR_DOUBLE;
    else if (node->compared_as == SCALAR_LABEL && node_needs_order(node))
        node->labels = binder_column(binder, lead)->labels;
    const bool is_collated = scalar_is_text(node->compared_as) && node->compared_as != SCALAR_LABEL;
    return (!is_collated || bind_text_comparison(binder, node)) && bind_constants(binder, node, lead);
}

/* In SQL a composite IS NULL if all its fields are, and IS NOT NULL only if none is. */
static bool check_null_test(const Binder *binder, const Condition *node)
{
    const Column *column = binder_column(binder, node->operands);
    if (!column || node->ignores_fields || node->operands->kind != SCALAR_NONE || column->extension_type ||
        !column_casts_to_text(column))
        return true;
    const json_t *type = type_entry_of(binder->catalog, column);
    return (type && !tree_bool(type, "composite")) ||
           error_set(binder->error, ERROR_CONFIG,
                     "Write \"is distinct from null\" for \"is not null\", and \"is not distinct from null\" for \"is "
                     "null\". They test the value as a whole.",
                     "in SQL, \"is null\" %s the fields of %s", type ? "tests" : "may test",
                     binder_describe(binder, node->operands));
}

static Condition *bind_node(const Binder *binder, const Condition *parsed)
{
    Condition *node = arena_alloc(binder->arena, sizeof *node);
    *node = *parsed;
    node->next = NULL;
    node->charset = charset_of(binder->catalog);
    Condition **link = &node->child;
    for (const Condition *child = parsed->child; child; child = child->next) {
        *link = bind_node(binder, child);
        if (!*link)
            return NULL;
        link = &(*link)->next;
    }

    node->operands = arena_zeroed(binder->arena, node->operand_count + 1, sizeof *node->operands);
    for (size_t i = 0; i < node->operand_count; i++) {
        node->operands[i] = parsed->operands[i];
        if (node->operands[i].form == OPERAND_COLUMN && !bind_column(binder, &node->operands[i]))
            return NULL;
    }
    const bool bound = node->kind == NODE_COMPARE ? bind_comparison(binder, node)
                       : node->kind == NODE_LIKE  ? bind_like(binder, node)
                                                  : node->kind != NODE_IS_NULL || check_null_test(binder, node);
    return bound ? node : NULL;
}

bool condition_bind(const Condition *condition, const Table *table, const json_t *catalog, Arena *arena, bool *used,
                    const Condition **bound, Error *error)
{
    *bound = bind_node(&(Binder){.table = table, .catalog = catalog, .arena = arena, .used = used, .error = error},
                       condition);
    return *bound != NULL;
}
