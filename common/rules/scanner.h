/* Reads the words of one rule-like line. Every call skips leading spaces, and every error is ERROR_CONFIG that gives
 * the place and the column. Keywords ignore letter case. Names follow SQL: lower case unless in double quotes. */
#pragma once

#include "common/base/arena.h"
#include "common/cli/config.h"

typedef struct {
    const char *text;
    const char *next;
    const char *place; /* "placer.conf, line 12" or "--include" */
    int first_column;
    Arena *arena; /* holds the text and everything parsed from it */
} Scanner;

Scanner scanner_over(const char *text, const char *place, Arena *arena);
Scanner scanner_over_setting(const Section *section, const Setting *setting, Arena *arena);

/* The next character that is not a space; NUL at the end. */
char scanner_peek(Scanner *scanner);
/* Takes a keyword ("call") or punctuation ("("), if it is next. */
bool scanner_accept(Scanner *scanner, const char *token);
MUST_CHECK bool scanner_expect(Scanner *scanner, const char *token, Error *error);
/* what is for the message: "a column name". */
MUST_CHECK bool scanner_name(Scanner *scanner, const char *what, const char **name, Error *error);
/* Text between two of the next character, which stands for itself when doubled. */
MUST_CHECK bool scanner_quoted(Scanner *scanner, const char **text, Error *error);
/* A decimal number with optional sign, fraction and exponent, as typed; NULL if none is next. */
const char *scanner_number(Scanner *scanner);
MUST_CHECK bool scanner_end(Scanner *scanner, Error *error);
bool scanner_is_name_character(char character);

/* "PLACE, column N" for what comes next. */
const char *scanner_location(Scanner *scanner);
/* These return false. The first says "expected WHAT, found …". hint may be NULL. */
bool scanner_expected(Scanner *scanner, const char *what, const char *hint, Error *error);
bool scanner_error(Scanner *scanner, Error *error, const char *hint, const char *format, ...) PRINTF_LIKE(4, 5);
