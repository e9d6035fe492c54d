#include "common/pg/message.h"

#include "common/base/error.h"
#include "common/base/text.h"

typedef bool Match(const char *text, const char *part);

static bool matches_any(const char *text, Match *match, const char *const *parts)
{
    while (*parts && !match(text, *parts))
        parts++;
    return *parts != NULL;
}

#define STARTS_WITH_ANY(text, ...) matches_any(text, text_starts_with, (const char *const[]){__VA_ARGS__, NULL})
#define ENDS_WITH_ANY(text, ...) matches_any(text, text_ends_with, (const char *const[]){__VA_ARGS__, NULL})

static const char *field(const PGresult *result, int code)
{
    const char *text = PQresultErrorField(result, code);
    return text ? text : "";
}

/* A procedural language lets its function choose both the words and the SQLSTATE. */
static bool is_raised_by_function(const PGresult *result)
{
    const char *file = field(result, PG_DIAG_SOURCE_FILE);
    return text_starts_with(file, "pl") && !text_starts_with(file, "pla"); /* planner.c, plancache.c and the like */
}

/* The server's code for DDL, settings and backups reads no rows. */
static bool is_about_command(const PGresult *result)
{
    const char *file = field(result, PG_DIAG_SOURCE_FILE);
    return !*field(result, PG_DIAG_CONTEXT) &&
           (STARTS_WITH_ANY(file, "parse_", "guc", "xlog") ||
            ENDS_WITH_ANY(file, "cmds.c", "analyze.c", "define.c", "reloptions.c", "sequence.c", "extension.c",
                          "policy.c", "variable.c", "snapmgr.c", "genfile.c", "walsender.c"));
}

bool pg_message_may_quote_value(const PGresult *result)
{
    const char *state = field(result, PG_DIAG_SQLSTATE);
    if (!*state || is_about_command(result))
        return false;
    if (is_raised_by_function(result))
        return true;
    /* A syntax error quotes the text, be that a tsquery or a statement that a function has put together. */
    if (text_equal(state, "42601"))
        return *field(result, PG_DIAG_CONTEXT) || !*field(result, PG_DIAG_STATEMENT_POSITION);
    /* An unknown name that is met in no statement is a value, of a type such as regclass. */
    if (STARTS_WITH_ANY(state, "42", "3F") && !text_equal(state, "42501"))
        return *field(result, PG_DIAG_CONTEXT) && !*field(result, PG_DIAG_INTERNAL_POSITION);
    return !STARTS_WITH_ANY(state, "08", "0A", "0L", "21", "23", "25", "26", "27", "28", "2B", "2D", "34", "3B", "3D",
                            "40", "42", "44", "53", "54", "55", "57", "58", "72", "F0", "XX001", "XX002");
}

/* The commonest messages name a type before or after the value. */
static bool add_words_around_value(Buffer *out, const char *message)
{
    static const char OUT_OF_RANGE[] = "\" is out of range for type ";
    if (STARTS_WITH_ANY(message, "invalid input syntax for type ", "invalid input value for enum ",
                        "value too long for type ")) {
        buffer_add(out, message, strcspn(message, ":\n"));
        return true;
    }
    const char *last_quote = strrchr(message, '"');
    if (!last_quote || !STARTS_WITH_ANY(message, "value \"", "\"") || !text_starts_with(last_quote, OUT_OF_RANGE))
        return false;
    buffer_format(out, "a value%s", last_quote + 1);
    return true;
}

static const char *meaning_of(const char *state)
{
    static const struct {
        const char *state; /* or its class */
        const char *meaning;
    } MEANINGS[] = {
        {"22001", "a value is too long for its type"},
        {"22003", "a number is out of range"},
        {"22004", "a null is not allowed"},
        {"22007", "a date or time is malformed"},
        {"22008", "a date or time is out of range"},
        {"22012", "division by zero"},
        {"22021", "a value has bytes that are invalid in the encoding"},
        {"22P02", "a value has invalid input syntax for its type"},
        {"22P05", "a value has a character that the encoding lacks"},
        {"22", "a value is invalid"},
        {"42601", "a value or a statement has a syntax error"},
        {"42", "a value names an object that is missing or does not fit"},
        {"3F", "a value names a schema that does not exist"},
    };
    for (size_t at = 0; at < LENGTH_OF(MEANINGS); at++) {
        if (text_starts_with(state, MEANINGS[at].state))
            return MEANINGS[at].meaning;
    }
    return "the server reported an error";
}

void pg_message_add_without_values(Buffer *out, const PGresult *result)
{
    const char *state = field(result, PG_DIAG_SQLSTATE);
    if (is_raised_by_function(result))
        buffer_add_text(out, "a trigger or another function raised an error");
    else if (!text_starts_with(state, "22") || !add_words_around_value(out, field(result, PG_DIAG_MESSAGE_PRIMARY)))
        buffer_add_text(out, meaning_of(state));
    buffer_format(out, " (SQLSTATE %.5s)", state);
}
