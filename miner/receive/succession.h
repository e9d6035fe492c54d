/* Whose logs a home takes. A copy of the source has its system id, so the home keeps to one server, and goes over to
 * another only on evidence that it succeeded the source, or on the operator's word. docs/failover.md has the rules. */
#pragma once

#include "common/wire/inventory.h"
#include "common/wire/news.h"

typedef enum {
    STANDING_ARCHIVE,    /* it has no running server, and its archive is taken for the source's */
    STANDING_SOURCE,     /* the followed primary */
    STANDING_STANDBY,    /* on the followed timeline or an older one */
    STANDING_SUPERSEDED, /* a primary on an older timeline */
    STANDING_CANDIDATE,  /* on a newer timeline, whose history has not been accepted */
    STANDING_REFUSED,
} Standing;

/* One connection's. Set the first three members; the rest start as zeros. */
typedef struct {
    const char *home;
    const char *sender;
    const char *name;
    int64_t agent_since; /* when it first claimed the right to ship; 0 if it has not, like `push` and `build` */
    bool heard;
    AgentNews news;
    Standing standing;
    Error refusal;          /* why its logs or its history were last turned down, unless its kind is 0 */
    uint32_t timeline;      /* that the home followed when last asked; 0 before the first build */
    bool may_succeed;       /* the source's own agent does not see it alive */
    bool speaks_for_source; /* and says that it is up */
    bool is_reported;
} Succession;

/* Judges the sender's server. One that only sends a build does not ship. */
MUST_CHECK bool succession_hear(Succession *succession, const AgentNews *news, bool ships, Error *error);
/* The higher leads. It is negative for a sender that can ship nothing. */
int64_t succession_rank(const Succession *succession);
/* Sets the inventory's obstacle and `contested`. */
void succession_inform(const Succession *succession, Inventory *inventory);

/* Stores a history. A newer one than the home's moves it to that timeline; `existed` is a time by which that had
 * forked. */
MUST_CHECK bool succession_offer(Succession *succession, uint32_t timeline, const char *text, size_t size,
                                 Timestamp existed, Error *error);
MUST_CHECK bool succession_check_log(Succession *succession, uint32_t timeline, Error *error);
MUST_CHECK bool succession_check_build(const Succession *succession, Error *error);
/* An agent takes its warning with it. That of `push`, which will be back, stays on show for a while. */
void succession_end(Succession *succession);

/* Adds to the receiver's status a warning of any other primary that has just offered its logs. */
void succession_add_warning(const char *home, json_t *status);
