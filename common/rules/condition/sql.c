/* Every cast and collation is spelled out, so that the server decides exactly as evaluate.c does. */
#include "common/pg/sql.h"
#include "common/rules/condition/node.h"

static void add_plain_operand(const Operand *operand, Buffer *sql)
{
    if (operand->form == OPERAND_COLUMN)
        sql_add_name(sql, operand->text);
    else if (operand->form == OPERAND_NULL)
        buffer_add_text(sql, "NULL");
    else if (operand->kind == SCALAR_PADDED)
        sql_add_literal(sql, operand->constant.text, operand->constant.size);
    else
        sql_add_literal(sql, operand->text, strlen(operand->text));
}

/* Server encodings agree with UTF-8 on the order of ASCII and anything else, but not on the order of the rest. */
static bool orders_beyond_ascii(const Condition *node)
{
    for (size_t i = 0; i < node->operand_count; i++)
        if (node->operands[i].form == OPERAND_STRING && text_is_ascii(node->operands[i].text))
            return false;
    return scalar_is_text(node->compared_as) && node_needs_order(node);
}

static void add_operand(const Condition *node, const Operand *operand, bool as_utf8, Buffer *sql)
{
    /* By place among the labels, since the operators of a domain over an enum are not found. */
    if (node->labels) {
        buffer_add_text(sql, "array_position(ARRAY[");
        for (size_t i = 0; i < json_array_size(node->labels); i++)
            sql_format(sql, i > 0 ? ", %L" : "%L", tree_text(json_array_get(node->labels, i), "label"));
        buffer_add_text(sql, "]::text[], ");
        add_plain_operand(operand, sql);
        buffer_add_text(sql, "::text)");
        return;
    }
    buffer_format(sql, "%s%s(", as_utf8 ? "convert_to(" : "", node->compared_as == SCALAR_CASELESS ? "lower" : "");
    add_plain_operand(operand, sql);
    buffer_format(sql, "::%s%s)%s", scalar_sql_type(operand->kind),
                  scalar_is_text(operand->kind) ? " COLLATE \"C\"" : "", as_utf8 ? ", 'UTF8')" : "");
}

static void add_comparison(const Condition *node, Buffer *sql)
{
    static const char *const SIGNS[] = {[ORDER_LESS] = "<",
                                        [ORDER_EQUAL] = "=",
                                        [ORDER_GREATER] = ">",
                                        [ORDER_LESS | ORDER_EQUAL] = "<=",
                                        [ORDER_GREATER | ORDER_EQUAL] = ">=",
                                        [ORDER_LESS | ORDER_GREATER] = "<>"};
    const bool as_utf8 = orders_beyond_ascii(node);
    add_operand(node, &node->operands[0], as_utf8, sql);
    buffer_format(sql, " %s (", node->operand_count > 2 ? "IN" : SIGNS[node->orders]);
    for (size_t i = 1; i < node->operand_count; i++) {
        buffer_add_text(sql, i > 1 ? ", " : "");
        add_operand(node, &node->operands[i], as_utf8, sql);
    }
    buffer_add_char(sql, ')');
}

static void add_like(const Condition *node, Buffer *sql)
{
    Buffer pattern = {0};
    for (const char *at = node->like; *at; at++) {
        if (*at == '*' || *at == '?') {
            buffer_add_char(&pattern, *at == '*' ? '%' : '_');
            continue;
        }
        at += *at == '\\';
        if (*at == '%' || *at == '_' || *at == '\\')
            buffer_add_char(&pattern, '\\');
        buffer_add_char(&pattern, *at);
    }
    sql_format(sql, "%I%s COLLATE \"C\" %s %L", node->operands->text,
               node->operands->kind == SCALAR_PADDED ? "" : "::text", node->caseless ? "ILIKE" : "LIKE",
               buffer_text(&pattern));
    buffer_free(&pattern);
}

void condition_add_sql(const Condition *bound, Buffer *sql)
{
    buffer_add_text(sql, bound->kind == NODE_NOT ? "(NOT " : "(");
    for (const Condition *child = bound->child; child; child = child->next) {
        condition_add_sql(child, sql);
        if (child->next)
            buffer_add_text(sql, bound->kind == NODE_AND ? " AND " : " OR ");
    }
    if (bound->kind == NODE_COMPARE) {
        add_comparison(bound, sql);
    } else if (bound->kind == NODE_LIKE) {
        add_like(bound, sql);
    } else if (bound->kind == NODE_IS_NULL) {
        /* IS NULL would also hold for a composite whose fields are all null. */
        buffer_add_text(sql, "num_nulls(");
        add_plain_operand(bound->operands, sql);
        buffer_add_text(sql, ") = 1");
    }
    buffer_add_text(sql, bound->kind == NODE_IS_TRUE ? " IS TRUE)" : ")");
}
