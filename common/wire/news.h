/* What a shipping agent says of itself whenever it asks for the inventory. Saying it claims the right to ship. */
#pragma once

#include "common/json/tree.h"

typedef struct {
    uint32_t timeline; /* of its server; 0 if that cannot be reached, or is another cluster's */
    bool primary;
    Scn source_scn; /* how far its server has flushed */
    bool streaming;
    Error problem; /* none if its kind is 0 */
} AgentNews;

/* The caller owns the tree. */
json_t *news_to_tree(const AgentNews *news);
AgentNews news_from_tree(const json_t *tree);
/* The higher ships: a newer timeline, then a primary over its standbys. */
int64_t news_rank(const AgentNews *news);
