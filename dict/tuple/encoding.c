/* Characters are converted one at a time, by the C library, and remembered. Given whole strings, it would join
 * letters with the accents that follow them, which PostgreSQL does not do. */
#include "dict/tuple/encoding.h"

#include "common/base/text.h"

#include <iconv.h>
#include <stdlib.h>

enum {
    CACHE_BITS = 14,
    EUC_SHIFT_2 = 0x8E,
    EUC_SHIFT_3 = 0x8F,
    KEPT_SCRATCH_SIZE = 1 << 20,
};

typedef enum {
    FORM_UTF8, /* needs only to be checked */
    FORM_SINGLE_BYTE,
    FORM_EUC,
    FORM_EUC_TAIWAN,
    FORM_NONE, /* the server has no conversion to UTF-8 either */
} Form;

typedef struct {
    const char *name;
    const char *iconv_name;
    Form form;
} Charset;

/* In the order of PostgreSQL's numbers. */
static const Charset CHARSETS[] = {
    {"SQL_ASCII", NULL, FORM_UTF8},
    {"EUC_JP", "EUC-JP-MS", FORM_EUC},
    {"EUC_CN", "EUC-CN", FORM_EUC},
    {"EUC_KR", "EUC-KR", FORM_EUC},
    {"EUC_TW", "EUC-TW", FORM_EUC_TAIWAN},
    {"EUC_JIS_2004", "EUC-JISX0213", FORM_EUC},
    {"UTF8", NULL, FORM_UTF8},
    {"MULE_INTERNAL", NULL, FORM_NONE},
    {"LATIN1", "ISO-8859-1", FORM_SINGLE_BYTE},
    {"LATIN2", "ISO-8859-2", FORM_SINGLE_BYTE},
    {"LATIN3", "ISO-8859-3", FORM_SINGLE_BYTE},
    {"LATIN4", "ISO-8859-4", FORM_SINGLE_BYTE},
    {"LATIN5", "ISO-8859-9", FORM_SINGLE_BYTE},
    {"LATIN6", "ISO-8859-10", FORM_SINGLE_BYTE},
    {"LATIN7", "ISO-8859-13", FORM_SINGLE_BYTE},
    {"LATIN8", "ISO-8859-14", FORM_SINGLE_BYTE},
    {"LATIN9", "ISO-8859-15", FORM_SINGLE_BYTE},
    {"LATIN10", "ISO-8859-16", FORM_SINGLE_BYTE},
    {"WIN1256", "CP1256", FORM_SINGLE_BYTE},
    {"WIN1258", "CP1258", FORM_SINGLE_BYTE},
    {"WIN866", "IBM866", FORM_SINGLE_BYTE},
    {"WIN874", "IBM874", FORM_SINGLE_BYTE},
    {"KOI8R", "KOI8-R", FORM_SINGLE_BYTE},
    {"WIN1251", "CP1251", FORM_SINGLE_BYTE},
    {"WIN1252", "CP1252", FORM_SINGLE_BYTE},
    {"ISO_8859_5", "ISO-8859-5", FORM_SINGLE_BYTE},
    {"ISO_8859_6", "ISO-8859-6", FORM_SINGLE_BYTE},
    {"ISO_8859_7", "ISO-8859-7", FORM_SINGLE_BYTE},
    {"ISO_8859_8", "ISO-8859-8", FORM_SINGLE_BYTE},
    {"WIN1250", "CP1250", FORM_SINGLE_BYTE},
    {"WIN1253", "CP1253", FORM_SINGLE_BYTE},
    {"WIN1254", "CP1254", FORM_SINGLE_BYTE},
    {"WIN1255", "CP1255", FORM_SINGLE_BYTE},
    {"WIN1257", "CP1257", FORM_SINGLE_BYTE},
    {"KOI8U", "KOI8-U", FORM_SINGLE_BYTE},
};

/* Where the server's tables differ from the C library's. */
static const struct {
    const char *charset;
    uint32_t first, last;
    const char *utf8; /* "" if the server refuses to convert these */
} CORRECTIONS[] = {
    {"EUC_JP", 0xF5A1, 0xFEFE, ""}, /* user-defined characters */
    {"EUC_JP", 0x8FF5A1, 0x8FFEFE, ""},
    {"EUC_JP", 0x8FA2B7, 0x8FA2B7, ""},
    {"EUC_TW", 0xA7A8, 0xA7A8, ""},
    {"EUC_TW", 0xA7AF, 0xA7AF, ""},
    {"EUC_TW", 0xA7B4, 0xA7B4, ""},
    {"EUC_TW", 0x8EA1A7A8, 0x8EA1A7A8, ""},
    {"EUC_TW", 0x8EA1A7AF, 0x8EA1A7AF, ""},
    {"EUC_TW", 0x8EA1A7B4, 0x8EA1A7B4, ""},
    {"EUC_TW", 0x8EA3A1A1, UINT32_MAX, ""}, /* planes past the second */
    {"EUC_JIS_2004", 0xA1B1, 0xA1B1, "\u203E"},
    {"EUC_JIS_2004", 0xA1EF, 0xA1EF, "\u00A5"},
};

typedef struct {
    uint32_t code; /* its bytes in the server encoding, first one highest */
    uint8_t size;  /* 0 if it has no UTF-8 form */
    char utf8[7];  /* one character, or in EUC_JIS_2004 two */
} Character;

struct Encoding {
    const Charset *charset;
    iconv_t converter;
    Character *cache; /* NULL if there is no converter */
    Buffer converted;
    Buffer name;
};

/* PostgreSQL's name, such as "WIN1251"; NULL for a number that is no server encoding. */
static const char *encoding_name(int number)
{
    return number >= 0 && (size_t)number < LENGTH_OF(CHARSETS) ? CHARSETS[number].name : NULL;
}

bool encoding_open(int number, Encoding **encoding, Error *error)
{
    if (!encoding_name(number))
        return error_set(error, ERROR_UNSUPPORTED, NULL, "cannot read a database in encoding number %d", number);
    const Charset *charset = &CHARSETS[number];
    Encoding opened = {.charset = charset};
    if (charset->iconv_name) {
        opened.converter = iconv_open("UTF-8", charset->iconv_name);
        if ((intptr_t)opened.converter == -1)
            return error_set(error, ERROR_UNSUPPORTED, "Install the C library's gconv modules on the mining host.",
                             "cannot convert from encoding %s", charset->name);
        opened.cache = memory_zeroed((size_t)1 << CACHE_BITS, sizeof(Character));
    }
    *encoding = memory_copy(&opened, sizeof opened);
    return true;
}

void encoding_close(Encoding *encoding)
{
    if (!encoding)
        return;
    if (encoding->cache)
        iconv_close(encoding->converter);
    free(encoding->cache);
    buffer_free(&encoding->converted);
    buffer_free(&encoding->name);
    free(encoding);
}

static size_t character_size(Form form, uint8_t first)
{
    if (form == FORM_SINGLE_BYTE)
        return 1;
    if (first == EUC_SHIFT_2 && form == FORM_EUC_TAIWAN)
        return 4;
    return first == EUC_SHIFT_3 ? 3 : 2;
}

static Character convert_character(Encoding *encoding, uint32_t code, uint8_t *bytes, size_t size)
{
    Character character = {.code = code};
    for (size_t i = 0; i < LENGTH_OF(CORRECTIONS); i++) {
        if (code >= CORRECTIONS[i].first && code <= CORRECTIONS[i].last &&
            text_equal(CORRECTIONS[i].charset, encoding->charset->name)) {
            character.size = (uint8_t)strlen(CORRECTIONS[i].utf8);
            memcpy(character.utf8, CORRECTIONS[i].utf8, character.size);
            return character;
        }
    }
    char *from = (char *)bytes, *to = character.utf8;
    size_t room = sizeof character.utf8;
    const bool converted = iconv(encoding->converter, &from, &size, &to, &room) == 0;
    if (iconv(encoding->converter, NULL, NULL, &to, &room) == 0 && converted)
        character.size = (uint8_t)(to - character.utf8);
    return character;
}

static const Character *find_character(Encoding *encoding, uint8_t *bytes, size_t size)
{
    uint32_t code = 0;
    for (size_t i = 0; i < size; i++)
        code = code << 8 | bytes[i];
    Character *slot = &encoding->cache[code * UINT32_C(2654435761) >> (32 - CACHE_BITS)];
    if (slot->code != code)
        *slot = convert_character(encoding, code, bytes, size);
    return slot;
}

static bool add_converted(Encoding *encoding, uint8_t *bytes, size_t size, Buffer *out)
{
    for (size_t at = 0; at < size;) {
        if (bytes[at] < 0x80) {
            buffer_add_u8(out, bytes[at++]);
            continue;
        }
        const size_t taken = character_size(encoding->charset->form, bytes[at]);
        if (!encoding->cache || taken > size - at)
            return false;
        const Character *character = find_character(encoding, bytes + at, taken);
        if (character->size == 0)
            return false;
        memcpy(buffer_reserve(out, sizeof character->utf8), character->utf8, sizeof character->utf8);
        out->size += character->size;
        at += taken;
    }
    return true;
}

bool encoding_convert(Encoding *encoding, Buffer *text, size_t start)
{
    if (start == text->size)
        return true;
    if (encoding->charset->form == FORM_UTF8)
        return utf8_is_valid(text->data + start, text->size - start);

    Buffer *converted = &encoding->converted;
    buffer_clear(converted);
    const bool whole = add_converted(encoding, text->data + start, text->size - start, converted);
    if (whole) {
        text->size = start;
        buffer_add(text, converted->data, converted->size);
    }
    if (converted->capacity > KEPT_SCRATCH_SIZE)
        buffer_free(converted);
    return whole;
}

const char *encoding_convert_name(Encoding *encoding, const char *name)
{
    buffer_clear(&encoding->name);
    buffer_add_text(&encoding->name, name);
    encoding_convert(encoding, &encoding->name, 0);
    return buffer_text(&encoding->name);
}
