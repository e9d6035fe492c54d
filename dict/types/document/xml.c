/* XML is stored as it was typed. The server prints its declaration anew, without the encoding, and leaves it out
 * altogether if it says nothing more than version 1.0. */
#include "dict/types/outputs.h"

typedef struct {
    Datum version;
    Datum standalone; /* zeroed if not given */
} Declaration;

static void skip_spaces(Cursor *in)
{
    while (cursor_accept(in, " ") || cursor_accept(in, "\t") || cursor_accept(in, "\n") || cursor_accept(in, "\r"))
        continue;
}

/* Spaces, then name="value". Moves the cursor only if all of that is there. */
static bool take_attribute(Cursor *in, const char *name, Datum *value)
{
    Cursor ahead = *in;
    skip_spaces(&ahead);
    if (ahead.left == in->left || !cursor_accept(&ahead, name))
        return false;
    skip_spaces(&ahead);
    if (!cursor_accept(&ahead, "="))
        return false;
    skip_spaces(&ahead);
    const uint8_t quote = cursor_u8(&ahead);
    const uint8_t *end = quote == '"' || quote == '\'' ? memchr(ahead.next, quote, ahead.left) : NULL;
    if (!end)
        return false;
    *value = (Datum){ahead.next, (size_t)(end - ahead.next)};
    cursor_take(&ahead, value->size + 1);
    *in = ahead;
    return true;
}

static bool take_declaration(Cursor *in, Declaration *declaration)
{
    Datum encoding;
    if (!cursor_accept(in, "<?xml") || !take_attribute(in, "version", &declaration->version))
        return false;
    take_attribute(in, "encoding", &encoding);
    take_attribute(in, "standalone", &declaration->standalone);
    skip_spaces(in);
    return cursor_accept(in, "?>");
}

static bool says_nothing(const Declaration *declaration)
{
    Cursor version = cursor_over(declaration->version.bytes, declaration->version.size);
    return !declaration->standalone.bytes && cursor_accept(&version, "1.0") && version.left == 0;
}

static void add_declaration(const Declaration *declaration, Buffer *out)
{
    buffer_add_text(out, "<?xml version=\"");
    buffer_add(out, declaration->version.bytes, declaration->version.size);
    if (declaration->standalone.bytes) {
        buffer_add_text(out, "\" standalone=\"");
        buffer_add(out, declaration->standalone.bytes, declaration->standalone.size);
    }
    buffer_add_text(out, "\"?>");
}

bool output_xml(const Input *input, Buffer *out)
{
    Cursor in = input_cursor(input);
    Declaration declaration = {0};
    const bool declared = take_declaration(&in, &declaration);
    if (!declared)
        in = input_cursor(input);
    if (declared && !says_nothing(&declaration))
        add_declaration(&declaration, out);
    else
        cursor_accept(&in, "\n"); /* the server drops it even where there was no declaration */
    buffer_add(out, in.next, in.left);
    return true;
}
