/* The indexes of a load, which any of its workers can build once their table has its rows. */
#pragma once

#include "apply/load/pool.h"
#include "apply/load/statement.h"

typedef struct {
    Load *load;
    Statement *statements;
    atomic_bool *taken;
    size_t count;
} Indexes;

/* Orders the statements, largest table first. Everything is in the load's arena. */
Indexes indexes_from(Load *load, Statement *statements, size_t count);
/* Builds one whose table is loaded, if there is any. For a worker that has no rows left to copy. */
MUST_CHECK bool indexes_build_one(const Indexes *indexes, Worker *worker, bool *built, Error *error);
MUST_CHECK bool indexes_build_rest(Indexes *indexes, Error *error);
