#include "common/base/text.h"
#include "common/rules/condition/datetime.h"
#include "common/rules/condition/node.h"

#include <ctype.h>

#define CASELESS_HINT "Letter case outside ASCII depends on the server's locale. Compare another column instead."

typedef struct {
    const Table *table;
    Arena *arena;
    bool *used;
    Error *error;
} Binder;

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
    return true;
}

static const char *describe(const Binder *binder, const Operand *operand)
{
    if (operand->form == OPERAND_COLUMN)
        return arena_format(binder->arena, "column \"%s\" of type %s", operand->text,
                            binder->table->columns[operand->column].type);
    return arena_format(binder->arena, "%s %s", scalar_sql_type(operand->kind), operand->text);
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

/* In SQL a bare number beside a real makes both double precision, except in an IN list. */
static void choose_constant_kind(const Condition *node, Operand *operand)
{
    if (operand->form == OPERAND_NUMBER)
        operand->kind = node->compared_as == SCALAR_REAL && node->operand_count > 2 ? SCALAR_REAL : SCALAR_DECIMAL;
    else if (operand->kind == SCALAR_NONE && operand->form != OPERAND_COLUMN)
        operand->kind = node->compared_as;
}

static bool read_constant(const Binder *binder, const Condition *node, Operand *operand)
{
    if (operand->kind == SCALAR_TIMESTAMPTZ)
        operand->text = datetime_resolve_zone(operand->text, binder->arena);
    if (node->compared_as == SCALAR_CASELESS && !text_is_ascii(operand->text))
        return error_set(binder->error, ERROR_CONFIG, CASELESS_HINT, "cannot compare citext with '%s'", operand->text);
    if (scalar_read(operand->kind, operand->text, strlen(operand->text), &operand->constant))
        return !node->labels || label_rank(node->labels, &operand->constant) >= 0 ||
               error_set(binder->error, ERROR_CONFIG, NULL, "the enum has no label '%s'", operand->text);
    return error_set(binder->error, ERROR_CONFIG,
                     operand->kind >= SCALAR_DATE
                         ? "Write dates and times in ISO form, as in '2026-01-05 14:05:00+01', "
                           "and intervals as in '1 day 2 hours'."
                         : NULL,
                     "'%s' is not a valid %s", operand->text, scalar_sql_type(operand->kind));
}

static bool check_comparable(const Binder *binder, const Condition *node, const Operand *lead, const Operand *operand)
{
    if (operand->kind == SCALAR_NONE)
        return error_set(binder->error, ERROR_CONFIG, "Such a column can only be tested with \"is null\".",
                         "a condition cannot compare %s", describe(binder, operand));
    if (!scalar_kinds_compare(node->compared_as, operand->kind))
        return error_set(binder->error, ERROR_CONFIG, "Put a constant in single quotes to give it its column's type.",
                         "cannot compare %s with %s", describe(binder, lead), describe(binder, operand));
    const bool is_ordered_enum =
        node->labels &&
        (operand->form != OPERAND_COLUMN || json_equal(node->labels, binder->table->columns[operand->column].labels));
    if ((operand->kind == SCALAR_LABEL || node->labels) && node_needs_order(node) && !is_ordered_enum)
        return error_set(binder->error, ERROR_CONFIG, "Use =, <> or in.", "a condition cannot order %s",
                         describe(binder, operand));
    return true;
}

static bool bind_comparison(const Binder *binder, Condition *node)
{
    const Operand *lead = leading_operand(node);
    node->compared_as = SCALAR_TEXT;
    if (lead)
        node->compared_as = lead->form == OPERAND_NUMBER ? SCALAR_DECIMAL : lead->kind;
    else
        lead = node->operands;
    if (lead->form == OPERAND_COLUMN && node_needs_order(node))
        node->labels = binder->table->columns[lead->column].labels;

    bool has_float = false;
    for (size_t i = 0; i < node->operand_count; i++) {
        choose_constant_kind(node, &node->operands[i]);
        has_float = has_float || scalar_is_float(node->operands[i].kind);
    }
    if (!check_comparable(binder, node, lead, lead))
        return false;
    for (size_t i = 0; i < node->operand_count; i++) {
        Operand *operand = &node->operands[i];
        if (!check_comparable(binder, node, lead, operand))
            return false;
        if (has_float && operand->kind == SCALAR_DECIMAL)
            operand->kind = SCALAR_DOUBLE;
        if (operand->form >= OPERAND_STRING && !read_constant(binder, node, operand))
            return false;
    }
    if (has_float)
        node->compared_as = SCALAR_DOUBLE;
    return true;
}

static bool bind_like(const Binder *binder, Condition *node)
{
    const Operand *operand = node->operands;
    if (operand->form != OPERAND_COLUMN || !scalar_is_text(operand->kind))
        return error_set(binder->error, ERROR_CONFIG, NULL, "\"like\" needs a column of a text type");
    node->caseless = node->caseless || operand->kind == SCALAR_CASELESS;
    if (!node->caseless)
        return true;
    if (!text_is_ascii(node->like))
        return error_set(binder->error, ERROR_CONFIG, CASELESS_HINT,
                         "a pattern that ignores letter case must be ASCII");
    char *lowered = arena_string(binder->arena, node->like);
    for (char *at = lowered; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    node->like = lowered;
    return true;
}

static Condition *bind_node(const Binder *binder, const Condition *parsed)
{
    Condition *node = arena_alloc(binder->arena, sizeof *node);
    *node = *parsed;
    node->next = NULL;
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
    if (node->kind == NODE_COMPARE && !bind_comparison(binder, node))
        return NULL;
    return node->kind != NODE_LIKE || bind_like(binder, node) ? node : NULL;
}

bool condition_bind(const Condition *condition, const Table *table, Arena *arena, bool *used, const Condition **bound,
                    Error *error)
{
    *bound = bind_node(&(Binder){.table = table, .arena = arena, .used = used, .error = error}, condition);
    return *bound != NULL;
}
