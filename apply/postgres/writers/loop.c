#include "apply/postgres/writers/loop.h"

#include "apply/postgres/books/tags.h"
#include "common/base/text.h"
#include "common/json/parse.h"
#include "common/pg/rows.h"

#include <stdlib.h>

enum {
    ANSWER_HOLDS_US = 1000 * 1000,
    AFTER_SILENCE_MS = 60 * 1000,
};

/* $1 is the target's tag, and $2 whether the target is known to be upstream of itself. The first release kept no rules
 * and no mark of a cut-over, so one of its applies counts only once an echo has shown that it runs: $3. */
static const char WAYS_BACK[] =
    "SELECT to_jsonb(a) ->> 'rules' FROM placer.apply a WHERE to_jsonb(a) -> 'ended' IS DISTINCT FROM 'true'"
    " AND ($2 OR upstream @> jsonb_build_array(jsonb_build_object('tag', $1::text)))"
    " AND ($3 OR to_jsonb(a) ->> 'rules' IS NOT NULL)";

void loop_close(Loop *loop)
{
    free(loop->tag);
    PQfinish(loop->source);
    json_decref(loop->ways_back);
    *loop = (Loop){.settings = loop->settings};
}

bool loop_note_echo(PGconn *target, const char *apply, Error *error)
{
    return pg_run(target, "UPDATE placer.apply SET has_echoed = true WHERE apply = $1 AND NOT has_echoed",
                  PG_PARAMETERS(apply), error);
}

static bool read_flag(PGconn *target, const char *query, PgParameters parameters, bool *flag, Error *error)
{
    char *value = NULL;
    const bool read = pg_query_value(target, query, parameters, &value, error);
    *flag = text_equal(value, "t");
    free(value);
    return read;
}

bool loop_has_echoed(Loop *loop, PGconn *target, bool *has_echoed, Error *error)
{
    const bool read =
        loop->has_echoed ||
        read_flag(target, "SELECT to_jsonb(a) -> 'has_echoed' = 'true' FROM placer.apply a WHERE apply = $1",
                  PG_PARAMETERS(loop->settings->id.text), &loop->has_echoed, error);
    *has_echoed = loop->has_echoed;
    return read;
}

bool loop_read_tag(Loop *loop, PGconn *target, Error *error)
{
    return loop->tag || tags_read_target(target, loop->settings, &loop->tag, error);
}

static json_t *rules_of(const PGresult *result, int row)
{
    size_t size = 0;
    unsigned char *bytes = PQunescapeBytea((const unsigned char *)PQgetvalue(result, row, 0), &size);
    char *text = string_copy_sized((const char *)bytes, bytes ? size : 0);
    json_t *tree = tree_parse(text);
    json_t *lines = json_incref(json_object_get(tree, "current"));
    json_decref(tree);
    free(text);
    PQfreemem(bytes);
    return lines ? lines : json_null();
}

static bool ask_source(Loop *loop, bool is_upstream)
{
    Error ignored;
    PGconn *source = NULL;
    BooksOwner owner;
    bool answered =
        pg_connect(loop->settings->source, "source", &source, &ignored) && tags_find_owner(source, &owner, &ignored);
    if (answered && owner == BOOKS_GENUINE) {
        PGresult *result = pg_query(
            source, WAYS_BACK,
            PG_PARAMETERS(loop->tag, is_upstream || loop->has_echoed ? "t" : "f", loop->has_echoed ? "t" : "f"),
            &ignored);
        answered = result != NULL;
        for (int row = 0; row < PQntuples(result); row++)
            json_array_append_new(loop->ways_back, rules_of(result, row));
        PQclear(result);
    }
    PQfinish(source);
    return answered;
}

static bool find_ways_back(Loop *loop, PGconn *target, Error *error)
{
    bool has_echoed, is_upstream;
    if (!loop_read_tag(loop, target, error) || !loop_has_echoed(loop, target, &has_echoed, error) ||
        !read_flag(target,
                   "SELECT upstream @> jsonb_build_array(jsonb_build_object('tag', $2::text)) FROM placer.apply"
                   " WHERE apply = $1",
                   PG_PARAMETERS(loop->settings->id.text, loop->tag), &is_upstream, error))
        return false;
    if (!read_flag(target, "SELECT source_is_target FROM placer.apply WHERE apply = $1",
                   PG_PARAMETERS(loop->settings->id.text), &loop->source_is_target, error))
        return false;
    json_decref(loop->ways_back);
    loop->ways_back = json_array();
    loop->known_through = clock_now() + ANSWER_HOLDS_US;
    const bool may_ask = loop->settings->source && clock_ms() >= loop->unasked_until_ms;
    if (may_ask && ask_source(loop, is_upstream))
        return true;
    if (may_ask)
        loop->unasked_until_ms = clock_ms() + AFTER_SILENCE_MS;
    if (has_echoed)
        json_array_append_new(loop->ways_back, json_null());
    return true;
}

/* Along a ring the table may have either name. */
static bool way_includes(const json_t *lines, const json_t *table)
{
    Error ignored;
    RuleSet *rules = NULL;
    Arena arena = {0};
    bool includes = !json_is_array(lines) || !rule_set_from_lines(lines, "a rule of the way back", &rules, &ignored) ||
                    rule_set_databases(rules)->count == 0;
    const json_t *const names[] = {table, json_object_get(table, "source")};
    for (size_t at = 0; !includes && at < LENGTH_OF(names) && names[at]; at++) {
        const Table outline = table_outline(names[at], &arena);
        includes = rule_set_includes_table(rules, rule_set_databases(rules)->names[0], &outline);
    }
    arena_free(&arena);
    rule_set_free(rules);
    return includes;
}

bool loop_includes(Loop *loop, PGconn *target, const json_t *table, Timestamp time, bool *includes, Error *error)
{
    *includes = false;
    if ((!loop->ways_back || time > loop->known_through) && !find_ways_back(loop, target, error))
        return false;
    for (size_t at = 0; !*includes && at < json_array_size(loop->ways_back); at++)
        *includes = way_includes(json_array_get(loop->ways_back, at), table);
    return true;
}

static bool ask_origin_time(Loop *loop, const Transaction *transaction, Timestamp *time, Error *error)
{
    if (!loop->settings->source)
        return error_set(error, ERROR_CONFIG, NULL, "the section has no `source`");
    char *found = NULL;
    const bool asked =
        (loop->source || pg_connect(loop->settings->source, "source", &loop->source, error)) &&
        pg_query_value(
            loop->source,
            "SELECT (extract(epoch FROM commit_time) * 1000000)::bigint FROM placer.origin_time"
            " WHERE xid = $1 AND noted_at > $2::timestamptz - interval '1 day'",
            PG_PARAMETERS(pg_number((uint32_t)transaction->xid).text, timestamp_text(transaction->commit_time).text),
            &found, error);
    *time = found ? strtoll(found, NULL, 10) : 0;
    free(found);
    if (!asked) {
        PQfinish(loop->source);
        loop->source = NULL;
    }
    return asked;
}

bool loop_read_origin_time(Loop *loop, PGconn *target, const Transaction *transaction, Timestamp *time, Error *error)
{
    *time = 0;
    Error cause;
    bool has_echoed;
    if (!loop->has_echoed && clock_ms() < loop->unasked_until_ms && !loop_has_echoed(loop, target, &has_echoed, error))
        return false;
    if ((!loop->has_echoed && clock_ms() < loop->unasked_until_ms) || ask_origin_time(loop, transaction, time, &cause))
        return true;
    loop->unasked_until_ms = clock_ms() + AFTER_SILENCE_MS;
    if (!loop_has_echoed(loop, target, &has_echoed, error))
        return false;
    return !has_echoed ||
           error_set(error, cause.kind == ERROR_TRANSIENT ? ERROR_TRANSIENT : ERROR_FAILED,
                     "To resolve conflicts in a loop, set `source`, and let its role read placer.origin_time there.",
                     "could not ask the source when the transaction was first committed: %s", cause.message);
}
