#include "common/pg/read_back.h"

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "common/pg/token.h"

#include <ctype.h>

#define LIST_CAST "::text[]"

enum {
    MAX_DEPTH = 200 /* deeper parentheses are copied as they are */
};

/* An open parenthesis or bracket. */
typedef struct {
    const char *start;
    const char *connective; /* " AND " or " OR ", once one has been met directly inside it */
    bool opens_parent;
    bool in_select_list;
    bool before_item;      /* of that list */
    bool in_bare_constant; /* an item such as NULL::integer, with no name so far */
} Group;

static bool follows(const char *sql, const char *at, const char *text)
{
    const size_t size = strlen(text);
    return (size_t)(at - sql) >= size && memcmp(at - size, text, size) == 0;
}

/* A list after IN is an array with a cast. Written out, that would become a cast of each item. */
static bool is_cast_list(const char *sql, const Group *group, const char *rest)
{
    return text_starts_with(group->start, "(ARRAY[") && text_starts_with(rest, LIST_CAST ")") &&
           (follows(sql, group->start, " = ANY (") || follows(sql, group->start, " <> ALL ("));
}

/* BETWEEN leaves an AND inside an AND. The parser would merge the two, but for a cast that it then drops. */
static bool would_be_merged(const Group *group, const char *rest)
{
    return group->opens_parent && group->connective && text_starts_with(rest, group->connective);
}

/* A subquery's constant that has no name is printed with its type, and would then be named after that. */
static void keep_constants_nameless(Buffer *out, Group *group, const Token *token, const char *rest)
{
    const bool is_keyword = token->kind == TOKEN_NAME && isupper((unsigned char)token->start[0]);
    if (group->in_bare_constant && (is_keyword || token_is(token, ",") || token_is(token, ")"))) {
        group->in_bare_constant = false;
        if (!token_is(token, "AS") && !token_is(token, "COLLATE"))
            buffer_add_text(out, " AS \"?column?\" ");
    }
    if (group->before_item && (token->kind == TOKEN_STRING || token_is(token, "NULL")))
        group->in_bare_constant = text_starts_with(rest, "::");
    if (token_is(token, "SELECT"))
        group->in_select_list = true;
    else if (token_is(token, "FROM") || token_is(token, "BY"))
        group->in_select_list = false;
    group->before_item = group->in_select_list && (token_is(token, "SELECT") || token_is(token, ","));
}

const char *sql_for_reading_back(Arena *arena, const char *sql)
{
    Buffer out = {0};
    Group groups[MAX_DEPTH];
    size_t depth = 0;
    const char *rest = sql;
    for (Token token; token_next(&rest, &token);) {
        Group *group = depth > 0 && depth <= MAX_DEPTH ? &groups[depth - 1] : NULL;
        if (group && token.kind != TOKEN_BLANK)
            keep_constants_nameless(&out, group, &token, rest);
        buffer_add(&out, token.start, token.size);
        if (token_is(&token, "(") || token_is(&token, "[")) {
            if (depth < MAX_DEPTH)
                groups[depth] = (Group){.start = token.start, .opens_parent = follows(sql, token.start, "(")};
            depth++;
        } else if ((token_is(&token, ")") || token_is(&token, "]")) && depth > 0) {
            depth--;
            if (group && is_cast_list(sql, group, rest))
                rest += strlen(LIST_CAST);
            else if (group && would_be_merged(group, rest))
                buffer_add_text(&out, "::boolean");
        } else if (group && (token_is(&token, "AND") || token_is(&token, "OR"))) {
            group->connective = token_is(&token, "AND") ? " AND " : " OR ";
        }
    }
    const char *result = arena_string(arena, buffer_text(&out));
    buffer_free(&out);
    return result;
}
