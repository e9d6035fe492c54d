/* The stages in a status tree: receive, capture, then each consumer. All have "state", "scn", "lag_bytes" and
 * "lag_seconds". */
#pragma once

#include "common/json/tree.h"

typedef struct {
    const char *kind; /* "capture", "apply" */
    const char *name; /* NULL for receive and capture */
    char title[96];   /* "apply main" */
    json_t *members;
} Stage;

typedef struct {
    Stage *items;
    size_t count;
    size_t capacity;
} StageList;

/* Borrows from status. The caller frees items. */
StageList stages_of(const json_t *status);
/* The member of a status tree that holds that kind of consumer: "applies" for "apply". NULL for an unknown kind. */
const char *stages_group(const char *kind);
