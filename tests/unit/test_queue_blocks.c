/* The encoder and the decoder, in memory. */
#include "common/base/crc32c.h"
#include "common/queue/block.h"
#include "common/queue/decoder.h"
#include "common/queue/encoder.h"
#include "tests/unit/check.h"
#include "tests/unit/sample_entries.h"

#include <stdlib.h>

typedef struct {
    Arena arena;
    Buffer bytes;
    Encoder *encoder;
    Decoder *decoder;
    const Table *table;
    Transaction transaction;
} Codec;

static bool keep_block(void *context, const uint8_t *block, size_t size, bool ends_at_commit, Error *error)
{
    (void)ends_at_commit;
    (void)error;
    buffer_add(context, block, size);
    return true;
}

static int set_up(void **state)
{
    Codec *codec = memory_zeroed(1, sizeof *codec);
    codec->encoder = encoder_new(keep_block, &codec->bytes);
    codec->decoder = decoder_new();
    codec->table = sample_table(100, 'f', "public.t id:integer:key body:text");
    codec->transaction = sample_transaction(50);
    *state = codec;
    return 0;
}

static int tear_down(void **state)
{
    Codec *codec = *state;
    encoder_free(codec->encoder);
    decoder_free(codec->decoder);
    table_release(codec->table);
    buffer_free(&codec->bytes);
    arena_free(&codec->arena);
    free(codec);
    return 0;
}

static Entry change(Codec *codec, const char *old_row, const char *new_row)
{
    return sample_change(&codec->arena, &codec->transaction, codec->table, old_row, new_row);
}

static void encode(Codec *codec, const Entry *entries, size_t count)
{
    assert_succeeds(
        encoder_add(codec->encoder, &(Entry){.kind = ENTRY_BEGIN, .transaction = &codec->transaction}, &error));
    for (size_t i = 0; i < count; i++)
        assert_succeeds(encoder_add(codec->encoder, &entries[i], &error));
    assert_succeeds(encoder_add(codec->encoder, &(Entry){.kind = ENTRY_COMMIT}, &error) &&
                    encoder_flush(codec->encoder, &error));
}

static const Entry *next(Codec *codec)
{
    const Entry *entry = NULL;
    assert_succeeds(decoder_next(codec->decoder, &entry, &error));
    assert_non_null(entry);
    return entry;
}

static bool decode_all(Codec *codec, size_t size, Error *error)
{
    const Entry *entry = NULL;
    decoder_reset(codec->decoder);
    bool read = decoder_feed(codec->decoder, codec->bytes.data, size, error);
    while (read && (read = decoder_next(codec->decoder, &entry, error)) && entry)
        continue;
    return read;
}

TEST(every_kind_of_entry_comes_back)
{
    Codec *codec = *state;
    json_t *detail = json_pack("{s:[i, f, b, n], s:o}", "list", -5, 0.5, true, "name", tree_string("caf\xe9"));
    const Entry entries[] = {
        change(codec, NULL, "1|"),
        change(codec, "1|NULL", "2|UNCHANGED"),
        change(codec, "2|ABSENT", NULL),
        {.kind = ENTRY_TRUNCATE,
         .scn = 45,
         .tables = &codec->table,
         .table_count = 1,
         .truncate_flags = TRUNCATE_CASCADE},
        {.kind = ENTRY_DDL, .scn = 46, .detail = detail},
        {.kind = ENTRY_MESSAGE, .scn = 47, .prefix = "p", .content = {"a\0b", 3, VALUE_BYTES}, .transactional = true},
    };
    codec->transaction.tag = "west";
    codec->transaction.xid = UINT64_C(3) << 32 | 9;
    encode(codec, entries, LENGTH_OF(entries));

    assert_succeeds(decoder_feed(codec->decoder, codec->bytes.data, codec->bytes.size, &error));
    const Transaction *transaction = next(codec)->transaction;
    assert_memory_equal(transaction, &codec->transaction, offsetof(Transaction, database));
    assert_string_equal(transaction->database, "app");
    assert_string_equal(transaction->tag, "west");
    for (const Entry *wanted = entries; wanted < entries + LENGTH_OF(entries); wanted++) {
        const Entry *got = next(codec);
        assert_string_equal(sample_text(&codec->arena, got), sample_text(&codec->arena, wanted));
        assert_int_equal(got->scn, wanted->scn);
        assert_int_equal(got->old_kind, wanted->old_kind);
        assert_int_equal(got->truncate_flags, wanted->truncate_flags);
        assert_int_equal(got->transactional, wanted->transactional);
        assert_true(!wanted->detail || json_equal(got->detail, wanted->detail));
        assert_true(!wanted->prefix || value_equal(&got->content, &wanted->content));
    }
    assert_int_equal(next(codec)->kind, ENTRY_COMMIT);
    json_decref(detail);
}

TEST(a_row_has_the_definition_of_its_own_time)
{
    Codec *codec = *state;
    const Table *altered = sample_table(100, 'f', "public.renamed id:integer:key");
    const Entry entries[] = {change(codec, NULL, "1|a"),
                             sample_change(&codec->arena, &codec->transaction, altered, NULL, "2")};
    encode(codec, entries, LENGTH_OF(entries));
    assert_succeeds(decoder_feed(codec->decoder, codec->bytes.data, codec->bytes.size, &error));
    next(codec);
    assert_string_equal(sample_text(&codec->arena, next(codec)), "insert public.t 1|a");
    assert_string_equal(sample_text(&codec->arena, next(codec)), "insert public.renamed 2");
    table_release(altered);
}

TEST(any_changed_or_missing_byte_is_noticed)
{
    Codec *codec = *state;
    const Entry entry = change(codec, "1|a", "1|b");
    encode(codec, &entry, 1);
    for (size_t at = 0; at < codec->bytes.size; at++) {
        codec->bytes.data[at] ^= 0x10;
        assert_refused(decode_all(codec, codec->bytes.size, &error), ERROR_CORRUPT, "queue block");
        codec->bytes.data[at] ^= 0x10;
        assert_refused(decode_all(codec, at, &error), ERROR_CORRUPT, "wrong size");
    }
    assert_succeeds(decode_all(codec, codec->bytes.size, &error));
}

TEST(a_newer_version_is_refused)
{
    Codec *codec = *state;
    encode(codec, NULL, 0);
    codec->bytes.data[3]++;
    buffer_set_u32(&codec->bytes, 12, crc32c(0, codec->bytes.data, 12));
    assert_refused(decode_all(codec, codec->bytes.size, &error), ERROR_UNSUPPORTED, "version is 2");
}

TEST(a_row_with_no_definition_is_refused)
{
    Codec *codec = *state;
    const Entry entry = change(codec, NULL, "1|a");
    encode(codec, &entry, 1);
    buffer_clear(&codec->bytes);
    encode(codec, &entry, 1);
    assert_refused(decode_all(codec, codec->bytes.size, &error), ERROR_CORRUPT, "malformed");

    buffer_clear(&codec->bytes);
    encoder_forget_tables(codec->encoder);
    encode(codec, &entry, 1);
    assert_succeeds(decode_all(codec, codec->bytes.size, &error));
}

TEST(an_entry_outside_a_transaction_is_refused)
{
    Codec *codec = *state;
    const Entry entry = change(codec, NULL, "1|a");
    assert_refused(encoder_add(codec->encoder, &entry, &error), ERROR_CORRUPT, "outside a transaction");
}

#define WITH_CODEC(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CODEC(every_kind_of_entry_comes_back),         WITH_CODEC(a_row_has_the_definition_of_its_own_time),
        WITH_CODEC(any_changed_or_missing_byte_is_noticed), WITH_CODEC(a_newer_version_is_refused),
        WITH_CODEC(a_row_with_no_definition_is_refused),    WITH_CODEC(an_entry_outside_a_transaction_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
