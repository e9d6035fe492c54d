/* Owners on a target, and whose code may run there.
 *
 * A check, an index expression, a generated column or an always-firing trigger runs as whoever writes the row, and here
 * that is the apply's role. So such code is carried only if its authors gain nothing by it (common/pg/authors.h). A
 * view, a rule or a function can act with its owner's rights, so it is carried only together with its owner. */
#pragma once

#include "apply/ddl/notes.h"

/* Whether a source role that is no superuser is in `trusted_roles`, or has the apply's rights on the target anyway. */
bool role_is_trusted(Carrier *carrier, const char *role);
/* Whether all of them are trusted. If not, notes the subject as withheld. authors may be NULL. */
bool roles_admit(Carrier *carrier, const json_t *authors, Subject subject, const char *sql);

/* Makes a missing role, with no rights and no login, if the apply's role may. */
void role_provide(Carrier *carrier, const char *role);

typedef struct {
    const char *role;
    bool is_superuser;  /* on the source */
    const char *object; /* as ALTER takes it: VIEW public.totals. NULL if the object has no owner of its own */
    bool lends_rights;  /* the object acts with this role's rights */
} Ownership;

typedef enum {
    MADE,
    REFUSED,  /* the carrier has the refusal */
    WITHHELD, /* and noted */
} Outcome;

/* Runs sql and gives its object to the owner, both or neither; or sql alone, with a note, where that is safe. */
Outcome role_make_owned(Carrier *carrier, Subject subject, const char *sql, Ownership owner);
