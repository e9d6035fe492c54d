/* Jansson values as placer uses them. A name from a SQL_ASCII database need not be UTF-8, so strings here hold any
 * bytes: make them with tree_string(), and print or store them with print.h or encoded.h, not json_dumps(). */
#pragma once

#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/scn.h"

#include <jansson.h>

json_t *tree_string(const char *text); /* null for NULL */

void tree_set(json_t *object, const char *key, json_t *value); /* takes the reference */
void tree_set_text(json_t *object, const char *key, const char *text);
void tree_set_int(json_t *object, const char *key, int64_t value);
void tree_set_bool(json_t *object, const char *key, bool value);
void tree_set_scn(json_t *object, const char *key, Scn scn);              /* as text; null for 0 */
void tree_set_time(json_t *object, const char *key, Timestamp time);      /* as text; null for 0 */
void tree_set_u64(json_t *object, const char *key, uint64_t value);       /* as text: a system id overflows a double */
void tree_set_error(json_t *object, const char *key, const Error *error); /* {"message", "hint"} */
/* The member, made first if it is missing. The object keeps the reference. */
json_t *tree_object(json_t *object, const char *key);
json_t *tree_array(json_t *object, const char *key);

/* A member that is missing or of another type reads as NULL, "" or 0. object may be NULL. */
const char *tree_text(const json_t *object, const char *key);
NEVER_NULL const char *tree_text_or_empty(const json_t *object, const char *key);
int64_t tree_int(const json_t *object, const char *key);
bool tree_bool(const json_t *object, const char *key);
Scn tree_scn(const json_t *object, const char *key);
Timestamp tree_time(const json_t *object, const char *key);
uint64_t tree_u64(const json_t *object, const char *key);
