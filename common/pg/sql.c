#include "common/pg/sql.h"

void sql_add_name(Buffer *out, const char *name)
{
    buffer_add_char(out, '"');
    for (; *name; name++) {
        if (*name == '"')
            buffer_add_char(out, '"');
        buffer_add_char(out, *name);
    }
    buffer_add_char(out, '"');
}

void sql_add_qualified(Buffer *out, const char *schema, const char *name)
{
    sql_add_name(out, schema);
    buffer_add_char(out, '.');
    sql_add_name(out, name);
}

void sql_add_literal(Buffer *out, const void *text, size_t size)
{
    const uint8_t *bytes = text;
    uint8_t *next = buffer_reserve(out, 2 * size + 3);
    if (size > 0 && memchr(text, '\\', size))
        *next++ = 'E';
    *next++ = '\'';
    for (size_t at = 0; at < size; at++) {
        if (bytes[at] == '\'' || bytes[at] == '\\')
            *next++ = bytes[at];
        *next++ = bytes[at];
    }
    *next++ = '\'';
    out->size = (size_t)(next - out->data);
}

static void add_argument(Buffer *out, char directive, const char *text)
{
    if (directive == 'I')
        sql_add_name(out, text);
    else if (directive == 'L' && text)
        sql_add_literal(out, text, strlen(text));
    else
        buffer_add_text(out, text ? text : "NULL");
}

void sql_vformat(Buffer *out, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (format[0] == '%' && format[1] && strchr("ILs", format[1])) {
            add_argument(out, *++format, va_arg(arguments, const char *));
        } else {
            buffer_add_char(out, *format);
            format += format[0] == '%' && format[1] == '%';
        }
    }
}

void sql_format(Buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sql_vformat(out, format, arguments);
    va_end(arguments);
}

void sql_add_copy_field(Buffer *out, const void *text, size_t size)
{
    static const uint8_t ESCAPES[256] = {['\\'] = '\\', ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    const uint8_t *bytes = text;
    uint8_t *next = buffer_reserve(out, 2 * size);
    for (size_t at = 0; at < size; at++) {
        const uint8_t escape = ESCAPES[bytes[at]];
        if (escape)
            *next++ = '\\';
        *next++ = escape ? escape : bytes[at];
    }
    out->size = (size_t)(next - out->data);
}
