/* PATTERN [on OP, …] [tagged TAG] [where CONDITION] */
#pragma once

#include "common/rules/pattern.h"

typedef enum {
    OPERATION_INSERT = 1,
    OPERATION_UPDATE = 2,
    OPERATION_DELETE = 4,
    OPERATION_TRUNCATE = 8,
    OPERATION_DDL = 16,
    OPERATION_MESSAGE = 32,
    OPERATIONS_ROW = OPERATION_INSERT | OPERATION_UPDATE | OPERATION_DELETE,
    OPERATIONS_DML = OPERATIONS_ROW | OPERATION_TRUNCATE,
    OPERATIONS_ALL = OPERATIONS_DML | OPERATION_DDL | OPERATION_MESSAGE,
} Operation;

typedef unsigned OperationSet;
typedef struct Condition Condition;

typedef struct {
    Pattern pattern;
    OperationSet operations;
    bool names_operations;      /* it has an `on` */
    Glob tag;                   /* NULL for any transaction, tagged or not */
    const Condition *condition; /* NULL for every row */
    const char *condition_text; /* as typed */
    const char *location;       /* for messages */
} Rule;

/* Reads to the end of the line. */
MUST_CHECK bool rule_parse(Scanner *scanner, Rule *rule, Error *error);
/* [on OP, …]. With no `on`, gives OPERATIONS_ALL. A `handler` or `conflict` line is pattern_parse(), this, and then its
 * own words through the scanner. */
MUST_CHECK bool operations_parse(Scanner *scanner, OperationSet *operations, Error *error);
