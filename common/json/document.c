#include "common/json/document.h"

#include "common/io/file.h"
#include "common/json/print.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    DOCUMENT_MAX_SIZE = 64 * 1024 * 1024
};

/* Jansson refuses the \udcXX that json/print.h writes for a stray byte. So each one is parsed as "\u0000XX", with a
 * NUL that no stored string otherwise holds, and turned back into its byte afterwards. */
static bool mark_stray_bytes(Buffer *text)
{
    Buffer marked = {0};
    bool found = false;
    const char *next = buffer_text(text);
    for (const char *escape; (escape = strchr(next, '\\')) && escape[1];) {
        const bool stray = strncmp(escape, "\\udc", 4) == 0;
        buffer_add(&marked, next, (size_t)(escape - next));
        buffer_add(&marked, stray ? "\\u0000" : escape, stray ? 6 : 2);
        next = escape + (stray ? 4 : 2);
        found |= stray;
    }
    buffer_add_text(&marked, next);
    buffer_free(text);
    *text = marked;
    return found;
}

static void restore_string(json_t *string)
{
    const char *text = json_string_value(string);
    const size_t size = json_string_length(string);
    Buffer bytes = {0};
    for (size_t at = 0; at < size; at++) {
        if (text[at] || at + 2 >= size) {
            buffer_add_char(&bytes, text[at]);
        } else {
            buffer_add_u8(&bytes, (uint8_t)strtoul((const char[]){text[at + 1], text[at + 2], '\0'}, NULL, 16));
            at += 2;
        }
    }
    json_string_setn_nocheck(string, buffer_text(&bytes), bytes.size);
    buffer_free(&bytes);
}

static void restore_stray_bytes(json_t *tree)
{
    const char *key;
    json_t *member;
    if (json_is_string(tree))
        restore_string(tree);
    for (size_t at = 0; at < json_array_size(tree); at++)
        restore_stray_bytes(json_array_get(tree, at));
    json_object_foreach(tree, key, member)
        restore_stray_bytes(member);
}

static json_t *parse(const char *path, Buffer *text, int newest_version, Error *error)
{
    const bool has_stray_bytes = mark_stray_bytes(text);
    json_error_t fault;
    json_t *document = json_loads(buffer_text(text), JSON_ALLOW_NUL, &fault);
    const int64_t version = tree_int(document, "format_version");
    if (version >= 1 && version <= newest_version) {
        if (has_stray_bytes)
            restore_stray_bytes(document);
        return document;
    }
    if (version > newest_version)
        format_too_new(error, path_format("\"%s\"", path).text, version, newest_version);
    else
        error_set(error, ERROR_CORRUPT, "Restore it from a backup.", "\"%s\" is damaged: %s", path,
                  document ? "it has no format_version" : fault.text);
    json_decref(document);
    return NULL;
}

bool document_load(const char *path, int newest_version, json_t **document, Error *error)
{
    Buffer text = {0};
    Error cause;
    const bool loaded = file_load(path, DOCUMENT_MAX_SIZE, &text, &cause);
    *document = loaded ? parse(path, &text, newest_version, &cause) : NULL;
    buffer_free(&text);
    if (*document || cause.system_code == ENOENT)
        return true;
    *error = cause;
    return false;
}

bool document_save(const char *path, int version, json_t *document, bool durable, Error *error)
{
    Buffer text = {0};
    tree_set_int(document, "format_version", version);
    json_add_tree(&text, document, true);
    buffer_add_char(&text, '\n');
    const bool saved = file_replace(path, text.data, text.size, durable, error);
    buffer_free(&text);
    return saved;
}

bool format_too_new(Error *error, const char *what, int64_t found, int64_t newest)
{
    return error_set(error, ERROR_UNSUPPORTED, "A later release of placer wrote it. Upgrade this one.",
                     "cannot read %s: its format version is %" PRId64 ", and this release knows up to %" PRId64, what,
                     found, newest);
}
