/* The input is a tuple as a record has it. What follows its first 64 bytes also serves as every large value. */
#include "dict/tuple/row_plan.h"
#include "tests/unit/sample_types.h"

enum {
    CHUNKS_START = 64
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool fetch(void *chunks, uint32_t value_id, Datum *joined, Error *error)
{
    (void)error;
    *joined = value_id % 2 == 0 ? *(const Datum *)chunks : (Datum){0};
    return true;
}

static void decode(const RowPlan *plan, Datum bytes, Datum chunks)
{
    Tuple tuple;
    Error error;
    if (!tuple_from_record(bytes.bytes, bytes.size, &tuple, &error))
        return;
    Datum datums[SAMPLE_ATTRIBUTE_COUNT];
    ToastChunk chunk;
    Buffer out = {0};
    const ToastSource toast = {fetch, &chunks};
    const bool deformed = tuple_deform(&tuple, SAMPLE_ATTRIBUTES, SAMPLE_ATTRIBUTE_COUNT, datums, &error);
    const bool is_chunk = toast_chunk_read(&tuple, &chunk, &error);
    const bool rendered =
        row_plan_render(plan, &tuple, (RowImage)(bytes.size % (ROW_OLD_KEY + 1)), &toast, &out, &error);
    buffer_free(&out);
    if ((rendered && !deformed) || (is_chunk && chunk.data.size > tuple.size))
        __builtin_trap();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static RowPlan *plan;
    if (!plan)
        plan = row_plan_new(sample_renderer(ENCODING_UTF8), SAMPLE_ATTRIBUTES, SAMPLE_ATTRIBUTE_COUNT);
    decode(plan, (Datum){data, size}, (Datum){0});
    if (size > CHUNKS_START)
        decode(plan, (Datum){data, data[CHUNKS_START - 1] % CHUNKS_START},
               (Datum){data + CHUNKS_START, size - CHUNKS_START});
    return 0;
}
