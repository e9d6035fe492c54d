#pragma once

#include "common/json/tree.h"

/* A status tree in Prometheus's text format. */
void metrics_render(Buffer *out, const json_t *status);
