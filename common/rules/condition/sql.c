/* Every cast and collation is spelled out, so that the server decides exactly as evaluate.c does. */
#include "common/pg/sql.h"
#include "common/rules/condition/node.h"

static void add_plain_operand(const Operand *operand, const char *const *columns, Buffer *sql)
{
    if (operand->form == OPERAND_COLUMN)
        buffer_add_text(sql, columns[operand->column]);
    else if (operand->form == OPERAND_NULL)
        buffer_add_text(sql, "NULL");
    else
        sql_add_literal(sql, operand->text, strlen(operand->text));
}

static void add_operand(const Condition *node, const Operand *operand, const char *const *columns, Buffer *sql)
{
    /* By place among the labels, since the operators of a domain over an enum are not found. */
    if (node->labels) {
        buffer_add_text(sql, "array_position(ARRAY[");
        for (size_t i = 0; i < json_array_size(node->labels); i++)
            sql_format(sql, i > 0 ? ", %L" : "%L", tree_text(json_array_get(node->labels, i), "label"));
        buffer_add_text(sql, "]::text[], ");
        add_plain_operand(operand, columns, sql);
        buffer_add_text(sql, "::text)");
        return;
    }
    const bool caseless = node->compared_as == SCALAR_CASELESS;
    buffer_add_text(sql, caseless ? "(lower(" : "(");
    add_plain_operand(operand, columns, sql);
    buffer_format(sql, "%s::%s%s%s)", operand->kind == SCALAR_PADDED ? "::bpchar" : "", scalar_sql_type(operand->kind),
                  caseless ? " COLLATE \"default\")" : "", scalar_is_text(operand->kind) ? " COLLATE \"C\"" : "");
}

static void add_comparison(const Condition *node, const char *const *columns, Buffer *sql)
{
    static const char *const SIGNS[] = {[ORDER_LESS] = "<",
                                        [ORDER_EQUAL] = "=",
                                        [ORDER_GREATER] = ">",
                                        [ORDER_LESS | ORDER_EQUAL] = "<=",
                                        [ORDER_GREATER | ORDER_EQUAL] = ">=",
                                        [ORDER_LESS | ORDER_GREATER] = "<>"};
    add_operand(node, &node->operands[0], columns, sql);
    buffer_format(sql, " %s (", node->operand_count > 2 ? "IN" : SIGNS[node->orders]);
    for (size_t i = 1; i < node->operand_count; i++) {
        buffer_add_text(sql, i > 1 ? ", " : "");
        add_operand(node, &node->operands[i], columns, sql);
    }
    buffer_add_char(sql, ')');
}

static void add_like(const Condition *node, const char *const *columns, Buffer *sql)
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
    sql_format(sql, "%s%s%s %s %L", columns[node->operands->column],
               operand_sql_kind(node->operands) == SCALAR_PADDED ? "" : "::text",
               node->caseless && !node->is_collated_c ? "" : " COLLATE \"C\"", node->caseless ? "ILIKE" : "LIKE",
               buffer_text(&pattern));
    buffer_free(&pattern);
}

void condition_add_sql(const Condition *bound, const char *const *columns, Buffer *sql)
{
    buffer_add_text(sql, bound->kind == NODE_NOT ? "(NOT " : "(");
    for (const Condition *child = bound->child; child; child = child->next) {
        condition_add_sql(child, columns, sql);
        if (child->next)
            buffer_add_text(sql, bound->kind == NODE_AND ? " AND " : " OR ");
    }
    if (bound->kind == NODE_COMPARE) {
        add_comparison(bound, columns, sql);
    } else if (bound->kind == NODE_LIKE) {
        add_like(bound, columns, sql);
    } else if (bound->kind == NODE_IS_NULL) {
        /* IS NULL would also hold for a composite whose fields are all null. */
        buffer_add_text(sql, "num_nulls(");
        add_plain_operand(bound->operands, columns, sql);
        buffer_add_text(sql, ") = 1");
    }
    buffer_add_text(sql, bound->kind == NODE_IS_TRUE ? " IS TRUE)" : ")");
}
