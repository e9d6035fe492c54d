/* A table's layout, compiled once, that renders heap tuples straight into the queue's form. */
#pragma once

#include "dict/tuple/varlena.h"
#include "dict/types/renderer.h"

typedef struct RowPlan RowPlan;

typedef enum {
    ROW_INSERTED, /* or reloaded: every large value must have its chunks */
    ROW_UPDATED,  /* the new row: a large value with no chunks is VALUE_UNCHANGED */
    ROW_OLD_FULL,
    ROW_OLD_KEY, /* null columns are outside the key, so VALUE_ABSENT */
} RowImage;

/* The renderer, the attributes and their types are borrowed, and must outlive the plan's last use. */
NEVER_NULL RowPlan *row_plan_new(Renderer *renderer, const Attribute *attributes, size_t count);
void row_plan_free(RowPlan *plan); /* accepts NULL */

/* Appends a stored value (common/queue/encoder.h) for each column that is not dropped. A virtual generated column is
 * null. toast may be NULL. An error names the column; the caller adds the table and position. */
MUST_CHECK bool row_plan_render(const RowPlan *plan, const Tuple *tuple, RowImage image, const ToastSource *toast,
                                Buffer *out, Error *error);
