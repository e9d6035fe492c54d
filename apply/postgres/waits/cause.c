#include "apply/postgres/waits/cause.h"

#include "common/base/text.h"
#include "common/pg/rows.h"

#include <inttypes.h>

/* The blocker is the one at the head of the queue, since ending any other would not help. A wait for a key that is
 * being inserted names no table: that is one which both sessions write, and by preference the statement's. */
static const char CAUSE[] =
    "WITH RECURSIVE chain(pid, depth) AS (SELECT $1::int, 0 UNION ALL"
    "  SELECT (pg_blocking_pids(pid))[1], depth + 1 FROM chain WHERE pid <> 0 AND depth < 50),"
    " blockers AS (SELECT * FROM chain WHERE depth > 0 AND pid IS NOT NULL),"
    " own AS (SELECT state, wait_event, query FROM pg_stat_activity WHERE pid = $1),"
    " locks AS (SELECT coalesce(pid, 0) AS pid, locktype, mode, granted, coalesce(indrelid, relation) AS relation"
    "  FROM pg_locks LEFT JOIN pg_index ON indexrelid = relation),"
    " tables AS (SELECT format('%s.%I', relnamespace::regnamespace, relname) AS name,"
    "   NOT granted OR locktype = 'tuple' AS is_awaited, strpos(query, '.\"' || relname || '\"') > 0 AS is_named,"
    "   EXISTS (SELECT FROM locks other JOIN blockers USING (pid)"
    "    WHERE depth = 1 AND other.relation = l.relation AND other.mode <> 'AccessShareLock') AS is_shared"
    "  FROM own, locks l JOIN pg_class c ON c.oid = relation WHERE pid = $1 AND relkind <> 't')"
    " SELECT CASE WHEN b.pid IS NOT NULL THEN 'lock' WHEN own.wait_event = 'SyncRep' THEN 'standby'"
    "   WHEN own.state IN ('active', 'disabled') AND own.wait_event IS DISTINCT FROM 'ClientRead' THEN 'statement'"
    "   ELSE 'answer' END AS kind, $1::int AS pid,"
    "  (SELECT name FROM tables WHERE is_awaited OR is_named OR is_shared"
    "   ORDER BY is_awaited DESC, is_named DESC, is_shared DESC LIMIT 1) AS table,"
    "  b.pid AS blocking_pid, a.usename AS blocking_role, a.state AS blocking_state,"
    "  coalesce(nullif(a.application_name, ''), a.backend_type) AS blocking_application,"
    "  (SELECT pid FROM blockers WHERE depth = 1 AND pid <> b.pid) AS behind_pid"
    " FROM (SELECT) one LEFT JOIN own ON true LEFT JOIN (SELECT pid FROM blockers ORDER BY depth DESC LIMIT 1) b ON "
    "true"
    "  LEFT JOIN pg_stat_activity a ON a.pid = b.pid";

json_t *cause_ask(PGconn *target, int32_t process, Error *error)
{
    json_t *rows = NULL;
    if (!pg_query_rows(target, CAUSE, PG_PARAMETERS(pg_number((uint64_t)process).text), &rows, error))
        return NULL;
    json_t *cause = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return cause;
}

json_t *cause_of_silence(int32_t process)
{
    json_t *cause = json_object();
    tree_set_text(cause, "kind", "server");
    tree_set_int(cause, "pid", process);
    return cause;
}

static void add_blocker(Buffer *out, const json_t *cause)
{
    static const char *const FACTS[][2] = {
        {"blocking_role", "role "}, {"blocking_application", "application "}, {"blocking_state", ""}};
    buffer_format(out, "process %" PRId64, tree_int(cause, "blocking_pid"));
    size_t count = 0;
    for (size_t at = 0; at < LENGTH_OF(FACTS); at++) {
        const char *quote = *FACTS[at][1] ? "\"" : "";
        if (tree_text(cause, FACTS[at][0]))
            buffer_format(out, "%s%s%s%s%s", count++ ? ", " : " (", FACTS[at][1], quote, tree_text(cause, FACTS[at][0]),
                          quote);
    }
    buffer_add_text(out, count ? ")" : "");
}

static void describe_lock(const json_t *cause, const char *place, Error *words)
{
    const int64_t blocker = tree_int(cause, "blocking_pid");
    Buffer holder = {0};
    if (blocker)
        add_blocker(&holder, cause);
    else
        buffer_add_text(&holder, "a prepared transaction");
    if (tree_int(cause, "behind_pid"))
        buffer_format(&holder, ", behind process %" PRId64, tree_int(cause, "behind_pid"));
    error_set(words, ERROR_TRANSIENT, "Commit or roll it back on the target: pg_prepared_xacts lists it.",
              "it waits for a lock%s, held on the target by %s", place, buffer_text(&holder));
    if (blocker)
        error_hint(words, "Let that transaction end, or run on the target: SELECT pg_terminate_backend(%" PRId64 ");",
                   blocker);
    buffer_free(&holder);
}

void cause_describe(const json_t *cause, Error *words)
{
    const char *kind = tree_text(cause, "kind");
    const int64_t process = tree_int(cause, "pid");
    Buffer place = {0};
    if (tree_text(cause, "table"))
        buffer_format(&place, " on table %s", tree_text(cause, "table"));
    if (text_equal(kind, "lock"))
        describe_lock(cause, buffer_text(&place), words);
    else if (text_equal(kind, "standby"))
        error_set(words, ERROR_TRANSIENT,
                  "Start that standby, or take it out of the target's synchronous_standby_names.",
                  "it waits for a synchronous standby of the target, in process %" PRId64, process);
    else if (text_equal(kind, "statement"))
        error_set(words, ERROR_TRANSIENT, "The target's pg_stat_activity shows it.",
                  "it waits for a long statement%s, in the target's process %" PRId64, buffer_text(&place), process);
    else if (text_equal(kind, "answer"))
        error_set(words, ERROR_TRANSIENT, "Check that the process is not suspended, and the network in between.",
                  "it waits for the target's process %" PRId64 ", which does not answer", process);
    else
        error_set(
            words, ERROR_TRANSIENT,
            "Check that the target is not suspended, that its disks respond, and that it has a connection to spare.",
            "it waits for the target, which does not answer, in process %" PRId64 " or on a new connection", process);
    buffer_free(&place);
}
