#include "apply/postgres/writers/writers.h"

#include "common/base/text.h"
#include "common/json/print.h"
#include "common/pg/rows.h"

#include <stdlib.h>

#define LISTED \
    "WITH listed AS (SELECT l.*, c.oid AS relation FROM jsonb_to_recordset($2) l(oid oid, source text, schema name," \
    " name name, has_rows bool, columns text[], marks jsonb) JOIN pg_namespace n ON nspname = schema" \
    " JOIN pg_class c ON (relnamespace, relname) = (n.oid, name))"

static const char NOTE[] =
    LISTED ", moved AS (DELETE FROM placer.writer w USING listed l WHERE apply = $1 AND source_oid = l.oid"
           "  AND l.oid <> 0 AND w.relation <> l.relation)"
           " INSERT INTO placer.writer SELECT $1, oid, relation, source, has_rows, columns, marks FROM listed"
           " ON CONFLICT (apply, source_oid, relation) DO UPDATE SET source_name = excluded.source_name,"
           "  columns = excluded.columns, marks = excluded.marks";

/* The tables that a listed one has replaced, in DDL that a load passed over. */
static const char PRUNE[] =
    LISTED " DELETE FROM placer.writer WHERE apply = $1 AND relation::oid IN (SELECT relation FROM listed)"
           " AND source_oid NOT IN (SELECT oid FROM listed)";

/* Another source's rows can also be in a partition of the table, or reach it by way of its parent. */
static const char FIND[] =
    "WITH t AS (SELECT id, id || ARRAY(SELECT relid FROM pg_partition_tree(id)) AS below,"
    "  ARRAY(SELECT pg_partition_ancestors(id)) AS above FROM to_regclass($2) id), others AS ("
    "  SELECT apply, source_name, columns, marks, true AS listed FROM placer.writer JOIN placer.apply USING (apply), t"
    "   WHERE relation = ANY (below || above) AND (has_rows OR relation = ANY (below))"
    "   AND (apply <> $1 OR relation = id AND source_oid NOT IN (0, $3) AND source_name <> $4 AND source_oid <> ALL "
    "($5))"
    "  UNION ALL SELECT apply, NULL, NULL, NULL, false FROM placer.apply, t"
    "   WHERE apply <> $1 AND NOT is_listed AND id IS NOT NULL),"
    " own AS (SELECT m.* FROM placer.writer, t, jsonb_each_text(marks) m"
    "  WHERE (apply, source_oid, relation) = ($1, $3, id))"
    " SELECT apply, source_name, listed,"
    "  (SELECT string_agg(format('%I = %L', key, value), ' AND ') FROM own WHERE NOT EXISTS"
    "   (SELECT FROM others o WHERE NOT EXISTS (SELECT FROM own WHERE o.marks ->> key <> value))),"
    "  (SELECT ARRAY(SELECT DISTINCT unnest(columns) FROM others) WHERE NOT EXISTS"
    "   (SELECT FROM others WHERE columns IS NULL))"
    " FROM others ORDER BY listed DESC, apply LIMIT 1";

static const json_t *source_names(const json_t *table)
{
    const json_t *source = json_object_get(table, "source");
    return source ? source : table;
}

static char *source_name(const json_t *table)
{
    const json_t *names = source_names(table);
    return string_format("%s.%s", tree_text_or_empty(names, "schema"), tree_text_or_empty(names, "name"));
}

static json_t *add_entry(json_t *list, const Table *table, uint32_t oid)
{
    json_t *entry = json_object();
    json_array_append_new(list, entry);
    tree_set_int(entry, "oid", oid);
    tree_set_text(entry, "schema", table->schema);
    tree_set_text(entry, "name", table->name);
    tree_set_bool(entry, "has_rows", table->kind != 'p');
    return entry;
}

void writers_add_guess(json_t *list, const Table *table)
{
    add_entry(list, table, 0);
}

void writers_add(json_t *list, const ApplySettings *settings, const Table *table)
{
    json_t *entry = add_entry(list, table, table->oid);
    char *name = source_name(table_tree(table));
    tree_set_text(entry, "source", name);
    free(name);
    Arena arena = {0};
    const Table source = table_outline(source_names(table_tree(table)), &arena);
    json_t *columns = tree_array(entry, "columns");
    for (const Column *column = table->columns; column < table->columns + table->column_count; column++) {
        json_array_append_new(columns, tree_string(column->name));
        const char *mark =
            table->is_reshaped ? rule_set_constant(settings->rules, settings->database, &source, column->name) : NULL;
        if (mark)
            json_object_set_new_nocheck(tree_object(entry, "marks"), column->name, tree_string(mark));
    }
    arena_free(&arena);
}

static void run_with_list(Carrier *carrier, const char *sql, const json_t *list)
{
    Buffer text = {0};
    json_add_tree(&text, list, false);
    carrier_query(carrier, sql, PG_PARAMETERS(carrier->settings->apply, carrier_keep(carrier, &text)));
}

void writers_note(Carrier *carrier, const json_t *list)
{
    if (json_array_size(list) > 0)
        run_with_list(carrier, NOTE, list);
}

void writers_note_all(Carrier *carrier, const json_t *list)
{
    writers_note(carrier, list);
    run_with_list(carrier, PRUNE, list);
    carrier_query(carrier, "UPDATE placer.apply SET is_listed = true WHERE apply = $1",
                  PG_PARAMETERS(carrier->settings->apply));
}

void writers_forget(Carrier *carrier, uint32_t source_oid)
{
    carrier_query(carrier, "DELETE FROM placer.writer WHERE (apply, source_oid) = ($1, $2)",
                  PG_PARAMETERS(carrier->settings->apply, pg_number(source_oid).text));
}

static const char *describe(Carrier *carrier, const Rows *found)
{
    const char *apply = rows_cell(found, 0, 0);
    if (text_equal(apply, carrier->settings->apply))
        return carrier_sql(carrier, "the source's table %s also goes into it", rows_cell(found, 0, 1));
    return carrier_sql(carrier,
                       text_equal(rows_cell(found, 0, 2), "t")
                           ? "apply \"%s\" also writes it"
                           : "apply \"%s\" may also write it (that is known once it has run with this release)",
                       apply);
}

/* Only a command that writes brings the books of an earlier release up to date. */
static Writers find_in_earlier_books(Carrier *carrier)
{
    const char *apply = carrier_value(carrier, "SELECT apply FROM placer.apply WHERE apply <> $1",
                                      PG_PARAMETERS(carrier->settings->apply));
    return (Writers){.apply = apply,
                     .other = apply ? carrier_sql(carrier, "apply \"%s\" may also write it", apply) : NULL};
}

static Writers find_sources(Carrier *carrier, WritersQuestion question)
{
    char *name = source_name(question.table);
    const Rows found = carrier_query(carrier, FIND,
                                     PG_PARAMETERS(carrier->settings->apply, carrier_name(carrier, question.table),
                                                   pg_number((uint32_t)tree_int(question.table, "oid")).text, name,
                                                   question.companions));
    free(name);
    if (found.count == 0)
        return (Writers){0};
    return (Writers){.other = describe(carrier, &found),
                     .apply = rows_cell(&found, 0, 0),
                     .own_rows = rows_cell(&found, 0, 3),
                     .columns = rows_cell(&found, 0, 4)};
}

Writers writers_find(Carrier *carrier, WritersQuestion question)
{
    const Rows books =
        carrier_query(carrier, "SELECT to_regclass('placer.apply'), to_regclass('placer.writer')", PG_NO_PARAMETERS);
    if (books.count == 0 || !rows_cell(&books, 0, 0))
        return (Writers){0};
    Writers writers = rows_cell(&books, 0, 1) ? find_sources(carrier, question) : find_in_earlier_books(carrier);
    if (question.loop && !carrier->failed)
        carrier->failed = !loop_includes(question.loop, carrier->connection, question.table, question.time,
                                         &writers.in_loop, carrier->error);
    return writers;
}

bool writers_use_schema(Carrier *carrier, const char *schema)
{
    return carrier_value(
        carrier,
        "SELECT 1 FROM placer.writer JOIN placer.apply USING (apply) JOIN pg_class c ON c.oid = relation"
        " JOIN pg_namespace n ON n.oid = relnamespace WHERE apply <> $1 AND nspname = $2 LIMIT 1",
        PG_PARAMETERS(carrier->settings->apply, schema));
}
