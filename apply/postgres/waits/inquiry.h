/* A thread that asks the target once a second why one of its processes does not answer. It has its own connection, and
 * may hang like any other: so nobody ever waits for it. */
#pragma once

#include "common/json/tree.h"

typedef struct Inquiry Inquiry;

/* NULL if no thread could be started. */
Inquiry *inquiry_start(const char *conninfo, const char *application_name, int32_t process);
/* Accepts NULL. The thread frees what is left when it can. */
void inquiry_abandon(Inquiry *inquiry);
void inquiry_turn_to(Inquiry *inquiry, int32_t process);

/* The last cause (cause.h), which the caller owns, or NULL; and when it was asked for, or else when the thread began.
 */
json_t *inquiry_answer(Inquiry *inquiry, int64_t *asked_ms);
