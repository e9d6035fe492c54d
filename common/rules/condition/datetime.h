/* Dates, times and intervals in ISO form, as PostgreSQL prints them and as people type them. */
#pragma once

#include "common/rules/condition/scalar.h"

/* Gives a number that orders as the value does. Dates and both kinds of timestamp share a scale, on which a time with
 * no zone is in UTC. */
bool datetime_read(ScalarKind kind, const char *text, size_t size, Wide *order);
/* These two take a valid constant. An infinite time needs no zone. */
bool datetime_names_zone(ScalarKind kind, const char *text);
/* Under IntervalStyle sql_standard, a leading minus holds for all parts if no other has a sign. */
bool interval_signs_are_ambiguous(const char *text);
/* A timestamp that ends in a zone's name, such as Europe/Paris, with that zone's offset in its place. Any other text
 * comes back as it is. */
const char *datetime_resolve_zone(const char *text, Arena *arena);
