/* [database.]schema.table, with `*` and `?` outside double quotes. Patterns live in their scanner's arena. */
#pragma once

#include "common/queue/table.h"
#include "common/rules/scanner.h"
#include "common/rules/tracked.h"

/* `*` is any run of characters, `?` is one, and a backslash takes the next character as itself. */
typedef const char *Glob;

typedef struct {
    Glob database; /* "*" if it was not given */
    Glob schema;
    Glob table;
    const char *text;        /* as typed */
    const Tracked *followed; /* if set, it also matches the tables that have had its name */
} Pattern;

MUST_CHECK bool pattern_parse(Scanner *scanner, Pattern *pattern, Error *error);
/* The whole of an option's value, as in --table PATTERN. place is for the message: "--table". */
MUST_CHECK bool pattern_parse_text(const char *text, const char *place, Arena *arena, Pattern *pattern, Error *error);
/* Between least and most globs joined by dots. With fewer than most, the first ones are "*". form names what is
 * expected: "schema.table". */
MUST_CHECK bool globs_parse(Scanner *scanner, const char *form, size_t least, size_t most, Glob *globs, Error *error);

/* A character is a byte unless the text is UTF-8. */
bool glob_matches(Glob glob, const char *text, size_t size, bool utf8);
bool glob_matches_name(Glob glob, const char *name);
/* Appends a character that is to match only itself. */
void glob_add_plain(Buffer *glob, char character);
/* The one name that a glob matches, or NULL if it has a wildcard. */
const char *glob_exact_name(Glob glob, Arena *arena);

/* In all of these a NULL database matches any. */
bool pattern_matches_database(const Pattern *pattern, const char *database);
bool pattern_matches_name(const Pattern *pattern, const char *database, const char *schema, const char *name);
/* By the table's own name or a parent's, or by one that either had while the pattern followed it. */
bool pattern_matches(const Pattern *pattern, const char *database, const Table *table);
/* Makes it follow its table through renames, if it names just one. It borrows the list. */
void pattern_follow(Pattern *pattern, const Tracked *tracked);
/* Whether it follows the table of that name. */
bool pattern_follows(const Pattern *pattern, const char *database, TableName name);
/* As pattern_matches(), for a table that came out of a filter, by the names that it had before any transformation. */
bool pattern_matches_source(const Pattern *pattern, const char *database, const Table *table);
/* A logical message has no schema: its prefix stands for the table. */
bool pattern_matches_message(const Pattern *pattern, const char *database, const char *prefix);
