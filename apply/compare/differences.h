/* The second pass over a table: both servers list the rows of the ranges that differ, in one order, and the lists are
 * merged. Memory does not grow with the number of rows. */
#pragma once

#include "apply/compare/pair.h"
#include "common/queue/entry.h"

typedef enum {
    DIFFERENCE_MISSING, /* only the source has the key */
    DIFFERENCE_EXTRA,   /* only the target has it */
    DIFFERENCE_CHANGED,
    DIFFERENCE_KIND_COUNT,
} DifferenceKind;

/* Borrowed for the visit. */
typedef struct {
    DifferenceKind kind;
    const Value *key; /* the columns that pair_is_key() picks, each with a NUL after it */
    size_t key_size;
    const char *source_ctid; /* NULL on the side that lacks the row */
    const char *target_ctid;
    const char *target_tableoid;
} Difference;

/* The visitor may use both connections. */
typedef bool DifferenceVisitor(void *context, const Difference *difference, Error *error);
MUST_CHECK bool differences_visit(const Pair *pair, DifferenceVisitor *visit, void *context, uint64_t *source_rows,
                                  Error *error);
const char *difference_kind_name(DifferenceKind kind);
