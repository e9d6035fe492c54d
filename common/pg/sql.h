/* SQL text in which names and values stay data. Needs no connection. */
#pragma once

#include "common/base/buffer.h"

/* Always quoted. */
void sql_add_name(Buffer *out, const char *name);
void sql_add_qualified(Buffer *out, const char *schema, const char *name);
/* Means the same whatever standard_conforming_strings is. */
void sql_add_literal(Buffer *out, const void *text, size_t size);
/* Like PostgreSQL's format(): %I a name, %L a literal (NULL for NULL), %s trusted text, %% a percent sign. */
void sql_format(Buffer *out, const char *format, ...);
void sql_vformat(Buffer *out, const char *format, va_list arguments);
/* One field of COPY's text format. */
void sql_add_copy_field(Buffer *out, const void *text, size_t size);
