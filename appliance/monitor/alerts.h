/* Runs alert_command when a problem begins and when it ends. Commands run one at a time, in order. */
#pragma once

#include "common/io/child.h"
#include "common/json/tree.h"

typedef struct {
    const char *home;
    const char *command;
    json_t *seen;    /* the last status's alerts, by key */
    json_t *firing;  /* those that have been announced */
    json_t *pending; /* announcements still to run */
    Child child;
    int64_t child_deadline_ms;
} Alerts;

void alerts_open(Alerts *alerts, const char *home, const char *command);
void alerts_close(Alerts *alerts);
/* A problem counts once it is in two statuses in a row, so that a retry which works alerts nobody. */
void alerts_observe(Alerts *alerts, const json_t *status);
/* Does not wait. Returns whether a command is still running. */
bool alerts_tend(Alerts *alerts);
