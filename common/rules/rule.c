#include "common/rules/rule.h"

#include "common/rules/condition/condition.h"

#include <ctype.h>

#define RULE_HINT "A rule is: PATTERN [on OP, ...] [tagged TAG] [where CONDITION]."

static const struct {
    const char *word;
    OperationSet operations;
} OPERATION_WORDS[] = {
    {"insert", OPERATION_INSERT},     {"update", OPERATION_UPDATE}, {"delete", OPERATION_DELETE},
    {"truncate", OPERATION_TRUNCATE}, {"dml", OPERATIONS_DML},      {"ddl", OPERATION_DDL},
    {"message", OPERATION_MESSAGE},
};

static OperationSet accept_operation(Scanner *scanner)
{
    for (size_t i = 0; i < LENGTH_OF(OPERATION_WORDS); i++)
        if (scanner_accept(scanner, OPERATION_WORDS[i].word))
            return OPERATION_WORDS[i].operations;
    return 0;
}

bool operations_parse(Scanner *scanner, OperationSet *operations, Error *error)
{
    *operations = OPERATIONS_ALL;
    if (!scanner_accept(scanner, "on"))
        return true;
    *operations = 0;
    do {
        const OperationSet named = accept_operation(scanner);
        if (!named)
            return scanner_expected(scanner, "an operation",
                                    "The operations are insert, update, delete, truncate, dml, ddl and message.",
                                    error);
        *operations |= named;
    } while (scanner_accept(scanner, ","));
    return true;
}

/* A tag is a value, not a name: it keeps its letter case, and may hold punctuation. */
static bool parse_tag(Scanner *scanner, Glob *tag, Error *error)
{
    Buffer glob = {0};
    const char first = scanner_peek(scanner);
    const char *quoted = "";
    if (first == '\'' || first == '"') {
        if (!scanner_quoted(scanner, &quoted, error))
            return false;
        for (; *quoted; quoted++)
            glob_add_plain(&glob, *quoted);
    } else {
        for (; *scanner->next && !isspace((unsigned char)*scanner->next); scanner->next++) {
            if (*scanner->next == '\\')
                buffer_add_char(&glob, '\\');
            buffer_add_char(&glob, *scanner->next);
        }
    }
    *tag = arena_string(scanner->arena, buffer_text(&glob));
    buffer_free(&glob);
    return **tag || scanner_expected(scanner, "a tag", "Write \"tagged *\" for any tag.", error);
}

bool rule_parse(Scanner *scanner, Rule *rule, Error *error)
{
    *rule = (Rule){.location = scanner_location(scanner)};
    if (!pattern_parse(scanner, &rule->pattern, error))
        return false;

    Scanner ahead = *scanner;
    rule->names_operations = scanner_accept(&ahead, "on");
    if (!operations_parse(scanner, &rule->operations, error))
        return false;
    if (scanner_accept(scanner, "tagged") && !parse_tag(scanner, &rule->tag, error))
        return false;

    ahead = *scanner;
    if (!scanner_accept(scanner, "where"))
        return !scanner_peek(scanner) ||
               scanner_expected(scanner, "\"on\", \"tagged\", \"where\" or the end of the line",
                                RULE_HINT " Give each pattern a rule of its own.", error);
    if (!(rule->operations & OPERATIONS_ROW))
        return scanner_error(&ahead, error, "Add insert, update or delete to the operations, or remove the condition.",
                             "a condition applies only to rows");
    rule->condition_text = scanner->next;
    return condition_parse(scanner, &rule->condition, error);
}
