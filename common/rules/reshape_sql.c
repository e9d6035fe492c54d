/* Renaming inside SQL that PostgreSQL printed with an empty search_path: keywords are in capitals, every user object is
 * qualified, and so a lone name that is not called or cast to is a column. Function bodies are left alone. */
#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/pg/token.h"
#include "common/rules/reshape.h"

#include <ctype.h>

typedef struct {
    Renamer renamer;
    Buffer out;
    Token previous;         /* the last token that was not blank */
    Token referenced_names; /* of a foreign key's table, whose columns follow it */
    Table referenced;
    bool complete;
} Rewriter;

static TableName reshape_name(const Renamer *renamer, TableName name)
{
    const json_t *owner = json_object_get(json_object_get(renamer->sequence_owners, name.schema), name.name);
    if (!owner)
        return rule_set_target_name(renamer->rules, renamer->database, name);
    return rule_set_target_sequence(renamer->rules, renamer->database, name,
                                    &(TableName){name.schema, json_string_value(owner)});
}

static const char *target_column(Rewriter *rewriter, const Table *table, const char *column)
{
    const char *target = rule_set_column_name(rewriter->renamer.rules, rewriter->renamer.database, table, column);
    rewriter->complete &= target != NULL;
    return target ? target : column;
}

/* A type follows "::", a column's name, or another word of the same type, as in "time zone". */
static bool expects_type(const Token *previous)
{
    return token_is(previous, ":") ||
           (previous->kind == TOKEN_NAME && !isupper((unsigned char)previous->start[0]) && previous->part_count == 1);
}

static void rename_single(Rewriter *rewriter, const Token *token, const char **parts)
{
    const Renamer *renamer = &rewriter->renamer;
    const bool is_call = token->start[token->size] == '(';
    const bool is_keyword = isupper((unsigned char)token->start[0]);
    if (token_is(&rewriter->previous, "SCHEMA") && !is_keyword)
        parts[0] = rule_set_target_schema(renamer->rules, renamer->database, parts[0]);
    else if (renamer->table && !is_call && !is_keyword && !expects_type(&rewriter->previous))
        parts[0] = target_column(rewriter, renamer->table, parts[0]);
}

/* orders.total in a view or policy, new.total in a trigger's condition. */
static bool rename_row_column(Rewriter *rewriter, const char **parts)
{
    const Table *table = rewriter->renamer.table;
    const bool is_own = table && text_equal(parts[0], table->name) && !text_equal(parts[0], table->schema);
    if (!is_own && !(table && (text_equal(parts[0], "new") || text_equal(parts[0], "old"))))
        return false;
    if (is_own)
        parts[0] = reshape_name(&rewriter->renamer, (TableName){table->schema, table->name}).name;
    parts[1] = target_column(rewriter, table, parts[1]);
    return true;
}

static void rename_qualified(Rewriter *rewriter, const Token *token, const char **parts)
{
    if (token->part_count == 2 && rename_row_column(rewriter, parts))
        return;
    if (token->part_count == 3)
        parts[2] = target_column(rewriter, &(Table){.schema = parts[0], .name = parts[1]}, parts[2]);
    const TableName target = reshape_name(&rewriter->renamer, (TableName){parts[0], parts[1]});
    parts[0] = target.schema;
    parts[1] = target.name;
    if (token_is(&rewriter->previous, "REFERENCES")) {
        rewriter->referenced_names = *token;
        rewriter->referenced =
            (Table){.schema = rewriter->referenced_names.parts[0], .name = rewriter->referenced_names.parts[1]};
        rewriter->renamer.table = &rewriter->referenced;
    }
}

static void add_name(Rewriter *rewriter, const Token *token)
{
    const char *parts[TOKEN_MAX_PARTS] = {token->parts[0], token->parts[1], token->parts[2]};
    if (token->part_count == 1)
        rename_single(rewriter, token, parts);
    else
        rename_qualified(rewriter, token, parts);

    bool changed = false;
    for (size_t index = 0; index < TOKEN_MAX_PARTS; index++)
        changed |= !text_equal(parts[index], token->parts[index]);
    if (!changed)
        buffer_add(&rewriter->out, token->start, token->size);
    for (size_t index = 0; changed && index < token->part_count && index < TOKEN_MAX_PARTS; index++) {
        buffer_add_text(&rewriter->out, index ? "." : "");
        sql_add_name(&rewriter->out, parts[index]);
    }
}

/* nextval('sales.order_number'::regclass) names an object inside a string. */
static void add_name_literal(Rewriter *rewriter, const Token *token)
{
    Buffer name = {0};
    for (size_t at = 1; at + 1 < token->size; at += token->start[at] == '\'' ? 2 : 1)
        buffer_add_char(&name, token->start[at]);
    Renamer plain = rewriter->renamer;
    plain.table = NULL;
    sql_format(&rewriter->out, "%L", reshape_statement(&plain, buffer_text(&name), &(bool){true}));
    buffer_free(&name);
}

const char *reshape_statement(const Renamer *renamer, const char *sql, bool *complete)
{
    *complete = true;
    if (!rule_set_has_transforms(renamer->rules))
        return sql;
    Rewriter rewriter = {.renamer = *renamer, .complete = true};
    for (Token token; token_next(&sql, &token);) {
        if (token.kind == TOKEN_NAME)
            add_name(&rewriter, &token);
        else if (token.kind == TOKEN_STRING && token.start[0] == '\'' && text_starts_with(sql, "::regclass"))
            add_name_literal(&rewriter, &token);
        else
            buffer_add(&rewriter.out, token.start, token.size);
        if (token.kind != TOKEN_BLANK)
            rewriter.previous = token;
    }
    const char *result = arena_string(renamer->arena, buffer_text(&rewriter.out));
    buffer_free(&rewriter.out);
    *complete = rewriter.complete;
    return result;
}

const char *reshape_sql(const Renamer *renamer, const char *sql)
{
    bool complete;
    const char *result = reshape_statement(renamer, arena_string(renamer->arena, sql), &complete);
    return complete ? result : NULL;
}
