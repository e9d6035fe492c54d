/* A table on stdout, with its columns aligned. A zeroed Grid is empty and valid. */
#pragma once

#include "common/io/folder.h"

typedef struct {
    NameList cells;
    size_t column_count;
} Grid;

/* titles are separated by '|'. One that starts with '>' has its column aligned to the right: "NAME|>SIZE". */
Grid grid_new(const char *titles);
/* The next cell, row by row. Control characters are escaped. */
void grid_add(Grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints it and frees it. */
void grid_print(Grid *grid);
