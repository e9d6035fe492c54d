#include "apply/compare/judging.h"

#include "apply/ddl/code_check.h"

enum {
    MAX_ATTEMPTS = 5
};

/* The transaction's queries show the catalogs as of its snapshot, though the latest triggers fire. So the check comes
 * before it, and the lock before its snapshot. */
static bool try_to_begin(const Judge *judge, const json_t *roots, bool *begun, Error *error)
{
    PGconn *target = judge->target;
    CodeChecker checker = {.connection = target, .trusted_roles = judge->settings->trusted_roles};
    if (!judge->mend) {
        *begun = true;
        return code_check(&checker, roots, CODE_FOR_READING, NULL, error) &&
               pg_run(target, "begin isolation level repeatable read read only", PG_NO_PARAMETERS, error);
    }
    CodeProof proof = {0};
    const bool tried = code_check(&checker, roots, CODE_FOR_WRITING, &proof, error) &&
                       pg_run(target, "begin isolation level repeatable read; set constraints all deferred",
                              PG_NO_PARAMETERS, error) &&
                       code_proof_renew(target, &proof, begun, error) &&
                       (*begun || pg_run(target, "rollback", PG_NO_PARAMETERS, error));
    code_proof_free(&proof);
    return tried;
}

bool judging_begin(const Judge *judge, Error *error)
{
    json_t *roots = json_array();
    for (size_t at = 0; at < judge->inventory->count; at++)
        code_add_table(roots, judge->inventory->plans[at]->target);
    bool tried = true, begun = false;
    for (int attempt = 0; tried && !begun && attempt < MAX_ATTEMPTS; attempt++)
        tried = try_to_begin(judge, roots, &begun, error);
    json_decref(roots);
    return tried &&
           (begun || error_set(error, ERROR_TRANSIENT, NULL, "the definitions of the target's tables keep changing"));
}
