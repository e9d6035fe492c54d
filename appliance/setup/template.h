#pragma once

#include "common/base/error.h"

/* Creates a home with a commented placer.conf. What is already there is kept. */
MUST_CHECK bool template_create_home(const char *home, Error *error);
