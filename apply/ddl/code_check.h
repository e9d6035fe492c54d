/* Whose code a statement would run on the target. A table's owner there can hang code on it, which then runs as
 * whoever writes, alters or even plans a read of the table. Nothing confines such code: it can reset a role, and
 * replace the session's prepared statements. So the statement is not sent.
 *
 * A check follows a table to its partitions, types and expressions, and a trusted function to what its text names. It
 * refuses a function or an operator of a role that is not trusted, and what such a role has chosen that has powers
 * (common/pg/authors.h). */
#pragma once

#include "common/json/tree.h"
#include "common/pg/connection.h"
#include "common/queue/entry.h"

/* A role that placer has given a source superuser's objects is trusted, for as long as nobody can act as it. */
#define STANDS_FOR_SUPERUSER "Owns what a superuser owns on the source of a placer apply."
#define NOBODY_CAN_BE_ROLE \
    "(NOT r.rolcanlogin AND NOT EXISTS (SELECT FROM pg_auth_members m WHERE m.roleid = r.oid" \
    " AND NOT pg_has_role(m.member, current_user, 'member')))"

typedef struct {
    PGconn *connection;
    const char *trusted_roles;
    bool is_prepared; /* its statement is known to be */
} CodeChecker;

typedef enum {
    CODE_FOR_READING,
    CODE_FOR_ALTERING, /* or for removing rows: no default runs */
    CODE_FOR_WRITING,
} CodeUse;

/* These add to a JSON array of what a check starts from. The columns of `table` are those that are given values. */
void code_add_table(json_t *roots, const Table *table);
/* A table that is given no values, a type, or with CODE_FOR_WRITING any function of that name. */
void code_add_name(json_t *roots, const char *schema, const char *name, bool is_function);
/* Each table and type that these statements could use. */
void code_add_names_in(json_t *roots, const char *sql);

/* What a check saw, so that a far cheaper statement can show that it is still so. */
typedef struct {
    char *lock; /* keeps the owners from adding anything; NULL if there is nothing to lock */
    const char *parameters[3];
    int parameter_count;
} CodeProof;

/* In a transaction, and unless it is for reading, this takes the lock. The transaction must be read committed.
 * proof may be NULL. Call code_proof_free() after a failure too. */
MUST_CHECK bool code_check(CodeChecker *checker, const json_t *roots, CodeUse use, CodeProof *proof, Error *error);
void code_proof_free(CodeProof *proof);

static inline PgParameters code_proof_parameters(const CodeProof *proof)
{
    return (PgParameters){proof->parameters, proof->parameter_count};
}

/* Gives one row if the proof holds, and else none. */
const char *code_proof_query(const CodeProof *proof);
/* Fails unless it holds, which keeps the rest of a pipeline from running. */
const char *code_proof_assertion(const CodeProof *proof);
/* Takes the lock, and runs that query. As a transaction's first statement it is good for repeatable read too. */
MUST_CHECK bool code_proof_renew(PGconn *connection, const CodeProof *proof, bool *holds, Error *error);
