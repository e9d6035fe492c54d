#include "common/base/text.h"
#include "common/json/escape.h"
#include "common/json/print.h"
#include "tests/unit/check.h"

#include <stdlib.h>

static void add_slowly(Buffer *out, const uint8_t *text, size_t size, bool is_utf8)
{
    static const char SPECIAL[] = "\"\\\b\f\n\r\t";
    for (size_t at = 0; at < size;) {
        const size_t character = text[at] < 0x80 || is_utf8 ? utf8_character_size(text + at, size - at) : 0;
        const char *special = text[at] ? strchr(SPECIAL, text[at]) : NULL;
        if (special)
            buffer_format(out, "\\%c", "\"\\bfnrt"[special - SPECIAL]);
        else if (text[at] < 0x20 || (text[at] >= 0x80 && !character))
            buffer_format(out, "\\u%04x", text[at] < 0x80 ? text[at] : 0xDC00 + text[at]);
        else
            buffer_add(out, text + at, character);
        at += character ? character : 1;
    }
}

/* Both buffers are of the exact size, so that a sanitizer sees any step past them. */
static void assert_escapers_agree(const uint8_t *bytes, size_t size, bool is_utf8)
{
    Buffer wanted = {0};
    uint8_t *text = memory_copy(bytes, size);
    uint8_t *out = memory_alloc(ESCAPED_ROOM(size));
    add_slowly(&wanted, text, size, is_utf8);
    for (size_t i = 0; escaper_at(i); i++) {
        assert_int_equal(escaper_at(i)(out, text, size, is_utf8) - out, wanted.size);
        assert_memory_equal(out, buffer_text(&wanted), wanted.size);
    }
    buffer_free(&wanted);
    free(text);
    free(out);
}

TEST(every_byte_is_right_at_every_place)
{
    static const size_t SIZES[] = {1, 7, 8, 9, 31, 32, 33, 41, 64, 70};
    uint8_t text[70] = {0};
    assert_escapers_agree(text, 0, true);
    for (size_t i = 0; i < LENGTH_OF(SIZES); i++) {
        for (size_t place = 0; place < SIZES[i]; place++) {
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                memset(text, 'a', sizeof text);
                text[place] = (uint8_t)byte;
                assert_escapers_agree(text, SIZES[i], true);
            }
        }
    }
}

TEST(mixed_texts_are_right)
{
    static const char *const PIECES[] = {
        "a", " !#", "\"", "\\", "\n", "\x01", "é", "€", "😀", "\xff", "\xe2\x82", "\xed\xa0\x80", "0123456789abcdef"};
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        Buffer text = {0};
        for (int count = 1 + rand_r(&seed) % 30; count > 0; count--)
            buffer_add_text(&text, PIECES[(size_t)rand_r(&seed) % LENGTH_OF(PIECES)]);
        assert_escapers_agree(text.data, text.size, round % 4 != 0);
        buffer_free(&text);
    }
}

TEST(a_long_text_is_not_cut_inside_a_character)
{
    for (size_t shift = 0; shift < 4; shift++) {
        Buffer text = {0};
        Buffer out = {0};
        buffer_add(&text, "aaa", shift);
        while (text.size < 50000)
            buffer_add_text(&text, "😀");
        json_add_string(&out, text.data, text.size);
        assert_int_equal(out.size, text.size + 2);
        assert_memory_equal(out.data + 1, text.data, text.size);
        buffer_free(&text);
        buffer_free(&out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_is_right_at_every_place),
        cmocka_unit_test(mixed_texts_are_right),
        cmocka_unit_test(a_long_text_is_not_cut_inside_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
