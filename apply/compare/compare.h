/* Whether an apply's target holds what its source does, and making it so. docs/compare.md describes the report. */
#pragma once

#include "apply/load/inventory.h"

enum {
    COMPARE_DEFAULT_WAIT_MS = 10 * 60 * 1000,
};

typedef struct {
    const ApplySettings *settings;
    Selection selection;
    int64_t wait_ms;
    size_t key_limit;
    bool keep_extra;
    bool may_delete_shared;
} CompareRequest;

/* These add their members to the report, which is an object. */
MUST_CHECK bool compare_run(const CompareRequest *request, json_t *report, Error *error);
/* Holds the apply, makes the tables equal to a snapshot in one transaction, and has the apply pass over the changes
 * that the snapshot holds. An apply that a rewind stranded goes back to the fork. */
MUST_CHECK bool compare_converge(const CompareRequest *request, json_t *report, Error *error);
