/* Some SQL that PostgreSQL prints is read back as another tree of the same meaning, so that a copy's schema would
 * print differently from its source's. */
#pragma once

#include "common/base/arena.h"

/* The statements, respelt so that they are read back as they were stored. Strings and function bodies are untouched. */
const char *sql_for_reading_back(Arena *arena, const char *sql);
