#include "apply/load/statement.h"

#include "apply/load/journal.h"
#include "common/pg/read_back.h"
#include "common/pg/sql.h"
#include "common/pg/token.h"
#include "common/rules/reshape.h"

#include <ctype.h>

#define INVALID_TABLE_DEFINITION "42P16"

static const char *const OWNERLESS[] = {"ACCESS METHOD", "CAST",      "EXTENSION", "INDEX",        "POLICY",
                                        "RULE",          "TRANSFORM", "TRIGGER",   "USER MAPPING", NULL};
static const char *const LENDING_RIGHTS[] = {"FUNCTION", "PROCEDURE", "VIEW", "MATERIALIZED VIEW", "RULE", NULL};

json_t *statement_sequence_owners(const Load *load)
{
    json_t *owners = json_object();
    size_t index;
    const json_t *sequence;
    json_array_foreach(json_object_get(load->facts, "sequences"), index, sequence) {
        if (tree_text(sequence, "table"))
            tree_set_text(tree_object(owners, tree_text_or_empty(sequence, "schema")),
                          tree_text_or_empty(sequence, "name"), tree_text(sequence, "table"));
    }
    return owners;
}

static Subject subject_of(Carrier *carrier, const ScriptItem *item)
{
    const ArchiveItem *entry = item->item;
    char *kind = arena_string(&carrier->arena, entry->kind);
    for (char *next = kind; *next; next++)
        *next = (char)tolower((unsigned char)*next);
    const bool is_qualified = *entry->schema && !item->object;
    return (Subject){
        .oid = item->object ? item->object->item->oid : entry->oid,
        .part = item->object ? carrier_sql(carrier, "%s %s", kind, entry->tag) : "",
        .label = carrier_sql(carrier, "%s %s%s%s", kind, is_qualified ? entry->schema : "", is_qualified ? "." : "",
                             entry->tag),
    };
}

/* Only where a token starts, so never inside a string or a name. NULL if the text is not there. */
static const char *replace_text(Carrier *carrier, const char *sql, const char *text, const char *replacement)
{
    Buffer out = {0};
    bool found = false;
    for (Token token; *sql;) {
        if (text_starts_with(sql, text)) {
            buffer_add_text(&out, replacement);
            sql += strlen(text);
            found = true;
        } else if (token_next(&sql, &token)) {
            buffer_add(&out, token.start, token.size);
        }
    }
    const char *result = carrier_keep(carrier, &out);
    return found ? result : NULL;
}

/* A generated column becomes a plain one, which gets the source's values. A check is made harmless, and dropped. */
static const char *without_inline_code(Carrier *carrier, const ArchiveItem *item, const char *sql, const json_t *code)
{
    const char *cut = replace_text(carrier, sql, tree_text(code, "inline"), tree_text_or_empty(code, "harmless"));
    if (!cut || !tree_text(code, "constraint"))
        return cut ? cut : sql;
    return carrier_sql(carrier, "%s\nALTER %s %I.%I DROP CONSTRAINT IF EXISTS %I;", cut, item->kind, item->schema,
                       item->tag, tree_text(code, "constraint"));
}

/* NULL if the whole statement is withheld. */
static const char *admitted_sql(Load *load, const ArchiveItem *item, Subject subject)
{
    Carrier *carrier = &load->target;
    const bool can_host = text_equal(item->kind, "TABLE") || text_equal(item->kind, "DOMAIN");
    const char *sql = item->sql;
    size_t index;
    const json_t *code;
    json_array_foreach(json_object_get(load->facts, "authored"), index, code) {
        const json_t *authors = json_object_get(code, "authors");
        const Subject part = {(uint32_t)tree_int(code, "oid"), "", tree_text_or_empty(code, "label")};
        if (tree_int(code, "catalog") == item->catalog && part.oid == item->oid) {
            if (!roles_admit(carrier, authors, subject, item->sql))
                return NULL;
        } else if (can_host && tree_int(code, "host") == item->oid && tree_text(code, "inline") &&
                   !roles_admit(carrier, authors, part, tree_text(code, "inline"))) {
            sql = without_inline_code(carrier, item, sql, code);
        }
    }
    return sql;
}

/* A dropped column is made and dropped again, which takes its checks with it. An inherited one is gone already. */
static const char *with_planned_columns(Load *load, const LoadTable *table, const char *sql)
{
    const TablePlan *plan = table->plan;
    Buffer out = {0};
    buffer_add_text(&out, sql);
    for (size_t index = 0; index < plan->source->column_count; index++) {
        const char *name = plan->source->columns[index].name;
        if (!rule_set_column_name(load->settings->rules, load->settings->database, plan->source, name))
            sql_format(&out, "ALTER TABLE %s DROP COLUMN IF EXISTS %I CASCADE;", table->name, name);
    }
    for (size_t index = 0; index < plan->target->column_count; index++) {
        const Column *column = &plan->target->columns[index];
        /* A column that is generated from a dropped one has gone with it, and comes back plain. */
        if (plan->target != plan->source)
            sql_format(&out, "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %I %s;", table->name, column->name, column->type);
    }
    return carrier_keep(&load->target, &out);
}

/* The server drops no column of a partition key, and the partitions' bounds would show its values. */
static void check_partition_key(Carrier *carrier, const Renamer *renamer, const Statement *statement, const char *sql)
{
    bool complete = true;
    for (Token token; !text_starts_with(sql, "PARTITION BY ") && token_next(&sql, &token);)
        ;
    reshape_statement(renamer, sql, &complete);
    if (!complete && !carrier->failed)
        carrier->failed = !error_set(
            carrier->error, ERROR_CONFIG,
            "Exclude the table, or take that `drop column` out. Or make it and its partitions yourself, without the "
            "column, and then load or dump only their rows.",
            "cannot make %s: its partition key needs a dropped column", statement->subject.label);
}

/* "DROP FUNCTION public.f(integer);" names its object as ALTER takes it. */
static const char *owned_object(Carrier *carrier, const ScriptItem *item, const char *drop)
{
    if (!*item->item->owner || script_item_is_one_of(item, OWNERLESS) || !text_starts_with(drop, "DROP "))
        return NULL;
    const char *object = drop + strlen("DROP ");
    const char *ending = text_ends_with(object, " CASCADE;\n") ? " CASCADE;\n" : ";\n";
    return text_ends_with(object, ending) ? arena_copy(&carrier->arena, object, strlen(object) - strlen(ending)) : NULL;
}

bool statement_prepare(Load *load, const json_t *sequence_owners, ScriptItem *item, Statement *statement)
{
    Carrier *carrier = &load->target;
    const ArchiveItem *entry = item->item;
    const bool is_table = item->table && script_item_is(item, "TABLE");
    *statement = (Statement){.item = item, .subject = subject_of(carrier, item)};
    const char *sql = admitted_sql(load, entry, statement->subject);
    if (!sql && is_table && !carrier->failed)
        carrier->failed = !error_set(
            carrier->error, ERROR_FAILED, "Name the role in `trusted_roles`, or exclude the table.",
            "the partition key of %s would run a role's code with the apply's rights", statement->subject.label);
    if (!sql)
        return false;

    const Renamer renamer = {load->settings->rules, load->settings->database,
                             item->table && !script_item_is(item, "MATERIALIZED VIEW") ? item->table->plan->source
                                                                                       : NULL,
                             &carrier->arena, sequence_owners};
    if (is_table && item->table->plan->source->kind == 'p')
        check_partition_key(carrier, &renamer, statement, sql);
    bool complete;
    const char *drop = reshape_statement(&renamer, entry->drop_sql, &complete);
    sql = sql_for_reading_back(&carrier->arena, reshape_statement(&renamer, sql, &complete));
    statement->sql = is_table ? with_planned_columns(load, item->table, sql) : sql;
    statement->journal = journal_entry(carrier, JOURNAL_STATEMENT, (uint32_t)(entry - load->archive.items),
                                       text_starts_with(drop, "--") ? NULL : drop);
    if (is_table || script_item_is(item, "MATERIALIZED VIEW"))
        statement->journal =
            carrier_sql(carrier, "%s;%s", statement->journal, journal_entry(carrier, JOURNAL_TABLE, entry->oid, NULL));
    statement->owner = (Ownership){
        .role = entry->owner,
        .is_superuser = tree_bool(json_object_get(load->facts, "roles"), entry->owner),
        .object = owned_object(carrier, item, drop),
        .lends_rights = script_item_is_one_of(item, LENDING_RIGHTS),
    };
    if (script_item_is(item, "SCHEMA") && !statement->owner.object)
        statement->owner.object = reshape_statement(&renamer, carrier_sql(carrier, "SCHEMA %I", entry->tag), &complete);
    return complete || is_table;
}

static void run_or_note(Carrier *carrier, const Statement *statement)
{
    ScriptItem *item = statement->item;
    const char *sql = carrier_sql(carrier, "%s\n;%s", statement->sql, statement->journal);
    const Outcome outcome = role_make_owned(carrier, statement->subject, sql, statement->owner);
    const bool has_primary_key =
        script_item_is(item, "CONSTRAINT") && carrier_refused_with(carrier, INVALID_TABLE_DEFINITION);
    item->was_there = outcome == REFUSED && (carrier_met_duplicate(carrier) || has_primary_key);
    if (outcome == MADE && item->is_listed)
        note_clear(carrier, statement->subject);
    if (outcome != REFUSED || item->was_there)
        return;
    if (script_item_is(item, "TABLE"))
        carrier_give_up(carrier, statement->subject.label);
    else
        note_refusal(carrier, statement->subject, statement->sql);
}

/* These read the table's rows, by when its owner may have added to it. A transaction keeps the lock that the check of
 * its code takes. An index needs none: the server builds it with the owner's rights. */
void statement_run(Carrier *carrier, const Statement *statement)
{
    static const char *const READING_ROWS[] = {"CHECK CONSTRAINT", "FK CONSTRAINT", "TABLE ATTACH", NULL};
    const bool locks = script_item_is_one_of(statement->item, READING_ROWS) &&
                       PQtransactionStatus(carrier->connection) == PQTRANS_IDLE;
    if (locks)
        carrier_run(carrier, "BEGIN");
    run_or_note(carrier, statement);
    if (locks)
        carrier_run(carrier, "COMMIT");
}
