#include "common/pg/token.h"

#include <ctype.h>
#include <string.h>

static bool starts_word(char character)
{
    return isalpha((unsigned char)character) || character == '_' || (unsigned char)character >= 0x80;
}

static bool continues_word(char character)
{
    return starts_word(character) || isdigit((unsigned char)character);
}

static const char *read_part(const char *next, char *part)
{
    const bool quoted = *next == '"';
    size_t size = 0;
    for (next += quoted; *next; next++) {
        if (quoted && *next == '"' && *++next != '"')
            break;
        if (!quoted && !continues_word(*next) && *next != '$')
            break;
        if (size + 1 < TOKEN_PART_SIZE)
            part[size++] = *next;
    }
    part[size] = '\0';
    return next;
}

static const char *read_name(const char *next, Token *token)
{
    for (;; next++) {
        next = read_part(next, token->parts[token->part_count++]);
        if (token->part_count == TOKEN_MAX_PARTS || next[0] != '.' || !(next[1] == '"' || starts_word(next[1])))
            return next;
    }
}

static const char *skip_string(const char *next, bool has_escapes)
{
    for (next++; *next; next++) {
        if (has_escapes && next[0] == '\\' && next[1])
            next++;
        else if (*next == '\'' && *++next != '\'')
            break;
    }
    return next;
}

/* NULL if the dollar sign opens no string, as in $1. */
static const char *skip_dollar_string(const char *start)
{
    const char *next = start + 1;
    if (starts_word(*next))
        while (continues_word(*next))
            next++;
    if (*next++ != '$')
        return NULL;
    const size_t tag_size = (size_t)(next - start);
    const char *closing = memmem(next, strlen(next), start, tag_size);
    return closing ? closing + tag_size : next + strlen(next);
}

static const char *read_token(const char *next, Token *token)
{
    token->kind = TOKEN_STRING;
    if (*next == '\'')
        return skip_string(next, false);
    if (next[0] == 'E' && next[1] == '\'')
        return skip_string(next + 1, true);
    const char *end = *next == '$' ? skip_dollar_string(next) : NULL;
    if (end)
        return end;
    token->kind = TOKEN_NAME;
    if (*next == '"' || starts_word(*next))
        return read_name(next, token);
    token->kind = TOKEN_BLANK;
    if (next[0] == '-' && next[1] == '-')
        return next + strcspn(next, "\n");
    if (!isspace((unsigned char)*next))
        token->kind = TOKEN_OTHER;
    return next + 1;
}

bool token_next(const char **sql, Token *token)
{
    if (!**sql)
        return false;
    token->start = *sql;
    token->part_count = 0;
    for (size_t index = 0; index < TOKEN_MAX_PARTS; index++)
        token->parts[index][0] = '\0';
    *sql = read_token(*sql, token);
    token->size = (size_t)(*sql - token->start);
    return true;
}

bool token_is(const Token *token, const char *text)
{
    return token->size == strlen(text) && memcmp(token->start, text, token->size) == 0;
}
