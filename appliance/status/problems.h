/* What an operator should look at, as the "problems" of a status tree:
 * [{"severity": "notice", "warning" or "critical", "kind", "subject", "message", "hint"}]. A notice is HEALTH_OK. */
#pragma once

#include "appliance/status/status.h"

typedef enum {
    HEALTH_OK,
    HEALTH_WARNING,
    HEALTH_CRITICAL,
} Health;

/* hint may be NULL. */
void problems_add(json_t *status, Health severity, const char *kind, const char *subject, const char *hint,
                  const char *format, ...) PRINTF_LIKE(6, 7);
/* From a {"message", "hint"} object. Anything else adds nothing. */
void problems_add_tree(json_t *status, Health severity, const char *kind, const char *subject, const json_t *problem);
/* Judges the stages and the disk. */
void problems_find(json_t *status, const LagLimits *limits);

Health problem_severity(const json_t *problem);
Health status_health(const json_t *status);
/* "ok", "warning" or "critical". */
const char *health_name(Health health);
