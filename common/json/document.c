#include "common/json/document.h"

#include "common/base/crc32c.h"
#include "common/base/remedies.h"
#include "common/io/file.h"
#include "common/json/print.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DOCUMENT_MAX_SIZE = 64 * 1024 * 1024,
    CHECKSUM_DIGITS = 8,
};

/* A checked file begins with the CRC-32C of all that follows those digits. The first release wrote no checksum, so a
 * file with neither of these two marks is taken as it is: no flipped bit can remove both. That release lays out every
 * member on a line of its own, so a file that it has rewritten, stale checksum and all, has neither. */
static const char FIRST_MARK[] = "{ \"checksum\": \"";
static const char LAST_MARK[] = ",\n  \"checked\": true }\n";

/* Jansson refuses the \udcXX that json/print.h writes for a stray byte. So each one is parsed as U+FFFF, which is no
 * character, followed by XX, and turned back into its byte afterwards. */
static const char STRAY_MARK[] = "\xEF\xBF\xBF";

static bool mark_stray_bytes(Buffer *text)
{
    Buffer marked = {0};
    bool found = false;
    const char *next = buffer_text(text);
    for (const char *escape; (escape = strchr(next, '\\')) && escape[1];) {
        const bool stray = strncmp(escape, "\\udc", 4) == 0;
        buffer_add(&marked, next, (size_t)(escape - next));
        buffer_add(&marked, stray ? STRAY_MARK : escape, stray ? strlen(STRAY_MARK) : 2);
        next = escape + (stray ? 4 : 2);
        found |= stray;
    }
    buffer_add_text(&marked, next);
    buffer_free(text);
    *text = marked;
    return found;
}

static const char *restore_text(const char *text, Buffer *bytes)
{
    for (const char *mark; (mark = strstr(text, STRAY_MARK)) && mark[3] && mark[4]; text = mark + 5) {
        buffer_add(bytes, text, (size_t)(mark - text));
        buffer_add_u8(bytes, (uint8_t)strtoul((const char[]){mark[3], mark[4], '\0'}, NULL, 16));
    }
    buffer_add_text(bytes, text);
    return buffer_text(bytes);
}

/* Returns a new tree. */
static json_t *restore_stray_bytes(json_t *tree)
{
    Buffer bytes = {0};
    const char *key;
    json_t *member;
    json_t *restored = json_is_string(tree)   ? tree_string(restore_text(json_string_value(tree), &bytes))
                       : json_is_array(tree)  ? json_array()
                       : json_is_object(tree) ? json_object()
                                              : json_incref(tree);
    for (size_t at = 0; at < json_array_size(tree); at++)
        json_array_append_new(restored, restore_stray_bytes(json_array_get(tree, at)));
    json_object_foreach(tree, key, member) {
        buffer_clear(&bytes);
        tree_set(restored, restore_text(key, &bytes), restore_stray_bytes(member));
    }
    buffer_free(&bytes);
    return restored;
}

static bool has_at(const Buffer *text, size_t offset, const char *mark)
{
    return offset <= text->size && strlen(mark) <= text->size - offset &&
           memcmp(text->data + offset, mark, strlen(mark)) == 0;
}

static void checksum_of(const Buffer *text, char digits[CHECKSUM_DIGITS + 1])
{
    const size_t start = strlen(FIRST_MARK) + CHECKSUM_DIGITS;
    snprintf(digits, CHECKSUM_DIGITS + 1, "%08" PRIx32, crc32c(0, text->data + start, text->size - start));
}

static bool is_intact(const Buffer *text)
{
    if (!has_at(text, 0, FIRST_MARK))
        return !has_at(text, text->size - strlen(LAST_MARK), LAST_MARK);
    if (text->size < strlen(FIRST_MARK) + CHECKSUM_DIGITS)
        return false;
    char digits[CHECKSUM_DIGITS + 1];
    checksum_of(text, digits);
    return has_at(text, strlen(FIRST_MARK), digits);
}

static json_t *parse(const char *path, Buffer *text, int newest_version, Error *error)
{
    if (!is_intact(text)) {
        error_set(error, ERROR_CORRUPT, REPAIR_HINT, "\"%s\" is damaged: it fails its checksum", path);
        return NULL;
    }
    const bool has_stray_bytes = mark_stray_bytes(text);
    json_error_t fault;
    json_t *document = json_loads(buffer_text(text), JSON_ALLOW_NUL, &fault);
    const int64_t version = tree_int(document, "format_version");
    json_t *result = NULL;
    json_object_del(document, "checksum");
    json_object_del(document, "checked");
    if (version > newest_version)
        format_too_new(error, path_format("\"%s\"", path).text, version, newest_version);
    else if (version < 1)
        error_set(error, ERROR_CORRUPT, REPAIR_HINT, "\"%s\" is damaged: %s", path,
                  document ? "it has no format_version" : fault.text);
    else
        result = has_stray_bytes ? restore_stray_bytes(document) : json_incref(document);
    json_decref(document);
    return result;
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

bool document_check(const char *path, Error *error)
{
    json_t *document;
    const bool loaded = document_load(path, INT_MAX, &document, error);
    json_decref(document);
    return loaded;
}

static void add_checked(Buffer *text, const json_t *document)
{
    Buffer plain = {0};
    char digits[CHECKSUM_DIGITS + 1];
    json_add_tree(&plain, document, true);
    buffer_format(text, "%s%0*d\",", FIRST_MARK, CHECKSUM_DIGITS, 0);
    buffer_add(text, plain.data + strlen("{"), plain.size - strlen("{\n}"));
    buffer_add_text(text, LAST_MARK);
    checksum_of(text, digits);
    memcpy(text->data + strlen(FIRST_MARK), digits, CHECKSUM_DIGITS);
    buffer_free(&plain);
}

bool document_save(const char *path, int version, json_t *document, bool durable, Error *error)
{
    Buffer text = {0};
    tree_set_int(document, "format_version", version);
    add_checked(&text, document);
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
