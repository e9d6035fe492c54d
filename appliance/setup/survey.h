/* What `placer setup` learns from the two servers before it changes anything. */
#pragma once

#include "common/json/tree.h"

typedef struct {
    char *conninfo; /* with no password, and with what the environment supplied */
    char *password; /* NULL if none was used */
    char *host;
    char *user;
    char *database;
} Login;

typedef struct {
    Login source;
    Login target;
    int source_version;
    /* "superuser", "role_exists", "archive_command", "listen_addresses", "port", "client_address" */
    json_t *facts;
    char *drop_loaded; /* SQL that drops the tables which the first load would create */
} SetupSurvey;

/* role is the one that would be made on the source. Call setup_survey_free() after a failure too. */
MUST_CHECK bool setup_survey(const char *source, const char *target, const char *role, SetupSurvey *survey,
                             Error *error);
void setup_survey_free(SetupSurvey *survey);
