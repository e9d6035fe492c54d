/* What `placer setup` will do, as the variables of its two scripts: {"mining": {...}, "production": {...}}. Every value
 * is text, "" stands for no, and none is a password. It is kept in the home, for --resume, --rollback and --remove. */
#pragma once

#include "appliance/setup/survey.h"
#include "common/cli/command.h"

typedef struct {
    const Arguments *arguments;
    const char *home;
    const char *owner; /* the home's user, and that user's own folder */
    const char *owner_folder;
    const char *program;
} PlanInput;

/* The caller owns *plan. */
MUST_CHECK bool plan_make(const PlanInput *input, const SetupSurvey *survey, json_t **plan, Error *error);
/* *plan is NULL if the home has none. */
MUST_CHECK bool plan_load(const char *home, json_t **plan, Error *error);
MUST_CHECK bool plan_save(const char *home, json_t *plan, Error *error);
bool plan_is_finished(const char *home);
