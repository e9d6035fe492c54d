#include "dict/expression/expression.h"

#include "common/base/text.h"
#include "dict/cache/types.h"
#include "dict/define/members.h"
#include "dict/expression/constant.h"
#include "dict/expression/harmless.h"
#include "dict/expression/syntax.h"

enum {
    FORM_EXPLICIT_CAST = 1,
    FORM_IMPLICIT_CAST = 2,
    FORM_SQL_SYNTAX = 3,
    CURRENT_SETTING_OID = 2077,
};

/* Failure is sticky, so the writers below need not check each step. */
typedef struct {
    Database *database;
    uint32_t relation;
    bool in_default;
    Buffer sql;
    bool failed;
    bool harmful;
} Writer;

static void add_node(Writer *writer, const Node *node);
static const Node *without_implicit_casts(const Node *node);

static void require(Writer *writer, bool condition)
{
    writer->failed |= !condition;
}

static void add_text(Writer *writer, const char *text)
{
    require(writer, text != NULL);
    if (text)
        buffer_add_text(&writer->sql, text);
}

static void add_name(Writer *writer, const char *name)
{
    require(writer, name != NULL);
    if (name)
        identifier_add(&writer->sql, name);
}

/* Chooses by the number in a field. */
#define ADD_CHOICE(writer, node, field, choices) \
    add_text(writer, node_oid(node, field) < LENGTH_OF(choices) ? (choices)[node_oid(node, field)] : NULL)

static void add_between(Writer *writer, const char *before, const Node *node, const char *after)
{
    add_text(writer, before);
    add_node(writer, node);
    add_text(writer, after);
}

static void add_list(Writer *writer, const char *opening, const Node *item, const char *separator, const char *closing)
{
    for (add_text(writer, opening); item; item = item->next)
        add_between(writer, "", item, item->next ? separator : "");
    add_text(writer, closing);
}

static void add_type(Writer *writer, uint32_t type, int32_t typmod)
{
    add_text(writer, "::");
    name_add_catalog_type(&writer->sql, writer->database, type, typmod);
}

static void add_cast(Writer *writer, const Node *argument, uint32_t type, int32_t typmod)
{
    /* 'x'::varchar(5) is stored as a constant of no length inside a cast to that length. */
    if (node_is(argument, "CONST") && node_oid(argument, "consttype") == type && node_int(argument, "consttypmod") < 0)
        require(writer, constant_add_literal(&writer->sql, writer->database, argument));
    else
        add_between(writer, "(", without_implicit_casts(argument), ")");
    add_type(writer, type, typmod);
}

static void write_variable(Writer *writer, const Node *node)
{
    add_name(writer, name_of_column(writer->database, writer->relation, node_int(node, "varattno")));
}

static void write_constant(Writer *writer, const Node *node)
{
    require(writer, constant_add(&writer->sql, writer->database, node));
}

static void write_domain_value(Writer *writer, const Node *node)
{
    (void)node;
    add_text(writer, "VALUE");
}

static void vet_function(Writer *writer, uint32_t function)
{
    writer->harmful |= !function_is_harmless(writer->database, function, writer->in_default);
}

static void add_operator(Writer *writer, const Node *node)
{
    vet_function(writer, node_oid(node, "opfuncid"));
    require(writer, name_add_operator(&writer->sql, writer->database, node_oid(node, "opno")));
}

static void write_operator(Writer *writer, const Node *node)
{
    const Node *operand = node_items(node, "args");
    add_text(writer, "(");
    if (operand && operand->next) {
        add_between(writer, "", operand, " ");
        operand = operand->next;
    }
    add_operator(writer, node);
    if (!node_is(node, "SCALARARRAYOPEXPR")) {
        add_between(writer, " ", operand, ")");
        return;
    }
    /* Written out, the cast of an IN list would be read as a cast of each item. */
    if (node_oid(node, "opno") < FIRST_USER_OID && node_is(operand, "ARRAYCOERCEEXPR"))
        operand = without_implicit_casts(operand);
    add_between(writer, node_bool(node, "useOr") ? " ANY (" : " ALL (", operand, "))");
}

/* These forms have no place for an operator's schema, so with an empty search_path they find only the system's. */
static void require_system_operator(Writer *writer, const Node *node)
{
    require(writer, node_oid(node, "opno") < FIRST_USER_OID);
}

static void write_distinct(Writer *writer, const Node *node)
{
    require_system_operator(writer, node);
    add_list(writer, "(", node_items(node, "args"), " IS DISTINCT FROM ", ")");
}

static void write_null_if(Writer *writer, const Node *node)
{
    require_system_operator(writer, node);
    add_list(writer, "NULLIF(", node_items(node, "args"), ", ", ")");
}

/* A cast to a length has that as its second argument. */
static int32_t cast_typmod(const Node *argument)
{
    const Node *length = node_field(argument ? argument->next : NULL, "constvalue");
    return length && length->bytes.size >= sizeof(int32_t) ? (int32_t)load_u32(length->bytes.bytes) : -1;
}

static const Node *item_at(const Node *item, int index)
{
    for (; item && index > 0; index--)
        item = item->next;
    return item;
}

/* A constant such as 'NFKC', without its quotes. */
static void add_as_keyword(Writer *writer, const Node *constant)
{
    Buffer literal = {0};
    const bool rendered = constant_add_literal(&literal, writer->database, constant);
    const char *text = buffer_text(&literal);
    const size_t size = text[0] == '\'' ? strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;
    require(writer, rendered && size > 0 && size + 2 == literal.size);
    if (!writer->failed)
        buffer_add(&writer->sql, text + 1, size);
    buffer_free(&literal);
}

static void add_syntax(Writer *writer, const char *syntax, const Node *arguments)
{
    for (const char *at = syntax; *at; at++) {
        if (*at == '$') {
            add_node(writer, without_implicit_casts(item_at(arguments, *++at - '1')));
        } else if (*at == '@') {
            add_as_keyword(writer, item_at(arguments, *++at - '1'));
        } else if (*at == '#') {
            const Node *constant = item_at(arguments, *++at - '1');
            require(writer, constant_add_literal(&writer->sql, writer->database, constant));
        } else {
            buffer_add_char(&writer->sql, *at);
        }
    }
}

/* A check that an apply holds back reads this setting, which any role may. Its target may be a source in turn. */
static bool reads_replication_role(const Writer *writer, const Node *call)
{
    const Node *argument = node_items(call, "args");
    Buffer literal = {0};
    const bool reads = node_oid(call, "funcid") == CURRENT_SETTING_OID && node_is(argument, "CONST") &&
                       constant_add_literal(&literal, writer->database, argument) &&
                       text_equal(buffer_text(&literal), "'session_replication_role'");
    buffer_free(&literal);
    return reads;
}

static void write_function(Writer *writer, const Node *node)
{
    const Node *argument = node_items(node, "args");
    const int32_t form = node_int(node, "funcformat");
    if (!reads_replication_role(writer, node))
        vet_function(writer, node_oid(node, "funcid"));
    if (form == FORM_EXPLICIT_CAST || form == FORM_IMPLICIT_CAST) {
        add_cast(writer, argument, node_oid(node, "funcresulttype"), cast_typmod(argument));
        return;
    }
    const char *syntax = form == FORM_SQL_SYNTAX ? syntax_of_call(writer->database, node) : NULL;
    if (syntax) {
        add_syntax(writer, syntax, argument);
        return;
    }
    require(writer, name_add_sql(&writer->sql, writer->database, PG_PROC, node_oid(node, "funcid")));
    for (add_text(writer, "("); argument; argument = argument->next)
        add_between(writer, !argument->next && node_bool(node, "funcvariadic") ? "VARIADIC " : "", argument,
                    argument->next ? ", " : "");
    add_text(writer, ")");
}

static void write_named_argument(Writer *writer, const Node *node)
{
    add_name(writer, encoding_convert_name(renderer_encoding(writer->database->renderer), node_text(node, "name")));
    add_between(writer, " => ", node_field(node, "arg"), "");
}

static void write_coercion(Writer *writer, const Node *node)
{
    add_cast(writer, node_field(node, "arg"), node_oid(node, "resulttype"),
             node_field(node, "resulttypmod") ? node_int(node, "resulttypmod") : -1);
}

static void write_boolean(Writer *writer, const Node *node)
{
    const char *operation = node_text(node, "boolop");
    const char *separator = text_equal(operation, "and") ? " AND " : " OR ";
    const Node *first = node_items(node, "args");
    add_between(writer, text_equal(operation, "not") ? "(NOT " : "(", first, "");
    /* BETWEEN leaves an AND inside an AND. The parser would merge the two, but for a cast that it then drops. */
    if (first && first->next && text_equal(node_text(first, "boolop"), operation))
        add_text(writer, "::boolean");
    add_list(writer, first && first->next ? separator : "", first ? first->next : NULL, separator, ")");
}

static void write_null_test(Writer *writer, const Node *node)
{
    static const char *const tests[] = {" IS NULL)", " IS NOT NULL)"};
    static const char *const whole_row_tests[] = {" IS NOT DISTINCT FROM NULL)", " IS DISTINCT FROM NULL)"};
    const Node *argument = node_field(node, "arg");
    add_between(writer, "(", argument, "");
    if (!node_bool(node, "argisrow") &&
        type_base(types_get(writer->database, expression_result(argument).type))->kind == 'c')
        ADD_CHOICE(writer, node, "nulltesttype", whole_row_tests);
    else
        ADD_CHOICE(writer, node, "nulltesttype", tests);
}

static void write_boolean_test(Writer *writer, const Node *node)
{
    static const char *const tests[] = {"TRUE)", "NOT TRUE)", "FALSE)", "NOT FALSE)", "UNKNOWN)", "NOT UNKNOWN)"};
    add_between(writer, "(", node_field(node, "arg"), " IS ");
    ADD_CHOICE(writer, node, "booltesttype", tests);
}

static void write_case(Writer *writer, const Node *node)
{
    const Node *subject = node_field(node, "arg");
    add_text(writer, "CASE");
    if (subject)
        add_between(writer, " ", subject, "");
    for (const Node *branch = node_items(node, "args"); branch; branch = branch->next) {
        const Node *condition = node_field(branch, "expr");
        if (subject) {
            /* The condition is "subject = value". */
            const Node *left = node_items(condition, "args");
            require_system_operator(writer, condition);
            condition = node_is(condition, "OPEXPR") && left ? left->next : NULL;
        }
        add_between(writer, " WHEN ", condition, " THEN ");
        add_node(writer, node_field(branch, "result"));
    }
    add_between(writer, " ELSE ", node_field(node, "defresult"), " END");
}

static void write_array(Writer *writer, const Node *node)
{
    add_list(writer, "ARRAY[", node_items(node, "elements"), ", ", "]");
    if (!node_items(node, "elements"))
        add_type(writer, node_oid(node, "array_typeid"), -1);
}

static void write_row(Writer *writer, const Node *node)
{
    const Type *type = types_get(writer->database, node_oid(node, "row_typeid"));
    for (size_t i = 0; i < type->attribute_count; i++)
        require(writer, !type->attributes[i].dropped);
    add_list(writer, "ROW(", node_items(node, "args"), ", ", ")");
    if (node_int(node, "row_format") == FORM_EXPLICIT_CAST)
        add_type(writer, type->oid, -1);
}

static void write_coalesce(Writer *writer, const Node *node)
{
    add_list(writer, "COALESCE(", node_items(node, "args"), ", ", ")");
}

static void write_extreme(Writer *writer, const Node *node)
{
    add_list(writer, node_int(node, "op") == 0 ? "GREATEST(" : "LEAST(", node_items(node, "args"), ", ", ")");
}

static void write_keyword(Writer *writer, const Node *node)
{
    static const char *const keywords[] = {"CURRENT_DATE",      "CURRENT_TIME",    "CURRENT_TIME",  "CURRENT_TIMESTAMP",
                                           "CURRENT_TIMESTAMP", "LOCALTIME",       "LOCALTIME",     "LOCALTIMESTAMP",
                                           "LOCALTIMESTAMP",    "CURRENT_ROLE",    "CURRENT_USER",  "USER",
                                           "SESSION_USER",      "CURRENT_CATALOG", "CURRENT_SCHEMA"};
    ADD_CHOICE(writer, node, "op", keywords);
    if (node_int(node, "typmod") >= 0)
        buffer_format(&writer->sql, "(%d)", node_int(node, "typmod"));
}

static void write_collate(Writer *writer, const Node *node)
{
    /* PostgreSQL 16 renamed the field. */
    const uint32_t collation = node_oid(node, "collOid") | node_oid(node, "collation");
    add_between(writer, "(", node_field(node, "arg"), " COLLATE ");
    require(writer, name_add_sql(&writer->sql, writer->database, PG_COLLATION, collation));
    add_text(writer, ")");
}

static void write_field(Writer *writer, const Node *node)
{
    Database *database = writer->database;
    const Node *record = node_field(node, "arg");
    Row type;
    add_between(writer, "(", record, ").");
    if (logical_get(database, PG_TYPE, type_base(types_get(database, expression_result(record).type))->oid, &type))
        add_name(writer, name_of_column(database, row_oid(&type, "typrelid"), node_int(node, "fieldnum")));
    else
        writer->failed = true;
}

static void write_subscripts(Writer *writer, const Node *node)
{
    const Node *lower = node_items(node, "reflowerindexpr");
    add_between(writer, "(", node_field(node, "refexpr"), ")");
    for (const Node *upper = node_items(node, "refupperindexpr"); upper; upper = upper->next) {
        add_text(writer, "[");
        if (lower && lower->first)
            add_node(writer, lower);
        add_text(writer, lower ? ":" : "");
        if (upper->first)
            add_node(writer, upper);
        add_text(writer, "]");
        lower = lower ? lower->next : NULL;
    }
}

typedef struct {
    const char *type;
    void (*write)(Writer *writer, const Node *node);
    /* The fields that hold these; "" if it has none. */
    const char *result_type;
    const char *result_collation;
    const char *form;
} NodeKind;

static const NodeKind NODE_KINDS[] = {
    {"VAR", write_variable, "vartype", "varcollid", ""},
    {"CONST", write_constant, "consttype", "constcollid", ""},
    {"COERCETODOMAINVALUE", write_domain_value, "typeId", "collation", ""},
    {"OPEXPR", write_operator, "opresulttype", "opcollid", ""},
    {"SCALARARRAYOPEXPR", write_operator, "", "", ""},
    {"DISTINCTEXPR", write_distinct, "opresulttype", "opcollid", ""},
    {"NULLIFEXPR", write_null_if, "opresulttype", "opcollid", ""},
    {"FUNCEXPR", write_function, "funcresulttype", "funccollid", "funcformat"},
    {"NAMEDARGEXPR", write_named_argument, "", "", ""},
    {"RELABELTYPE", write_coercion, "resulttype", "resultcollid", "relabelformat"},
    {"COERCEVIAIO", write_coercion, "resulttype", "resultcollid", "coerceformat"},
    {"ARRAYCOERCEEXPR", write_coercion, "resulttype", "resultcollid", "coerceformat"},
    {"COERCETODOMAIN", write_coercion, "resulttype", "resultcollid", "coercionformat"},
    {"BOOLEXPR", write_boolean, "", "", ""},
    {"NULLTEST", write_null_test, "", "", ""},
    {"BOOLEANTEST", write_boolean_test, "", "", ""},
    {"CASE", write_case, "casetype", "casecollid", ""},
    {"ARRAY", write_array, "array_typeid", "array_collid", ""},
    {"ROW", write_row, "row_typeid", "", ""},
    {"COALESCE", write_coalesce, "coalescetype", "coalescecollid", ""},
    {"MINMAX", write_extreme, "minmaxtype", "minmaxcollid", ""},
    {"SQLVALUEFUNCTION", write_keyword, "type", "", ""},
    {"COLLATE", write_collate, "", "", ""},
    {"FIELDSELECT", write_field, "resulttype", "resultcollid", ""},
    {"SUBSCRIPTINGREF", write_subscripts, "refrestype", "refcollid", ""},
};

/* Later versions put EXPR after the names that lacked it. */
static const NodeKind *kind_of(const Node *node)
{
    for (const NodeKind *kind = NODE_KINDS; node && kind < NODE_KINDS + LENGTH_OF(NODE_KINDS); kind++) {
        if (node_is(node, kind->type) ||
            (text_starts_with(node->text, kind->type) && text_equal(node->text + strlen(kind->type), "EXPR")))
            return kind;
    }
    return NULL;
}

static void add_node(Writer *writer, const Node *node)
{
    const NodeKind *kind = kind_of(node);
    require(writer, kind != NULL);
    if (kind && !writer->failed)
        kind->write(writer, node);
}

/* The casts that fit a default to its column must stay implicit: an explicit one would cut a long value short. */
static const Node *without_implicit_casts(const Node *node)
{
    for (const NodeKind *kind; (kind = kind_of(node)) && node_int(node, kind->form) == FORM_IMPLICIT_CAST;)
        node = kind->write == write_function ? node_items(node, "args") : node_field(node, "arg");
    return node;
}

json_t *expression_tree(const Row *row, const char *column, const Node *node, uint32_t relation)
{
    Writer writer = {.database = row->database, .relation = relation};
    writer.in_default = row->catalog == PG_ATTRDEF || row->catalog == PG_TYPE;
    json_t *tree = json_object();
    add_node(&writer, without_implicit_casts(node));
    if (writer.failed)
        buffer_clear(&writer.sql);
    if (writer.failed || writer.harmful)
        member_number(tree, "fingerprint", row_fingerprint(row, COLUMNS(column)));
    member_buffer(tree, writer.harmful ? "text" : "sql", &writer.sql);
    return tree;
}

ExpressionResult expression_result(const Node *node)
{
    const NodeKind *kind = kind_of(node);
    if (!kind)
        return (ExpressionResult){0};
    return (ExpressionResult){node_oid(node, kind->result_type), node_oid(node, kind->result_collation)};
}
