/* Types that hold the OID of a catalog object, and print its name. */
#include "common/pg/sql.h"
#include "dict/types/names.h"
#include "dict/types/outputs.h"

enum {
    ACLITEM_SIZE_BEFORE_16 = 12,
    ACLITEM_SIZE = 16,
};

typedef bool NameOutput(Renderer *renderer, const ObjectName *name, Buffer *out);

/* An object that no longer exists prints as its number. */
static bool add_object(Renderer *renderer, ObjectKind kind, uint32_t oid, NameOutput *add_name, Buffer *out)
{
    const RendererSettings *settings = &renderer->settings;
    ObjectName name = {0};
    if (settings->lookup(settings->lookup_context, kind, oid, &name))
        return add_name(renderer, &name, out);
    buffer_add_unsigned(out, oid);
    return true;
}

static bool add_reference(const Input *input, ObjectKind kind, NameOutput *add_name, Buffer *out)
{
    const uint32_t oid = load_u32(input->bytes);
    if (oid != 0)
        return add_object(input->renderer, kind, oid, add_name, out);
    buffer_add_char(out, kind == OBJECT_OPERATOR ? '0' : '-');
    return true;
}

/* With an empty search_path only pg_catalog goes without saying. */
static void add_schema(const Renderer *renderer, const ObjectName *name, bool ambiguous, Buffer *out)
{
    if (name->schema && (ambiguous || strcmp(name->schema, "pg_catalog") != 0)) {
        name_add_quoted(out, renderer->settings.major_version, name->schema);
        buffer_add_char(out, '.');
    }
}

static bool add_plain_name(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    if (name->type) {
        name_add_type(out, renderer->settings.major_version, name->type, TYPMOD_UNKNOWN);
    } else {
        add_schema(renderer, name, name->overloaded, out);
        name_add_quoted(out, renderer->settings.major_version, name->name);
    }
    return true;
}

static bool add_operator_name(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    add_schema(renderer, name, name->overloaded, out);
    buffer_add_text(out, name->name);
    return true;
}

static bool add_arguments(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    buffer_add_char(out, '(');
    for (size_t i = 0; i < name->argument_count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        if (name->arguments[i] == 0)
            buffer_add_text(out, "NONE");
        else if (!add_object(renderer, OBJECT_TYPE, name->arguments[i], add_plain_name, out))
            return false;
    }
    buffer_add_char(out, ')');
    return true;
}

static bool add_function_signature(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    add_schema(renderer, name, false, out);
    name_add_quoted(out, renderer->settings.major_version, name->name);
    return add_arguments(renderer, name, out);
}

static bool add_operator_signature(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    add_schema(renderer, name, false, out);
    buffer_add_text(out, name->name);
    return add_arguments(renderer, name, out);
}

bool output_regclass(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_RELATION, add_plain_name, out);
}

bool output_regtype(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_TYPE, add_plain_name, out);
}

bool output_regnamespace(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_SCHEMA, add_plain_name, out);
}

bool output_regrole(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_ROLE, add_plain_name, out);
}

bool output_regcollation(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_COLLATION, add_plain_name, out);
}

bool output_regconfig(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_SEARCH_CONFIGURATION, add_plain_name, out);
}

bool output_regdictionary(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_SEARCH_DICTIONARY, add_plain_name, out);
}

bool output_regproc(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_FUNCTION, add_plain_name, out);
}

bool output_regprocedure(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_FUNCTION, add_function_signature, out);
}

bool output_regoper(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_OPERATOR, add_operator_name, out);
}

bool output_regoperator(const Input *input, Buffer *out)
{
    return add_reference(input, OBJECT_OPERATOR, add_operator_signature, out);
}

/* Unlike an identifier, a role in an aclitem needs no quotes for capitals or keywords. */
static bool add_acl_role(Renderer *renderer, const ObjectName *name, Buffer *out)
{
    static const char BARE[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    (void)renderer;
    if (name->name[strspn(name->name, BARE)] == '\0')
        buffer_add_text(out, name->name);
    else
        sql_add_name(out, name->name);
    return true;
}

/* grantee=privileges/grantor. The upper half of the privileges' word says which of them can be granted on. */
bool output_aclitem(const Input *input, Buffer *out)
{
    static const char PRIVILEGES[] = "arwdDxtXUCTcsAm";
    if (input->size != ACLITEM_SIZE && input->size != ACLITEM_SIZE_BEFORE_16)
        return false;
    Cursor in = input_cursor(input);
    const uint32_t grantee = cursor_u32(&in), grantor = cursor_u32(&in);
    const size_t half = in.left * 4;
    const uint64_t held = input->size == ACLITEM_SIZE ? cursor_u64(&in) : cursor_u32(&in);

    if (grantee != 0 && !add_object(input->renderer, OBJECT_ROLE, grantee, add_acl_role, out))
        return false;
    buffer_add_char(out, '=');
    for (size_t i = 0; PRIVILEGES[i]; i++) {
        if (held >> i & 1)
            buffer_add_char(out, PRIVILEGES[i]);
        if (held >> (half + i) & 1)
            buffer_add_char(out, '*');
    }
    buffer_add_char(out, '/');
    return add_object(input->renderer, OBJECT_ROLE, grantor, add_acl_role, out);
}
