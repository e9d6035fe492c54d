#pragma once

#include "appliance/service.h"

/* An apply's source, the tables that its rules select, and its target. */
void doctor_examine_apply(const ServiceContext *context, Findings *findings);
