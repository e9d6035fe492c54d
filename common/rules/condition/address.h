/* inet and cidr. */
#pragma once

#include "common/rules/condition/scalar.h"

bool address_read(const char *text, size_t size, Scalar *scalar);
int address_compare(const Scalar *left, const Scalar *right);
