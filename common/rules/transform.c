#include "common/rules/transform.h"

#include "common/rules/condition/scalar.h"

#define TRANSFORM_HINT \
    "The transformations are \"rename schema A to B\", \"rename table S.A to S.B\", \"rename column S.T.A to B\", " \
    "\"drop column S.T.A\", \"keep column S.T.A\" and \"add column S.T.A [TYPE] as VALUE\"."

enum {
    MAX_NAME_SIZE = 63
};

/* The word that a user writes, and the type. */
static const struct {
    const char *word;
    AddedType type;
} ADDED_TYPES[] = {
    {"text", {"text", 25}},         {"boolean", {"boolean", 16}},
    {"smallint", {"smallint", 21}}, {"integer", {"integer", 23}},
    {"int", {"integer", 23}},       {"bigint", {"bigint", 20}},
    {"numeric", {"numeric", 1700}}, {"uuid", {"uuid", 2950}},
    {"date", {"date", 1082}},       {"timestamptz", {"timestamp with time zone", 1184}},
    {"pg_lsn", {"pg_lsn", 3220}},
};

static const struct {
    const char *word;
    ColumnOrigin origin;
    const char *type;
} ADDED_VALUES[] = {
    {"commit_time", ORIGIN_COMMIT_TIME, "timestamptz"},
    {"commit_scn", ORIGIN_SCN, "pg_lsn"},
    {"scn", ORIGIN_SCN, "pg_lsn"},
    {"xid", ORIGIN_XID, "bigint"},
    {"operation", ORIGIN_OPERATION, "text"},
    {"null", ORIGIN_CONSTANT, "text"},
};

static const AddedType *type_named(const char *word)
{
    size_t index = 0;
    while (strcmp(ADDED_TYPES[index].word, word) != 0)
        index++;
    return &ADDED_TYPES[index].type;
}

static bool check_new_name(Scanner at, const char *name, Error *error)
{
    return strlen(name) <= MAX_NAME_SIZE ||
           scanner_error(&at, error, NULL, "a name may have at most %d bytes", MAX_NAME_SIZE);
}

static bool parse_new_name(Scanner *scanner, const char **name, Error *error)
{
    const Scanner before = *scanner;
    return scanner_name(scanner, "the new name", name, error) && check_new_name(before, *name, error);
}

static bool check_not_own_schema(Scanner at, const char *schema, Error *error)
{
    return !schema || strcmp(schema, "placer") != 0 ||
           scanner_error(&at, error, "Choose another schema.", "schema \"placer\" is placer's own");
}

/* The object's name has `parts` parts after the optional database. Unless it may be many, its last is one name. */
static bool parse_subject(Scanner *scanner, size_t parts, bool may_be_many, Transform *transform, Error *error)
{
    static const char *const FORMS[] = {"[database.]schema", "[database.]schema.table",
                                        "[database.]schema.table.column"};
    Glob globs[] = {"*", "*", "*", "*"};
    scanner_peek(scanner);
    Scanner before = *scanner;
    if (!globs_parse(scanner, FORMS[parts - 1], parts, parts + 1, globs, error))
        return false;
    transform->pattern = (Pattern){.database = globs[0], .schema = globs[1], .table = globs[2]};
    transform->pattern.text = arena_copy(scanner->arena, before.next, (size_t)(scanner->next - before.next));
    transform->column = globs[3];
    return may_be_many || glob_exact_name(globs[parts], scanner->arena) ||
           scanner_error(&before, error, NULL, "the last part of \"%s\" must be one name, with no wildcard",
                         transform->pattern.text);
}

static bool parse_rename(Scanner *scanner, Transform *transform, Error *error)
{
    static const char *const SUBJECTS[] = {"schema", "table", "column"};
    size_t kind = 0;
    while (kind < LENGTH_OF(SUBJECTS) && !scanner_accept(scanner, SUBJECTS[kind]))
        kind++;
    if (kind == LENGTH_OF(SUBJECTS))
        return scanner_expected(scanner, "\"schema\", \"table\" or \"column\"", TRANSFORM_HINT, error);
    transform->kind = (TransformKind)kind;
    if (!parse_subject(scanner, kind + 1, false, transform, error) || !scanner_expect(scanner, "to", error))
        return false;

    const Scanner before = *scanner;
    if (!parse_new_name(scanner, &transform->name, error))
        return false;
    if (kind == TRANSFORM_RENAME_SCHEMA)
        return check_not_own_schema(before, transform->name, error);
    if (kind == TRANSFORM_RENAME_COLUMN || !scanner_accept(scanner, "."))
        return true;
    transform->schema = transform->name;
    return check_not_own_schema(before, transform->schema, error) && parse_new_name(scanner, &transform->name, error);
}

static bool fits_integer(const char *text, int64_t most)
{
    int64_t value = 0;
    const char *digit = text + (*text == '-');
    if (!*digit)
        return false;
    for (; *digit; digit++) {
        if (*digit < '0' || *digit > '9' || value > (most - (*digit - '0')) / 10)
            return false;
        value = value * 10 + (*digit - '0');
    }
    return true;
}

/* Checks a constant, and spells a boolean as PostgreSQL prints it. */
static bool settle_constant(const AddedType *type, const char **constant)
{
    Scn scn;
    Scalar scalar;
    if (type->oid == type_named("pg_lsn")->oid)
        return scn_parse(*constant, &scn);
    if (type->oid == type_named("smallint")->oid)
        return fits_integer(*constant, INT16_MAX);
    if (type->oid == type_named("integer")->oid)
        return fits_integer(*constant, INT32_MAX);
    if (type->oid == type_named("bigint")->oid)
        return fits_integer(*constant, INT64_MAX);

    const ScalarKind kind = scalar_kind_of(&(Column){.type = type->name, .type_oid = type->oid});
    if (!scalar_read(kind, *constant, strlen(*constant), &scalar))
        return false;
    if (kind == SCALAR_BOOLEAN)
        *constant = scalar.order ? "t" : "f";
    return true;
}

/* Gives the type that the value has by itself; NULL on failure. */
static const AddedType *parse_added_value(Scanner *scanner, PlannedColumn *added, Error *error)
{
    added->origin = ORIGIN_CONSTANT;
    if (scanner_peek(scanner) == '\'')
        return scanner_quoted(scanner, &added->constant, error) ? type_named("text") : NULL;
    added->constant = scanner_number(scanner);
    if (added->constant)
        return type_named(fits_integer(added->constant, INT32_MAX) ? "integer" : "numeric");
    const bool yes = scanner_accept(scanner, "true");
    if (yes || scanner_accept(scanner, "false")) {
        added->constant = yes ? "true" : "false";
        return type_named("boolean");
    }
    for (size_t i = 0; i < LENGTH_OF(ADDED_VALUES); i++) {
        if (scanner_accept(scanner, ADDED_VALUES[i].word)) {
            added->origin = ADDED_VALUES[i].origin;
            return type_named(ADDED_VALUES[i].type);
        }
    }
    scanner_expected(scanner, "a constant, commit_time, scn, xid or operation", "Text goes in single quotes.", error);
    return NULL;
}

static bool parse_add(Scanner *scanner, Transform *transform, Error *error)
{
    Scanner before = *scanner;
    if (!parse_subject(scanner, 3, false, transform, error))
        return false;
    transform->name = glob_exact_name(transform->column, scanner->arena);
    if (!check_new_name(before, transform->name, error))
        return false;
    for (size_t i = 0; i < LENGTH_OF(ADDED_TYPES) && !transform->type; i++)
        if (scanner_accept(scanner, ADDED_TYPES[i].word))
            transform->type = &ADDED_TYPES[i].type;
    if (!scanner_accept(scanner, "as") && !scanner_accept(scanner, "=") && !scanner_accept(scanner, "from"))
        return scanner_expected(scanner, transform->type ? "\"as\"" : "a type or \"as\"",
                                "The types are text, boolean, smallint, integer, bigint, numeric, uuid, date, "
                                "timestamptz and pg_lsn.",
                                error);

    before = *scanner;
    PlannedColumn *added = &transform->added;
    const AddedType *own = parse_added_value(scanner, added, error);
    if (!own)
        return false;
    if (!transform->type)
        transform->type = own;
    const bool fits = added->origin == ORIGIN_CONSTANT
                          ? !added->constant || settle_constant(transform->type, &added->constant)
                          : transform->type == own || transform->type == type_named("text");
    return fits || scanner_error(&before, error, NULL, "this value is not a valid %s", transform->type->name);
}

bool transform_parse(Scanner *scanner, Transform *transform, Error *error)
{
    *transform = (Transform){.location = scanner_location(scanner)};
    bool parsed = false;
    if (scanner_accept(scanner, "rename")) {
        parsed = parse_rename(scanner, transform, error);
    } else if (scanner_accept(scanner, "drop")) {
        transform->kind = TRANSFORM_DROP_COLUMN;
        parsed = scanner_expect(scanner, "column", error) && parse_subject(scanner, 3, true, transform, error);
    } else if (scanner_accept(scanner, "keep")) {
        transform->kind = TRANSFORM_KEEP_COLUMN;
        parsed = scanner_expect(scanner, "column", error) && parse_subject(scanner, 3, true, transform, error);
    } else if (scanner_accept(scanner, "add")) {
        transform->kind = TRANSFORM_ADD_COLUMN;
        parsed = scanner_expect(scanner, "column", error) && parse_add(scanner, transform, error);
    } else {
        return scanner_expected(scanner, "\"rename\", \"drop\", \"keep\" or \"add\"", TRANSFORM_HINT, error);
    }
    return parsed && scanner_end(scanner, error);
}
