/* What `doctor` found: each check passes, warns or fails, and says what mends it. */
#pragma once

#include "common/base/error.h"

#include <jansson.h>

typedef enum {
    FINDING_OK,
    FINDING_WARNING,
    FINDING_FAILURE,
} Severity;

/* A zeroed Findings is empty and valid. */
typedef struct {
    json_t *list; /* [{"severity", "subject", "message", "remedy"}] */
    Severity worst;
} Findings;

/* subject is a word or two: "source", "archive", "apply main". remedy may be NULL. */
void findings_add(Findings *findings, Severity severity, const char *subject, const char *remedy, const char *format,
                  ...) PRINTF_LIKE(5, 6);
/* A failure, with the error's hint as its remedy. */
void findings_add_error(Findings *findings, const char *subject, const Error *error);
/* Prints them on stdout and frees them. Returns the exit code: 1 if any failed. */
int findings_finish(Findings *findings, bool as_json);
