/* Names as one server version prints them: each version has its own keywords. type.h has the forms that suit all. */
#pragma once

#include "dict/types/type.h"

enum {
    TYPMOD_NONE = -1,    /* a column that has none */
    TYPMOD_UNKNOWN = -2, /* a type apart from any column, as in regtype */
};

void name_add_quoted(Buffer *out, int major_version, const char *name);
void name_add_type(Buffer *out, int major_version, const Type *type, int32_t typmod);
