#include "apply/ddl/backlog.h"

#include "common/pg/rows.h"

void backlog_free(Backlog *backlog)
{
    map_free(&backlog->emptied, NULL);
    map_free(&backlog->made, NULL);
    map_free(&backlog->always, NULL);
    json_decref(backlog->statements);
    json_decref(backlog->unexplained);
    *backlog = (Backlog){0};
}

bool backlog_has_work(const Backlog *backlog)
{
    return backlog->emptied.count > 0 || backlog->made.count > 0 || backlog->always.count > 0 || backlog->statements ||
           backlog->unexplained;
}

void oid_set_add(Map *set, uint64_t key)
{
    map_put(set, key, set);
}

static json_t *subject_tree(Subject subject)
{
    json_t *tree = json_object();
    tree_set_int(tree, "oid", subject.oid);
    tree_set_text(tree, "part", subject.part);
    tree_set_text(tree, "label", subject.label);
    return tree;
}

void backlog_defer(Backlog *backlog, Subject subject, const char *sql, const char *context)
{
    json_t *statement = subject_tree(subject);
    tree_set_text(statement, "sql", sql);
    tree_set_text(statement, "context", context);
    if (!backlog->statements)
        backlog->statements = json_array();
    json_array_append_new(backlog->statements, statement);
}

void backlog_defer_guard(Backlog *backlog, Subject subject, const char *sql)
{
    backlog_defer(backlog, subject, sql, NULL);
    tree_set_bool(json_array_get(backlog->statements, json_array_size(backlog->statements) - 1), "is_guard", true);
}

void backlog_run(Backlog *backlog, Carrier *carrier)
{
    size_t index;
    const json_t *statement;
    json_array_foreach(backlog->statements, index, statement) {
        const char *sql = tree_text(statement, "sql");
        const char *context = tree_text(statement, "context");
        if (carrier_try_create(carrier, sql))
            continue;
        if (tree_bool(statement, "is_guard") && !carrier->failed)
            carrier->failed =
                !error_set(carrier->error, ERROR_FAILED,
                           "Change that policy on the target so that it fits the source's table, or drop it.",
                           "%s hides rows, and would not fit any more: %s", tree_text(statement, "label"),
                           carrier->refusal.message);
        if (context)
            carrier->refusal.message = carrier_sql(carrier, "%s: %s", context, carrier->refusal.message);
        note_refusal(carrier, subject_from_tree(statement), sql);
    }
    json_decref(backlog->statements);
    backlog->statements = NULL;
}

void backlog_expect_text_or(Backlog *backlog, Subject subject, const char *remedy)
{
    if (!backlog->unexplained)
        backlog->unexplained = json_object();
    json_t *expected = subject_tree(subject);
    tree_set_text(expected, "remedy", remedy);
    tree_set(tree_object(backlog->unexplained, pg_number(subject.oid).text), subject.part, expected);
}

void backlog_expect_text(Backlog *backlog, Subject subject)
{
    backlog_expect_text_or(
        backlog, subject,
        "Make it on the target yourself. `placer-ship ddl-trigger install` carries those made later.");
}

void backlog_settle_text(Backlog *backlog, Subject subject)
{
    const ShortText oid = pg_number(subject.oid);
    if (subject.part)
        json_object_del(json_object_get(backlog->unexplained, oid.text), subject.part);
    else
        json_object_del(backlog->unexplained, oid.text);
}

void backlog_note_unexplained(Backlog *backlog, Carrier *carrier)
{
    const char *oid, *part;
    json_t *parts, *subject;
    json_object_foreach(backlog->unexplained, oid, parts) {
        json_object_foreach(parts, part, subject) {
            note_add(carrier, subject_from_tree(subject), "its text cannot be read from the log",
                     tree_text(subject, "remedy"));
        }
    }
}
