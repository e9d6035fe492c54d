#pragma once

#include "appliance/context.h"
#include "common/cli/findings.h"

/* The home itself: its privacy, its disk, the way in for logs, and whatever `status` has against it. */
void doctor_examine_home(const Home *home, Findings *findings);
