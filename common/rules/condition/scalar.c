#include "common/rules/condition/scalar.h"

#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/rules/condition/address.h"
#include "common/rules/condition/datetime.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_EXPONENT = 131072, /* what PostgreSQL's numeric allows */
    UUID_DIGITS = 32,
};

/* In the order in which PostgreSQL sorts them. */
typedef enum {
    DECIMAL_MINUS_INFINITY,
    DECIMAL_NEGATIVE,
    DECIMAL_ZERO,
    DECIMAL_POSITIVE,
    DECIMAL_INFINITY,
    DECIMAL_NAN,
} DecimalClass;

/* The first of each kind is the type that its SQL is cast to. A row with no oid is only another name. */
static const struct {
    const char *name;
    uint32_t oid;
    ScalarKind kind;
} TYPES[] = {
    {"numeric", NUMERIC_OID, SCALAR_DECIMAL},
    {"bigint", INT8_OID, SCALAR_DECIMAL},
    {"smallint", INT2_OID, SCALAR_DECIMAL},
    {"integer", INT4_OID, SCALAR_DECIMAL},
    {"int", 0, SCALAR_DECIMAL},
    {"real", FLOAT4_OID, SCALAR_REAL},
    {"float4", 0, SCALAR_REAL},
    {"float8", FLOAT8_OID, SCALAR_DOUBLE},
    {"text", TEXT_OID, SCALAR_TEXT},
    {"varchar", VARCHAR_OID, SCALAR_VARYING},
    {"name", NAME_OID, SCALAR_NAME},
    {"\"char\"", CHAR_OID, SCALAR_LABEL},
    {"bpchar", BPCHAR_OID, SCALAR_PADDED},
    {"boolean", BOOL_OID, SCALAR_BOOLEAN},
    {"uuid", UUID_OID, SCALAR_UUID},
    {"bytea", BYTEA_OID, SCALAR_BYTES},
    {"money", MONEY_OID, SCALAR_MONEY},
    {"inet", INET_OID, SCALAR_ADDRESS},
    {"cidr", CIDR_OID, SCALAR_ADDRESS},
    {"date", DATE_OID, SCALAR_DATE},
    {"timestamp", TIMESTAMP_OID, SCALAR_TIMESTAMP},
    {"timestamptz", TIMESTAMPTZ_OID, SCALAR_TIMESTAMPTZ},
    {"time", TIME_OID, SCALAR_TIME},
    {"timetz", TIMETZ_OID, SCALAR_TIMETZ},
    {"interval", INTERVAL_OID, SCALAR_INTERVAL},
};

ScalarKind scalar_kind_of(const Column *column)
{
    const uint32_t oid = column_base_type(column);
    for (size_t i = 0; i < LENGTH_OF(TYPES); i++)
        if (TYPES[i].oid && TYPES[i].oid == oid)
            return TYPES[i].kind;
    if (oid < FIRST_USER_OID || column->element_type_oid)
        return SCALAR_NONE;
    if (text_equal(column->extension_type, "citext"))
        return SCALAR_CASELESS;
    return column->labels || text_equal(column->extension_type, "ltree") ? SCALAR_LABEL : SCALAR_NONE;
}

bool column_casts_to_text(const Column *column)
{
    return scalar_is_text(scalar_kind_of(column)) ||
           (column_base_type(column) >= FIRST_USER_OID && !column->element_type_oid);
}

ScalarKind scalar_kind_named(const char *type)
{
    for (size_t i = 0; i < LENGTH_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, type) == 0 && TYPES[i].kind != SCALAR_LABEL)
            return TYPES[i].kind;
    return SCALAR_NONE;
}

const char *scalar_sql_type(ScalarKind kind)
{
    for (size_t i = 0; i < LENGTH_OF(TYPES) && !scalar_is_text(kind); i++)
        if (TYPES[i].kind == kind)
            return TYPES[i].name;
    return "text";
}

static ScalarKind family_of(ScalarKind kind)
{
    if (scalar_is_float(kind))
        return SCALAR_DECIMAL;
    if (kind == SCALAR_DATE || kind == SCALAR_TIMESTAMPTZ)
        return SCALAR_TIMESTAMP;
    return scalar_is_text(kind) ? SCALAR_TEXT : kind;
}

bool scalar_kinds_compare(ScalarKind left, ScalarKind right)
{
    return left != SCALAR_NONE && family_of(left) == family_of(right);
}

static bool is_word(const char *text, const char *end, const char *word)
{
    return (size_t)(end - text) == strlen(word) && strncasecmp(text, word, strlen(word)) == 0;
}

static bool take_sign(const char **at, const char *end)
{
    const bool negative = *at < end && **at == '-';
    *at += negative || (*at < end && **at == '+');
    return negative;
}

static bool read_exponent(const char *at, const char *end, int64_t *exponent)
{
    *exponent = 0;
    if (at == end)
        return true;
    if (tolower((unsigned char)*at++) != 'e')
        return false;
    const bool negative = take_sign(&at, end);
    if (at == end)
        return false;
    for (; at < end; at++) {
        if (!isdigit((unsigned char)*at) || *exponent > MAX_EXPONENT)
            return false;
        *exponent = *exponent * 10 + (*at - '0');
    }
    *exponent = negative ? -*exponent : *exponent;
    return true;
}

static bool read_decimal(const char *at, const char *end, Scalar *scalar)
{
    if (is_word(at, end, "nan")) {
        scalar->order = DECIMAL_NAN;
        return true;
    }
    const bool negative = take_sign(&at, end);
    if (is_word(at, end, "infinity") || is_word(at, end, "inf")) {
        scalar->order = negative ? DECIMAL_MINUS_INFINITY : DECIMAL_INFINITY;
        return true;
    }

    const char *const start = at;
    const char *point = NULL;
    const char *first = NULL;
    for (; at < end && (isdigit((unsigned char)*at) || (*at == '.' && !point)); at++) {
        if (*at == '.')
            point = at;
        else if (!first && *at != '0')
            first = at;
    }
    if (at - start <= (point != NULL) || !read_exponent(at, end, &scalar->magnitude))
        return false;

    scalar->order = DECIMAL_ZERO;
    if (first) {
        point = point ? point : at;
        scalar->order = negative ? DECIMAL_NEGATIVE : DECIMAL_POSITIVE;
        scalar->magnitude += point - first - (first < point);
        scalar->text = first;
        scalar->size = (size_t)(at - first);
    }
    return true;
}

static bool read_float(ScalarKind kind, const char *text, size_t size, Scalar *scalar)
{
    if (!read_decimal(text, text + size, scalar))
        return false;
    char small[64];
    char *copy = size < sizeof small ? small : memory_alloc(size + 1);
    memcpy(copy, text, size);
    copy[size] = '\0';
    errno = 0;
    scalar->real = kind == SCALAR_REAL ? strtof(copy, NULL) : strtod(copy, NULL);
    const bool out_of_range = errno == ERANGE && (scalar->real == 0 || isinf(scalar->real));
    if (copy != small)
        free(copy);
    return !out_of_range;
}

static bool read_boolean(const char *text, const char *end, Scalar *scalar)
{
    static const char *const WORDS[] = {"f", "t", "false", "true", "n", "y", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < LENGTH_OF(WORDS); i++) {
        scalar->order = (Wide)(i % 2);
        if (is_word(text, end, WORDS[i]))
            return true;
    }
    return false;
}

static bool read_uuid(const char *at, const char *end, Scalar *scalar)
{
    if (end - at > 2 && *at == '{' && end[-1] == '}') {
        at++;
        end--;
    }
    unsigned __int128 bits = 0;
    for (int count = 1; count <= UUID_DIGITS; count++) {
        const int digit = at < end ? tolower((unsigned char)*at++) : 0;
        if (!isxdigit(digit))
            return false;
        bits = bits << 4 | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
        at += count % 4 == 0 && count < UUID_DIGITS && at < end && *at == '-';
    }
    scalar->order = (Wide)(bits ^ (unsigned __int128)1 << 127); /* so that a signed comparison orders the bytes */
    return at == end;
}

/* In hexadecimal, bytes order as their digits do. */
static bool is_hex_bytes(const char *text, size_t size)
{
    if (size < 2 || size % 2 != 0 || memcmp(text, "\\x", 2) != 0)
        return false;
    for (size_t i = 2; i < size; i++)
        if (!isxdigit((unsigned char)text[i]))
            return false;
    return true;
}

/* -$4,321.09 or -4321.09, as cents. */
static bool read_money(const char *at, const char *end, Scalar *scalar)
{
    const bool negative = take_sign(&at, end);
    const char *point = memchr(at, '.', (size_t)(end - at));
    const ptrdiff_t decimals = point ? end - point - 1 : 0;
    at += at < end && *at == '$';
    if (at == end || !isdigit((unsigned char)*at) || decimals > 2)
        return false;
    for (; at < end && scalar->order <= INT64_MAX; at++) {
        if (isdigit((unsigned char)*at))
            scalar->order = scalar->order * 10 + (*at - '0');
        else if (at != point && *at != ',')
            return false;
    }
    for (ptrdiff_t missing = 2 - decimals; missing > 0; missing--)
        scalar->order *= 10;
    scalar->order *= negative ? -1 : 1;
    return at == end && scalar->order == (int64_t)scalar->order;
}

bool scalar_read(ScalarKind kind, const char *text, size_t size, Scalar *scalar)
{
    while (kind == SCALAR_PADDED && size > 0 && text[size - 1] == ' ')
        size--;
    *scalar = (Scalar){.text = text, .size = size};
    switch (kind) {
    case SCALAR_DECIMAL:
        return read_decimal(text, text + size, scalar);
    case SCALAR_REAL:
    case SCALAR_DOUBLE:
        return read_float(kind, text, size, scalar);
    case SCALAR_BOOLEAN:
        return read_boolean(text, text + size, scalar);
    case SCALAR_UUID:
        return read_uuid(text, text + size, scalar);
    case SCALAR_BYTES:
        return is_hex_bytes(text, size);
    case SCALAR_MONEY:
        return read_money(text, text + size, scalar);
    case SCALAR_ADDRESS:
        return address_read(text, size, scalar);
    default:
        return scalar_is_text(kind) || (kind != SCALAR_NONE && datetime_read(kind, text, size, &scalar->order));
    }
}

static int sign_of(Wide left, Wide right)
{
    return (left > right) - (left < right);
}

/* Steps over the point, and gives zeros past the end. */
static char next_digit(const Scalar *decimal, size_t *at)
{
    *at += *at < decimal->size && decimal->text[*at] == '.';
    return (char)(*at < decimal->size ? decimal->text[(*at)++] : '0');
}

static int compare_decimals(const Scalar *left, const Scalar *right)
{
    if (left->order != right->order || (left->order != DECIMAL_NEGATIVE && left->order != DECIMAL_POSITIVE))
        return sign_of(left->order, right->order);
    int order = sign_of(left->magnitude, right->magnitude);
    for (size_t at_left = 0, at_right = 0; !order && (at_left < left->size || at_right < right->size);)
        order = next_digit(left, &at_left) - next_digit(right, &at_right);
    return left->order == DECIMAL_NEGATIVE ? -order : order;
}

/* In SQL, NaN equals itself and is greater than every number. */
static int compare_floats(double left, double right)
{
    if (isnan(left) || isnan(right))
        return sign_of(isnan(left) != 0, isnan(right) != 0);
    return (left > right) - (left < right);
}

static int compare_texts(const Scalar *left, const Scalar *right, bool caseless)
{
    const size_t shared = left->size < right->size ? left->size : right->size;
    const int order = caseless ? strncasecmp(left->text, right->text, shared) : memcmp(left->text, right->text, shared);
    return order ? order : sign_of(left->size, right->size);
}

int scalar_compare(ScalarKind kind, const Scalar *left, const Scalar *right)
{
    if (kind == SCALAR_DECIMAL)
        return compare_decimals(left, right);
    if (scalar_is_float(kind))
        return compare_floats(left->real, right->real);
    if (scalar_is_text(kind) || kind == SCALAR_BYTES)
        return compare_texts(left, right, kind == SCALAR_BYTES);
    if (kind == SCALAR_ADDRESS)
        return address_compare(left, right);
    return sign_of(left->order, right->order);
}
