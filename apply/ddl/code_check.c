#include "apply/ddl/code_check.h"

#include "common/base/embed.h"
#include "common/base/text.h"
#include "common/json/print.h"
#include "common/pg/authors.h"
#include "common/pg/calls.h"
#include "common/pg/own_objects.h"
#include "common/pg/rows.h"
#include "common/pg/token.h"

#include <stdlib.h>

EMBED_TEXT(CODE_CHECK_SQL, "apply/ddl/code_check.sql");

#define STATEMENT "placer_code_check"

/* The columns of its one row. The first two are null unless something is refused; the last three are a proof's. */
enum {
    CODE_ROLE,
    CODE_OBJECT,
    CODE_LOCK,
    CODE_DIGEST,
    CODE_TABLES,
    CODE_OTHERS,
};

enum {
    MAX_ATTEMPTS = 5
};

/* Whatever adds code to a table or a type changes one of these rows. Those of pg_class change for other reasons too. */
#define DIGEST(rows) "(SELECT coalesce(sum(hashtextextended(state, 0)), 0) FROM (" rows ") states(state))"
#define TABLE_STATES(tables) \
    "SELECT concat_ws(' ', oid::regclass, relowner, relispartition) FROM pg_class WHERE oid = ANY (" tables ")" \
    " UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid = ANY (" tables ") AND attnum > 0" \
    " UNION ALL SELECT xmin::text FROM pg_trigger WHERE tgrelid = ANY (" tables ") AND tgenabled IN ('A', 'R')" \
    " UNION ALL SELECT xmin::text FROM pg_rewrite WHERE ev_class = ANY (" tables ")" \
    " UNION ALL SELECT xmin::text FROM pg_depend WHERE refclassid = 'pg_class'::regclass" \
    "  AND refobjid = ANY (" tables ") AND (deptype <> 'n' OR classid = refclassid)"
#define OTHER_STATES(others) \
    " UNION ALL SELECT xmin::text FROM pg_type WHERE oid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_proc WHERE oid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_constraint WHERE contypid = ANY (" others ")" \
    " UNION ALL SELECT xmin::text FROM pg_cast WHERE oid >= 16384" \
    "  AND (castsource = ANY (" others ") OR casttarget = ANY (" others "))"
#define TABLES_ARE_UNCHANGED "$1 = " DIGEST(TABLE_STATES("$2::oid[]"))
#define ALL_IS_UNCHANGED "$1 = " DIGEST(TABLE_STATES("$2::oid[]") OTHER_STATES("$3::oid[]"))

static json_t *add_root(json_t *roots, const char *schema, const char *name)
{
    json_t *root = json_object();
    tree_set_text(root, "schema", schema);
    tree_set_text(root, "name", name);
    json_array_append_new(roots, root);
    return root;
}

void code_add_table(json_t *roots, const Table *table)
{
    json_t *given = tree_array(add_root(roots, table->schema, table->name), "given");
    for (size_t at = 0; at < table->column_count; at++) {
        if (!table->columns[at].generated)
            json_array_append_new(given, tree_string(table->columns[at].name));
    }
}

void code_add_name(json_t *roots, const char *schema, const char *name, bool is_function)
{
    tree_set_bool(add_root(roots, schema, name), "calls", is_function);
}

static bool begins_harmless_statement(const Token *token)
{
    return token_is(token, "DROP") || token_is(token, "COMMENT") || token_is(token, "GRANT") ||
           token_is(token, "REVOKE");
}

void code_add_names_in(json_t *roots, const char *sql)
{
    bool is_first = true, is_harmless = false;
    for (Token token; token_next(&sql, &token);) {
        if (token.kind == TOKEN_BLANK)
            continue;
        is_harmless = is_first ? begins_harmless_statement(&token) : is_harmless;
        is_first = token_is(&token, ";");
        if (!is_harmless && token.kind == TOKEN_NAME && token.part_count > 1 &&
            !text_equal(token.parts[0], "pg_catalog") && !text_equal(token.parts[0], OWN_SCHEMA))
            code_add_name(roots, token.parts[0], token.parts[1], false);
    }
}

void code_proof_free(CodeProof *proof)
{
    free(proof->lock);
    for (int at = 0; at < proof->parameter_count; at++)
        free((char *)proof->parameters[at]);
    *proof = (CodeProof){0};
}

const char *code_proof_query(const CodeProof *proof)
{
    return proof->parameter_count == 2 ? "SELECT WHERE " TABLES_ARE_UNCHANGED : "SELECT WHERE " ALL_IS_UNCHANGED;
}

const char *code_proof_assertion(const CodeProof *proof)
{
#define ASSERTION(condition) \
    "SELECT CASE WHEN " condition " THEN '1' ELSE 'a table has changed, so placer will look at it again' END::int"
    return proof->parameter_count == 2 ? ASSERTION(TABLES_ARE_UNCHANGED) : ASSERTION(ALL_IS_UNCHANGED);
}

bool code_proof_renew(PGconn *connection, const CodeProof *proof, bool *holds, Error *error)
{
    if (proof->lock && !pg_run(connection, proof->lock, PG_NO_PARAMETERS, error))
        return false;
    PGresult *result = pg_query(connection, code_proof_query(proof), code_proof_parameters(proof), error);
    const bool asked = result != NULL;
    *holds = PQntuples(result) == 1;
    PQclear(result);
    return asked;
}

static bool prepare_anew(PGconn *connection, Error *error)
{
    static const struct {
        const char *word;
        const char *sql;
    } FILLINGS[] = {
        {"@reads_replication_role", READS_REPLICATION_ROLE},
        {"@has_powers", SQL_FUNCTION_HAS_POWERS},
        {"@is_stand_in", NOBODY_CAN_BE_ROLE " AND shobj_description(r.oid, 'pg_authid') = '" STANDS_FOR_SUPERUSER "'"},
        {"@digest", DIGEST(TABLE_STATES("tables") OTHER_STATES("others"))},
    };
    Buffer sql = {0};
    buffer_add_text(&sql, "PREPARE " STATEMENT " AS ");
    const char *rest = CODE_CHECK_SQL;
    for (size_t at = 0; at < LENGTH_OF(FILLINGS); at++) {
        const char *word = strstr(rest, FILLINGS[at].word);
        buffer_add(&sql, rest, (size_t)(word - rest));
        buffer_add_text(&sql, FILLINGS[at].sql);
        rest = word + strlen(FILLINGS[at].word);
    }
    buffer_add_text(&sql, rest);
    const bool prepared = pg_run(connection, buffer_text(&sql), PG_NO_PARAMETERS, error);
    buffer_free(&sql);
    return prepared;
}

/* Planning it takes many times as long as running it. */
static bool prepare(CodeChecker *checker, Error *error)
{
    if (checker->is_prepared)
        return true;
    char *known = NULL;
    checker->is_prepared =
        pg_query_value(checker->connection, "SELECT 1 FROM pg_prepared_statements WHERE name = '" STATEMENT "'",
                       PG_NO_PARAMETERS, &known, error) &&
        (known || prepare_anew(checker->connection, error));
    free(known);
    return checker->is_prepared;
}

static bool refuse(const PGresult *result, Error *error)
{
    const char *role = pg_text(result, 0, CODE_ROLE);
    error_set(error, ERROR_FAILED, NULL, "%s on the target would run code of role \"%s\" with the apply's rights",
              PQgetvalue(result, 0, CODE_OBJECT), role);
    return error_hint(error, "Drop it there, or add %s to `trusted_roles`.", role);
}

static bool look(CodeChecker *checker, const json_t *roots, CodeUse use, CodeProof *proof, Error *error)
{
    static const char *const USES[] = {"reading", "altering", "writing"};
    PGconn *connection = checker->connection;
    if (!prepare(checker, error))
        return false;
    Buffer text = {0};
    json_add_tree(&text, roots, false);
    const char *const values[] = {buffer_text(&text), USES[use], checker->trusted_roles ? checker->trusted_roles : ""};
    pg_call_begin(connection);
    PGresult *result = PQexecPrepared(connection, STATEMENT, LENGTH_OF(values), values, NULL, NULL, 0);
    pg_call_end(connection);
    buffer_free(&text);
    const bool passed = PQntuples(result) != 1 ? pg_error(connection, result, error)
                                               : !pg_text(result, 0, CODE_ROLE) || refuse(result, error);
    code_proof_free(proof);
    if (passed) {
        proof->lock = pg_text(result, 0, CODE_LOCK) ? string_copy(pg_text(result, 0, CODE_LOCK)) : NULL;
        proof->parameter_count = text_equal(pg_text(result, 0, CODE_OTHERS), "{}") ? 2 : 3;
        for (int at = 0; at < proof->parameter_count; at++)
            proof->parameters[at] = string_copy(PQgetvalue(result, 0, CODE_DIGEST + at));
    }
    PQclear(result);
    return passed;
}

/* Only a look tells what to lock, and an owner may commit something while the lock is awaited. */
static bool look_until_sure(CodeChecker *checker, const json_t *roots, CodeUse use, CodeProof *proof, Error *error)
{
    const bool locks = use != CODE_FOR_READING && PQtransactionStatus(checker->connection) == PQTRANS_INTRANS;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        bool holds = true;
        if (!look(checker, roots, use, proof, error) ||
            (locks && proof->lock && !code_proof_renew(checker->connection, proof, &holds, error)))
            return false;
        if (holds)
            return true;
    }
    return error_set(error, ERROR_TRANSIENT, NULL, "the definitions of the target's tables keep changing");
}

bool code_check(CodeChecker *checker, const json_t *roots, CodeUse use, CodeProof *proof, Error *error)
{
    CodeProof unwanted = {0};
    const bool passed = look_until_sure(checker, roots, use, proof ? proof : &unwanted, error);
    code_proof_free(&unwanted);
    return passed;
}
