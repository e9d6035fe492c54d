/* The first pass over a table: each server hashes ranges of positions, and only those that differ are looked into. */
#pragma once

#include "apply/compare/pair.h"

typedef struct {
    int shift;          /* a position shifted right by this is the number of its range */
    int64_t *differing; /* ascending */
    size_t count;
    size_t capacity;
    uint64_t source_rows;
} Ranges;

/* Call ranges_free() after a failure too. */
MUST_CHECK bool ranges_find(const Pair *pair, Ranges *ranges, Error *error);
void ranges_free(Ranges *ranges);
/* Appends a condition for the rows in the ranges that differ, of which there must be one. */
void ranges_add_condition(Buffer *sql, const Pair *pair, SideName side, const Ranges *ranges);
