/* A status tree as text. */
#pragma once

#include "appliance/status/stages.h"

/* For a person. */
void display_status(Buffer *out, const json_t *status);
/* One line in the form of a monitoring plugin, with performance data. */
void display_check(Buffer *out, const json_t *status);

/* The parts that `top` shares. A row has no line end, and with a NULL stage is the heading. */
void display_heading(Buffer *out, const json_t *status);
void display_stage_row(Buffer *out, const StageList *stages, const Stage *stage);
void display_problems(Buffer *out, const json_t *status);
