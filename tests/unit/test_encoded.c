/* The binary form of trees: decoded whole, and read in place. */
#include "common/json/encoded.h"
#include "tests/unit/check.h"

#include <stdlib.h>

static const char SAMPLE[] = "{\"oid\": -7, \"name\": \"t\", \"empty\": \"\", \"on\": true, \"off\": false,"
                             " \"none\": null, \"real\": 0.5, \"columns\": [{\"oid\": 1}, [], \"last\"]}";

static Buffer encode_sample(void)
{
    Buffer bytes = {0};
    json_t *tree = json_loads(SAMPLE, 0, NULL);
    assert_non_null(tree);
    tree_encode(&bytes, tree);
    json_decref(tree);
    return bytes;
}

TEST(members_are_read_in_place)
{
    Buffer bytes = encode_sample();
    Arena arena = {0};
    Cursor cursor = cursor_over(bytes.data, bytes.size);
    const Encoded root = encoded_take(&cursor);
    assert_int_equal(cursor.left, 0);
    assert_int_equal(encoded_int(encoded_member(root, "oid")), -7);
    assert_string_equal(encoded_text(encoded_member(root, "name"), &arena), "t");
    assert_int_equal(encoded_letter(encoded_member(root, "name")), 't');
    assert_int_equal(encoded_letter(encoded_member(root, "empty")), 0);
    assert_true(encoded_bool(encoded_member(root, "on")));
    assert_false(encoded_bool(encoded_member(root, "off")));

    assert_int_equal(encoded_int(encoded_member(root, "real")), 0);
    assert_null(encoded_text(encoded_member(root, "none"), &arena));
    assert_int_equal(encoded_member(encoded_member(root, "absent"), "oid").size, 0);

    EncodedMembers columns = encoded_members(encoded_member(root, "columns"));
    assert_true(encoded_next(&columns) && encoded_int(encoded_member(columns.value, "oid")) == 1);
    assert_true(encoded_next(&columns) && encoded_is_array(columns.value));
    assert_true(encoded_next(&columns) && encoded_letter(columns.value) == 'l');
    assert_false(encoded_next(&columns));

    json_t *decoded = encoded_decode(root), *wanted = json_loads(SAMPLE, 0, NULL);
    assert_true(json_equal(decoded, wanted));
    json_decref(decoded);
    json_decref(wanted);
    arena_free(&arena);
    buffer_free(&bytes);
}

/* From a copy of exactly that size, so that the sanitizer sees any read past it. */
static bool is_taken(const uint8_t *bytes, size_t size)
{
    uint8_t *copy = memory_copy(bytes, size);
    Cursor in_place = cursor_over(copy, size), whole = in_place;
    const Encoded node = encoded_take(&in_place);
    json_t *tree = tree_decode(&whole);
    assert_int_equal(node.size == 0, in_place.overrun);
    if (tree)
        assert_int_equal(node.size, size - whole.left);
    json_decref(tree);
    free(copy);
    return !in_place.overrun;
}

TEST(a_cut_or_damaged_tree_is_refused_or_read_alike)
{
    Buffer bytes = encode_sample();
    size_t refused = 0;
    for (size_t at = 1; at < bytes.size; at++) {
        assert_false(is_taken(bytes.data, at));
        bytes.data[at] ^= 0x81;
        refused += !is_taken(bytes.data, bytes.size);
        bytes.data[at] ^= 0x81;
    }
    assert_true(refused > bytes.size / 3);
    buffer_free(&bytes);
}

TEST(a_tree_that_is_too_deep_is_refused)
{
    static const uint8_t ARRAY_OF_ONE[] = {6, 1, 0, 0, 0};
    Buffer bytes = {0};
    for (int depth = 0; depth < 100000; depth++)
        buffer_add(&bytes, ARRAY_OF_ONE, sizeof ARRAY_OF_ONE);
    buffer_add_u8(&bytes, 0);
    assert_false(is_taken(bytes.data, bytes.size));
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_are_read_in_place),
        cmocka_unit_test(a_cut_or_damaged_tree_is_refused_or_read_alike),
        cmocka_unit_test(a_tree_that_is_too_deep_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
