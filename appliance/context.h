/* What every command on a home starts with. */
#pragma once

#include "common/cli/command.h"
#include "common/cli/config.h"
#include "common/io/file.h"

#define DEFAULT_HOME "/var/lib/placer/default"

typedef struct {
    Path path; /* absolute */
    Config *config;
} Home;

/* -D, else PLACER_HOME, else the default. */
Path home_path(const Arguments *arguments);
/* Checks the home and loads placer.conf. Call home_close() after a failure too. */
MUST_CHECK bool home_open(const Arguments *arguments, Home *home, Error *error);
MUST_CHECK bool home_load_config(const char *path, Config **config, Error *error);
/* See config_survey(). */
MUST_CHECK bool home_survey_config(const char *path, Config **config, Error *error);
void home_close(Home *home);

/* The section [kind name]; with a NULL kind, of any kind. NULL, with an error that lists the names, if there is none.
 */
MUST_CHECK const Section *home_section(const Home *home, const char *kind, const char *name, Error *error);

/* Opens the home around a command's work: `return home_run(arguments, show_errors, error);`. */
typedef int HomeCommand(const Home *home, const Arguments *arguments, Error *error);
int home_run(const Arguments *arguments, HomeCommand *command, Error *error);
/* The same for a command that only shows the home, and so can do with a placer.conf that has faults. */
int home_show(const Arguments *arguments, HomeCommand *command, Error *error);
