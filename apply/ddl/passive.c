#include "apply/ddl/passive.h"

#include "common/base/text.h"
#include "common/pg/sql.h"
#include "common/pg/token.h"

/* In a pattern, % is a name, a word after ? may be missing, and any text may follow the last word.
 * In a replacement, @ and a letter stand for:
 *   a     the apply, as a literal           s  the whole statement
 *   1, 2  a name's SQL, as a literal        r  what follows the pattern
 *   x, y  the same two, plain, as literals  l  the same, as a literal
 *   w     the first name's SQL              q  a materialized view's query, as a literal */
typedef struct {
    const char *pattern;
    const char *replacement;
} Rewrite;

#define FIRING(state, kind) \
    { \
        "ALTER TABLE ?ONLY % " state " " kind " %", \
            "SELECT placer.held_set_firing(@a, '" kind "', @1, @y, '" state "')" \
    }
#define EVENT_FIRING(state) \
    { \
        "ALTER EVENT TRIGGER % " state, "SELECT placer.held_set_firing(@a, 'EVENT TRIGGER', NULL, @x, '" state "')" \
    }

static const Rewrite REWRITES[] = {
    FIRING("ENABLE ALWAYS", "TRIGGER"),
    FIRING("ENABLE REPLICA", "TRIGGER"),
    FIRING("ENABLE", "TRIGGER"),
    FIRING("DISABLE", "TRIGGER"),
    FIRING("ENABLE ALWAYS", "RULE"),
    FIRING("ENABLE REPLICA", "RULE"),
    EVENT_FIRING("ENABLE ALWAYS"),
    EVENT_FIRING("ENABLE REPLICA"),
    {"DROP TRIGGER IF EXISTS % ON %", "@s; SELECT placer.held_forget_firing('TRIGGER', to_regclass(@2), @x)"},
    {"DROP RULE IF EXISTS % ON %", "@s; SELECT placer.held_forget_firing('RULE', to_regclass(@2), @x)"},
    {"CREATE EXTENSION ?IF ?NOT ?EXISTS %", "@s; SELECT placer.held_watch_jobs(@a) WHERE @x = 'pg_cron'"},

    {"CREATE ?UNLOGGED TABLE %", "@s; SELECT placer.held_take_all(@a, @1, NULL)"},
    {"CREATE DOMAIN %", "@s; SELECT placer.held_take_all(@a, NULL, @1)"},
    {"ALTER TABLE ?ONLY % ADD CONSTRAINT % CHECK", "SELECT placer.held_add_check(@a, @1, NULL, @y, 'CHECK ' || @l)"},
    {"ALTER DOMAIN % ADD CONSTRAINT % CHECK", "SELECT placer.held_add_check(@a, NULL, @1, @y, 'CHECK ' || @l)"},
    {"ALTER TABLE ?ONLY % ADD CONSTRAINT % NOT NULL", "@s; SELECT placer.held_take_not_null(@a, @1, @y)"},
    {"ALTER TABLE % VALIDATE CONSTRAINT %", "SELECT placer.held_before_validate(@a, @1, NULL, @y); @s"},
    {"ALTER DOMAIN % VALIDATE CONSTRAINT %", "SELECT placer.held_before_validate(@a, NULL, @1, @y); @s"},
    {"ALTER TABLE ?ONLY % ATTACH PARTITION %", "SELECT placer.held_before_attach(@a, @1, @2); @s"},
    {"ALTER TABLE ?ONLY % INHERIT %", "SELECT placer.held_before_attach(@a, @2, @1); @s"},

    {"CREATE MATERIALIZED VIEW ?IF ?NOT ?EXISTS %",
     "SELECT placer.held_take_view(@a, to_regclass(@1)); CREATE TABLE IF NOT EXISTS @w @r;"
     " SELECT placer.held_keep_query(@a, @1, @q)"},
    {"ALTER MATERIALIZED VIEW", "ALTER TABLE @r"},
    {"COMMENT ON MATERIALIZED VIEW", "COMMENT ON TABLE @r"},
    {"REFRESH MATERIALIZED VIEW", ""},
};

typedef struct {
    const char *start;
    const char *rest;
    const char *end; /* at the semicolon, if there is one */
    Token names[2];
} Match;

static bool next_word(const char **sql, const char *end, Token *token)
{
    while (*sql < end && token_next(sql, token)) {
        if (token->kind != TOKEN_BLANK)
            return true;
    }
    return false;
}

static const char *statement_end(const char *sql)
{
    for (Token token; token_next(&sql, &token);) {
        if (token_is(&token, ";"))
            return token.start;
    }
    return sql;
}

static bool matches(const char *pattern, Match *match)
{
    match->rest = match->start;
    for (size_t count = 0; *pattern; pattern += strspn(pattern, " ")) {
        const bool is_optional = *pattern == '?';
        const char *word = pattern + is_optional;
        const size_t size = strcspn(word, " ");
        const char *next = match->rest;
        Token token;
        if (!next_word(&next, match->end, &token) || token.kind != TOKEN_NAME)
            return false;
        if (*word == '%')
            match->names[count++] = token;
        if (*word == '%' || (token.size == size && memcmp(token.start, word, size) == 0))
            match->rest = next;
        else if (!is_optional)
            return false;
        pattern = word + size;
    }
    match->rest += strspn(match->rest, " \n");
    return true;
}

/* Moves *sql to the statement's end. NULL if it stays as it is. */
static const Rewrite *next_statement(const char **sql, Match *match)
{
    *match = (Match){.start = *sql, .end = statement_end(*sql)};
    *sql = match->end + (*match->end == ';');
    for (const Rewrite *rewrite = REWRITES; rewrite < REWRITES + LENGTH_OF(REWRITES); rewrite++) {
        if (matches(rewrite->pattern, match))
            return rewrite;
    }
    return NULL;
}

/* From the first AS to the WITH of WITH NO DATA. */
static void add_query(Buffer *out, const Match *match)
{
    const char *start = NULL, *end = match->end;
    Token token;
    for (const char *next = match->rest; next_word(&next, match->end, &token);) {
        if (!start && token_is(&token, "AS"))
            start = next;
        else if (start && token_is(&token, "WITH"))
            end = token.start;
    }
    sql_add_literal(out, start ? start : "", start ? (size_t)(end - start) : 0);
}

static void add_part(Buffer *out, const Carrier *carrier, const Match *match, char letter)
{
    const Token *name = &match->names[letter == '2' || letter == 'y'];
    switch (letter) {
    case 'a':
        sql_format(out, "%L", carrier->settings->apply);
        break;
    case 'x':
    case 'y':
        sql_format(out, "%L", name->parts[0]);
        break;
    case 'w':
        buffer_add(out, name->start, name->size);
        break;
    case 's':
        buffer_add(out, match->start, (size_t)(match->end - match->start));
        break;
    case 'r':
        buffer_add(out, match->rest, (size_t)(match->end - match->rest));
        break;
    case 'l':
        sql_add_literal(out, match->rest, (size_t)(match->end - match->rest));
        break;
    case 'q':
        add_query(out, match);
        break;
    default:
        sql_add_literal(out, name->start, name->size);
    }
}

const char *passive_sql(Carrier *carrier, const char *sql)
{
    Buffer out = {0};
    bool is_rewritten = false;
    const char *original = sql;
    for (Match match; *sql;) {
        const Rewrite *rewrite = next_statement(&sql, &match);
        is_rewritten |= rewrite != NULL;
        for (const char *next = rewrite ? rewrite->replacement : "@s"; *next; next++) {
            if (*next == '@')
                add_part(&out, carrier, &match, *++next);
            else
                buffer_add_char(&out, *next);
        }
        buffer_add_text(&out, *match.end == ';' ? ";" : "");
    }
    /* Its names are now inside literals, where carrier_try() does not look. */
    if (is_rewritten)
        carrier_check_code(carrier, original);
    return carrier_keep(carrier, &out);
}

const char *passive_object(Carrier *carrier, const char *object)
{
    static const char VIEW[] = "MATERIALIZED VIEW ";
    return object && text_starts_with(object, VIEW) ? carrier_sql(carrier, "TABLE %s", object + strlen(VIEW)) : object;
}

bool passive_sets_firing(const char *sql)
{
    for (Match match; *sql;) {
        const Rewrite *rewrite = next_statement(&sql, &match);
        if (rewrite && strstr(rewrite->replacement, "held_set_firing"))
            return true;
    }
    return false;
}

const char *passive_drop_view(Carrier *carrier, const char *name)
{
    return carrier_sql(carrier, "SELECT placer.held_drop_view(to_regclass(%L))", name);
}

void passive_tidy(Carrier *carrier)
{
    carrier_run(carrier, "SELECT placer.held_tidy()");
}
