#include "apply/postgres/write/clearance.h"

#include <stdlib.h>

Clearances clearances_start(Session *session, const char *trusted_roles)
{
    return (Clearances){.session = session, .checker = {session->connection, trusted_roles, false}, .round = 1};
}

static void free_clearance(void *clearance)
{
    code_proof_free(&((Clearance *)clearance)->proof);
    free(clearance);
}

void clearances_forget(Clearances *clearances)
{
    map_free(&clearances->functions, free_clearance);
}

/* Takes the roots. */
static bool check(Clearances *clearances, json_t *roots, CodeUse use, Clearance *clearance, Error *error)
{
    Session *session = clearances->session;
    const bool passed =
        session_wait(session, error) && code_check(&clearances->checker, roots, use, &clearance->proof, error);
    clearance->round = passed ? clearances->round : 0;
    json_decref(roots);
    return passed;
}

static bool renew(Clearances *clearances, Clearance *clearance, bool *is_stale, Error *error)
{
    Session *session = clearances->session;
    const CodeProof *proof = &clearance->proof;
    if (proof->lock && !session_send(session, proof->lock, PG_NO_PARAMETERS, ANY_ROWS, error))
        return false;
    if (!is_stale) {
        clearance->round = clearances->round;
        return session_send(session, code_proof_assertion(proof), code_proof_parameters(proof), ANY_ROWS, error);
    }
    PGresult *result = session_query(session, code_proof_query(proof), code_proof_parameters(proof), error);
    const bool asked = result != NULL;
    *is_stale = PQntuples(result) == 0;
    if (!*is_stale)
        clearance->round = clearances->round;
    PQclear(result);
    return asked;
}

bool clearance_of_table(Clearances *clearances, Clearance *clearance, const Table *table, bool *is_stale, Error *error)
{
    if (clearance->round > 0)
        return clearance_is_current(clearances, clearance) || renew(clearances, clearance, is_stale, error);
    json_t *roots = json_array();
    code_add_table(roots, table);
    return check(clearances, roots, CODE_FOR_WRITING, clearance, error);
}

bool clearance_of_function(Clearances *clearances, const FunctionName *function, bool merging, Error *error)
{
    Clearance *clearance = map_get(&clearances->functions, (uintptr_t)function);
    if (!clearance)
        map_put(&clearances->functions, (uintptr_t)function, clearance = memory_zeroed(1, sizeof *clearance));
    if (clearance_is_current(clearances, clearance))
        return true;
    bool is_stale = clearance->round == 0;
    if (!is_stale && !renew(clearances, clearance, merging ? NULL : &is_stale, error))
        return false;
    if (!is_stale)
        return true;
    json_t *roots = json_array();
    code_add_name(roots, function->schema, function->name, true);
    return check(clearances, roots, CODE_FOR_WRITING, clearance, error);
}

bool clearance_to_empty(Clearances *clearances, const Table *table, Error *error)
{
    Clearance once = {0};
    const bool passed = clearance_of_table(clearances, &once, table, NULL, error);
    code_proof_free(&once.proof);
    return passed;
}
