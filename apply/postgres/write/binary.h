/* PostgreSQL's binary forms of the everyday types. Reading text is about a third of a target's work, and far cheaper
 * here, where only the one form that the queue uses need be understood. */
#pragma once

#include "common/base/buffer.h"
#include "common/queue/entry.h"

/* Appends the binary form. It may decline any text, such as a date BC or a NaN, which must then be sent as text. */
typedef bool BinaryForm(Buffer *out, const char *text, size_t size);

/* By the name that format_type() gives with no length. NULL if the type has none here. */
BinaryForm *binary_form_of(const char *type);
/* A length and the form, as COPY and arrays take them. After a false, out ends with rubbish. */
bool binary_add_value(Buffer *out, BinaryForm *form, const Value *value);

/* In network order. */
static inline void binary_add_u16(Buffer *out, uint16_t value)
{
    buffer_add_u16(out, __builtin_bswap16(value));
}

static inline void binary_add_u32(Buffer *out, uint32_t value)
{
    buffer_add_u32(out, __builtin_bswap32(value));
}
