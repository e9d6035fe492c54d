#include "common/rules/condition/collation.h"

#include "common/base/text.h"
#include "common/pg/oids.h"
#include "common/rules/condition/scalar.h"

#include <ctype.h>
#include <strings.h>

/* Numbers in pg_database.encoding. */
enum {
    SQL_ASCII = 0,
    EUC_JIS_2004 = 5,
    UTF8 = 6,
    LATIN1 = 8,
};

/* The only characters beyond ASCII whose lower case has an ASCII letter. */
#define KELVIN_SIGN "\u212A"
#define DOTTED_CAPITAL_I "\u0130"
#define DOT_ABOVE "\u0307"

Charset charset_of(const json_t *catalog)
{
    if (!json_is_integer(json_object_get(catalog, "encoding")))
        return CHARSET_UNKNOWN;
    const int64_t number = tree_int(catalog, "encoding");
    switch (number) {
    case SQL_ASCII:
        return CHARSET_BYTES;
    case EUC_JIS_2004:
        return CHARSET_COMPOSED;
    case UTF8:
        return CHARSET_UTF8;
    case LATIN1:
        return CHARSET_LATIN1;
    default:
        return number > LATIN1 ? CHARSET_SINGLE_BYTE : CHARSET_MULTIBYTE;
    }
}

static bool is_c_locale(const char *locale)
{
    return text_equal(locale, "C") || text_equal(locale, "POSIX");
}

/* Turkic languages and Lithuanian have their own lower case of I. Windows spells their names out. */
static bool has_own_letter_i(const char *locale)
{
    static const char *const LANGUAGES[] = {"tr", "az", "lt",      "tur",   "aze",         "lit",       "crh",
                                            "ku", "tt", "turkish", "azeri", "azerbaijani", "lithuanian"};
    size_t size = 0;
    while (isalpha((unsigned char)locale[size]))
        size++;
    for (size_t i = 0; i < LENGTH_OF(LANGUAGES); i++)
        if (strlen(LANGUAGES[i]) == size && strncasecmp(locale, LANGUAGES[i], size) == 0)
            return true;
    return false;
}

/* The C library's C.UTF-8 does not count as ordered by bytes: before glibc 2.35 it was not, and the log does not say
 * which the source has. */
static void read_locales(const json_t *entry, Collation *collation)
{
    const char *locale = tree_text(entry, "locale");
    const char *ctype = tree_text_or_empty(entry, "ctype");
    switch (tree_text_or_empty(entry, "provider")[0]) {
    case 'b':
        collation->orders_by_bytes = true;
        collation->folding = is_c_locale(locale)                     ? FOLDING_ASCII
                             : text_equal(locale, "PG_UNICODE_FAST") ? FOLDING_FULL
                                                                     : FOLDING_SIMPLE;
        break;
    case 'i':
        collation->folding = has_own_letter_i(locale ? locale : ctype) ? FOLDING_OTHER : FOLDING_FULL;
        break;
    case 'c':
    case '\0':
        collation->orders_by_bytes = is_c_locale(tree_text(entry, "collate"));
        collation->folding = is_c_locale(ctype)        ? FOLDING_ASCII
                             : has_own_letter_i(ctype) ? FOLDING_OTHER
                                                       : FOLDING_SIMPLE;
        break;
    default:
        break;
    }
}

Collation collation_numbered(const json_t *catalog, uint32_t oid)
{
    if (oid == C_COLLATION_OID || oid == POSIX_COLLATION_OID)
        return (Collation){oid, true, true, true, FOLDING_ASCII};
    const json_t *entry = json_object_get(json_object_get(catalog, "collations"), oid_key_text(oid).text);
    /* A database's own collation is deterministic, and so are those that initdb makes. */
    if (!entry)
        return (Collation){.oid = oid, .equals_by_bytes = oid != 0 && oid < FIRST_USER_OID};
    Collation collation = {.oid = oid, .is_known = true, .equals_by_bytes = !tree_bool(entry, "nondeterministic")};
    read_locales(entry, &collation);
    if (collation.folding == FOLDING_SIMPLE && charset_of(catalog) == CHARSET_BYTES)
        collation.folding = FOLDING_BYTES;
    return collation;
}

const json_t *type_entry_of(const json_t *catalog, const Column *column)
{
    return json_object_get(json_object_get(catalog, "types"), oid_key_text(column->type_oid).text);
}

uint32_t collation_oid_of(const json_t *catalog, const Column *column)
{
    const json_t *type = type_entry_of(catalog, column);
    if (column->collation_oid)
        return column->collation_oid;
    if (tree_int(type, "collation_oid"))
        return (uint32_t)tree_int(type, "collation_oid");
    if (!type && column_base_type(column) != column->type_oid)
        return 0;
    return column->type_oid == NAME_OID ? C_COLLATION_OID : DEFAULT_COLLATION_OID;
}

static bool take_character(const char **text, const char *end, const char *character)
{
    const size_t size = strlen(character);
    const bool found = (size_t)(end - *text) >= size && memcmp(*text, character, size) == 0;
    *text += found ? size : 0;
    return found;
}

void folding_add_lower(Folding folding, const char *text, size_t size, Buffer *out)
{
    for (const char *const end = text + size; text < end;) {
        const bool may_become_ascii = folding >= FOLDING_SIMPLE && (*text & 0x80);
        if (may_become_ascii && take_character(&text, end, KELVIN_SIGN))
            buffer_add_char(out, 'k');
        else if (may_become_ascii && take_character(&text, end, DOTTED_CAPITAL_I))
            buffer_add_text(out, folding == FOLDING_FULL ? "i" DOT_ABOVE : "i");
        else
            buffer_add_char(out, (char)tolower((unsigned char)*text++));
    }
}
