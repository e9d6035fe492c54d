/* A snapshot of the source, with what an apply's rules make of each table in it. */
#pragma once

#include "apply/load/snapshot.h"
#include "apply/postgres/settings.h"
#include "common/cli/command.h"
#include "common/rules/plan.h"

typedef struct {
    const RuleSet *rules;
    const char *database;
    const Pattern *patterns; /* with none, every table that the rules include */
    size_t pattern_count;
} Selection;

/* clang-format off */
#define OPTION_TABLE {.name = "table", .value = "PATTERN", .repeatable = true, \
    .help = "only these tables, as the source names them"}
/* clang-format on */

/* Sets the patterns from that option. They live in the arena. */
MUST_CHECK bool selection_read_patterns(Selection *selection, const Arguments *arguments, Arena *arena, Error *error);
/* Fails unless the section has a `source`. */
MUST_CHECK bool inventory_check_source(const ApplySettings *settings, Error *error);

typedef struct {
    SourceSnapshot snapshot;
    TablePlan **plans; /* one for each of the snapshot's tables */
    size_t count;
} Inventory;

/* Fills in the request's database and filter. A pattern that matches no table is an error. Call inventory_close() after
 * a failure too. */
MUST_CHECK bool inventory_take(SnapshotRequest request, const Selection *selection, Inventory *inventory, Error *error);
void inventory_close(Inventory *inventory);
