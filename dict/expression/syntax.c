#include "dict/expression/syntax.h"

#include "common/base/text.h"
#include "dict/catalog/logical.h"

static const struct {
    const char *function;
    size_t argument_count;
    const char *syntax;
} FORMS[] = {
    {"btrim", 1, "TRIM(BOTH FROM $1)"},
    {"btrim", 2, "TRIM(BOTH $2 FROM $1)"},
    {"extract", 2, "EXTRACT(#1 FROM $2)"},
    {"is_normalized", 1, "($1 IS NORMALIZED)"},
    {"is_normalized", 2, "($1 IS @2 NORMALIZED)"},
    {"ltrim", 1, "TRIM(LEADING FROM $1)"},
    {"ltrim", 2, "TRIM(LEADING $2 FROM $1)"},
    {"normalize", 1, "NORMALIZE($1)"},
    {"normalize", 2, "NORMALIZE($1, @2)"},
    {"overlaps", 4, "(($1, $2) OVERLAPS ($3, $4))"},
    {"overlay", 3, "OVERLAY($1 PLACING $2 FROM $3)"},
    {"overlay", 4, "OVERLAY($1 PLACING $2 FROM $3 FOR $4)"},
    {"position", 2, "POSITION(($2) IN ($1))"},
    {"rtrim", 1, "TRIM(TRAILING FROM $1)"},
    {"rtrim", 2, "TRIM(TRAILING $2 FROM $1)"},
    {"substring", 2, "SUBSTRING($1 FROM $2)"},
    {"substring", 3, "SUBSTRING($1 FROM $2 FOR $3)"},
    {"timezone", 1, "($1 AT LOCAL)"},
    {"timezone", 2, "($2 AT TIME ZONE $1)"},
};

const char *syntax_of_call(Database *database, const Node *call)
{
    Row function;
    if (!logical_get(database, PG_PROC, node_oid(call, "funcid"), &function))
        return NULL;
    size_t count = 0;
    for (const Node *argument = node_items(call, "args"); argument; argument = argument->next)
        count++;
    for (size_t i = 0; i < LENGTH_OF(FORMS); i++) {
        if (FORMS[i].argument_count == count && text_equal(FORMS[i].function, row_name(&function, "proname")))
            return FORMS[i].syntax;
    }
    return NULL;
}
