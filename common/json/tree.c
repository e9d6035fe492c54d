#include "common/json/tree.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <stdio.h>

json_t *tree_string(const char *text)
{
    return text ? json_string_nocheck(text) : json_null();
}

void tree_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value ? value : json_null());
}

void tree_set_text(json_t *object, const char *key, const char *text)
{
    tree_set(object, key, tree_string(text));
}

void tree_set_int(json_t *object, const char *key, int64_t value)
{
    tree_set(object, key, json_integer(value));
}

void tree_set_bool(json_t *object, const char *key, bool value)
{
    tree_set(object, key, json_boolean(value));
}

void tree_set_scn(json_t *object, const char *key, Scn scn)
{
    tree_set_text(object, key, scn ? scn_text(scn).text : NULL);
}

void tree_set_time(json_t *object, const char *key, Timestamp time)
{
    tree_set_text(object, key, time ? timestamp_text(time).text : NULL);
}

void tree_set_u64(json_t *object, const char *key, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    tree_set_text(object, key, text);
}

void tree_set_error(json_t *object, const char *key, const Error *error)
{
    json_t *problem = json_object();
    tree_set_text(problem, "message", error->message);
    tree_set_text(problem, "hint", error->hint[0] ? error->hint : NULL);
    tree_set(object, key, problem);
}

json_t *tree_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        tree_set(object, key, json_object());
    return json_object_get(object, key);
}

json_t *tree_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        tree_set(object, key, json_array());
    return json_object_get(object, key);
}

const char *tree_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

const char *tree_text_or_empty(const json_t *object, const char *key)
{
    const char *text = tree_text(object, key);
    return text ? text : "";
}

int64_t tree_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool tree_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

Scn tree_scn(const json_t *object, const char *key)
{
    Scn scn;
    return scn_parse(tree_text_or_empty(object, key), &scn) ? scn : 0;
}

Timestamp tree_time(const json_t *object, const char *key)
{
    const char *text = tree_text(object, key);
    Timestamp time;
    Error ignored;
    return text && timestamp_parse(text, &time, &ignored) ? time : 0;
}

uint64_t tree_u64(const json_t *object, const char *key)
{
    uint64_t value;
    return text_parse_u64(tree_text_or_empty(object, key), &value) ? value : 0;
}
