#include "common/pg/conninfo.h"

#include <libpq-fe.h>
#include <stdio.h>

void pg_conninfo_add(Buffer *out, const char *keyword, const char *value)
{
    const bool quoted = !*value || strpbrk(value, " \t\n\r'\\");
    buffer_format(out, "%s%s=%s", out->size ? " " : "", keyword, quoted ? "'" : "");
    for (; *value; value++) {
        if (*value == '\'' || *value == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *value);
    }
    buffer_add_text(out, quoted ? "'" : "");
}

char *pg_conninfo_with(const char *conninfo, const char *keyword, const char *value)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    if (!options)
        return NULL;
    Buffer text = {0};
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        const char *wanted = strcmp(option->keyword, keyword) == 0 ? value : option->val;
        if (wanted)
            pg_conninfo_add(&text, option->keyword, wanted);
    }
    PQconninfoFree(options);
    return buffer_release(&text);
}

char *pg_conninfo_value(const char *conninfo, const char *keyword)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    char *value = NULL;
    for (const PQconninfoOption *option = options; option && option->keyword && !value; option++) {
        if (option->val && strcmp(option->keyword, keyword) == 0)
            value = string_copy(option->val);
    }
    PQconninfoFree(options);
    return value;
}

bool pg_keyword_is_secret(const char *keyword)
{
    return text_ends_with(keyword, "password") || text_ends_with(keyword, "_secret") ||
           (text_starts_with(keyword, "scram_") && text_ends_with(keyword, "_key"));
}

ShortText pg_conninfo_secret(const char *conninfo)
{
    ShortText found = {0};
    PQconninfoOption *options = conninfo ? PQconninfoParse(conninfo, NULL) : NULL;
    for (const PQconninfoOption *option = options; option && option->keyword && !found.text[0]; option++) {
        if (option->val && *option->val && pg_keyword_is_secret(option->keyword))
            snprintf(found.text, sizeof found.text, "%s", option->keyword);
    }
    PQconninfoFree(options);
    return found;
}

/* After "user= password=x", or an address whose password has a bare @ or /, libpq takes a part of the password for
 * something else, which it would then repeat in its errors. */
static bool holds_stray_password(const PQconninfoOption *option)
{
    const char *value = option->val;
    if (!value || pg_keyword_is_secret(option->keyword))
        return false;
    if (text_equal(option->keyword, "port"))
        return value[strspn(value, "0123456789, +")] != '\0';
    if (text_equal(option->keyword, "host") && *value != '@' && value[strcspn(value, "/,@")] == '@')
        return true;
    return text_starts_with(value, "password=") || text_starts_with(value, "sslpassword=");
}

bool pg_conninfo_check(const char *conninfo, Error *error)
{
    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    if (!options)
        return error_set(error, ERROR_CONFIG,
                         "Write it as libpq's lower-case keywords (host=db1 port=5432 dbname=app user=placer), "
                         "with single quotes round a value that has spaces, or as a postgresql:// address.",
                         "the connection string is malformed or has an unknown keyword");
    const PQconninfoOption *option = options;
    while (option->keyword && !holds_stray_password(option))
        option++;
    const bool valid = !option->keyword ||
                       error_set(error, ERROR_CONFIG,
                                 "Give each keyword a value. In a postgresql:// address, write a password's @ as %40 "
                                 "and its / as %2F.",
                                 "the connection string has a malformed %s", option->keyword);
    PQconninfoFree(options);
    return valid;
}
