/* Splits SQL that PostgreSQL or placer wrote, just far enough to find its names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    TOKEN_MAX_PARTS = 3,
    TOKEN_PART_SIZE = 256, /* 63 characters of any encoding, as UTF-8 */
};

typedef enum {
    TOKEN_BLANK, /* spaces or a comment */
    TOKEN_NAME,  /* a keyword, or a name with its qualifiers */
    TOKEN_STRING,
    TOKEN_OTHER,
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *start;
    size_t size;
    char parts[TOKEN_MAX_PARTS][TOKEN_PART_SIZE]; /* of a name, without quotes; the unused ones are "" */
    size_t part_count;
} Token;

/* Reads one token and moves *sql past it. False at the end. */
bool token_next(const char **sql, Token *token);
/* Whether it is spelt exactly so. */
bool token_is(const Token *token, const char *text);
