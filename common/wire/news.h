/* What a sender says of its server whenever it asks for the inventory. The receiver judges by it whether that server is
 * the source. */
#pragma once

#include "common/json/tree.h"

/* What tells a server from a copy of it, which has the same system id. A member that is not known is zero. */
typedef struct {
    char address[256]; /* host and port; a local one has this machine's name before it */
    Timestamp started;
    Scn restored_from; /* the start of the base backup that it was last restored from */
} ServerIdentity;

enum {
    /* How long an agent that does not stream goes without a look at its server. */
    NEWS_PROBE_MS = 10000
};

typedef struct {
    uint32_t timeline; /* of its server; 0 if that cannot be reached, or is another cluster's */
    bool primary;
    Scn source_scn; /* how far its server has flushed */
    ServerIdentity identity;
    /* The last sign of life, which outlasts the server. It has an age and not a time, since hosts' clocks differ. */
    Scn seen_scn;
    int64_t seen_ms_ago;
    bool streaming;
    Error problem; /* none if its kind is 0 */
} AgentNews;

/* The caller owns the tree. */
json_t *news_to_tree(const AgentNews *news);
/* The part of it that `status` shows. */
json_t *news_to_report(const AgentNews *news);
AgentNews news_from_tree(const json_t *tree);
/* The time that an age from the other end stands for. One that makes no sense counts as 0. */
Timestamp news_time_ago(int64_t ms);
/* The problem of a primary that the home has left behind. Returns false. */
bool news_refuse_superseded(const char *name, uint32_t timeline, uint32_t followed, Error *error);

json_t *identity_to_tree(const ServerIdentity *identity);
ServerIdentity identity_from_tree(const json_t *tree);
bool identity_equal(const ServerIdentity *left, const ServerIdentity *right);
