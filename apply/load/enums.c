#include "apply/load/enums.h"

#include "apply/ddl/notes.h"
#include "common/base/text.h"

/* Each label in order, with its rank by age. $1 has the tables whose enums are wanted, or is null for all. */
static const char LIST_LABELS[] =
    "WITH RECURSIVE parts(part, type) AS MATERIALIZED (SELECT typelem, oid FROM pg_type"
    "   UNION ALL SELECT typbasetype, oid FROM pg_type UNION ALL SELECT rngsubtype, rngtypid FROM pg_range"
    "   UNION ALL SELECT rngtypid, rngmultitypid FROM pg_range"
    "   UNION ALL SELECT atttypid, reltype FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
    "     WHERE atttypid >= 16384),"
    " held(type) AS (SELECT reltype FROM pg_class WHERE oid = ANY ($1::oid[])"
    "   UNION SELECT part FROM held JOIN parts USING (type) WHERE part >= 16384)"
    " SELECT t.oid, nspname, typname, enumlabel, rank() OVER (PARTITION BY t.oid ORDER BY e.oid)"
    " FROM pg_enum e JOIN pg_type t ON t.oid = enumtypid JOIN pg_namespace n ON n.oid = typnamespace"
    " WHERE $1 IS NULL OR t.oid IN (TABLE held) ORDER BY t.oid, enumsortorder";

enum {
    CELL_OID,
    CELL_SCHEMA,
    CELL_NAME,
    CELL_LABEL,
    CELL_AGE,
};

typedef struct {
    Rows source;    /* of LIST_LABELS */
    Rows target;    /* its labels, in order */
    TableName name; /* on the target */
    const char *sql_name;
} Enum;

static const char *source_label(const Enum *type, size_t row)
{
    return rows_cell(&type->source, row, CELL_LABEL);
}

/* The row from `from` on that has the label; the count of rows if none does. */
static size_t find_label(const Rows *rows, size_t column, size_t from, const char *label)
{
    while (from < rows->count && !text_equal(rows_cell(rows, from, column), label))
        from++;
    return from;
}

static bool target_has(const Enum *type, const char *label)
{
    return find_label(&type->target, 0, 0, label) < type->target.count;
}

/* Labels are never dropped or moved, so a copy with n labels stands for the source's n oldest, in their order. */
static bool is_copied(const Enum *type, size_t row)
{
    uint64_t age = 0;
    return text_parse_u64(rows_cell(&type->source, row, CELL_AGE), &age) && age <= type->target.count;
}

/* A type that was made on the target may have more labels than the source's. */
static bool needs_no_rename(const Enum *type)
{
    size_t at = 0;
    for (size_t row = 0; row < type->source.count; row++) {
        if (is_copied(type, row) &&
            (at = find_label(&type->target, 0, at, source_label(type, row))) == type->target.count)
            return false;
    }
    return true;
}

/* Only to a name that is free, and from one that the source no longer has: other tables may use the type. */
static void rename_labels(Carrier *target, const Enum *type)
{
    for (size_t row = 0, at = 0; row < type->source.count && type->target.count <= type->source.count; row++) {
        if (!is_copied(type, row))
            continue;
        const char **label = &type->target.cells[at++], *wanted = source_label(type, row);
        if (!target_has(type, wanted) && find_label(&type->source, CELL_LABEL, 0, *label) == type->source.count &&
            carrier_try(target,
                        carrier_sql(target, "ALTER TYPE %s RENAME VALUE %L TO %L", type->sql_name, *label, wanted)))
            *label = wanted;
    }
}

/* From the last to the first, so that each has its successor to go before. */
static void add_labels(Carrier *target, const Enum *type)
{
    for (size_t row = type->source.count; row-- > 0;) {
        const char *place =
            row + 1 < type->source.count ? carrier_sql(target, "BEFORE %L", source_label(type, row + 1)) : "";
        if (!target_has(type, source_label(type, row)))
            carrier_try(target, carrier_sql(target, "ALTER TYPE %s ADD VALUE %L %s", type->sql_name,
                                            source_label(type, row), place));
    }
}

static void refuse_if_renamed(Load *load, Enum *type)
{
    if (needs_no_rename(type))
        return;
    const char *name = load->settings->name;
    error_set(load->target.error, ERROR_FAILED, NULL,
              "the source has renamed labels of enum \"%s.%s\", and the target has not yet", type->name.schema,
              type->name.name);
    load->target.failed = !error_hint(
        load->target.error,
        "Let the apply catch up, with `placer accept %s` wherever it stops at a rename. Then load the table with "
        "`placer instantiate %s --reload --table NAME`. Or load all tables now, with `placer instantiate %s --reload`.",
        name, name, name);
}

static void align(Load *load, Enum *type)
{
    Carrier *target = &load->target;
    if (!needs_no_rename(type))
        rename_labels(target, type);
    add_labels(target, type);
    if (needs_no_rename(type))
        return;
    note_add(target,
             (Subject){0, "", carrier_sql(target, "the labels of type %s.%s", type->name.schema, type->name.name)},
             "the source has given one label's name to another: the rows are right, but the order is not, and "
             "defaults, checks and views may name the wrong label",
             arena_format(&target->arena,
                          "On the target, run DROP TYPE %s CASCADE, and the same for any composite type that holds it. "
                          "Then: placer instantiate %s --reload",
                          type->sql_name, load->settings->name));
}

static Enum read_enum(Load *load, Rows labels)
{
    const TableName name = {rows_cell(&labels, 0, CELL_SCHEMA), rows_cell(&labels, 0, CELL_NAME)};
    Enum type = {labels, .name = rule_set_target_name(load->settings->rules, load->settings->database, name)};
    type.sql_name = carrier_sql(&load->target, "%I.%I", type.name.schema, type.name.name);
    type.target = carrier_query(&load->target,
                                "SELECT enumlabel FROM pg_enum WHERE enumtypid = to_regtype($1) ORDER BY enumsortorder",
                                PG_PARAMETERS(type.sql_name));
    return type;
}

static const char *loaded_tables(Load *load)
{
    Buffer oids = {0};
    for (const LoadTable *table = load->tables; table < load->tables + load->table_count; table++) {
        if (table->treatment != TREATMENT_NONE)
            buffer_format(&oids, "%s%u", oids.size > 0 ? "," : "", table->plan->source->oid);
    }
    return carrier_sql(&load->target, "{%s}", carrier_keep(&load->target, &oids));
}

/* Those that the target has too. */
static bool visit_enums(Load *load, void (*visit)(Load *load, Enum *type), Error *error)
{
    if (load->settings->history || (load->first && !load->was_followed))
        return true;
    Carrier source = {.connection = load->snapshot.connection, .error = error};
    const Rows all = carrier_query(&source, LIST_LABELS, PG_PARAMETERS(load->first ? NULL : loaded_tables(load)));
    for (size_t first = 0, end = 0; first < all.count && !load->target.failed; first = end) {
        while (end < all.count && text_equal(rows_cell(&all, end, CELL_OID), rows_cell(&all, first, CELL_OID)))
            end++;
        Enum type = read_enum(load, (Rows){all.cells + first * all.width, end - first, all.width});
        if (type.target.count > 0)
            visit(load, &type);
    }
    return carrier_free(&source) && !load->target.failed;
}

bool enums_check(Load *load, Error *error)
{
    return load->first || visit_enums(load, refuse_if_renamed, error);
}

bool enums_align(Load *load, Error *error)
{
    return visit_enums(load, align, error);
}
