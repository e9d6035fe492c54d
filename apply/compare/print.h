#pragma once

#include <jansson.h>
#include <stdbool.h>

/* What compare_run() or compare_converge() reported, on stdout, for people. */
void compare_print(const json_t *report, bool mended);
/* One table's entry in a few words: "1 missing, 2 changed", or its problem. "" if it is equal. The caller frees it. */
char *compare_describe_table(const json_t *table);
