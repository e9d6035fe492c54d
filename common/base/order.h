/* Comparisons for qsort() and bsearch(). */
#pragma once

#include "common/base/cursor.h"

/* At any alignment. */
static inline int order_u32(const void *left, const void *right)
{
    return (load_u32(left) > load_u32(right)) - (load_u32(left) < load_u32(right));
}
