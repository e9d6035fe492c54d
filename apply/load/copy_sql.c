#include "apply/load/copy_sql.h"

#include "apply/ddl/code_path.h"
#include "apply/postgres/history.h"
#include "common/base/text.h"
#include "common/pg/sql.h"

#include <inttypes.h>

/* Built-in types whose binary form is the same on every server: it holds no oid, and loses nothing. */
static const uint32_t PORTABLE_TYPES[] = {
    16 /* bool */,          17 /* bytea */,     20 /* int8 */,    21 /* int2 */,    23 /* int4 */,
    25 /* text */,          114 /* json */,     700 /* float4 */, 701 /* float8 */, 869 /* inet */,
    1042 /* char */,        1043 /* varchar */, 1082 /* date */,  1083 /* time */,  1114 /* timestamp */,
    1184 /* timestamptz */, 1700 /* numeric */, 2950 /* uuid */,  3802 /* jsonb */,
};

static bool is_portable(const Column *source, const Column *target)
{
    const uint32_t type = source->element_type_oid ? source->element_type_oid : source->base_type_oid;
    const bool is_own_array = source->element_type_oid && source->base_type_oid >= 16384;
    bool listed = false;
    for (size_t index = 0; index < LENGTH_OF(PORTABLE_TYPES); index++)
        listed |= type == PORTABLE_TYPES[index];
    return listed && !is_own_array && source->base_type_oid == target->base_type_oid;
}

typedef struct {
    Buffer values;
    Buffer names;
    bool binary;
    bool plain; /* every value is a stored column */
} Columns;

static Columns list_columns(const Load *load, const LoadTable *table)
{
    const TablePlan *plan = table->plan;
    const LoadStamp stamp = {load->snapshot.time, load->snapshot.bound};
    Columns columns = {.binary = !load->settings->history, .plain = true};
    for (size_t index = 0; index < plan->target->column_count; index++) {
        const Column *column = &plan->target->columns[index];
        const int found = load->settings->history ? -1 : table_column_index(table->existing, column->name);
        if (found >= 0 && table->existing->columns[found].generated)
            continue;
        const bool is_stored = plan->columns[index].origin == ORIGIN_COLUMN;
        columns.binary &= found >= 0 && is_stored && is_portable(column, &table->existing->columns[found]);
        columns.plain &= is_stored && !plan->source->columns[plan->columns[index].source_index].generated;
        buffer_add_text(&columns.values, columns.values.size ? ", " : "");
        table_plan_add_column(plan, index, &stamp, &columns.values);
        sql_format(&columns.names, "%s%I", columns.names.size ? ", " : "", column->name);
    }
    columns.binary &= columns.names.size > 0;
    columns.plain &= columns.names.size > 0;
    return columns;
}

static const char *select_rows(Carrier *carrier, const TablePlan *plan, const char *values, PageRange pages)
{
    Buffer sql = {0};
    sql_format(&sql, "SELECT %s FROM ONLY %I.%I WHERE (", values, plan->source->schema, plan->source->name);
    table_plan_add_condition(plan, &sql);
    buffer_add_char(&sql, ')');
    if (plan->source->kind == 'm' && !tree_bool(table_tree(plan->source), "populated"))
        buffer_add_text(&sql, " AND false"); /* or reading it would be an error */
    if (pages.first)
        buffer_format(&sql, " AND ctid >= '(%" PRIu32 ",0)'", pages.first);
    if (pages.end)
        buffer_format(&sql, " AND ctid < '(%" PRIu32 ",0)'", pages.end);
    return carrier_keep(carrier, &sql);
}

/* Planning a query inlines the functions of the table's indexes, which may need a search_path. The session keeps the
 * result, so the rows can then be read with none, as the text of their values requires. */
static const char *prepare_for_query(Load *load, const TablePlan *plan)
{
    Buffer sql = {0};
    code_path_add_for_rows(&sql, load->settings->trusted_roles);
    sql_format(&sql, "SELECT FROM ONLY %I.%I WHERE false; SET search_path = '';", plan->source->schema,
               plan->source->name);
    return carrier_keep(&load->target, &sql);
}

static CopyStatements history_statements(Load *load, const LoadTable *table, const char *rows)
{
    Carrier *carrier = &load->target;
    Buffer query = {0};
    history_add_load_query(&query, table->plan->target, rows, load->snapshot.bound, load->snapshot.time);
    return (CopyStatements){carrier_sql(carrier, "COPY (%s) TO STDOUT", carrier_keep(carrier, &query)),
                            carrier_sql(carrier, "COPY %s (" HISTORY_COLUMNS ") FROM STDIN", table->name)};
}

CopyStatements copy_statements(Load *load, const LoadTable *table, PageRange pages, bool freeze)
{
    Carrier *carrier = &load->target;
    const TablePlan *plan = table->plan;
    Columns columns = list_columns(load, table);
    const char *values = carrier_keep(carrier, &columns.values);
    const char *names = carrier_keep(carrier, &columns.names);
    const char *rows = select_rows(carrier, plan, values, pages);
    if (load->settings->history)
        return history_statements(load, table, rows);

    const bool is_whole =
        columns.plain && plan->source->kind != 'm' && !plan->has_condition && !pages.first && !pages.end;
    const char *what = is_whole
                           ? carrier_sql(carrier, "%s (%s)", carrier_name(carrier, table_tree(plan->source)), values)
                           : carrier_sql(carrier, "(%s)", rows);
    const char *format = columns.binary ? "binary" : "text";
    return (CopyStatements){
        carrier_sql(carrier, "%sCOPY %s TO STDOUT (FORMAT %s)", is_whole ? "" : prepare_for_query(load, plan), what,
                    format),
        carrier_sql(carrier, "COPY %s %s FROM STDIN (FORMAT %s, FREEZE %s)", table->name,
                    *names ? carrier_sql(carrier, "(%s)", names) : "", format, freeze ? "on" : "off"),
    };
}
