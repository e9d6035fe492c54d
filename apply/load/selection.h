/* What a load does with each table. */
#pragma once

#include "apply/load/load.h"

/* Sets each table's treatment. Refuses a table on the target that has rows already, or that lacks a column. */
MUST_CHECK bool selection_make(Load *load, Error *error);
/* Refuses a table that the target lacks, or that lacks a column, for an apply that starts with no load. */
MUST_CHECK bool selection_check_present(const Load *load, Error *error);
/* Marks the tables whose columns the target has chosen, so that a reload leaves those alone. */
void selection_mark_own_layouts(Load *load);
size_t selection_count(const Load *load, Treatment treatment);
/* A line for each table, on stdout. */
void selection_print(const Load *load);
